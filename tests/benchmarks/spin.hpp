#pragma once

#include <string_view>

namespace cushim::test {

/// `spin` runs for that many nanoseconds. `empty` and `touch` do nothing.
inline constexpr std::string_view spin_ptx = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry empty() { ret; }
.visible .entry touch(.param .u64 data) { ret; }
.visible .entry spin(.param .u64 p_time) {
    .reg .u64 end, now; .reg .pred early;
    ld.param.u64 end, [p_time];
    mov.u64 now, %globaltimer;
    add.u64 end, end, now;
again:
    mov.u64 now, %globaltimer;
    setp.lt.u64 early, now, end;
    @early bra again;
    ret;
})";

} // namespace cushim::test
