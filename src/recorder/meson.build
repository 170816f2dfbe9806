sources += files(
  'child.c',
  'host.c',
  'probe_table.c',
  'recorder.c',
  'task.c',
)
