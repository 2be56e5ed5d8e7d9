subdir('core')
if 'nvrtc' in library_units
  benchmark('compile', executable('compile-bench', 'compile_bench.cpp', dependencies: [bench_dep, cushim_dep, private_dep]),
            timeout: 300)
  benchmark('cold-start', executable('cold-start', 'cold_start.cpp', dependencies: [bench_dep, cushim_dep, private_dep]),
            timeout: 600)
endif
benchmark('launch', executable('launch_benchmark', 'launch.cpp', dependencies: [cushim_dep, private_dep, bench_dep]))
benchmark('trace', executable('trace-bench', 'trace.cpp',
                              dependencies: [dropin_deps['cuda'], cushim_trace_dep, private_dep, bench_dep]),
          args: [trace_stand_in, without_and_with_trace], timeout: 120)
benchmark('drop', executable('drop-bench', 'drop.cpp', dependencies: [cushim_dep, bench_dep]), timeout: 120)
benchmark('wait', executable('wait-bench', 'wait.cpp', dependencies: [cushim_dep, bench_dep]), timeout: 120)
benchmark('pools', executable('pools-bench', 'pools.cpp', dependencies: [cushim_dep, bench_dep]), timeout: 120)
benchmark('fill', executable('fill-bench', 'fill.cpp', dependencies: [cushim_dep, bench_dep]), timeout: 120)
benchmark('graph', executable('graph-bench', 'graph.cpp', dependencies: [cushim_dep, bench_dep]), timeout: 120)

# Its baseline links NVIDIA's libraries, so it covers those that lie beside their headers.
fs = import('fs')
math_folders = []
foreach folder : toolkit_include_dirs
  math_folders += [fs.parent(folder) / 'lib64', fs.parent(folder) / 'lib']
endforeach
math_linked = []
math_defines = []
foreach key : math_keys
  foreach folder : math_folders
    # cuTENSOR's wheel has only the versioned name.
    linked = folder / (key == 'cutensor' ? 'libcutensor.so.2' : f'lib@key@.so')
    if fs.exists(linked)
      math_linked += linked
      math_defines += '-DLINKS_' + key.to_upper()
      break
    endif
  endforeach
endforeach
if math_linked.length() > 0
  benchmark('math', executable('math-bench', 'math.cpp', cpp_args: math_defines, build_rpath: ':'.join(math_folders),
                               link_args: math_linked, dependencies: [bench_dep, cushim_dep]), timeout: 300)
endif

if system == 'posix' and 'nvrtc' in library_units
  copy_program = {'dependencies': [cushim_dep, private_dep, bench_dep]}
  benchmark('copy-rate', executable('copy-rate', 'copy_rate.cpp', kwargs: copy_program), timeout: 600)
  benchmark('first-copy', executable('first-copy', 'first_copy.cpp', kwargs: copy_program), timeout: 600)
  benchmark('frames', executable('frames-bench', 'frames.cpp', kwargs: copy_program), timeout: 300)
  if 'cudart' in library_units
    benchmark('saxpy', executable('saxpy-bench', 'saxpy.cpp', kwargs: copy_program), timeout: 300)
  endif
  # The python3 on the PATH, which may have packages that Meson's own lacks.
  benchmark('peers', find_program('python3', python.full_path()), timeout: 300,
            args: [files('peers.py'), executable('peers-cushim', 'peers_cushim.cpp', kwargs: copy_program)])
endif

if embed_has_nvrtc
  subdir('cpu')
  bench_bundles = []
  foreach name, more : {'one_kernel': [], 'some_kernels': ['-DKERNELS=9'],
                        'many_kernels': ['-DKERNELS=199', '--arch=75,90']}
    bench_bundles += custom_target(input: 'bundle.cu', output: [name + '.cpp', name + '.hpp'], depfile: name + '.embed.d',
                                   command: [embed, '@INPUT@', '--name', name, '--output', '@OUTDIR@', more])
  endforeach
  benchmark('bundle', executable('bundle-bench', 'bundle.cpp', bench_bundles,
                                 dependencies: [cushim_dep, private_dep, bench_dep]), timeout: 300)
  bundle_includes = [meson.project_source_root() / 'include', meson.project_build_root() / 'include']
  benchmark('large-bundle', python, env: test_env, depends: [cushim_embed, cushim_lib], timeout: 300,
            args: [python_test, files('large_bundle.py'), 'embed=' + cushim_embed.full_path(),
                   'compiler=' + cpp.cmd_array()[-1], 'include=' + ','.join(bundle_includes + toolkit_include_dirs)])
endif
