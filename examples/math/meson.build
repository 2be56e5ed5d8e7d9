math_examples = {}
foreach key, name : {'cublas': 'gemm', 'cufft': 'spectrum', 'cutensor': 'einsum'}
  if key in math_keys
    math_examples += {name: executable(name, name + '.cpp', dependencies: [cushim_dep, cushim_trace_dep])}
  endif
endforeach
