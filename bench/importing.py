"""What the benchmarks of trace imports share."""
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Sequence

from harness import TOTUP, Command, Figure, wall_seconds

MEMORY_LIMIT_MB = 128


def import_command(trace: Path, scratch: Path) -> Command:
    """An import into a store that does not exist yet."""
    store = scratch / "fresh-store"
    shutil.rmtree(store, ignore_errors=True)
    return [TOTUP, "import", trace, "--store", store]


def race_import(trace: Path, scratch: Path, peers: Sequence[Command], rounds: int) -> list[float]:
    """The median time of the whole import, and then of each peer. They take turns."""
    times = [[wall_seconds(command) for command in (import_command(trace, scratch), *peers)]
             for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times)]


def peak_anonymous_mb(command: Command) -> float:
    """Polls RssAnon, since the kernel's own peak counts the mapped trace too."""
    peak_kb = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_bytes().splitlines():
                if line.startswith(b"RssAnon:"):
                    peak_kb = max(peak_kb, int(line.split()[1]))
            time.sleep(0.001)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak_kb / 1024


def memory_figure(name: str, trace: Path, scratch: Path) -> Figure:
    return Figure(f"{name}: peak anonymous memory",
                  peak_anonymous_mb(import_command(trace, scratch)), "MB", at_most=MEMORY_LIMIT_MB)
