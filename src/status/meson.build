status_dep = declare_dependency(sources: files(
  'c_api.cpp',
  'c_explain.cpp',
  'error.cpp',
  'error_kind.cpp',
  'explain.cpp',
  'facts.cpp',
  'fault.cpp',
  'init.cpp',
  'judge.cpp',
  'judge_library.cpp',
  'require.cpp',
  'wording.cpp',
))
core_sources += files('c_has.cpp')
