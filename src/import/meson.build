sources += files(
  'driver.c',
  'dry_sink.c',
  'feed.c',
  'find.c',
  'importers.c',
  'inflow.c',
  'merge.c',
  'spool.c',
)
libraries += [dependency('zlib', static: true), dependency('libzstd', static: true)]
subdir('tracefs')
subdir('perf')
subdir('tracedat')
subdir('perfetto')
subdir('ctf')
subdir('text')
