# BPF programs are compiled by clang whatever the C compiler, and included as lists of bytes.
libbpf = dependency('libbpf', version: '>=1.1', static: true)
multiarch = run_command('gcc', '-print-multiarch', check: true).stdout().strip()
bpf_programs = [
  'cpu',
  'names',
  'rss',
  'file',
  'disk',
  'net',
]
foreach name : bpf_programs
  object = custom_target(
    input: 'bpf' / name + '.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [
      find_program('clang'), '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-Werror',
      '-I', meson.project_source_root() / 'src', '-idirafter', '/usr/include' / multiarch,
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
  sources += custom_target(
    input: object,
    output: name + '.bpf.inc',
    capture: true,
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed -E "s/[0-9]+/&,/g"', '@INPUT@'],
  )
endforeach

sources += files(
  'bpf/cpu.c',
  'bpf/file.c',
  'bpf/file_calls.c',
  'bpf/file_slots.c',
  'bpf/file_tally.c',
  'bpf/disk.c',
  'bpf/net.c',
  'bpf/names.c',
  'bpf/probes.c',
  'bpf/rss.c',
  'bpf/split.c',
  'bpf/tally.c',
  'cgroup_names.c',
  'collector.c',
  'command_lines.c',
  'courier.c',
  'cpus.c',
  'exclusions.c',
  'identities.c',
  'ledger.c',
  'proc/census.c',
  'proc/cgroup_trees.c',
  'proc/cgroups.c',
  'proc/disk_claims.c',
  'proc/diskstats.c',
  'proc/host.c',
  'proc/idle.c',
  'proc/mountinfo.c',
  'proc/nics.c',
  'proc/numbers.c',
  'proc/sampled.c',
  'proc/space.c',
  'proc/tasks.c',
  'proc/tree.c',
  'users.c',
)
libraries += libbpf
