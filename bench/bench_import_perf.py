"""Imports of perf.data, beside perf sched timehist -s."""
import subprocess
from pathlib import Path
from typing import Iterator

from harness import Command, Figure
from importing import memory_figure
from sched_traces import against_command, perf_writer, sched_mix, switches

# Each loop makes about five events.
PIPE_LOOPS = 100_000


def record_pipe(trace: Path, periods: int) -> None:
    """Two busy threads, which is the peer's best case."""
    trace.unlink(missing_ok=True)
    subprocess.run(["perf", "sched", "record", "-B", "-N", "-m", "8192", "-o", trace, "--",
                    "taskset", "-c", "0", "perf", "bench", "sched", "pipe",
                    "-l", str(periods * PIPE_LOOPS)], check=True, capture_output=True, text=True)


def run(scratch: Path) -> Iterator[Figure]:
    trace = scratch / "perf.data"
    peer: Command = ["perf", "sched", "timehist", "-s", "-i", trace]
    for name, records in {"switches": switches, "sched mix": sched_mix}.items():
        yield from against_command(f"perf.data of {name}", perf_writer(records()), trace, peer,
                                   2, 3)
    yield memory_figure("perf.data, 10 M events", trace, scratch)
    try:
        yield from against_command("perf.data of a pipe", record_pipe, trace, peer, 2, 3)
    except subprocess.CalledProcessError as failure:
        if "record" not in failure.cmd:
            raise
        print(f"skipped a real recording: {failure.stderr.strip()}")
