sources += files(
  'arena.c',
  'error.c',
  'file.c',
  'intern.c',
  'map.c',
  'vector.c',
)
libraries += dependency('libxxhash', static: true)
