# One program for the three folders, as each takes far longer to build than to run.
test('basics',
     executable('basics-test', base_tests, platform_tests, '../trace/tally_test.cpp',
                'signature_test.cpp', 'values_test.cpp',
                dependencies: [platform_deps['trace'], cushim_dep, support_dep], kwargs: test_program),
     env: test_env + fake_env, depends: fake_lib, timeout: 120)
