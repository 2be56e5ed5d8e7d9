test('objects', executable('objects_test', 'core/capture_test.cpp', 'core/fault_test.cpp', 'core/lifetime_test.cpp',
                           'core/process_test.cpp', 'core/release_test.cpp', 'core/wait_fake_test.cpp',
                           'input_test.cpp', 'memory/pool_fake_test.cpp',
                           'launch/argument_test.cpp', 'launch/bundle_test.cpp', 'launch/load_failure_test.cpp',
                           'launch/grid_test.cpp',
                           cpp_args: 'nvrtc' in library_units ? ['-DCUSHIM_TEST_COMPILER'] : [],
                           dependencies: [cushim_dep, support_dep], kwargs: test_program),
     env: test_env + fake_env, depends: fake_lib, suite: 'objects', timeout: 120)

# The gpu suite runs these three as well.
driver_log_test = executable('driver_log_test', 'driver_log_test.cpp', dependencies: [cushim_dep, support_dep],
                             kwargs: test_program)
images_test = executable('images_test', 'core/callback_test.cpp', 'interop/execution_test.cpp',
                         'texture/array_test.cpp', 'texture/texture_test.cpp',
                         dependencies: [cushim_cpu_dep, support_dep], kwargs: test_program)
transfers_test = executable('transfers_test', 'core/wait_test.cpp', 'graph/graph_test.cpp',
                            'memory/pinned_resource_test.cpp', 'memory/pool_test.cpp', 'memory/temporaries_test.cpp',
                            'transfer/copy_test.cpp',
                            'transfer/fill_test.cpp', 'transfer/rows_test.cpp', 'transfer/transfer_test.cpp',
                            dependencies: [cushim_cpu_dep, support_dep], kwargs: test_program)
images_fake_test = executable('images_fake_test', 'interop/interop_test.cpp', 'texture/images_fake_test.cpp',
                              dependencies: [cushim_cpu_dep, support_dep], kwargs: test_program)
foreach suffix, driver : {'': fake_lib, '-12.0': fake_12_0_lib}
  images_env = test_env + {'CUSHIM_CUDA_LIBRARY': driver.full_path(), 'CUSHIM_FAKE_CHECK': '1', 'CUSHIM_REQUIRE_GPU': '1'}
  suites = suffix == '' ? 'objects' : ['objects', 'repeat']
  test('driver-log' + suffix, driver_log_test, env: images_env, depends: driver, suite: suites)
  test('images' + suffix, images_test, env: images_env, depends: driver, suite: suites)
  test('transfers' + suffix, transfers_test, env: images_env, depends: driver, suite: suites, timeout: 120)
  test('images-scripted' + suffix, images_fake_test, env: images_env, depends: driver, suite: suites, timeout: 120)
endforeach
cpu_env = test_env + {'CUSHIM_TEST_ON_CPU': '1', 'CUSHIM_DISABLE': '1', 'CUSHIM_REQUIRE_GPU': '0'}
test('images-on-cpu', images_test, env: cpu_env, suite: 'cpu')
test('transfers-on-cpu', transfers_test, env: cpu_env, suite: 'cpu', timeout: 120)

many_callbacks_env = test_env + {
  'TSAN_OPTIONS': 'halt_on_error=1:suppressions="@0@"'.format(meson.current_source_dir() / 'tsan-suppressions.txt'),
}

stress_has_math = 'cublas' in math_keys and 'cufft' in math_keys
stress_kernels = []
if embed_has_nvrtc
  stress_kernels = custom_target(
    input: 'stress/stress.cu',
    output: ['stress_kernels.cpp', 'stress_kernels.hpp'],
    command: [embed, '@INPUT@', '--name=stress_kernels', '--output', '@OUTDIR@', '--arch=compute_75', '--cpu'],
  )
endif
stress_test = executable('stress_test', 'stress/stress.cpp', 'stress/stress_transfers.cpp',
                         'stress/stress_test.cpp', stress_kernels,
                         cpp_args: ['-DSTRESS_HAS_MATH=@0@'.format(stress_has_math.to_int()),
                                    '-DSTRESS_HAS_CPU=@0@'.format(embed_has_nvrtc.to_int())],
                         include_directories: '.',
                         dependencies: [cushim_cpu_dep, support_dep], kwargs: test_program)
test('stress', stress_test, env: many_callbacks_env + fake_env + {'CUSHIM_REQUIRE_GPU': '1'}, depends: fake_lib,
     suite: 'objects', timeout: 300)
if embed_has_nvrtc
  test('stress-on-cpu', stress_test, env: many_callbacks_env + cpu_env, suite: 'cpu', timeout: 300)
endif

nm = find_program('nm')
test('oldest-symbols', python, env: test_env, depends: cushim_lib, suite: 'objects',
     args: [python_test, files('test_symbols.py'), 'nm=' + nm.full_path(), 'objects=' + cushim_lib.full_path()])

robustness_test = executable('robustness_test', 'robustness_operations.cpp', 'robustness_program.cpp',
                             'robustness_test.cpp', dependencies: [cushim_dep, support_dep],
                             cpp_args: '-DSANITIZED=@0@'.format(get_option('b_sanitize') != 'none'),
                             kwargs: test_program)
foreach suffix, driver : {'': fake_lib, '-12.0': fake_12_0_lib}
  test('robustness' + suffix, robustness_test, env: many_callbacks_env + {'CUSHIM_CUDA_LIBRARY': driver.full_path()},
       args: get_option('b_sanitize') == 'thread' or meson.is_cross_build() ? '--test-suite-exclude=long-and-serial' : [],
       depends: driver, suite: suffix == '' ? 'objects' : ['objects', 'repeat'], timeout: 300, priority: 1)
endforeach

subdir('transfer')
