# Every generated function is called with no library, a stub, a nearly empty library and an echo library, and
# again with the trace on.
api_test_args = own_args + cpp.get_supported_arguments('-Wno-return-type-c-linkage')
echo_record = static_library('echo-record', 'echo.cpp', pic: true, include_directories: tests_include,
                             kwargs: test_program)
api_calls = []
api_stand_ins = []
foreach key, units : library_units
  echo_sources = []
  foreach unit : units
    echo_sources += [unit_files[unit]['header'], unit_files[unit]['echo']]
    api_calls += unit_files[unit]['calls']
  endforeach
  api_stand_ins += shared_module('echo-' + key, echo_sources, name_prefix: '', name_suffix: 'module',
                                 link_with: echo_record, cpp_args: api_test_args, include_directories: tests_include,
                                 dependencies: headers_dep, kwargs: test_program_apart)
endforeach
foreach name : ['sparse', 'stub']
  api_stand_ins += shared_module(name, name + '.cpp', name_prefix: '', name_suffix: 'module',
                                 include_directories: tests_include, dependencies: headers_dep, kwargs: stand_in_library)
endforeach

all_dropins = []
foreach key, dependency : dropin_deps
  all_dropins += dependency
endforeach

api_test = executable('api-test', 'calls.cpp', 'every_function.cpp', 'results.cpp', api_calls, cpp_args: api_test_args,
                      dependencies: [support_dep, all_dropins, cushim_trace_dep], kwargs: test_program_apart)
api_env = {
  'UBSAN_OPTIONS': 'halt_on_error=1:suppressions="@0@"'.format(meson.current_source_dir() / 'ubsan-suppressions.txt'),
  'CUSHIM_TEST_MODULES': meson.current_build_dir(),
  'CUSHIM_TEST_MANUAL': meson.project_source_root() / 'docs/libraries.md',
}
test('api', api_test, env: test_env + api_env, depends: api_stand_ins, timeout: 120)

generator_args = ['generator=' + meson.project_source_root() / 'tools/generate',
                  'generated=' + meson.project_build_root() / 'include/cushim/api']
test('generator', python,
     args: [python_test, files('test_generator.py'), generator_args, 'compiler=' + '|'.join(cpp.cmd_array()),
            'include=' + '|'.join(toolkit_include_dirs)],
     env: test_env, depends: [core_lib, dropin_libs], timeout: 120)

older = shared_library('older', 'older.c', kwargs: test_program)
older_args = '-DOLDER_LIBRARY="@0@"'.format(older.full_path())
test('particulars', executable('particulars', 'particulars.cpp', cpp_args: older_args,
                               dependencies: [support_dep, all_dropins], kwargs: test_program),
     env: test_env, depends: older)

if 'cutensor' in library_units
  token_ways = {
    'entry-points': cushim_dep,
    'drop-in': declare_dependency(compile_args: '-DDROP_IN', dependencies: dropin_deps['cutensor']),
  }
  # Windows has no weak symbols, so there the header always gives the token.
  if system == 'posix'
    token_ways += {'linked': declare_dependency(compile_args: '-DLINKED', link_with: older, dependencies: cushim_dep)}
  endif
  foreach way, dependency : token_ways
    test('tokens-' + way, executable('tokens-' + way, 'tokens.cpp', cpp_args: older_args,
                                     dependencies: [support_dep, dependency], kwargs: test_program),
         env: test_env, depends: older)
  endforeach
endif

if meson.is_cross_build() or system != 'posix'
  subdir_done()
endif

# On NVIDIA's libraries, where this machine has them. The gpu suite uses real_args and real_needs too.
subdir('programs')
reporter = executable('reporter', 'reporter.cpp', link_with: core_lib, dependencies: [private_dep, system_deps],
                      kwargs: test_program)
real_needs = [programs, reporter]
real_args = [programs_args, 'reporter=' + reporter.full_path(), 'include=' + '|'.join(toolkit_include_dirs)]

size_programs = []
size_args = []
if 'cufft' in library_units
  size_ways = {
    'one_dropin': dropin_deps['cufft'],
    'one_entry_point': declare_dependency(compile_args: '-DENTRY_POINT', dependencies: cushim_dep),
  }
  foreach way, dependency : size_ways
    size_programs += executable(way, 'one_library.cpp', dependencies: dependency, kwargs: test_program)
    size_args += way + '=' + size_programs[-1].full_path()
  endforeach
endif
archives = []
foreach library : dropin_libs
  archives += library.full_path()
endforeach
test('real-libraries', python,
     args: [python_test, files('test_real_libraries.py'), real_args, size_args, generator_args,
            'units=' + '|'.join(unit_files.keys()), 'archives=' + '|'.join(archives), f'cuda_version=@cuda_version@'],
     env: test_env, depends: [real_needs, size_programs, dropin_libs], timeout: 300)
