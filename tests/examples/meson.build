tested_examples = examples
if 'saxpy' in examples
  # What a GPU that is newer than the example's NVRTC runs.
  saxpy_ptx = custom_target(
    input: saxpy_sources[1],
    output: ['saxpy_kernels.cpp', 'saxpy_kernels.hpp'],
    depfile: 'saxpy_kernels.embed.d',
    command: [embed, '@INPUT@', '--name', 'saxpy_kernels', '--arch', 'compute_75', '--cpu', '--output', '@OUTDIR@'],
  )
  tested_examples += {'saxpy_ptx': executable('saxpy-ptx', saxpy_sources[0], saxpy_ptx,
                                              dependencies: [cushim_cpu_dep, cushim_trace_dep])}
endif

examples_test = [python_test, files('test_examples.py'), 'fake=' + fake_path]
examples_needed = [fake_lib]
foreach name, example : tested_examples
  examples_test += name + '=' + example.full_path()
  examples_needed += example
endforeach
# For the readers of traces.
examples_env = test_env + {'PYTHONPATH': test_env['PYTHONPATH'] + ':' + meson.current_source_dir() / '../trace'}
test('examples', python, args: [examples_test, 'WithoutGpu'], env: examples_env, depends: examples_needed,
     suite: 'examples')
test('examples-traced', python, args: [examples_test, 'TracedOnTheFake'], env: examples_env, depends: examples_needed,
     suite: 'repeat')
test('gpu-examples', python, args: [examples_test, 'OnGpu'], env: examples_env, depends: examples_needed,
     suite: 'gpu', timeout: 120)
foreach name, example : math_examples
  examples_test += name + '=' + example.full_path()
  examples_needed += example
endforeach
test('gpu-examples-traced', python, args: [examples_test, 'TracedOnGpu'], env: examples_env, depends: examples_needed,
     suite: 'gpu', timeout: 300)
