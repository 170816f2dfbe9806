# Programs that scripts/bench runs.
executable('uniform', 'uniform.c', dependencies: core)
