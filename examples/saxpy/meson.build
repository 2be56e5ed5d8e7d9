saxpy_sources = files('saxpy.cpp', 'saxpy.cu')
saxpy_kernels = custom_target(
  input: saxpy_sources[1],
  output: ['saxpy_kernels.cpp', 'saxpy_kernels.hpp'],
  depfile: 'saxpy_kernels.embed.d',
  command: [embed, '@INPUT@', '--name', 'saxpy_kernels', '--cpu', '--output', '@OUTDIR@'],
)
examples += {'saxpy': executable('saxpy', saxpy_sources[0], saxpy_kernels,
                                 dependencies: [cushim_cpu_dep, cushim_trace_dep])}
