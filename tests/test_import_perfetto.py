"""Perfetto traces, from a writer of our own and from public files."""
import zlib
from collections import Counter
from itertools import accumulate

import pytest

from binary_traces import perfetto, workload
from binary_traces.checks import cpu_time, refusal, rows, start, stored, warning
from binary_traces.perfetto import DEFLATE, ZSTD, Perfetto, field, packet
from binary_traces.workload import START_NS, noise, switch

RECORDS = workload.uniform(3000, wakings=True)
EXPECTED = workload.cpu_time(RECORDS)


@pytest.mark.parametrize("compression", [None, DEFLATE, ZSTD])
@pytest.mark.parametrize("compact", [False, True])
def test_layouts(totup, tmp_path, compact, compression):
    records = workload.uniform(20_000 if compression == ZSTD else 2000, wakings=True)
    path = stored(tmp_path, Perfetto(compact, compression, length=400).write(records))
    assert cpu_time(totup, path) == workload.cpu_time(records)


def test_cpus_may_lie_far_apart(totup, tmp_path):
    bundles = [bundle for own in workload.by_cpu(RECORDS) for bundle in Perfetto().bundles(own)]
    apart = stored(tmp_path, b"".join(bundles))
    waits = rows(totup, apart, "cpu.wait", "tid")
    assert cpu_time(totup, apart) == EXPECTED
    assert waits == rows(totup, stored(tmp_path, Perfetto().write(RECORDS)), "cpu.wait", "tid")


def test_a_late_process_tree_groups_threads(totup, tmp_path):
    expected = Counter()
    for (_, tid), time in EXPECTED.items():
        expected[str(workload.pid_of(tid))] += time
    path = stored(tmp_path, Perfetto(compact=True).write(RECORDS))
    assert rows(totup, path, "cpu.time", "pid") == expected


def test_a_process_tree_completes_a_name_but_adds_no_arguments(totup, tmp_path):
    records = [switch(START_NS, 0, 0, 1000), switch(START_NS + 9, 0, 1000, 0)]
    records[0].fields["next_comm"] = records[1].fields["prev_comm"] = "program-number-"
    path = stored(tmp_path, Perfetto().write(records))
    assert rows(totup, path, "cpu.time", "command") == {"program-number-1000": 9}


def test_dropped_packets_are_a_loss(totup, tmp_path):
    records = workload.with_loss(RECORDS, cpu=2, first=300, count=50)
    path = stored(tmp_path, Perfetto(compact=True, dropped=True).write(records))
    assert cpu_time(totup, path) == workload.cpu_time(records)


@pytest.mark.parametrize("clock, seconds", [
    (b"", 25), (field(5, 3) + field(6, 10**9) + field(7, 4 * 10**9), 28)], ids=["boot", "local"])
def test_wall_clock(totup, tmp_path, clock, seconds):
    path = stored(tmp_path, Perfetto(extra=clock).write(RECORDS))
    assert start(totup, path) == f"2023-11-14T22:13:{seconds}.{RECORDS[0].time - START_NS:09}Z"


def test_other_machines_are_left_out(totup, tmp_path):
    guest = field(1, 0) + perfetto.event(switch(START_NS + 50_000, 0, 7, 8))
    data = Perfetto().write(RECORDS) + packet(field(1, guest), field(98, 5), writer=99)
    assert cpu_time(totup, stored(tmp_path, data)) == EXPECTED


def test_a_cut_is_located(totup, tmp_path):
    packets = Perfetto().packets(RECORDS)
    whole = b"".join(packets[:20])
    path = stored(tmp_path, whole + packets[20][:100])
    assert f"offset {len(whole)}: a packet" in warning(totup, path)


def test_columns_of_different_lengths_end_only_their_cpu(totup, tmp_path):
    columns = field(5, "a") + b"".join(field(number, b"\0") for number in (2, 3, 6))
    broken = field(1, 9) + field(4, columns + field(1, perfetto.varint(START_NS + 10**6) + b"\1"))
    path = stored(tmp_path, Perfetto().write(RECORDS) + packet(field(1, broken)))
    assert "CPU 9" in warning(totup, path)
    assert cpu_time(totup, path) == EXPECTED


def test_limits_of_compression(totup, tmp_path):
    inner = Perfetto(compression=DEFLATE).write(RECORDS)
    for content in inner, packet(field(11, bytes(40 << 20))):
        path = stored(tmp_path, field(1, field(DEFLATE, zlib.compress(content, 1))))
        assert "offset 0" in refusal(totup, path)


def test_a_trace_of_user_space_is_refused_with_advice(totup, tmp_path):
    assert "linux.ftrace" in refusal(totup, stored(tmp_path, b"".join(perfetto.preface())))


def varints(data, at=0):
    value = shift = 0
    for at in range(at, len(data)):
        value, shift = value | (data[at] & 127) << shift, shift + 7
        if data[at] < 128:
            yield value, at + 1
            value = shift = 0


def parse(data):
    """A message's values by field number."""
    fields, at = {}, 0
    while at < len(data):
        numbers = varints(data, at)
        (key, _), (value, at) = next(numbers), next(numbers)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        fields.setdefault(key >> 3, []).append(value)
    return fields


def decoded_naively(path):
    records = []
    for content in map(parse, parse(path.read_bytes())[1]):
        for bundle in map(parse, content.get(1, [])):
            cpu = bundle[1][0]
            for event in map(parse, bundle.get(2, [])):
                ids = parse(event[4][0]) if 4 in event else None
                records.append(switch(event[1][0], cpu, ids[2][0], ids[6][0]) if ids
                               else noise(event[1][0], cpu, 0))
            for compact in map(parse, bundle.get(4, [])):
                def column(number):
                    return [value for value, _ in varints(compact.get(number, [b""])[0])]

                records += [switch(time, cpu, None, tid)
                            for time, tid in zip(accumulate(column(1)), column(3))]
                records += [noise(time, cpu, 0) for time in accumulate(column(7))]
    return sorted(records, key=lambda record: record.time)


@pytest.mark.parametrize("name", ["ms-test_trace", "api32_startup_warm"])
def test_public_files_against_a_naive_decoding(totup, shared, name):
    """Each CPU is compared from its first switch, as compact ones do not say who left."""
    (path,) = (shared / "traces/perfetto" / name).iterdir()
    records, running, firsts = decoded_naively(path), {}, {}
    for record in records:
        if record.name == "sched_switch":
            firsts.setdefault(record.cpu, record.time)
            if record.fields["prev_pid"] is None:
                record.fields["prev_pid"] = running.get(record.cpu, 0)
            running[record.cpu] = record.fields["next_pid"]
    for cpu, first in firsts.items():
        expected = workload.cpu_time([r for r in records if r.cpu == cpu and r.time >= first]
                                     + [noise(records[-1].time, cpu, 0)])
        since = f"@{first // 10**9}.{first % 10**9:09}"
        assert cpu_time(totup, path, "--where", f"cpu={cpu}", "--since", since) == expected
