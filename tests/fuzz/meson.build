# One libFuzzer target per name, from NAME.c, for scripts/fuzz. Other builds only compile them.
foreach name : [
  'options',
  'store',
  'perf',
  'perfetto',
  'tracedat',
  'ctf_json',
  'ctf_packets',
  'ctf_tsdl',
  'text',
  'tracker',
]
  if get_option('fuzz')
    executable(name, name + '.c', dependencies: core, link_args: '-fsanitize=fuzzer')
  else
    static_library(name, name + '.c', dependencies: core)
  endif
endforeach
