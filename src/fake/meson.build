# The fake driver. Sets fake_lib and fake_12_0_lib, their paths fake_path and fake_12_0_path, fake_env (which selects
# the first) and cushim_fake_dep.
fake_list_suffix = system == 'windows' ? '.def' : '.map'
fake_symbols = []
foreach unit : library_units['cuda']
  fake_symbols += unit_files[unit]['symbols']
endforeach
fake_tables = custom_target(
  'fake-tables',
  input: ['tables.py', 'h200-attributes.tsv', fake_symbols],
  output: ['fake_tables.inc', 'all' + fake_list_suffix, 'cuda_12_0' + fake_list_suffix, 'fake_headers.hpp',
           'fake_symbols.def'],
  command: [python, '@INPUT@', '--outputs', '@OUTPUT@', '--include-dirs', toolkit_include_dirs],
  build_by_default: false,
)

# Unoptimised and in one translation unit, it builds in half the time. Only under a sanitizer, which instruments
# every call that is not inlined, do the tests lose more than that.
fake_optimization = 'optimization=' + (get_option('b_sanitize') == 'none' ? '0' : '1')
# That unit has more sections than an ordinary object file of Windows can hold.
fake_flags = ['-U_FORTIFY_SOURCE'] + (system == 'windows' ? ['-Wa,-mbig-obj'] : [])
fake_build = {
  'cpp_args': own_args + cpp.get_supported_arguments(fake_flags),
  'dependencies': [private_dep, system_deps],
  'gnu_symbol_visibility': 'inlineshidden',
  'override_options': own_options + [fake_optimization, 'unity=on', 'unity_size=64'],
  'build_by_default': false,
}
fake_objects = static_library(
  'cushim-fake-objects',
  'addresses.cpp',
  'arrays.cpp',
  'capture.cpp',
  'contexts.cpp',
  'control.cpp',
  'copies.cpp',
  'devices.cpp',
  'edges.cpp',
  'entry.cpp',
  'fill_kernel.cpp',
  'graphs.cpp',
  'host_code.cpp',
  'image.cpp',
  'interop.cpp',
  'launches.cpp',
  'log.cpp',
  'memory.cpp',
  'mirrors.cpp',
  'modules.cpp',
  'pools.cpp',
  'queue.cpp',
  'settings.cpp',
  'state.cpp',
  'streams.cpp',
  'tables.cpp',
  # Last, so that the macros of the system's and the graphics headers reach no other file.
  'system.cpp',
  'exports.cpp',
  fake_tables[3],
  pic: true,
  kwargs: fake_build + {'dependencies': [base_dep, image_readers_dep, fake_build['dependencies']]},
)

fake_libs = []
foreach name, variant : {
  'cushim-fake': {'exports': fake_tables[1], 'args': []},
  'cushim-fake-12.0': {'exports': fake_tables[2], 'args': ['-DCUSHIM_FAKE_NEWEST_VERSION=12000']},
}
  fake_list = variant['exports'].full_path()
  if system == 'windows'
    fake_link_args = (cpp.get_argument_syntax() == 'msvc' ? '/DEF:' : '') + fake_list
  else
    # It stays loaded for its threads and its report at exit.
    fake_link_args = ['-Wl,--version-script=' + fake_list, '-Wl,-Bsymbolic', '-Wl,-z,nodelete']
  endif
  fake_libs += shared_library(
    name,
    'version.cpp',
    link_whole: fake_objects,
    link_args: fake_link_args,
    link_depends: variant['exports'],
    install: standalone,
    kwargs: fake_build + {
      'build_by_default': standalone,
      'cpp_args': variant['args'],
      # Clang leaves a sanitizer's symbols to the program.
      'override_options': own_options + 'b_lundef=false',
    },
  )
endforeach

fake_lib = fake_libs[0]
fake_12_0_lib = fake_libs[1]
fake_path = fake_lib.full_path()
fake_12_0_path = fake_12_0_lib.full_path()
fake_env = {'CUSHIM_CUDA_LIBRARY': fake_path}

# Nothing links the libraries, so this empty header is what has them built for whoever uses the dependency.
fake_built = custom_target('fake-built', output: 'cushim_fake_built.h', command: [python, '-c', 'pass'], capture: true,
                           depends: fake_libs, build_by_default: false)
cushim_fake_dep = declare_dependency(
  sources: fake_built,
  link_with: core_lib,
  dependencies: [headers_dep, system_deps],
  variables: {'library': fake_path, 'library_12_0': fake_12_0_path},
)
meson.override_dependency('cushim-fake', cushim_fake_dep)
