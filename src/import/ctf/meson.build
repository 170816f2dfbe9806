sources += files(
  'ctf.c',
  'decode.c',
  'json.c',
  'json_classes.c',
  'json_values.c',
  'layout.c',
  'locate.c',
  'metadata.c',
  'packet.c',
  'program.c',
  'shortcut.c',
  'stream.c',
  'trace.c',
  'tsdl.c',
  'tsdl_tokens.c',
  'tsdl_types.c',
)
libraries += dependency('json-c', static: true)
