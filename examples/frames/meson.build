frames_kernels = custom_target(
  input: 'frames.cu',
  output: ['frames_kernels.cpp', 'frames_kernels.hpp'],
  depfile: 'frames_kernels.embed.d',
  command: [embed, '@INPUT@', '--name', 'frames_kernels', '--arch', 'compute_75', '--cpu', '--output', '@OUTDIR@'],
)
examples += {'frames': executable('frames', 'frames.cpp', frames_kernels,
                                  dependencies: [cushim_cpu_dep, cushim_trace_dep])}
