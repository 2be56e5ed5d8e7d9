subdir('support')
test('layers', python, args: [python_test, files('test_layers.py'), 'source=' + meson.project_source_root()],
     env: test_env)
subdir('base')
subdir('platform')
subdir('loader')
subdir('api')
subdir('api/dropin')
subdir('status')
subdir('image')
subdir('objects')
if 'nvrtc' in library_units
  subdir('compiler')
endif
if get_option('tools')
  subdir('probe')
endif
if embed_has_nvrtc and 'nvrtc' in library_units
  subdir('embed')
  subdir('cpu')
endif
if get_option('examples')
  subdir('examples')
endif
subdir('video')
if math_keys.length() > 0
  subdir('math')
endif
subdir('fake')
subdir('trace')
subdir('docs')
subdir('gpu')
if system == 'posix'
  subdir('benchmarks')
elif get_option('tools')
  subdir('windows')
endif

if fuzz_targets.length() > 0
  alias_target('fuzzers', fuzz_targets)
endif
