examples += {'dropin': executable('dropin', 'dropin.c', dependencies: [cushim_cuda_dep, cushim_trace_dep])}
