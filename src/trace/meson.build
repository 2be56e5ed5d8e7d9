# The trace layer. Sets trace_lib, trace_link_args and cushim_trace_dep.
trace_sources = []
trace_unit_args = []
foreach key, units : library_units
  foreach unit : units
    trace_unit_args += ['--unit', unit]
    trace_sources += custom_target(
      output: unit + '_trace.cpp',
      command: [generator_command, 'trace', '--library', key, '--unit', unit, generator_compiler],
      depfile: unit + '_trace.d',
      depend_files: generator_sources,
      build_by_default: false,
    )
  endforeach
endforeach
trace_units = custom_target(
  output: 'trace_units.cpp',
  command: [generator_command, 'trace-units', trace_unit_args, generator_compiler],
  depfile: 'trace_units.d',
  depend_files: generator_sources,
  build_by_default: false,
)

# A wrapper passes any pointer as void*, and an enum as its number: alike for the processor, but not for this check.
trace_args = cpp.get_id() == 'clang' ? ['-fno-sanitize=function'] : []

trace_runtime = static_library(
  'cushim-trace-runtime',
  'allocations.cpp',
  'call.cpp',
  'kernel_names.cpp',
  'lines.cpp',
  'output.cpp',
  'questions.cpp',
  'summary.cpp',
  'timeline.cpp',
  'timeline_file.cpp',
  'tracer.cpp',
  'values.cpp',
  trace_units,
  cpp_args: own_args + no_lto_args + trace_args,
  dependencies: [platform_deps['trace'], private_dep, system_deps],
  kwargs: as_one + {'override_options': own_options + ['unity=on', 'unity_size=99']},
)
trace_object = custom_target(input: trace_runtime.extract_all_objects(recursive: false), output: 'cushim-trace.o',
                             command: [python, '-S', hide_symbols, '@INPUT@', '@OUTPUT@'], build_by_default: false)

# The wrappers keep their unwind tables, so that a backtrace leads through them.
trace_lib = static_library(
  'cushim-trace',
  trace_object,
  shared_platform_object,
  trace_sources,
  api_headers,
  cpp_args: own_args + trace_args + (gcc_like ? ['-Wno-overlength-strings', '-Wno-invalid-offsetof'] : []),
  dependencies: private_dep,
  kwargs: one_by_one,
)

# Nothing refers to the trace, so the linker must be asked for it.
trace_symbol = 'cushim_trace_link'
trace_link_args = [gcc_like ? f'-Wl,--undefined=@trace_symbol@' : f'/INCLUDE:@trace_symbol@']
cushim_trace_dep = declare_dependency(link_args: trace_link_args, link_with: [trace_lib, core_lib],
                                      dependencies: system_deps)
meson.override_dependency('cushim-trace', cushim_trace_dep)
