compiler_deps = [support_dep, cushim_dep]

test('compiler-units',
     executable('compiler-units', 'cache/entry_test.cpp', 'cache/store_test.cpp', 'nvrtc/inputs_test.cpp',
                dependencies: compiler_deps, kwargs: test_program),
     env: test_env, suite: 'compiler', timeout: 300)

nvrtc_sources = files('cache/staleness_test.cpp', 'nvrtc/compile_test.cpp', 'nvrtc/old_entry_test.cpp',
                      'nvrtc/signature_test.cpp', 'nvrtc/standard_headers_test.cpp')
nvrtc_args = []
nvrtc_needs = []
nvrtc_sources += files('nvrtc/precompiled_test.cpp')
if 'nvjitlink' in library_units
  nvrtc_sources += files('link/link_test.cpp')
endif
if system == 'posix'
  child = executable('compiler-child', 'child.cpp', include_directories: tests_include, dependencies: cushim_dep,
                     kwargs: test_program)
  plugin = shared_module('compiler-plugin', 'nvrtc/plugin.cpp', cpp_args: own_args,
                         gnu_symbol_visibility: 'inlineshidden', dependencies: cushim_dep, kwargs: test_program)
  plugin_host = executable('compiler-plugin-host', 'nvrtc/plugin_host.cpp', dependencies: system_deps,
                           kwargs: test_program)
  nvrtc_sources += files('nvrtc/isolation_test.cpp', 'nvrtc/limits_test.cpp', 'nvrtc/precompiled_process_test.cpp',
                         'process_test.cpp')
  nvrtc_args += [
    '-DCHILD_PATH="@0@"'.format(child.full_path()),
    '-DPLUGIN_PATH="@0@"'.format(plugin.full_path()),
    '-DPLUGIN_HOST_PATH="@0@"'.format(plugin_host.full_path()),
    '-DFAKE_PATH="@0@"'.format(fake_path),
    '-DLOGGING=@0@'.format(get_option('logging')),
  ]
  nvrtc_needs += [child, plugin, plugin_host, fake_lib]
endif
nvrtc_sources += files('compile_all_test.cpp')
nvrtc_tests = executable('compiler-nvrtc', nvrtc_sources, cpp_args: nvrtc_args, dependencies: compiler_deps,
                         kwargs: test_program)

nvrtc_env = test_env + {
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions="@0@"'.format(meson.current_source_dir() / 'lsan-suppressions.txt'),
  # A suppression cannot match a stack that has dropped out of the history.
  'TSAN_OPTIONS': 'halt_on_error=1:history_size=7:suppressions="@0@"'.format(
    meson.current_source_dir() / 'tsan-suppressions.txt'),
}

# These have one thread, and would take minutes inside NVRTC under a sanitizer or Wine.
left_out = []
if get_option('b_sanitize') != 'none' or meson.is_cross_build()
  left_out += '--test-suite-exclude=long-and-serial'
endif
if get_option('b_sanitize') != 'none'
  more = get_option('b_sanitize') == 'thread' ? ',*/limits_test.cpp,*/precompiled_process_test.cpp' : ''
  left_out += '--source-file-exclude=*/standard_headers_test.cpp' + more
endif

# The machine's own NVRTC, and then NVRTC 12 as its wheels lay it out.
test('compiler-nvrtc', nvrtc_tests, depends: nvrtc_needs, env: nvrtc_env, suite: 'compiler', timeout: 300, priority: 1,
     args: left_out)
if system == 'posix'
  test('compiler-nvrtc-12', nvrtc_tests, depends: nvrtc_needs, suite: ['compiler', 'repeat'], timeout: 300,
       env: nvrtc_env + {'CUSHIM_NVRTC_LIBRARY': test_parts / 'cu12/nvidia/cuda_nvrtc/lib/libnvrtc.so.12'})
endif

if cpp.get_id() == 'clang'
  fuzz_flags = ['-fsanitize=fuzzer,address,undefined']
  # These instrumented copies take the place of the library's, which a unity build links in with their neighbours.
  fuzz_targets += executable('fuzz_entry', 'cache/fuzz_entry.cpp', '../../src/compiler/cache/entry.cpp',
                             '../../src/base/digest.cpp', cpp_args: fuzz_flags,
                             link_args: fuzz_flags + ['-Wl,--allow-multiple-definition'], include_directories: tests_include,
                             dependencies: [cushim_dep, private_dep], build_by_default: false)
endif
