# The package that CMake's find_package(cushim) reads, and the same for the build folder, which CMakeLists.txt reads.
cmake_folder = get_option('libdir') / 'cmake' / 'cushim'
to_prefix = []
foreach part : cmake_folder.split('/')
  to_prefix += '..'
endforeach

built_archives = []
installed_archives = []
foreach library : [core_lib, cushim_lib, cpu_lib, trace_lib] + table_libs + dropin_libs
  built_archives += library.full_path()
  installed_archives += get_option('libdir') / fs.name(library.full_path())
endforeach
names = []
foreach key : library_units.keys()
  names += link_names[key]
endforeach

cmake_values = {
  'VERSION': meson.project_version(),
  'CUDA_VERSION': '@0@.@1@'.format(cuda_version / 1000, cuda_version % 1000 / 10),
  'KEYS': ';'.join(library_units.keys()),
  'LINK_NAMES': ';'.join(names),
  'STATIC_RUNTIME': static_runtime,
  'LINK_OPTIONS': ';'.join(cushim_link_args).replace('-Wl,', 'LINKER:'),
  'TRACE_FLAGS': ';'.join(trace_link_args).replace('/INCLUDE', '-INCLUDE'),
  'CPP_RUNTIME': ';'.join(cpp_runtime),
  'SYSTEM_LIBRARIES': ';'.join(system_libs),
}
configure_file(
  input: 'cushim-config.cmake.in',
  output: 'cushim-config.cmake',
  configuration: cmake_values + {
    'PREFIX': '/'.join(to_prefix),
    'MODULES': cmake_folder / 'modules',
    'ARCHIVES': ';'.join(installed_archives),
    'INCLUDE_DIRS': ';'.join([get_option('includedir')] + installed_include_dirs),
    'TOOLKIT_INCLUDE_DIRS': ';'.join(outside_include_dirs),
    'FAKE': get_option(system == 'windows' ? 'bindir' : 'libdir') / fs.name(fake_path),
    'EMBED': fs.as_posix(installed_embed),
  },
  install_dir: cmake_folder,
)
configure_file(
  input: 'cushim-config.cmake.in',
  output: 'cushim-uninstalled.cmake',
  configuration: cmake_values + {
    'PREFIX': '.',
    'MODULES': fs.as_posix(meson.current_source_dir() / 'modules'),
    'ARCHIVES': fs.as_posix(';'.join(built_archives)),
    'INCLUDE_DIRS': fs.as_posix(meson.project_source_root() / 'include;' + meson.project_build_root() / 'include'),
    'TOOLKIT_INCLUDE_DIRS': ';'.join(toolkit_include_dirs),
    'FAKE': fs.as_posix(fake_path),
    'EMBED': embed.found() ? fs.as_posix(embed.full_path()) : '',
  },
)
configure_file(input: 'cushim-config-version.cmake.in', output: 'cushim-config-version.cmake',
               configuration: cmake_values, install_dir: cmake_folder)
install_subdir('modules', install_dir: cmake_folder)
