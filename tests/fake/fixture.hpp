#pragma once

#include "support/test.hpp"

#include <cushim/fake.hpp>

#include <array>
#include <thread>

#define OK(call) REQUIRE(::cushim::api::call == CUDA_SUCCESS)
#define GIVES(result, call) CHECK(::cushim::api::call == (result))

namespace cushim::test {

inline constexpr const char* scale_ptx = R"(// A comment with .entry hidden(
.version 8.0
.target sm_75
.address_size 64
.global .align 4 .u32 counts[3] = {7, -1};
.const .align 4 .f32 half = 0f3F000000;
.extern .shared .align 16 .b8 dynamic[];
.visible .entry scale(.param .f32 by, .param .u64 .ptr .global .align 1 data, .param .align 4 .b8 pair[6])
.maxntid 256, 2, 1
{
    .shared .align 4 .b8 tile[1024];
    { ld.shared.f32 %f1, [tile]; }
    ret;
}
.visible .entry idle() { ret; }
)";

/// A fresh fake with one context, which is current, and one non-blocking stream.
struct InContext {
    InContext() {
        fake.reset();
        OK(cuInit(0));
        OK(cuCtxCreate_v2(&context, 0, 0));
        OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    }

    static CUdeviceptr allocate(std::size_t bytes) {
        CUdeviceptr address = 0;
        OK(cuMemAlloc(&address, bytes));
        return address;
    }

    CUfunction load(const char* name, const void* image = scale_ptx) {
        CUfunction function = nullptr;
        OK(cuModuleLoadData(&module, image));
        OK(cuModuleGetFunction(&function, module, name));
        return function;
    }

    CUresult scale(CUfunction function, CUdeviceptr data, unsigned threads = 32) const {
        float by = 2.5F;
        std::array<short, 3> pair{1, 2, 3};
        std::array<void*, 3> arguments{&by, &data, &pair};
        return api::cuLaunchKernel(function, 4, 2, 1, threads, 1, 1, 16, stream, arguments.data(), nullptr);
    }

    [[nodiscard]] int byte_at(CUdeviceptr address) const { return static_cast<int>(fake.memory(address, 1)[0]); }
    [[nodiscard]] bool reported(std::string_view piece) const { return contains(fake.report(), piece); }

    fake::Driver& fake = fake::driver();
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    CUmodule module = nullptr;
};

} // namespace cushim::test
