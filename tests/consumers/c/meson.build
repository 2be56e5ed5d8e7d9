project('c-consumer', 'c')

executable('consumer', 'main.c', dependencies: dependency('cushim-cuda', fallback: 'cushim'))
executable('traced', 'main.c', build_by_default: false,
           dependencies: [dependency('cushim-cuda'), dependency('cushim-trace', fallback: 'cushim')])
