# Sets platform_deps, by the first layer or tool that needs them: a drop-in's user compiles the loader's alone.
subdir(system)
portable_sources = {
  'loader': files('files.cpp', 'folder_lists.cpp', 'loader_cache.cpp'),
  'objects': files('encoding.cpp', 'processor.cpp', 'std_path.cpp'),
  'shared': files('cgroups.cpp', 'demangle.cpp'),
  'compiler': files('storage.cpp'),
  'cpu': files('call_paths.cpp', 'fiber_switch.cpp', 'fibers.cpp'),
}
platform_deps = {}
foreach user, sources : system_sources
  platform_deps += {user: declare_dependency(sources: [portable_sources.get(user, []), sources])}
endforeach
