sources += files(
  'container.c',
  'ring.c',
  'tracedat.c',
)
