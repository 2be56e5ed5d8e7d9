objects_interop_dep = declare_dependency(sources: files('execution.cpp', 'external.cpp', 'graphics.cpp'))
