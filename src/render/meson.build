sources += files(
  'amount.c',
  'csv.c',
  'flat.c',
  'json.c',
  'quote.c',
  'records.c',
  'render.c',
  'screen.c',
  'tree.c',
)
libraries += [dependency('smartcols'), dependency('json-c', static: true)]
