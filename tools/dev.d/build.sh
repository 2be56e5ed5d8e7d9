# shellcheck shell=bash disable=SC2154
# Building, running, testing and measuring.

# configure FOLDER [OPTION...]: sets the build folder up with include_dirs, afresh if the options have changed.
configure() {
    local folder=$1 list options
    shift
    list=$(printf "'%s'," "${include_dirs[@]}")
    [ ${#include_dirs[@]} -gt 0 ] || list=
    options=("-Dtoolkit_include_dirs=[$list]" "$@")
    [ "$(cat "$folder/dev-options" 2>/dev/null)" != "${CXX:-} ${options[*]}" ] || return 0
    [ ! -d "$folder/meson-private" ] || rm -rf "$folder"
    meson setup "$folder" "${options[@]}" || return
    echo "${CXX:-} ${options[*]}" >"$folder/dev-options"
}

# Collecting garbage less often takes a fifth off GCC's time. Prints the flag for a heap of that many megabytes.
gcc_heap() { [[ $("${CXX:-c++}" --version) == *clang* ]] || echo "--param=ggc-min-heapsize=${1}000"; }

# Configures a build that is to be tested: warnings are errors, and files are compiled in batches. The benchmarks
# build cushim the plain way.
configure_quickly() {
    local options=(-Dwerror=true -Dunity=on -Dunity_size=60) heap
    heap=$(gcc_heap 1000)
    [ -z "$heap" ] || options+=("-Dcpp_args=$heap")
    configure "$1" "${options[@]}" "${@:2}"
}

# run_tests FOLDER [ARG...]: builds only what those tests need. Ends with every skipped case and the counts.
run_tests() {
    local folder=$1 status=0
    shift
    rm -f "$folder/meson-logs/testlog.json"
    meson test -C "$folder" --print-errorlogs "$@" || status=$?
    [ ! -f "$folder/meson-logs/testlog.json" ] || python3 tools/results.py tests "$folder/meson-logs/testlog.json"
    return $status
}

configure_for_tests() {
    dev_setup
    need_test_parts
    configure_quickly build
}

dev_run() {
    dev_setup
    if [ -n "$no_toolkit" ]; then
        # A CUDA 12 driver cannot load what NVRTC 13 makes, and NVRTC 13 makes nothing for GPUs before Turing.
        if [[ $(nvidia-smi 2>/dev/null) == *'CUDA Version: 12.'* ]] ||
            [[ $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) =~ ^([56]\.|7\.[0-4]) ]]; then
            need_nvrtc_12
            export CUSHIM_NVRTC_LIBRARY=${CUSHIM_NVRTC_LIBRARY:-$deps/cu12/nvidia/cuda_nvrtc/lib}
        fi
        export PYTHONPATH=$deps/cu13:$deps/cu12${PYTHONPATH:+:$PYTHONPATH}
    fi
    configure build-run -Dtests=false "-Dlibraries=nvrtc$video_libraries" -Dunity=on -Dunity_size=20
    ninja -C build-run tools/probe/cushim-probe examples/saxpy/saxpy
    echo
    # Status 1 is the probe's answer that there is no GPU, which the example goes on without.
    build-run/tools/probe/cushim-probe || [ $? = 1 ]
    echo
    build-run/examples/saxpy/saxpy
}

dev_test() {
    configure_for_tests
    run_tests build "$@"
}

dev_bench() {
    local status=0
    dev_setup
    need_test_parts
    configure build-bench
    meson test -C build-bench --benchmark "$@" || status=$?
    python3 tools/results.py benchmarks build-bench/meson-logs/testlog.json
    return $status
}
