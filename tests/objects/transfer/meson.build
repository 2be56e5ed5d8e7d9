staging_plugin = shared_module('staging-plugin', 'staging_plugin.cpp', name_prefix: '', cpp_args: own_args,
                               gnu_symbol_visibility: 'inlineshidden', include_directories: tests_include,
                               dependencies: cushim_dep, kwargs: test_program)
staging_test = executable('staging-test', 'staging_data_test.cpp', 'staging_policy_test.cpp',
                          'transfer_failure_test.cpp',
                          system == 'posix' ? 'staging_process_test.cpp' : [],
                          dependencies: [support_dep, cushim_dep], kwargs: test_program)
test('staging', staging_test, env: test_env + fake_env, depends: [fake_lib, staging_plugin], timeout: 300)
test('gpu-staging', staging_test, args: '-ts=any driver', env: test_env, depends: staging_plugin, suite: 'gpu',
     timeout: 300)
test('copy-plot', python, env: test_env,
     args: [python_test, files('test_plot.py'), 'PLOT=' + meson.project_source_root() / 'tools/plot_copy_rate.py'])
