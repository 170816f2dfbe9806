sources += files(
  'arena.c',
  'error.c',
  'file.c',
  'intern.c',
  'map.c',
  'owned.c',
  'sort.c',
  'text.c',
  'timeformat.c',
  'timeparse.c',
  'vector.c',
)
libraries += dependency('libxxhash', static: true)
