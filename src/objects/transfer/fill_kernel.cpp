#include "objects/transfer/fill_kernel.hpp"

#include "image/load_failure.hpp"
#include "loader/log.hpp"
#include "platform/static_mutex.hpp"
#include "status/reject.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

namespace cushim::detail {
namespace {

/// Of each entry. All parameters together may take 4096 bytes, or from CUDA 12.1 and sm_70 on 32764.
constexpr std::array<std::size_t, 3> pattern_sizes{160, 4000, 32000};
/// The kernel reads five words from any place in the value, so the pattern is the value and this much of its repeats.
constexpr std::size_t pattern_overhang = 32;
constexpr std::size_t fill_threads = 256;
constexpr std::size_t vector_bytes = 16;

/// Repeats the first `period` bytes of the pattern over each of `runs` runs of `length` bytes, in aligned vectors of 16
/// bytes. Run (z * count1 + y) * count0 + x starts at address + x * stride0 + y * stride1 + z * stride2.
constexpr std::string_view fill_parameters = R"((
    .param .u64 p_address, .param .u64 p_length, .param .u64 p_runs,
    .param .u64 p_count0, .param .u64 p_stride0, .param .u64 p_count1, .param .u64 p_stride1, .param .u64 p_stride2,
    .param .u32 p_period, .param .align 4 .b8 p_pattern)";
constexpr std::string_view fill_prologue = R"(
    .reg .pred p;
    .reg .b32 a, b, c, i, w<5>, period, table, first, advance, phase;
    .reg .b64 d, e, q, z, run, run_step, step, begin, end, at;

    // Copy the pattern to shared memory, where threads can read different places at once.
    ld.param.u32 period, [p_period];
    mov.u32 table, pattern;
    mov.u32 a, %tid.y; mov.u32 b, %ntid.x; mov.u32 c, %tid.x;
    mad.lo.u32 i, a, b, c;
    shl.b32 i, i, 2;
    add.u32 c, period, 20;
STAGE:
    setp.ge.u32 p, i, c;
    @p bra STAGED;
    cvt.u64.u32 e, i;)";
/// These load the pattern's word at offset e. The second is much faster for a long pattern, and needs sm_70.
constexpr std::string_view read_parameter = "mov.u64 d, p_pattern; add.u64 d, d, e; ld.param.u32 w0, [d];";
constexpr std::string_view read_generic = "cvta.param.u64 d, p_pattern; add.u64 d, d, e; ld.u32 w0, [d];";
constexpr std::string_view fill_body = R"(
    add.u32 a, table, i;
    st.shared.u32 [a], w0;
    add.u32 i, i, 1024;
    bra STAGE;
STAGED:
    bar.sync 0;

    // The grid's x walks the vectors of a run, and its y walks the runs.
    mov.u32 a, %ctaid.x; mov.u32 c, %tid.x;
    mad.lo.u32 first, a, b, c;
    shl.b32 first, first, 4;
    mov.u32 a, %nctaid.x;
    mul.lo.u32 a, a, b;
    shl.b32 a, a, 4;
    cvt.u64.u32 step, a;
    rem.u32 advance, a, period;
    mov.u32 a, %ctaid.y; mov.u32 b, %ntid.y; mov.u32 c, %tid.y;
    mad.lo.u32 a, a, b, c;
    cvt.u64.u32 run, a;
    mov.u32 a, %nctaid.y;
    mul.wide.u32 run_step, a, b;
RUN:
    ld.param.u64 d, [p_runs];
    setp.ge.u64 p, run, d;
    @p ret;
    ld.param.u64 begin, [p_address];
    ld.param.u64 d, [p_count0];
    div.u64 q, run, d;
    mul.lo.u64 d, q, d;
    sub.u64 d, run, d;
    ld.param.u64 e, [p_stride0];
    mad.lo.u64 begin, d, e, begin;
    ld.param.u64 d, [p_count1];
    div.u64 z, q, d;
    mul.lo.u64 d, z, d;
    sub.u64 d, q, d;
    ld.param.u64 e, [p_stride1];
    mad.lo.u64 begin, d, e, begin;
    ld.param.u64 e, [p_stride2];
    mad.lo.u64 begin, z, e, begin;
    ld.param.u64 d, [p_length];
    add.u64 end, begin, d;
    add.u64 run, run, run_step;

    // `at` is a vector's address, and `phase` is the place in the pattern of its first byte.
    and.b64 at, begin, -16;
    cvt.u64.u32 d, first;
    add.u64 at, at, d;
    cvt.u32.u64 a, begin;
    and.b32 a, a, 15;
    mad.lo.u32 phase, period, 16, first;
    sub.u32 phase, phase, a;
    rem.u32 phase, phase, period;
