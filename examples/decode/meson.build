examples += {'decode': executable('decode', 'decode.cpp', dependencies: [cushim_dep, cushim_trace_dep])}
