# A topic has one file for each system. What only the objects or the compiler use stays out of the core.
loader_sources += files('files.cpp', 'folder_lists.cpp', 'loader_cache.cpp')
foreach topic : ['environment', 'files', 'library_folders', 'machine', 'process', 'shared_library']
  loader_sources += files(f'@topic@_@system@.cpp')
endforeach
cushim_sources += files('demangle.cpp', f'descriptors_@system@.cpp')
probe_platform_sources = files(f'console_@system@.cpp', f'worker_@system@.cpp')
