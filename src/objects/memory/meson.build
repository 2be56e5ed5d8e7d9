objects_memory_dep = declare_dependency(sources: files('allocate.cpp', 'device_pool.cpp', 'pinned_heap.cpp', 'pool.cpp',
                                                       'span.cpp'))
