# The archives:
#   cushim-core       base, platform, loader, status and the driver's table; everything else links it
#   cushim-table-KEY  another library's table
#   cushim-KEY        that library's C symbols
#   cushim            image, objects, compiler and math
#   cushim-cpu        the CPU device
#   cushim-trace      the trace layer, with the wrappers of every library
# A folder's dependency holds its sources, which the archive that names it compiles.

# Exceptions stay on whatever the parent's flags: the raw layers catch bad_alloc so that their callers need not. One
# GNU-unique symbol would keep a plugin from unloading.
own_args = gcc_like ? ['-fexceptions', '-frtti', '-ffunction-sections', '-fdata-sections'] : []
if cpp.get_id() == 'gcc'
  # GCC takes the sources of a unity build for headers, and remarks on how GCC 4.3 passed complex numbers.
  own_args += ['-fno-gnu-unique', '-Wno-subobject-linkage', '-Wno-psabi']
endif
own_options = ['cpp_std=c++20']
archive = {
  'override_options': own_options,
  'pic': true,
  'gnu_symbol_visibility': 'inlineshidden',
  'implicit_include_directories': false,
  'build_by_default': standalone,
  'install': standalone,
}

system_deps = [dependency('threads')]
if system == 'posix' and not cpp.has_function('dlopen')
  system_deps += cpp.find_library('dl')
endif

# A project with only C cannot take a C++ header among its sources, so empty C headers wait for the generated ones.
headers_ready = {}
foreach key, units : library_units
  awaited = [libraries_files[0]]
  foreach unit : units
    awaited += unit_files[unit]['header']
  endforeach
  headers_ready += {
    key: custom_target(key + '-ready', input: awaited, output: f'cushim_@key@_ready.h', command: [python, '-S', '-c', 'pass'],
                       capture: true, build_by_default: false),
  }
endforeach

# The driver's declarations alone, with nothing to link.
headers_dep = declare_dependency(
  include_directories: include_directories('../include'),
  compile_args: toolkit_args,
  sources: headers_ready['cuda'],
)
# The private headers and the generated .def lists, for cushim's own targets.
private_dep = declare_dependency(
  include_directories: [include_directories('.'), generated_include],
  dependencies: headers_dep,
)

# The sources of the core archive, by the object that they become.
core_parts = {}

subdir('base')
subdir('platform')
subdir('loader')
subdir('status')
# After the layers that its core archive holds.
subdir('api')
subdir('image')
subdir('objects')
subdir('compiler')
subdir('math')

cushim_layers = [platform_deps['objects'], image_dep, objects_dep]
if 'nvrtc' in library_units
  cushim_layers += [digest_dep, platform_deps['compiler'], compiler_dep]
endif
if math_keys.length() > 0
  cushim_layers += math_dep
endif
cushim_lib = static_library(
  'cushim',
  api_headers,
  shared_platform_object,
  cpp_args: own_args,
  dependencies: [cushim_layers, private_dep, system_deps],
  kwargs: archive,
)
# A shared library must call its own copies of the objects' inline functions, and of templates over them: another's lead
# to another cushim. Hiding the classes would do that too, but GCC then warns about every class that holds one.
cushim_link_args = system == 'posix' ? cpp.get_supported_link_arguments('-Wl,-Bsymbolic-functions') : []
cushim_dep = declare_dependency(
  link_args: cushim_link_args,
  sources: api_headers,
  link_with: [cushim_lib, table_libs, core_lib],
  dependencies: [headers_dep, system_deps],
  # For find_program, as with the installed cushim.pc.
  variables: {'embed': 'cushim-embed'},
)
meson.override_dependency('cushim', cushim_dep)

subdir('cpu')
subdir('trace')
subdir('fake')
