objects_memory_dep = declare_dependency(sources: files('allocate.cpp', 'span.cpp'))
