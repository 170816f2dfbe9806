"""Imports of trace.dat, beside trace-cmd report."""
from pathlib import Path
from typing import Iterator

from harness import Figure
from importing import memory_figure
from sched_traces import against_command, sched_mix, tracedat_writer


def run(scratch: Path) -> Iterator[Figure]:
    trace = scratch / "trace.dat"
    yield from against_command("trace.dat, against trace-cmd report", tracedat_writer(sched_mix()),
                               trace, ["trace-cmd", "report", "-i", trace], 5, 1)
    yield memory_figure("trace.dat, 10 M events", trace, scratch)
