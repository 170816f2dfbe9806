"""Imports of Perfetto traces, beside imports of the same switches as CTF."""
import statistics
from pathlib import Path
from typing import Iterator

from bench_import_ctf import Recording, comm, write_trace
from harness import Figure, wall_seconds
from importing import import_command, memory_figure
from sched_traces import SIZES, perfetto_writer, switches


def run(scratch: Path) -> Iterator[Figure]:
    records, dump, period = switches(), Recording(), Recording()
    for record in records:
        prev, following = record.fields["prev_pid"], record.fields["next_pid"]
        period.add(record.cpu, "sched_switch", comm(prev), prev, 20, 1,
                   comm(following), following, 20)
    write, trace = perfetto_writer(records), scratch / "trace.pftrace"
    for size, periods in SIZES.items():
        write(trace, periods)
        ctf = write_trace(scratch / f"ctf-{periods}", dump, period, periods)
        times = [[wall_seconds(import_command(path, scratch)) for path in (trace, ctf)]
                 for _ in range(7)]
        ours, theirs = (float(statistics.median(column)) for column in zip(*times))
        yield Figure(f"Perfetto against CTF, {size} switches", theirs / ours, "x",
                     f"{ours:.3f} s against {theirs:.3f} s", at_least=1)
    yield memory_figure("Perfetto, 10 M switches", trace, scratch)
