sources += files(
  'guess.c',
  'meaning.c',
  'order.c',
  'part.c',
  'perf.c',
  'session.c',
)