VECTOR:
    setp.ge.u64 p, at, end;
    @p bra RUN;
    add.u64 d, at, 16;
    setp.gt.u64 p, d, end;
    setp.lt.or.u64 p, at, begin, p;
    @p bra EDGE;
    and.b32 a, phase, -4;
    add.u32 a, a, table;
    ld.shared.u32 w0, [a];
    ld.shared.u32 w1, [a+4];
    ld.shared.u32 w2, [a+8];
    ld.shared.u32 w3, [a+12];
    ld.shared.u32 w4, [a+16];
    shl.b32 a, phase, 3;
    shf.r.wrap.b32 w0, w0, w1, a;
    shf.r.wrap.b32 w1, w1, w2, a;
    shf.r.wrap.b32 w2, w2, w3, a;
    shf.r.wrap.b32 w3, w3, w4, a;
    st.global.v4.u32 [at], {w0, w1, w2, w3};
NEXT:
    add.u64 at, at, step;
    add.u32 phase, phase, advance;
    setp.ge.u32 p, phase, period;
    @p sub.u32 phase, phase, period;
    bra VECTOR;
EDGE:
    // A vector that sticks out of the run is written byte by byte.
    min.u64 e, d, end;
    max.u64 d, at, begin;
    sub.u64 q, d, at;
    cvt.u32.u64 a, q;
    add.u32 a, a, phase;
    add.u32 a, a, table;
BYTE:
    ld.shared.u8 w0, [a];
    st.global.u8 [d], w0;
    add.u32 a, a, 1;
    add.u64 d, d, 1;
    setp.lt.u64 p, d, e;
    @p bra BYTE;
    bra NEXT;
}
)";

/// The fake driver knows the entries by these names, and imitates them.
std::string fill_entry_name(std::size_t entry) {
    return concat("cushim_fill_v1_", pattern_sizes.at(entry));
}

constexpr const char* nothing_name = "cushim_fill_v1_nothing";

std::string fill_ptx(bool large_parameters, bool from_sm_90) {
    std::string ptx = concat(".version ",
                             large_parameters ? "8.1"
                             : from_sm_90     ? "7.8"
                                              : "6.0",
                             "\n.target sm_",
                             from_sm_90         ? 90
                             : large_parameters ? 70
                                                : 50,
                             "\n.address_size 64\n.visible .entry ", nothing_name, "()\n{\n",
                             from_sm_90 ? "    griddepcontrol.wait;\n" : "", "    ret;\n}\n");
    for (std::size_t entry = 0; entry < (large_parameters ? 3U : 2U); ++entry) {
        const std::size_t size = pattern_sizes.at(entry);
        ptx += concat(".visible .entry ", fill_entry_name(entry), fill_parameters, "[", size, "])\n.maxntid ",
                      fill_threads, "\n{\n    .shared .align 4 .b8 pattern[", size, "];", fill_prologue,
                      entry == 2 ? read_generic : read_parameter, fill_body);
    }
    return ptx;
}

/// The module is never unloaded, and goes with the driver's context: a graph that was captured outside cushim may use
/// it after cushim's last object is gone.
std::optional<FillKernel> load_fill_kernel(const Device& device) {
    int version = 0;
    call_driver<&api::cuDriverGetVersion>(&version);
    const int major = device.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    const bool large_parameters = version >= 12010 && major >= 7;
    CUmodule module = nullptr;
    const std::string ptx = fill_ptx(large_parameters, major >= 9);
    const CUresult result = driver<&api::cuModuleLoadData>(&module, ptx.c_str());
    if (result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND || result == CUDA_ERROR_JIT_COMPILATION_DISABLED ||
        result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        log(LogLevel::info, "the driver cannot compile the fill kernel, so fills use copies: ", name(result));
        return std::nullopt;
    }
    if (is_error(result)) {
        fail(result, "cuModuleLoadData", "cushim's fill kernel ", explain_load_failure(result, ptx));
    }
    FillKernel kernel;
    call_driver<&api::cuModuleGetFunction>(&kernel.nothing, module, nothing_name);
    for (std::size_t entry = 0; entry < (large_parameters ? 3U : 2U); ++entry) {
        call_driver<&api::cuModuleGetFunction>(&kernel.entries.at(entry), module, fill_entry_name(entry).c_str());
    }
    return kernel;
}

