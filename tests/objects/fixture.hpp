// What the tests of the objects on the fake driver share.
#pragma once

#include "support/errors.hpp"

#include <cushim/cushim.hpp>
#include <cushim/fake.hpp>

namespace cushim::test {

inline constexpr std::string_view sample_ptx = R"(// .entry in_a_comment(.param .u32 x)
.version 7.0
.target sm_70
.address_size 64
.visible .global .align 4 .b8 table[16];
.visible .entry fill(.param .u64 out, /* .param .u32 unused, */ .param .f32 value, .param .u64 n) { ret; }
.visible .entry idle() { ret; }
.visible .entry _Z5scaleIfEvPT_(.param .u64 data) { ret; }
)";

/// Starts a case on a fresh fake, and ends it by checking that nothing leaked or was misused.
struct OnFake {
    OnFake() { driver.reset(); }
    OnFake(const OnFake&) = delete;
    OnFake& operator=(const OnFake&) = delete;
    ~OnFake() { CHECK(driver.report() == ""); }

    /// How often device memory was freed, in either way.
    [[nodiscard]] std::size_t frees() const { return driver.count("cuMemFree") + driver.count("cuMemFreeAsync"); }

    /// A context's first allocation also frees something, which a case should not count.
    void begin_counting(const Context& context) const {
        static_cast<void>(Buffer<char>{context, 1});
        driver.clear_records();
    }

    /// The first recorded call that had to wait, if any.
    [[nodiscard]] std::string blocked_call() const {
        for (const fake::Call& call : driver.calls()) {
            if (call.blocked) {
                return std::string{call.symbol};
            }
        }
        return "";
    }

    fake::Driver& driver = fake::driver();
};

struct Rig {
    Context context{Device{0}};
    Stream stream{context};
    Module module = Module::load(context, sample_ptx);
    Kernel<float*, float, std::size_t> fill = module.kernel<float*, float, std::size_t>("fill");

    /// An untyped launch that uses `data`.
    Launch launch_on(const BufferView<float>& data) const { // NOLINT(modernize-use-nodiscard)
        return module.launch("fill", {}, stream, data, 1.F, data.size());
    }
};

/// The fixture of most cases.
struct WithRig : OnFake, Rig {
    WithRig() { begin_counting(context); }
};

} // namespace cushim::test
