platform_tests = files('encoding_test.cpp', system == 'posix' ? 'quota_test.cpp' : [])
