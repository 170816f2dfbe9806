sources += files(
  'arrange.c',
  'coverage.c',
  'levels.c',
  'notes.c',
  'parse.c',
  'query.c',
  'range.c',
  'rates.c',
  'slots.c',
  'spread.c',
  'tally.c',
)
