objects_texture_dep = declare_dependency(sources: files(
  'array.cpp',
  'array_copy.cpp',
  'array_shape.cpp',
  'sampling.cpp',
  'texture.cpp',
))
