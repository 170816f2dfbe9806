sources += files(
  'formats.c',
  'preamble.c',
)
libraries += dependency('libtraceevent', static: true)
