objects_memory_dep = declare_dependency(sources: files('allocate.cpp', 'pinned_heap.cpp', 'span.cpp'))
