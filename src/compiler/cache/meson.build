compiler_cache_dep = declare_dependency(sources: files(
  'cached_build.cpp',
  'dependency.cpp',
  'entry.cpp',
  'info.cpp',
  'settings.cpp',
  'store.cpp',
))
