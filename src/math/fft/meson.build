math_fft_dep = declare_dependency(sources: files('copy.cpp', 'fft.cpp', 'layout.cpp', 'state.cpp'))
