sources += files(
  'child.c',
  'host.c',
  'recorder.c',
  'task.c',
)
