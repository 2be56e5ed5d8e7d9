# shellcheck shell=bash disable=SC2154
# The tests again, with other tools and headers and for other platforms. To fit in CI's time, each job changes several
# things at once, and builds without optimisation.

matrix_jobs() {
    cat <<'END'
asan       Clang, AddressSanitizer and UndefinedBehaviorSanitizer, the newest headers of CUDA 13 and Meson; the fuzzers
tsan       ThreadSanitizer, the headers of CUDA 12.0 and of ffnvcodec 12.2
aarch64    cross-built for 64-bit Arm and run under qemu; the headers of CUDA 12.9, logging off
windows    cross-built with MinGW and run under Wine; the headers and the NVRTC of CUDA 13.0 for Windows
headers    the public headers alone, after Qt's and others' macros, under strict warnings and under nvcc
consumers  the projects in tests/consumers, from the last commit
END
}

# configure_job NAME LIBRARIES [OPTION...]
configure_job() {
    configure_quickly "build-$1" -Dbuildtype=plain "-Dlibraries=$2" "-Dembed=$PWD/tools/dev.d/borrow_bundle.sh" \
        "${@:3}"
}

# Each job runs twice: up to its first test in the background, and then whole. See dev_matrix.
preparing=
end_of_preparation() { [ -z "$preparing" ] || exit 0; }

# test_build FOLDER [ARG...]
test_build() {
    # With this wrapper, Meson builds what those tests need and runs none of them.
    [ -z "$preparing" ] || meson test -C "$@" --wrapper true
    end_of_preparation
    run_tests "$@"
}

# test_job NAME [ARG...]: all that needs no GPU, apart from what only repeats another test on another library.
test_job() {
    test_build "build-$1" --no-suite gpu --no-suite docs --no-suite repeat "${@:2}"
}

use_newest_meson() {
    if [ ! -x "$deps/meson/bin/meson" ]; then
        need_venv
        say "installing the newest Meson into .deps/meson"
        python3 -m venv "$deps/meson"
        "$deps/meson/bin/pip" install -q 'meson==1.*'
    fi
    PATH=$deps/meson/bin:$PATH
}

job_asan() {
    use_newest_meson
    have clang++ || need_packages clang
    need_packages lld "libclang-rt-$(clang -dumpversion | cut -d. -f1)-dev"
    use_headers_of headers-newest nvidia-{cuda-runtime,cuda-crt,cuda-cccl,cuda-nvrtc,nvjitlink,cublas}'==13.*' 'nvidia-cufft==12.*' \
        nvidia-{nvfatbin,cuda-cupti}'==13.*' 'nvidia-cufile==1.*'
    use_video_headers 13.0
    export CC=clang CXX=clang++ CC_LD=lld CXX_LD=lld UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
    configure_job asan nvrtc,nvjitlink,cudart,cublas,cublaslt,cufft,cutensor,nvcuvid,nvenc,nvfatbin,cupti,cufile \
        -Db_sanitize=address,undefined -Db_lundef=false
    meson compile -C build-asan fuzzers
    test_job asan
    local fuzzer
    for fuzzer in build-asan/tests/{loader/fuzz_headers,compiler/fuzz_entry}; do
        # A real library gets the header readers past their first checks.
        mkdir -p "$fuzzer.corpus"
        cp build-asan/tests/loader/libneed-*.so "$fuzzer.corpus/library"
        "$fuzzer" -max_total_time=10 -max_len=32768 -verbosity=0 -print_final_stats=1 -artifact_prefix="$fuzzer." "$fuzzer.corpus"
    done
}

job_tsan() {
    use_headers_of headers-12.0 nvidia-{cuda-runtime,cuda-nvcc,cuda-cccl,cuda-nvrtc,nvjitlink,cublas}-cu12'==12.0.*' 'nvidia-cufft-cu12==11.0.*' \
        nvidia-{nvjpeg,cuda-cupti}-cu12'==12.0.*'
    use_video_headers 12.2
    need_packages lld
    export CC_LD=lld CXX_LD=lld
    configure_job tsan nvrtc,nvjitlink,cudart,cublas,cufft,nvcuvid,nvenc,nvjpeg,cupti -Db_sanitize=thread
    # The tool's threads are the compiler's, which has tests of its own, but it must build with these headers.
    ninja -C build-tsan tools/embed/cushim-embed
    TSAN_OPTIONS="halt_on_error=1:suppressions='$PWD/tests/support/tsan-suppressions.txt'" \
        test_job tsan --no-suite embed --no-suite causes
}

job_headers() {
    need_packages clang libc++-dev g++-mingw-w64-x86-64-posix qt6-base-dev libx11-dev libpython3-dev
    configure_for_tests
    flock build ninja -C build src/libcushim.a tests/docs/docs.cpp
    end_of_preparation
    local IFS=,
    PYTHONPATH=tests/support python3 -B tests/headers/test_headers.py "source=$PWD" build=build "include=${include_dirs[*]}"
}

job_consumers() {
    need_packages autoconf automake libtool make lld clang libc++-dev libc++abi-dev g++-aarch64-linux-gnu qemu-user
    local IFS=,
    fetch_conda spdlog-1.15 'include=include' spdlog=1.15 fmt=11
    end_of_preparation
    # They build cushim five times, several at once.
    local heap
    heap=$(gcc_heap 600)
    export CXXFLAGS="${CXXFLAGS:-} $heap" CXXFLAGS_FOR_BUILD="${CXXFLAGS_FOR_BUILD:-} $heap"
    CUSHIM_TEST_PARTS=$deps PYTHONPATH=tests/support python3 -B tests/consumers/test_consumers.py \
        "source=$PWD" "include=${include_dirs[*]}"
}

# A job that is tested with `if` would run on past its failures. Sets status.
run_job() {
    set +e
    (
        set -e
        "job_$1"
    )
    status=$?
    set -e
}

# Fetches and builds for each job in the time that the tests of earlier ones leave idle, and prints a line when one is
# ready. What fails here fails again in the job itself, which shows it.
prepare_jobs() {
    local job status preparing=yes
    renice -n 19 -p "$BASHPID" >/dev/null
    for job in "$@"; do
        run_job "$job" >/dev/null
        echo "$job"
    done
}

dev_matrix() {
    local job jobs=("$@") results=() failed=0
    if [ "${1:-}" = --list ]; then
        matrix_jobs
        return
    fi
    [ $# -gt 0 ] || mapfile -t jobs < <(matrix_jobs | cut -d' ' -f1)
    for job in "${jobs[@]}"; do
        declare -F "job_$job" >/dev/null || die "there is no job '$job'; see tools/dev matrix --list"
    done
    dev_setup
    need_test_parts
    if [[ ${jobs[*]} =~ asan|tsan|aarch64|windows ]]; then
        configure_quickly build
        flock build ninja -C build tools/embed/cushim-embed
    fi
    local ready
    exec {ready}< <(prepare_jobs "${jobs[@]}")
    for job in "${jobs[@]}"; do
        local start=$SECONDS status
        say "job $job"
        read -r -u "$ready" || true
        run_job "$job"
        results+=("$job: $([ "$status" = 0 ] && echo passed || echo 'FAILED, or could not run') in $((SECONDS - start)) s")
        [ "$status" = 0 ] || failed=1
    done
    printf '%s\n' "${results[@]}"
    return $failed
}
