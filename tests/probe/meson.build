# These make up Linux machines, and use its terminals and /proc.
if system != 'posix'
  subdir_done()
endif

probe_unruly = shared_module('unruly', 'unruly.cpp', kwargs: stand_in_library)
probe_needed = shared_library('needed', 'dependent.cpp', kwargs: stand_in_library)
probe_dependent = shared_module('dependent', 'dependent.cpp', cpp_args: '-DDEPENDENT', link_with: probe_needed,
                                kwargs: stand_in_library)

probe_parts = {
  'probe': cushim_probe,
  'fake': fake_lib,
  'unruly': probe_unruly,
  'dependency': probe_needed,
  'dependent': probe_dependent,
}
probe_suites = {'output': 'probe', 'causes': ['probe', 'causes']}
if 'nvrtc' in library_units
  probe_parts += {'plugin': shared_module('plugin', 'plugin.cpp', dependencies: cushim_dep, kwargs: test_program)}
  probe_suites += {'real_parts': 'probe', 'gpu': 'gpu'}
endif

probe_paths = []
probe_targets = []
foreach name, target : probe_parts
  probe_paths += name + '=' + target.full_path()
  probe_targets += target
endforeach
foreach name, suite : probe_suites
  test('probe-' + name, python, args: [python_test, files(f'test_@name@.py'), probe_paths], depends: probe_targets,
       env: test_env, suite: suite, timeout: 300, is_parallel: name != 'gpu')
endforeach
