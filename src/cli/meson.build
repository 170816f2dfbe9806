cli_sources = files(
  'cli.c',
  'main.c',
  'metrics.c',
  'stores.c',
)
