# Static and never sanitized, so that it starts quickly in the guest and runs as any user.
executable(
  'workload', 'workload.c',
  include_directories: includes,
  link_args: '-static',
  override_options: 'b_sanitize=none',
)
