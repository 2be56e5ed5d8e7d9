platform_tests = files('encoding_test.cpp', 'shared_mutex_test.cpp', system == 'posix' ? 'quota_test.cpp' : [])
