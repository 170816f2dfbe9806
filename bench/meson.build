# Programs that scripts/bench runs.
executable('uniform', 'uniform.c', dependencies: core)
executable('ping_pong', 'ping_pong.c', dependencies: core)
executable('read_loop', 'read_loop.c', dependencies: core)
executable('io_calls', 'io_calls.c', include_directories: includes)
