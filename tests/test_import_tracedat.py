"""trace.dat, from a writer of our own and from public files, beside trace-cmd."""
import re
import shutil
import struct
import subprocess
from dataclasses import replace

import pytest

from binary_traces import tracedat, workload
from binary_traces.checks import cpu_time, refusal, rows, start, stored, warning
from binary_traces.tracedat import TraceDat
from binary_traces.tracefs import Kernel
from binary_traces.workload import noise, switch

RECORDS = workload.uniform(4000)
EXPECTED = workload.cpu_time(RECORDS)
KERNELS = {"usual": Kernel(), "big-endian": Kernel(">"), "32-bit": Kernel("<", 4),
           "big-endian-32-bit-64k": Kernel(">", 4, 65536)}
each_version = pytest.mark.parametrize("version, compression",
                                       [(6, "none"), (7, "none"), (7, "zstd")])


def decoded_by_trace_cmd(path):
    if not shutil.which("trace-cmd"):
        pytest.skip("trace-cmd is not installed")
    text = subprocess.run(["trace-cmd", "report", "-N", "-t", "-R", "-i", path], check=True,
                          capture_output=True, text=True, errors="replace", timeout=120).stdout
    records = []
    for cpu, seconds, rest in re.findall(r"\[(\d+)] *([\d.]+): (.*)", text):
        time = int(seconds.replace(".", ""))
        ids = re.match(r"sched_switch: .* prev_pid=(\d+) .* next_pid=(\d+)", rest)
        records.append(switch(time, int(cpu), int(ids[1]), int(ids[2])) if ids
                       else noise(time, int(cpu), 0))
    return records


@each_version
@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_layouts(totup, tmp_path, kernel, version, compression):
    path = stored(tmp_path, TraceDat(kernel, version, compression, oddities=True).write(RECORDS))
    assert cpu_time(totup, path) == EXPECTED
    assert workload.cpu_time(decoded_by_trace_cmd(path)) == EXPECTED


@each_version
def test_instances(totup, tmp_path, version, compression):
    writer = TraceDat(version=version, compression=compression)
    others, switches = ([record for record in RECORDS if record.name == name]
                        for name in (workload.NOISE, "sched_switch"))
    for instances in (RECORDS, switches), ([], RECORDS), (others, switches):
        path = stored(tmp_path, writer.write(*instances))
        assert cpu_time(totup, path) == EXPECTED
    assert workload.cpu_time(decoded_by_trace_cmd(path)) == EXPECTED


@pytest.mark.parametrize("version", [6, 7])
def test_clocks(totup, tmp_path, version):
    def write(**options):
        return stored(tmp_path, TraceDat(version=version, **options).write(RECORDS))

    assert "x86-tsc, does not count nanoseconds" in refusal(totup, write(clock="x86-tsc"))

    path = write(clock="x86-tsc", options=[(tracedat.TSC_TO_NS, struct.pack("<IIQ", 3, 3, 0))])
    scaled = workload.cpu_time([replace(record, time=record.time * 3 >> 3) for record in RECORDS])
    assert cpu_time(totup, path) == scaled == workload.cpu_time(decoded_by_trace_cmd(path))

    path = write(options=[(tracedat.DATE, b"%#x\0" % (workload.WALL_OFFSET_NS // 1000)),
                          (tracedat.OFFSET, b"-2000000000\0")])
    assert start(totup, path) == f"2023-11-14T22:13:23.{RECORDS[0].time % 10**9:09}Z"
    assert rows(totup, path, "cpu.time", "host") == {"box": sum(EXPECTED.values())}


def test_saved_names_label_threads_that_no_event_names(totup, tmp_path):
    calls = [record for record in workload.errands() if record.name.startswith("sys_")]
    path = stored(tmp_path, TraceDat(names=b"7 <...>\n1000 my editor\n").write(calls))
    assert rows(totup, path, "file.read_bytes", "command") == {"my editor": 300}


def test_a_damaged_page_ends_only_its_cpu(totup, tmp_path):
    writer = TraceDat()
    rings = [writer.pages(own) for own in workload.by_cpu(RECORDS)]
    page = rings[1][5 * 4096:6 * 4096]
    data = bytearray(writer.around(rings))
    offset = data.index(page)
    data[offset + 8:offset + 12] = struct.pack("<I", 5000)
    path = stored(tmp_path, data)
    assert f"offset {offset}: the data of CPU 1" in warning(totup, path)

    end = struct.unpack_from("<Q", page)[0]
    kept = workload.cpu_time([r for r in RECORDS if r.cpu == 1 and r.time < end])
    assert cpu_time(totup, path) == {**{k: v for k, v in EXPECTED.items() if k[0] != 1}, **kept}


def test_a_page_of_zeros_is_a_loss(totup, tmp_path):
    """The threads take turns, and a page holds whole turns, so the chain shows no break."""
    records = [switch(workload.START_NS + 10 * i, 0, 1000 + i % 59, 1000 + (i + 1) % 59)
               for i in range(3 * 59)]
    ring = TraceDat().pages(records)
    path = stored(tmp_path, TraceDat().around([ring[:4096] + bytes(4096) + ring[8192:]]))
    assert cpu_time(totup, path)[0, None] == 600


def test_a_zstd_bomb_is_refused(totup, tmp_path):
    writer = TraceDat(version=7, compression="zstd")
    chunk = writer.block(bytes(16 << 20))
    writer.chunks = lambda ring: struct.pack("<I", 50) + chunk * 50
    assert "1000 times its size" in refusal(totup, stored(tmp_path, writer.around([b""])))


def test_lists_of_options_that_loop_are_refused(totup, tmp_path):
    data = TraceDat(version=7).write(RECORDS)
    pointer = data[data.index(b"none\0001\0") + 7:][:8]
    assert "the list of options" in refusal(totup, stored(tmp_path, data[:-8] + pointer))


def test_a_damaged_format_is_located(totup, tmp_path):
    data = TraceDat().write(RECORDS).replace(b"next_pid;\toffset", b"next_pid;\t$ffset")
    offset = data.index(b"name: sched_switch") - 8
    assert f"offset {offset} " in refusal(totup, stored(tmp_path, data))


@pytest.mark.parametrize("name", ["lisa-rtapp", "lisa-rtapp-v7", "lisa-sched_load"])
def test_public_files_against_trace_cmd(totup, shared, name):
    path = shared / "traces/tracedat" / name / "trace.dat"
    assert cpu_time(totup, path) == workload.cpu_time(decoded_by_trace_cmd(path))
