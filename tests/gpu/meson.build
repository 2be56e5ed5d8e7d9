# Those that must be clean under compute-sanitizer.
memcheck = ['gpu', 'memcheck']

if 'nvrtc' in library_units
  test('gpu-compiler', executable('gpu-compiler', 'compiler_test.cpp', dependencies: [support_dep, cushim_dep],
                                  kwargs: test_program),
       env: test_env, suite: 'gpu', timeout: 120)
  test('gpu-standard-headers', executable('gpu-standard-headers', 'standard_headers_test.cpp',
                                          dependencies: [support_dep, cushim_dep], kwargs: test_program),
       env: test_env, suite: 'gpu', timeout: 120)
  objects_gpu_test = executable('objects_gpu_test', 'objects_argument_test.cpp', 'objects_launch_test.cpp',
                                'objects_memory_test.cpp', 'objects_stream_test.cpp', 'objects_wait_test.cpp',
                                dependencies: [cushim_dep, support_dep], kwargs: test_program)
  foreach name, filter : {
    'objects': ['--test-suite-exclude=unsanitized'],
    'objects-unsanitized': ['--test-suite=unsanitized'],
    'objects-fault': ['--test-suite=fault', '--no-skip'],
    'objects-on-done-fault': ['--test-suite=on-done-fault', '--no-skip'],
  }
    test('gpu-' + name, objects_gpu_test, args: filter, suite: name == 'objects' ? memcheck : 'gpu', env: test_env,
         timeout: 120)
  endforeach
endif

if is_variable('real_args')
  test('drop-ins', python, args: [python_test, files('test_dropins.py'), real_args], env: test_env,
       depends: real_needs, suite: 'gpu', timeout: 300)
endif

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
static_runtime = disabler()
if nvcc.found() and not meson.is_cross_build()
  toolkit_root = import('fs').parent(import('fs').parent(nvcc.full_path()))
  static_runtime = cpp.find_library('cudart_static', dirs: [toolkit_root / 'lib64', toolkit_root / 'lib'],
                                    required: false, disabler: true)
endif
if static_runtime.found()
  nvcc_object = custom_target('nvcc-object', input: 'nvcc_object.cu', output: 'nvcc_object.o',
                              command: [nvcc, '-Xcompiler', '-fPIC', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  test('beside-nvcc', executable('beside-nvcc', 'nvcc_test.cpp', nvcc_object,
                                 dependencies: [support_dep, cushim_dep, static_runtime], kwargs: test_program),
       env: test_env, suite: 'gpu', timeout: 120)
endif

test('gpu-driver-log', driver_log_test, env: test_env, suite: 'gpu')
test('gpu-transfers', transfers_test, env: test_env, suite: 'gpu', timeout: 120)
test('gpu-stress', stress_test, env: test_env, suite: 'gpu', timeout: 120)
if 'nvrtc' in library_units and stress_has_math
  test('gpu-lifetimes', executable('gpu-lifetimes', 'lifetime_test.cpp', dependencies: [cushim_dep, support_dep],
                                   kwargs: test_program),
       env: test_env, suite: 'gpu', timeout: 120, is_parallel: false)
endif
test('gpu-arrays', images_test, env: test_env, suite: memcheck, timeout: 120)
if 'nvrtc' in library_units and system == 'posix'
  other_apis = static_library('other-apis', 'opengl.cpp', 'vulkan.cpp', dependencies: [bench_dep, headers_dep],
                              kwargs: test_program)
  test('gpu-images', executable('gpu-images', 'images_interop_test.cpp', 'images_sampling_test.cpp',
                                link_with: other_apis, dependencies: [cushim_cpu_dep, support_dep], kwargs: test_program),
       env: test_env, suite: memcheck, timeout: 120)
  test('gpu-must-work', executable('gpu-must-work', 'must_work_kernels.cpp', 'must_work_memory.cpp',
                                   'must_work_test.cpp', 'must_work_textures.cpp', link_with: other_apis,
                                   dependencies: [cushim_dep, support_dep], kwargs: test_program),
       env: test_env + {'CUSHIM_MUST_WORK_LIST': meson.current_source_dir() / 'must-work-functions.txt'},
       suite: 'gpu', timeout: 120, is_parallel: false)
endif
foreach key : math_keys
  test('gpu-' + key + '-objects', executable(f'gpu-@key@-objects', f'math_@key@_test.cpp',
                                             dependencies: [support_dep, cushim_dep], kwargs: test_program),
       env: test_env, suite: 'gpu', timeout: 300)
endforeach
