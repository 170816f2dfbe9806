sources += files(
  'header.c',
  'payload.c',
  'text.c',
)
