objects_graph_dep = declare_dependency(sources: files('graph.cpp', 'graph_exec.cpp', 'graph_notes.cpp',
                                                 'kernel_edges.cpp', 'stream_capture.cpp'))
