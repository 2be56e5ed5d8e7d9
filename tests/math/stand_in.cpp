// Stands in for all three libraries where only cushim's own checks are tested. It computes nothing.
#include "stand_in.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

// Each returns success. Callers pass more arguments than these take, which the C calling convention allows.
#define SUCCEEDS(name)                                                                                                 \
    int name() {                                                                                                       \
        return 0;                                                                                                      \
    }

#define SETTING(name, member)                                                                                          \
    int cublasSet##name(Handle* handle, int value) {                                                                   \
        return assign(handle->member, value);                                                                          \
    }                                                                                                                  \
    int cublasGet##name(Handle* handle, int* value) {                                                                  \
        return assign(*value, handle->member);                                                                         \
    }

namespace {

struct Handle {
    StandInCall next;
    int math_mode;
    int atomics_mode;
    int sm_count_target;
};

constinit std::array<Handle, 4096> handles{};
constinit std::atomic<std::size_t> handles_made{0};
constinit thread_local StandInCall last_call{};

/// Never gives the same handle twice.
int make(Handle** handle) {
    *handle = &handles.at(++handles_made);
    return 0;
}

Handle& plan_of(int plan) {
    return handles.at(static_cast<std::size_t>(plan));
}

template <class T>
int assign(T& to, const T& value) {
    to = value;
    return 0;
}

} // namespace

extern "C" {
SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasSnrm2_v2_64)
SUCCEEDS(cublasSetPointerMode_v2)
SUCCEEDS(cublasGetPointerMode_v2)
SUCCEEDS(cufftDestroy)
SUCCEEDS(cufftSetAutoAllocation)
SUCCEEDS(cutensorDestroy)
SUCCEEDS(cutensorCreateTensorDescriptor)
SUCCEEDS(cutensorCreateContraction)
SUCCEEDS(cutensorOperationDescriptorGetAttribute)
SUCCEEDS(cutensorCreatePlanPreference)
SUCCEEDS(cutensorEstimateWorkspaceSize)
SUCCEEDS(cutensorCreatePlan)

extern const char* const CUTENSOR_COMPUTE_DESC_32F;
const char* const CUTENSOR_COMPUTE_DESC_32F = "32F";

void stand_in_last_call(StandInCall* call) {
    *call = last_call;
}

int cublasCreate_v2(Handle** handle) {
    return make(handle);
}
int cublasSetStream_v2(Handle* handle, const void* stream) {
    return assign(handle->next, {stream, handle});
}
int cublasGetStream_v2(Handle* handle, const void** stream) {
    return assign(*stream, handle->next.stream);
}
int cublasSetWorkspace_v2(Handle* handle, const void* workspace) {
    return assign(handle->next.workspace, workspace);
}
SETTING(MathMode, math_mode)
SETTING(AtomicsMode, atomics_mode)
SETTING(SmCountTarget, sm_count_target)
int cublasSgemm_v2_64(Handle* handle) {
    return assign(last_call, handle->next);
}
/// It fails unless the handle sums in the compute type, which is the flag 16.
int cublasGemmEx_64(Handle* handle) {
    return (handle->math_mode & 16) != 0 ? 0 : 13;
}
int cublasGemmStridedBatchedEx_64(Handle* handle) {
    return cublasGemmEx_64(handle);
}

int cutensorCreate(Handle** handle) {
    return make(handle);
}
/// Every plan needs a workspace.
int cutensorPlanGetAttribute(void*, void*, int, std::uint64_t* bytes) {
    return assign<std::uint64_t>(*bytes, 256);
}
int cutensorContract(void*, void*, void*, void*, void*, void*, void*, void*, void* workspace, std::uint64_t,
                     void* stream) {
    return assign(last_call, {stream, workspace});
}

int cufftCreate(int* plan) {
    return assign(*plan, static_cast<int>(++handles_made));
}
/// A length of 17 fails with that result, which is CUFFT_MISSING_DEPENDENCY. One of 19 needs a work area.
int cufftMakePlanMany64(int, int, const long long* sizes, void*, long long, long long, void*, long long, long long, int,
                        long long, std::size_t* work_bytes) {
    *work_bytes = sizes[0] == 19 ? 256 : 0;
    return sizes[0] == 17 ? 17 : 0;
}
int cufftGetSize(int plan, std::size_t* work_bytes) {
    return assign<std::size_t>(*work_bytes, plan_of(plan).next.workspace != nullptr ? 256 : 0);
}
int cufftSetStream(int plan, const void* stream) {
    return assign(plan_of(plan).next.stream, stream);
}
int cufftSetWorkArea(int plan, const void* work_area) {
    return assign(plan_of(plan).next.workspace, work_area);
}
int cufftExecR2C(int plan) {
    return assign(last_call, plan_of(plan).next);
}
int cufftExecC2R(int plan) {
    return cufftExecR2C(plan);
}

int cublasGetProperty(int, int* value) {
    *value = 12;
    return 0;
}
int cufftGetProperty(int property, int* value) {
    return cublasGetProperty(property, value);
}
std::size_t cutensorGetVersion() {
    return 20000;
}
}
