# Static and never sanitized, so that it starts quickly in the guest and runs as any user.
executable(
  'workload', 'workload.c',
  include_directories: includes,
  link_args: '-static',
  override_options: 'b_sanitize=none',
)
foreach name : ['file_workload', 'disk_workload', 'net_workload']
  executable(
    name, name + '.c',
    include_directories: includes,
    link_args: '-static',
    override_options: 'b_sanitize=none',
  )
endforeach
if host_machine.cpu_family() == 'x86_64'
  executable(
    'file_workload_32', 'file_workload_32.c',
    c_args: [
      '-m32', '-ffreestanding', '-fno-pie', '-fno-stack-protector', '-fno-sanitize=all',
      '-idirafter', '/usr/include' / multiarch,
    ],
    link_args: ['-m32', '-static', '-nostdlib', '-Wl,--entry=start'],
    override_options: 'b_sanitize=none',
  )
endif
