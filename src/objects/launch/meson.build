objects_launch_dep = declare_dependency(sources: files(
  'arguments.cpp',
  'graph_launch.cpp',
  'grid.cpp',
  'host_pointer.cpp',
  'kernel.cpp',
  'launch.cpp',
  'module.cpp',
  'module_load.cpp',
))
