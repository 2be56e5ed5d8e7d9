# The pkg-config files and the folder of NVIDIA's link names. Sets cpp_runtime, system_libs, the two lists
# of include folders, and static_runtime, which is the path of NVIDIA's static runtime, or empty.
fs = import('fs')
pkgconfig = import('pkgconfig')

cpp_runtime = [cpp.get_define('_LIBCPP_VERSION', prefix: '#include <version>') != '' ? '-lc++' : '-lstdc++', '-lm']
system_libs = system == 'posix' and not cpp.has_function('dlopen') ? ['-lpthread', '-ldl'] : ['-lpthread']

# NVIDIA's headers stay where they are, unless that is the build folder.
outside_include_dirs = []
installed_include_dirs = []
foreach folder : toolkit_include_dirs
  if fs.is_samepath(folder, fetched_folder / 'include')
    installed_include_dirs = [get_option('includedir') / 'cushim-nvidia']
    install_subdir(folder, install_dir: installed_include_dirs[0], strip_directory: true)
  else
    outside_include_dirs += folder
  endif
endforeach

archives_of = {}
foreach key : library_units.keys()
  # The driver's table is part of the core.
  archives_of += {key: key == 'cuda' ? ['cushim-cuda'] : ['cushim-' + key, 'cushim-table-' + key]}
endforeach

static_runtime = ''
foreach folder : system == 'posix' ? toolkit_include_dirs : []
  foreach name : ['lib64', 'lib']
    candidate = fs.parent(folder) / name / 'libcudart_static.a'
    if static_runtime == '' and fs.is_file(candidate)
      static_runtime = candidate
    endif
  endforeach
endforeach

link_variables = {}
if system == 'posix'
  link_variables = {'linkdir': '${libdir}/cushim/link'}
  # Linkers look for a script's relative paths beside the script, which keeps the installed tree movable.
  scripts = {}
  # A script's libstdc++ would come before a program's libc++ and break its exceptions. Only libc++ has this symbol, and
  # lld counts a shared library's symbols as defined only through PROVIDE.
  refuse_libcxx = '''PROVIDE(@0@ = 0);
ASSERT(!DEFINED(@0@),
       "This cushim was built with libstdc++, and this program links libc++. Build cushim with libc++.");'''.format(
    '__cxa_rethrow_primary_exception')
  foreach key, archives : archives_of
    scripts += {
      link_names[key]: {
        'TARGET': 'cushim-' + key,
        'ARCHIVES': '../../lib@0@.a'.format('.a ../../lib'.join(archives + 'cushim-core')),
        'LIBRARIES': ' '.join(cpp_runtime + system_libs),
        'CHECK': '-lstdc++' in cpp_runtime ? refuse_libcxx : '',
      },
    }
  endforeach
  # What nvcc makes of <<<>>> calls the runtime's private functions, which the drop-in does not have.
  scripts += {
    'cudart': {
      'TARGET': 'NVIDIA\'s static runtime',
      'ARCHIVES': static_runtime == '' ? '-lcudart_static' : f'"@static_runtime@"',
      'LIBRARIES': ' '.join(system_libs + '-lrt'),
      'CHECK': '',
    },
  }
  foreach name, values : scripts
    configure_file(input: 'link.ld.in', output: f'lib@name@.so', configuration: values,
                   install_dir: get_option('libdir') / 'cushim' / 'link')
  endforeach
endif

# Every flag has the form that GCC, Clang and nvcc all take. One of two words goes through a variable, since Meson
# escapes spaces in flags and drops repeated words.
toolkit_cflags = []
foreach folder : outside_include_dirs
  # pkgconf loses the escapes in the word after -isystem.
  toolkit_cflags += folder.contains(' ') ? '-I' + folder.replace(' ', '\\ ') : '-isystem ' + folder
endforeach
foreach folder : installed_include_dirs
  toolkit_cflags += '-I${prefix}' / folder
endforeach
# Meson takes no empty variable, and the list is empty where the headers are in the compiler's own folders.
common_variables = link_variables + (toolkit_cflags == [] ? {} : {'toolkit_cflags': ' '.join(toolkit_cflags)})
common_cflags = toolkit_cflags == [] ? [] : ['${toolkit_cflags}']
linker_flags = []
foreach flag : cushim_link_args
  linker_flags += flag.replace('-Wl,', '-Xlinker,').split(',')
endforeach

# Only the drop-ins and the trace name the C++ runtime, for C's sake: naming it defeats -static-libstdc++.
table_flags = []
foreach key, archives : archives_of
  flags = []
  foreach name : archives
    flags += '-l' + name
  endforeach
  table_flags += key == 'cuda' ? [] : flags[1]
  pkgconfig.generate(
    name: 'cushim-' + key,
    description: 'The C symbols of the @0@ library, loaded at run time'.format(key),
    libraries: ['-L${libdir}', flags, '-lcushim-core', '${cpp_runtime}', system_libs],
    extra_cflags: common_cflags + dropin_args.get(key, []),
    unescaped_variables: common_variables + {'cpp_runtime': ' '.join(cpp_runtime)},
  )
endforeach

embed_variable = {'embed': installed_embed == '' ? 'cushim-embed' : '${prefix}' / installed_embed}
pkgconfig.generate(
  name: 'cushim',
  description: 'CUDA loaded at run time: typed entry points, objects and a compiler',
  libraries: ['-L${libdir}', '-lcushim', table_flags, '-lcushim-core', linker_flags, system_libs],
  extra_cflags: common_cflags,
  variables: embed_variable,
  unescaped_variables: common_variables,
)

pkgconfig.generate(
  name: 'cushim-cpu',
  description: 'The CPU as a device, for the kernels of cushim-embed --cpu',
  libraries: ['-L${libdir}', '-lcushim-cpu'],
  extra_cflags: cpu_compile_args,
  requires: 'cushim',
  variables: embed_variable,
  unescaped_variables: link_variables,
)

# No flag can ask for the trace's symbol: nvcc takes one only after -Xlinker, and of two packages' -Xlinker pkgconf and
# CMake keep one. So an object file asks for it, under a library's name, as glibc's libmcheck.a does.
asking = static_library('cushim-ask-for-trace', 'ask_for_trace.cpp', cpp_args: no_lto_args, kwargs: as_one)
# nvlink refuses a .a that is no archive, and skips one that has a .so beside it.
foreach suffix : system == 'posix' ? ['a', 'so'] : ['a']
  custom_target(input: asking.extract_all_objects(recursive: false), output: 'libcushim-with-trace.' + suffix,
                command: [python, '-S', hide_symbols, '@INPUT@', '@OUTPUT@'], install: true,
                install_dir: get_option('libdir'))
endforeach
pkgconfig.generate(
  name: 'cushim-trace',
  description: 'Shows the CUDA calls that go through cushim, when CUSHIM_TRACE is set',
  libraries: ['-L${libdir}', '-lcushim-with-trace', '-lcushim-trace', '-lcushim-core', '${cpp_runtime}', system_libs],
  unescaped_variables: link_variables + {'cpp_runtime': ' '.join(cpp_runtime)},
)

fake_folder = system == 'windows' ? '${prefix}' / get_option('bindir') : '${libdir}'
pkgconfig.generate(
  name: 'cushim-fake',
  description: 'A fake CUDA driver for tests, and the header that scripts it',
  libraries: ['-L${libdir}', '-lcushim-core', system_libs],
  extra_cflags: common_cflags,
  variables: {
    'library': fake_folder / fs.name(fake_path),
    'library_12_0': fake_folder / fs.name(fake_12_0_path),
  },
  unescaped_variables: common_variables,
)
