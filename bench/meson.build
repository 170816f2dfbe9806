# Programs that scripts/bench runs.
