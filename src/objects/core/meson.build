objects_core_dep = declare_dependency(sources: files(
  'callback.cpp',
  'capture.cpp',
  'context.cpp',
  'context_state.cpp',
  'device.cpp',
  'event.cpp',
  'launch_log.cpp',
  'lease.cpp',
  'resource.cpp',
  'stream.cpp',
))
