math_blas_dep = declare_dependency(sources: files('blas.cpp', 'gemm.cpp', 'handle.cpp', 'level1.cpp', 'level2.cpp',
                                                  'level3.cpp'))
