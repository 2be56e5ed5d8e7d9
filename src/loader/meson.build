loader_dep = declare_dependency(sources: [libraries_files[1], files(
  'binding.cpp',
  'elf.cpp',
  'shared_object.cpp',
  'loader.cpp',
  'log.cpp',
  'open.cpp',
  'pe.cpp',
  'places.cpp',
  'search.cpp',
  'version.cpp',
  'vet.cpp',
)])

core_args += '-DCUSHIM_LOGGING=@0@'.format(get_option('logging').to_int())
if get_option('logging')
  core_sources += files('stderr_log.cpp')
  # Its headers only: nothing of spdlog or fmt is linked.
  core_deps += dependency('spdlog', include_type: 'system').partial_dependency(compile_args: true, includes: true)
endif

# For the fuzz target, which compiles them with its own instrumentation.
header_reader_sources = files('elf.cpp', 'shared_object.cpp', 'pe.cpp', '../base/text.cpp', '../platform/loader_cache.cpp')
