examples += {'typed': executable('typed', 'typed.cpp', dependencies: [cushim_dep, cushim_trace_dep])}
