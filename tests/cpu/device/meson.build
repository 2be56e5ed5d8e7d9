device_kernels = custom_target(
  input: 'device.cu',
  output: ['device_kernels.cpp', 'device_kernels.hpp'],
  depfile: 'device_kernels.embed.d',
  command: [embed, '@INPUT@', '--name=device_kernels', '--output', '@OUTDIR@', '--arch=90,compute_75', '--cpu'],
)
# Neither ThreadSanitizer nor qemu lets the child of a process with threads start one.
cannot_fork = get_option('b_sanitize') == 'thread' or meson.is_cross_build()
cpu_device_test = executable('cpu_device_test', 'launch_test.cpp', 'load_test.cpp', 'objects_test.cpp',
                             'on_done_test.cpp', 'order_test.cpp', device_kernels,
                             cpp_args: ['-DCPU_TEST_HAS_BLAS=@0@'.format(('cublas' in math_keys).to_int()),
                                        '-DCPU_TEST_CANNOT_FORK=' + cannot_fork.to_string()],
                             include_directories: '.', dependencies: [cushim_cpu_dep, support_dep], kwargs: test_program)
test('cpu-device-alone', cpu_device_test, args: '--test-suite=alone', env: test_env, suite: 'cpu')
test('cpu-device', cpu_device_test, args: '--test-suite-exclude=alone', depends: fake_lib, suite: 'cpu', timeout: 120,
     env: test_env + fake_env + {'CUSHIM_FAKE_CHECK': '1', 'CUSHIM_REQUIRE_GPU': '1'})
test('gpu-beside-cpu', cpu_device_test, args: '--test-case=*side by side*', env: test_env, suite: 'gpu')
test('launches-12.0', cpu_device_test, args: '--test-suite=launches', depends: fake_12_0_lib, suite: 'cpu',
     env: test_env + {'CUSHIM_CUDA_LIBRARY': fake_12_0_lib.full_path(), 'CUSHIM_FAKE_CHECK': '1', 'CUSHIM_REQUIRE_GPU': '1'})
test('gpu-launches', cpu_device_test, args: '--test-suite=launches', env: test_env, suite: 'gpu')
