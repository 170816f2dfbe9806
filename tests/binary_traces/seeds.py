"""Small traces for a fuzzer to start from: python3 -m binary_traces.seeds TARGET FOLDER."""
import sys
from pathlib import Path

from . import perf, perfetto, tracedat, workload
from .tracefs import Kernel

RECORDS = workload.with_loss(workload.uniform(40, cpus=2, pauses=0.1), 1, 5, 2)
WORKLOADS = RECORDS, workload.errands()


def perf_seeds():
    for options in [{}, dict(kernel=Kernel(">", 4)), dict(compression=perf.COMPRESSED),
                    dict(compression=perf.COMPRESSED2), dict(own_id=lambda tid: tid % 100),
                    dict(sample_type=perf.USUAL | perf.READ | perf.CALLCHAIN, read_format=31)]:
        writer = perf.Perf(**options)
        for records in WORKLOADS:
            data = writer.data(records, length=10)
            yield from (writer.file(data), writer.pipe(data), writer.file(data, finished=False))
    writer = perf.Perf(names=(workload.NOISE,))
    yield writer.file(writer.data(RECORDS))


def tracedat_seeds():
    for kernel in Kernel(page=512), Kernel(">", 4, page=512):
        for version, compression in (6, "none"), (7, "none"), (7, "zlib"), (7, "zstd"):
            writer = tracedat.TraceDat(kernel, version, compression, names=b"1000 sh\n",
                                       options=[(tracedat.DATE, b"0x10\0")], oddities=True)
            yield from (writer.write(RECORDS), writer.write(*WORKLOADS))


def perfetto_seeds():
    for options in [{}, dict(compact=True), dict(generic=True, dropped=True),
                    dict(compression=perfetto.DEFLATE), dict(compression=perfetto.ZSTD),
                    dict(extra=perfetto.field(5, 3) + perfetto.field(6, 9))]:
        yield from map(perfetto.Perfetto(length=8, **options).write, WORKLOADS)


if __name__ == "__main__":
    target, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(globals()[f"{target}_seeds"]()):
        (folder / f"seed-{number}").write_bytes(seed)
