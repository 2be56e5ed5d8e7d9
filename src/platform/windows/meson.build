system_sources = {
  'loader': files('environment.cpp', 'files.cpp', 'library_folders.cpp', 'machine.cpp', 'process.cpp',
                  'shared_library.cpp'),
  'objects': files('descriptors.cpp', 'pages.cpp', 'wide_text.cpp'),
  'shared': files('threads.cpp'),
  'trace': files('endings.cpp', 'log_file.cpp', 'observer.cpp'),
  'compiler': files('isolation.cpp', 'output_file.cpp', 'scratch_file.cpp', 'storage.cpp'),
  'cpu': files('stacks.cpp'),
  'console': files('console.cpp'),
  'worker': files('worker.cpp'),
}
