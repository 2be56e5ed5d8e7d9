math_tensor_dep = declare_dependency(sources: files(
  'einsum.cpp',
  'einsum_text.cpp',
  'handle.cpp',
  'operation.cpp',
  'plan.cpp',
))
