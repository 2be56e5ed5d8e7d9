# The archives of generated code. Sets core_lib, table_libs, api_headers, dropin_libs, shared_platform_object, and by
# key dropin_deps and dropin_args.
api_headers = []
table_libs = []
dropin_libs = []
dropin_deps = {}
dropin_args = {'cudart': ['-DCUSHIM_CUDART_DROP_IN']}

# All of this code runs once, or is a single jump, and every user carries it: it is optimised for size.
for_size = own_options
generated_args = own_args
if get_option('optimization') in ['2', '3', 's']
  for_size += 'optimization=s'
  # Unwind tables would be a third of its size, and no exception passes through it. Windows cannot do without them.
  if system == 'posix' and gcc_like
    generated_args += ['-fno-exceptions', '-fno-asynchronous-unwind-tables']
  endif
endif
as_one = archive + {'override_options': for_size + ['unity=on', 'unity_size=99'], 'install': false,
                    'build_by_default': false}
hide_symbols = files('../../tools/hide_symbols.py')
# Collecting garbage less often saves GCC time, for at most 400 MB.
core_args = own_args + log_args + no_lto_args + (cpp.get_id() == 'gcc' ? '--param=ggc-min-heapsize=400000' : [])
# Some of NVIDIA's headers cannot share a translation unit.
one_by_one = archive + {'override_options': for_size + 'unity=off'}

# A member of both cushim and cushim-trace. It is the same object in each, so the linker takes one and has no use for
# the other.
compiled = static_library('cushim-shared', cpp_args: core_args, dependencies: [platform_deps['shared'], system_deps],
                          include_directories: include_directories('..', '../../include'), kwargs: as_one)
shared_platform_object = custom_target(input: compiled.extract_all_objects(recursive: false), output: 'cushim-shared.o',
                                       command: [python, '-S', hide_symbols, '@INPUT@', '@OUTPUT@'],
                                       build_by_default: false)

foreach key, units : library_units
  headers = []
  tables = []
  dropins = []
  foreach unit : units
    headers += unit_files[unit]['header']
    tables += unit_files[unit]['table']
    dropins += unit_files[unit]['dropin']
  endforeach
  api_headers += headers

  table = static_library('cushim-table-' + key, tables, headers, cpp_args: generated_args, dependencies: private_dep,
                         kwargs: one_by_one + {'install': standalone and key != 'cuda'})
  # The driver comes first among the keys. Its table is part of the core, since the status layer calls it.
  if key == 'cuda'
    # Each part is one object, which halves the time that every user waits for it. They are apart so that a program
    # which uses another library alone leaves out the status layer and this table.
    parts = []
    foreach part, sources : core_parts
      compiled = static_library('cushim-' + part, headers, cpp_args: core_args,
                                dependencies: [sources, private_dep, system_deps], kwargs: as_one)
      parts += custom_target(input: compiled.extract_all_objects(recursive: false), output: f'cushim-@part@.o',
                             command: [python, '-S', hide_symbols, '@INPUT@', '@OUTPUT@'], build_by_default: false)
    endforeach
    core_lib = static_library('cushim-core', parts, link_whole: table, dependencies: system_deps, kwargs: archive)
    table = []
  endif
  table_libs += table

  name = 'cushim-' + key
  dropin = static_library(name, dropins, headers, cpp_args: generated_args, dependencies: headers_dep,
                          kwargs: one_by_one)
  dropin_libs += dropin
  dropin_deps += {
    key: declare_dependency(sources: headers_ready[key], link_with: [dropin, table, core_lib],
                            compile_args: dropin_args.get(key, []), dependencies: [headers_dep, system_deps]),
  }
  meson.override_dependency(name, dropin_deps[key])
  set_variable('cushim_@0@_dep'.format(key), dropin_deps[key])
endforeach
