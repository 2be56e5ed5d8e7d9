objects_transfer_dep = declare_dependency(sources: files(
  'copy.cpp',
  'fill.cpp',
  'fill_kernel.cpp',
  'host_copy.cpp',
  'limits.cpp',
  'pipeline.cpp',
  'ring.cpp',
  'staging.cpp',
  'thread_pool.cpp',
))
