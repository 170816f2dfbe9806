"""Runs the benchmarks named on the command line, or all of them."""
import importlib
import sys
import tempfile
from pathlib import Path


def main(chosen: list[str]) -> int:
    names = sorted(path.stem.removeprefix("bench_")
                   for path in Path(__file__).parent.glob("bench_*.py"))
    if set(chosen) - set(names):
        print(f"usage: scripts/bench [{'|'.join(names)}]...", file=sys.stderr)
        return 2
    for name in chosen or names:
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory(prefix="totup-bench-") as scratch:
            for figure in importlib.import_module(f"bench_{name}").run(Path(scratch)):
                print(figure, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
