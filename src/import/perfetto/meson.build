sources += files(
  'bundles.c',
  'ftrace.c',
  'index.c',
  'perfetto.c',
  'trees.c',
)
