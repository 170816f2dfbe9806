project(
  'totup', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: [
    'c_std=gnu17', 'buildtype=debugoptimized', 'optimization=3', 'warning_level=2', 
  ],
)

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DTOTUP_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# Each layer adds its files and what they link. Libraries that a query does not use are static or
# opened on demand, so that it does not pay for loading them.
sources = []
libraries = [dependency('threads')]
foreach layer : [
  'base',
  'model',
  'store',
  'query',
  'track',
  'import',
  'render',
  'collect',
  'recorder',
  'cli',
]
  subdir('src' / layer)
endforeach

includes = include_directories('src')
core = declare_dependency(
  link_with: static_library('core', sources, include_directories: includes, dependencies: libraries),
  include_directories: includes,
  dependencies: libraries,
)

executable('totup', cli_sources, dependencies: core, install: true)

if get_option('tests')
  subdir('tests')
  subdir('bench')
endif
