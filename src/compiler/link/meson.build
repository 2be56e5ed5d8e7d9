compiler_link_dep = declare_dependency(
  sources: 'nvjitlink' in library_units ? files('link.cpp', 'linker.cpp') : files('link_absent.cpp'),
)
