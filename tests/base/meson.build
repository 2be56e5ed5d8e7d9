base_tests = files('text_test.cpp')
