subdir('blas')
subdir('fft')
subdir('tensor')

# The keys of the math libraries that are built.
math_keys = []
math_parts = []
foreach key, part : {'cublas': math_blas_dep, 'cufft': math_fft_dep, 'cutensor': math_tensor_dep}
  if key in library_units
    math_keys += key
    math_parts += part
  endif
endforeach
math_dep = declare_dependency(
  sources: files('companions.cpp', 'element.cpp', 'math_state.cpp', 'matrix.cpp', 'overlap.cpp', 'per_stream.cpp',
                 'region.cpp', 'shape.cpp', 'workspace.cpp'),
  dependencies: math_parts,
)
