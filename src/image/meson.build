image_dep = declare_dependency(sources: files(
  'arch.cpp',
  'binary.cpp',
  'definitions.cpp',
  'ptx.cpp',
  'signature.cpp',
  'vet.cpp',
))
