cli_sources = files(
  'cli.c',
  'import.c',
  'info.c',
  'listing.c',
  'main.c',
  'metrics.c',
  'query.c',
  'source.c',
  'stores.c',
  'trace_cache.c',
)
