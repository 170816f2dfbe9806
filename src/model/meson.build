sources += files(
  'builtin.c',
  'labels.c',
  'scan.c',
  'schema.c',
  'sink.c',
  'trie.c',
)
