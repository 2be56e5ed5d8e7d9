# The trace layer, seen from outside. Sets trace_stand_in.
trace_stand_in = shared_module('trace-stand-in', 'stand_in.c', dependencies: dependency('threads'),
                               c_args: f'-DRUNTIME_VERSION=@cuda_version@', kwargs: stand_in_library)
trace_user = [dropin_deps['cuda'], cushim_trace_dep]
trace_toolkit = []
if 'cudart' in dropin_deps and 'cublas' in dropin_deps
  trace_toolkit = declare_dependency(compile_args: '-DWITH_TOOLKIT',
                                     dependencies: [dropin_deps['cudart'], dropin_deps['cublas']])
endif
trace_parts = {
  # process_steps.cpp is last, so that the macros of windows.h reach no other file.
  'scenario': executable('trace-scenario', 'scenario.cpp', 'gpu_steps.cpp', 'input_steps.cpp', 'process_steps.cpp',
                         dependencies: [trace_user, trace_toolkit, bench_dep], kwargs: test_program),
  'plugin': shared_module('trace-plugin', 'plugin.c', dependencies: trace_user, kwargs: test_program),
  'stand_in': trace_stand_in,
  'fake': fake_lib,
  'old_fake': fake_12_0_lib,
}
trace_facts = [f'cuda_version=@cuda_version@', 'sanitize=' + get_option('b_sanitize'),
               'libraries=' + ','.join(dropin_deps.keys())]
trace_needs = []
foreach name, target : trace_parts
  trace_facts += name + '=' + target.full_path()
  trace_needs += target
endforeach

foreach topic : ['calls', 'input', 'process', 'settings']
  test('trace-' + topic, python, args: [python_test, files(f'test_@topic@.py'), trace_facts], env: test_env,
       depends: trace_needs, suite: 'trace', timeout: 120)
endforeach
test('gpu-trace', python, args: [python_test, files('test_gpu.py'), trace_facts], env: test_env, depends: trace_needs,
     suite: 'gpu', timeout: 300)

if not meson.is_cross_build() and system == 'posix'
  test('trace-pointers', python, args: [python_test, files('test_pointers.py'), generator_args], env: test_env,
       depends: trace_lib, suite: 'trace')
endif