/// What is known of the kernel in one driver context, however often that is borrowed.
struct FillCacheEntry {
    std::optional<unsigned long long> context_id{};
    std::optional<FillKernel> kernel{};
};

// Nothing says when a driver context ends, so the oldest entry makes room. If its context lives, that loads again.
constinit platform::StaticMutex fill_cache_mutex;
constinit std::array<FillCacheEntry, 64> fill_cache{};
constinit std::size_t fill_cache_additions = 0;

void load_after_wait(ContextState& context) noexcept {
    try {
        static_cast<void>(find_fill_kernel(context, nullptr));
    } catch (...) { // NOLINT(bugprone-empty-catch): the next fill tries again, and reports it
    }
}

} // namespace

std::optional<FillKernel> find_fill_kernel(ContextState& context, CUstream stream) {
    std::unique_lock lock{fill_cache_mutex};
    for (const FillCacheEntry& entry : fill_cache) {
        if (entry.context_id == context.id) {
            return entry.kernel;
        }
    }
    lock.unlock(); // two threads may both load, but none waits for another's context
    if (stream != nullptr && (driver<&api::cuStreamQuery>(stream) != CUDA_SUCCESS || !context.is_idle())) {
        context.deferred_load = &load_after_wait;
        return std::nullopt;
    }
    const auto kernel = load_fill_kernel(context.device);
    lock.lock();
    fill_cache[fill_cache_additions++ % fill_cache.size()] = {context.id, kernel};
    return kernel;
}

void FillKernel::plan(const Block& to, const std::byte* value,
                      const std::function<void(const CUDA_KERNEL_NODE_PARAMS&)>& launch) const {
    const std::size_t longest_period = pattern_sizes.at(entries[2] != nullptr ? 2 : 1) - pattern_overhang;
    const auto [width, height, depth] = to.extent;
    // A run is all of packed memory, or else a row. For a long value it is one piece of an element.
    const bool in_pieces = to.element_size > longest_period;
    const bool one_run = !in_pieces && is_packed(to);
    std::uint64_t runs_in_row = in_pieces ? width : 1;
    std::uint64_t runs = one_run ? 1 : runs_in_row * height * depth;
    std::uint64_t element_size = to.element_size;
    std::uint64_t rows = height;
    std::uint64_t pitch = to.layout.pitch;
    std::uint64_t slice_pitch = pitch * to.layout.slice_height;

    for (std::size_t piece = 0; piece < element_size; piece += longest_period) {
        auto period = static_cast<std::uint32_t>(std::min<std::size_t>(element_size - piece, longest_period));
        std::uint64_t address = to.span.address + piece;
        std::uint64_t length = in_pieces ? period : to.row_bytes();
        if (one_run) {
            length = to.span.bytes;
        }
        std::size_t entry = 0;
        while (pattern_sizes.at(entry) < period + pattern_overhang) {
            ++entry;
        }
        std::vector<std::byte> pattern(pattern_sizes.at(entry));
        std::memcpy(pattern.data(), value + piece, period);
        for (std::size_t i = 0; i < pattern_overhang; ++i) {
            pattern[period + i] = pattern[i];
        }
        std::array<void*, 10> arguments{&address, &length, &runs,        &runs_in_row, &element_size,
                                        &rows,    &pitch,  &slice_pitch, &period,      pattern.data()};

        // Each thread should write four vectors of a run, and eight neighbours a whole cache line.
        const auto share = [](std::uint64_t count, std::uint64_t each, std::uint64_t most) {
            return static_cast<unsigned>(std::min((count + each - 1) / each, most));
        };
        const std::uint64_t vectors = length / vector_bytes + 1;
        // Each block copies the pattern, so few are best. But runs that end inside a sector are written faster by many.
        const std::uint64_t most_blocks = one_run ? 512 : 4096;
        CUDA_KERNEL_NODE_PARAMS parameters{};
        parameters.func = entries.at(entry);
        parameters.blockDimX = std::bit_ceil(std::max(share(vectors, 4, fill_threads), share(vectors, 1, 8)));
        parameters.blockDimY = static_cast<unsigned>(fill_threads / parameters.blockDimX);
        parameters.gridDimX = share(vectors, 4 * fill_threads, most_blocks);
        parameters.gridDimY = share(runs, parameters.blockDimY, most_blocks / parameters.gridDimX);
        parameters.blockDimZ = parameters.gridDimZ = 1;
        parameters.kernelParams = arguments.data();
        launch(parameters);
    }
}

} // namespace cushim::detail
