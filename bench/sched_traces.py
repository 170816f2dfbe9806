"""Long scheduler traces, made by repeating half a million events at later and later times."""
import struct
import sys
from array import array
from dataclasses import replace
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from harness import ROOT, Command, Figure
from importing import race_import

sys.path.append(str(ROOT / "tests"))
from binary_traces import perf, perfetto, tracedat, workload  # noqa: E402

PERIOD_EVENTS = 500_000
PERIOD_NS = 1 << 33
SIZES = {"0.5 M": 1, "10 M": 20}
Records = list[Any]


def switches() -> Records:
    """Only switches, among 1,250 threads on 8 CPUs."""
    return list(workload.uniform(PERIOD_EVENTS, 8, 1250, idle=0, others=0, pauses=0))


def sched_mix() -> Records:
    """As from perf sched record: switches, wake-ups and events of no use, a third each."""
    return list(workload.uniform(PERIOD_EVENTS, 8, 1250, others=0.48, pauses=0, wakings=True))


def shifted(data: bytes, words: Sequence[int], periods: int) -> Iterator[bytes]:
    """Copies of the data, with the times in the given 64-bit words moved on."""
    copy = array("Q", data)
    for _ in range(periods):
        yield copy.tobytes()
        for word in words:
            copy[word] += PERIOD_NS


def perf_writer(records: Records) -> Callable[[Path, int], None]:
    writer = perf.Perf(names=tuple(sorted({record.name for record in records})))
    threads, data = writer.threads(records), writer.rounds(records, length=20_000)
    words, at = [], 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        words += [at // 8 + 4] * (kind == perf.SAMPLE)
        at += size

    def write(path: Path, periods: int) -> None:
        head, tail = writer.head_and_tail(len(threads) + periods * len(data))
        with open(path, "wb") as file:
            file.write(head + threads)
            file.writelines(shifted(data, words, periods))
            file.write(tail)
    return write


def tracedat_writer(records: Records) -> Callable[[Path, int], None]:
    writer = tracedat.TraceDat()
    rings = [writer.pages(own) for own in workload.by_cpu(records)]

    def write(path: Path, periods: int) -> None:
        path.write_bytes(writer.around([
            b"".join(shifted(ring, range(0, len(ring) // 8, 512), periods)) for ring in rings]))
    return write


def perfetto_writer(records: Records) -> Callable[[Path, int], None]:
    """With compact_sched, where a bundle of switches has one absolute time, of a fixed length."""
    start_ns = 1 << 42
    records = [replace(record, time=record.time + start_ns) for record in records]
    packets = perfetto.Perfetto(compact=True, length=1000).packets(records)
    data = b"".join(packets[2:-1])
    firsts = [record.time for own in workload.by_cpu(records) for record in own[::1000]]
    places = {time: data.index(perfetto.varint(time)) for time in firsts}

    def write(path: Path, periods: int) -> None:
        copy = bytearray(data)
        with open(path, "wb") as file:
            file.write(b"".join([*packets[:2], packets[-1]]))
            for period in range(periods):
                for time, at in places.items():
                    copy[at:at + 7] = perfetto.varint(time + period * PERIOD_NS)
                file.write(copy)
    return write


def against_command(name: str, write: Callable[[Path, int], None], trace: Path, peer: Command,
                    at_least: float, long_rounds: int) -> Iterator[Figure]:
    for size, periods in SIZES.items():
        write(trace, periods)
        ours, theirs = race_import(trace, trace.parent, [peer], 5 if periods == 1 else long_rounds)
        yield Figure(f"{name}, {size} events", theirs / ours, "x",
                     f"{ours:.3f} s against {theirs:.3f} s", at_least=at_least)
