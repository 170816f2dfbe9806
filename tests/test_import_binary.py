"""perf.data, trace.dat and Perfetto: what all three must make of the same workload."""
import random
import re

import pytest

from binary_traces import perfetto, workload
from binary_traces.checks import cpu_time, rows, stored
from binary_traces.perf import COMPRESSED2, Perf
from binary_traces.perfetto import Perfetto
from binary_traces.tracedat import TraceDat
from binary_traces.tracefs import Kernel
from binary_traces.workload import START_NS, noise, switch


def perf_pipe(records, **options):
    writer = Perf(**options)
    return writer.pipe(writer.data(records))


WRITERS = {
    "perf": lambda records: Perf().file(Perf().data(records)),
    "perf-pipe-big-endian": lambda records: perf_pipe(records, kernel=Kernel(">", 4)),
    "perf-pipe-compressed": lambda records: perf_pipe(records, compression=COMPRESSED2),
    "tracedat-6-big-endian": TraceDat(Kernel(">", 4)).write,
    "tracedat-7-zlib": TraceDat(version=7, compression="zlib").write,
    "perfetto": Perfetto().write,
    "perfetto-generic": Perfetto(generic=True).write,
    "perfetto-compact-deflate": Perfetto(compact=True, compression=perfetto.DEFLATE).write,
}
each_format = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


@each_format
def test_lost_events_are_unattributed(totup, tmp_path, write):
    records = workload.with_loss(workload.uniform(3000), cpu=1, first=100, count=40)
    expected = workload.cpu_time(records)
    assert expected[1, None]
    found = cpu_time(totup, stored(tmp_path, write(records)))
    assert found == expected


@pytest.mark.parametrize("name", ["perf", "tracedat-7-zlib", "perfetto"])
def test_any_event_begins_and_prolongs_a_cpus_data(totup, tmp_path, name):
    records = [noise(START_NS, 0, 1000), noise(START_NS + 30, 1, 1001),
               switch(START_NS + 100, 0, 1000, 1002), switch(START_NS + 110, 1, 1001, 1000),
               noise(START_NS + 500, 1, 1000), noise(START_NS + 600, 1, 1000)]
    assert cpu_time(totup, stored(tmp_path, WRITERS[name](records))) == {
        (0, 1000): 100, (0, 1002): 500, (1, 1001): 80, (1, 1000): 490}


@each_format
def test_waits_forks_disks_and_system_calls(totup, tmp_path, write):
    path = stored(tmp_path, write(workload.errands()))
    assert rows(totup, path, "cpu.wait", "tid") == {"1000": 650, "2000": 250}
    assert rows(totup, path, "file.read_bytes", "pid") == {"1000": 300}
    assert rows(totup, path, "file.write_bytes", "pid") == {"1000": 70}
    assert rows(totup, path, "disk.write_bytes", "pid") == {"1000": 24 * 512}
    assert rows(totup, path, "disk.latency", "pid") == {"1000": 900}
    assert rows(totup, path, "cpu.time", "command", "--where", "tid=2000")["job-2000"] >= 50


@each_format
def test_a_cut_file_never_overstates_and_says_where(totup, tmp_path, write):
    records = workload.uniform(6000)
    whole, data = workload.cpu_time(records), write(records)
    for size in 20, len(data) // 3 + 1, len(data) * 2 // 3 + 1, len(data) - 4100:
        path = stored(tmp_path, data[:size])
        done = totup("import", path, "--store", tmp_path / f"store-{size}", status=None)
        assert done.returncode in (0, 1)
        assert str(path) in done.stderr
        if size > 20:
            assert 0 < int(re.search(r"offset (\d+)", done.stderr)[1]) <= len(data)
        if done.returncode == 0:
            found = cpu_time(totup, path)
            assert found and all(time <= whole.get(key, 0) for key, time in found.items())


@each_format
def test_random_damage_is_survived(totup, tmp_path, write):
    data, rng = write(workload.uniform(300)), random.Random(5)
    for attempt in range(8):
        broken = bytearray(data)
        for _ in range(1 + 3 * attempt):
            broken[rng.randrange(16, len(data))] = rng.randrange(256)
        done = totup("import", stored(tmp_path, broken), "--store", tmp_path / f"store-{attempt}",
                     status=None)
        assert done.returncode in (0, 1), done.stderr
