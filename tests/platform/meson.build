platform_tests = files('encoding_test.cpp', 'endings_test.cpp', 'log_file_test.cpp', 'observer_test.cpp',
                       'shared_mutex_test.cpp', 'thread_clock_test.cpp', system == 'posix' ? 'quota_test.cpp' : [])
