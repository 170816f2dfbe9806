sources += files(
  'builtin.c',
  'schema.c',
  'sink.c',
)
