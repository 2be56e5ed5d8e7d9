subdir('core')
subdir('memory')
subdir('transfer')
subdir('launch')
subdir('graph')
subdir('texture')
subdir('interop')
objects_dep = declare_dependency(dependencies: [
  objects_core_dep,
  objects_memory_dep,
  objects_transfer_dep,
  objects_launch_dep,
  objects_graph_dep,
  objects_texture_dep,
  objects_interop_dep,
])
