sources += files(
  'block.c',
  'calls.c',
  'descriptors.c',
  'event.c',
  'lifecycle.c',
  'notes.c',
  'preview.c',
  'sched.c',
  'syscalls.c',
  'tasks.c',
  'tracepoints.c',
  'tracker.c',
)
