# Sets without_and_with_trace, to two programs or none.
without_and_with_trace = []
if host_machine.cpu_family() == 'x86_64'
  # One source, linked with the library itself, with the drop-in, calling the entry points, and with the trace too.
  call_programs = [
    executable('call-linked', 'call_steps.cpp', link_with: fake_lib, dependencies: [headers_dep, system_deps]),
    executable('call-drop-in', 'call_steps.cpp', dependencies: dropin_deps['cuda']),
    executable('call-api', 'call_steps.cpp', cpp_args: '-DTHROUGH_API', dependencies: dropin_deps['cuda']),
    executable('call-traceable', 'call_steps.cpp', dependencies: [dropin_deps['cuda'], cushim_trace_dep]),
  ]
  without_and_with_trace = [call_programs[1], call_programs[3]]
  benchmark('calls', executable('calls', 'calls.cpp', dependencies: bench_dep), args: call_programs,
            env: test_env + fake_env)
endif

first_answer = executable('first-answer', 'first_answer.cpp', dependencies: dropin_deps['cuda'])
benchmark('start-up', executable('start-up', 'start_up.cpp', dependencies: bench_dep), args: first_answer,
          env: test_env, timeout: 120)

benchmark('embedding', python,
          args: [python_test, files('embedding.py'), 'source=' + meson.project_source_root(),
                 'include=' + ','.join(toolkit_include_dirs)],
          env: test_env, timeout: 600)
