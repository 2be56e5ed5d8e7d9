# shellcheck shell=bash disable=SC2154
# Style and static checks.

# Other versions format differently, and older ones spend most of their time on system headers.
llvm=22

need_linters() {
    local tool
    for tool in clang-format clang-tidy; do
        if ! have "$tool-$llvm" && [ ! -x "$deps/venv/bin/$tool" ]; then
            apt_update
            if apt-cache show "$tool-$llvm" >/dev/null 2>&1; then
                need_packages "$tool-$llvm"
            else
                need_python_tool "$tool" "$tool==$llvm.*"
            fi
        fi
    done
    clang_format=$(command -v "clang-format-$llvm" || echo clang-format)
    clang_tidy=$(command -v "clang-tidy-$llvm" || echo clang-tidy)
    need_python_tool ruff 'ruff==0.14.*'
    need_python_tool mypy 'mypy==1.18.*'
    have shellcheck || need_packages shellcheck
}

# Sorts the named files, or else all of the project's, into cpp_files, python_files and shell_files.
sort_files() {
    local file files=("$@")
    [ $# -gt 0 ] || mapfile -t files < <(git ls-files --cached --others --exclude-standard)
    cpp_files=() python_files=() shell_files=()
    for file in "${files[@]}"; do
        [ -f "$file" ] || [ $# = 0 ] || die "$file is not a file"
        [ -f "$file" ] || continue
        case $file in
            *.c | *.cpp | *.cu | *.h | *.hpp) cpp_files+=("$file") ;;
            *.py) python_files+=("$file") ;;
            *.sh | tools/dev | tools/cross/lld/collect2 | .ci/run) shell_files+=("$file") ;;
        esac
    done
}

dev_format() {
    need_linters
    sort_files "$@"
    [ ${#cpp_files[@]} = 0 ] || "$clang_format" -i "${cpp_files[@]}"
    [ ${#python_files[@]} = 0 ] || ruff format -q "${python_files[@]}"
}

dev_lint() {
    local failed=()
    need_linters
    sort_files "$@"
    if [ ${#python_files[@]} -gt 0 ]; then
        ruff check -q "${python_files[@]}" || failed+=(ruff)
        ruff format -q --check "${python_files[@]}" || failed+=('ruff format')
        mypy --strict tools || failed+=(mypy)
    fi
    [ ${#shell_files[@]} = 0 ] || shellcheck -x "${shell_files[@]}" || failed+=(shellcheck)
    if [ ${#cpp_files[@]} -gt 0 ]; then
        "$clang_format" --dry-run -Werror "${cpp_files[@]}" || failed+=(clang-format)
        # clang-tidy needs a build's commands and generated headers, and MinGW's for Windows' files.
        configure_for_tests
        need_packages g++-mingw-w64-x86-64-posix
        flock build ninja -C build src/libcushim.a src/fake/libcushim-fake.so \
            {examples/saxpy,tests/examples}/saxpy_kernels.hpp examples/frames/frames_kernels.hpp \
            tests/embed/{sample,portable,linked}.hpp \
            tests/cpu/embed/{mixed,joined,callee}.hpp \
            tests/cpu/language/language_kernels.hpp tests/cpu/device/device_kernels.hpp tests/objects/stress_kernels.hpp \
            tests/cpu/kernels/{everyday,probes}.hpp \
            tests/benchmarks/{one_kernel,some_kernels,many_kernels,cpu/cpu_jobs}.hpp tests/cpu/run/waits.hpp
        python3 tools/tidy.py "$clang_tidy" build "${cpp_files[@]}" || failed+=(clang-tidy)
    fi
    [ ${#failed[@]} = 0 ] || die "lint failed: ${failed[*]}"
    say "lint passed: ${#cpp_files[@]} C and C++, ${#python_files[@]} Python and ${#shell_files[@]} shell files"
}
