#pragma once

/// For cuBLAS outside a capture, the workspace is one that comes with the handle.
struct StandInCall {
    const void* stream{};
    const void* workspace{};
};

extern "C" void stand_in_last_call(StandInCall* call);
