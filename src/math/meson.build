math_sources = {
  'cublas': files('blas.cpp', 'blas_gemm.cpp', 'blas_level1.cpp', 'blas_level2.cpp', 'blas_level3.cpp'),
  'cufft': files('fft.cpp', 'fft_copy.cpp', 'fft_layout.cpp'),
  'cutensor': files('einsum.cpp', 'einsum_text.cpp', 'tensor_handle.cpp', 'tensor_operation.cpp', 'tensor_plan.cpp'),
}

# The keys of the math libraries that are built.
math_keys = []
foreach key, sources : math_sources
  if key in library_units
    math_keys += key
    cushim_sources += sources
  endif
endforeach
if math_keys.length() > 0
  cushim_sources += files('element.cpp', 'math_state.cpp', 'matrix.cpp', 'overlap.cpp', 'region.cpp', 'shape.cpp',
                          'workspace.cpp')
endif
