"""perf.data, from a writer of our own, from public files, and from perf itself."""
import re
import shutil
import subprocess
from collections import Counter

import pytest

from binary_traces import perf, workload
from binary_traces.checks import cpu_time, refusal, rows, start, stored, warning
from binary_traces.perf import Perf
from binary_traces.tracefs import Kernel
from binary_traces.workload import START_NS, noise, switch

RECORDS = workload.uniform(2000)
EXPECTED = workload.cpu_time(RECORDS)
OLD_LAYOUT = perf.USUAL ^ perf.IDENTIFIER | perf.ID
# Those that perf 6.1 reads too.
COMMON_VARIANTS = {
    "usual": {},
    "big-endian": dict(kernel=Kernel(">")),
    "big-endian-32-bit": dict(kernel=Kernel(">", 4)),
    "32-bit": dict(kernel=Kernel("<", 4)),
    "old": dict(attr_size=64, sample_type=OLD_LAYOUT),
    "every-fixed-field": dict(sample_type=perf.USUAL | perf.ADDR | perf.ID | perf.STREAM_ID),
    "callchains": dict(sample_type=perf.USUAL | perf.CALLCHAIN),
    "compressed": dict(compression=perf.COMPRESSED),
}
VARIANTS = {
    **COMMON_VARIANTS,
    "newer": dict(attr_size=144, compression=perf.COMPRESSED2),
    "counter": dict(sample_type=perf.USUAL | perf.READ, read_format=perf.TIME_RUNNING),
    "group": dict(sample_type=OLD_LAYOUT | perf.READ | perf.CALLCHAIN, read_format=31),
}


def run_perf(*args, **options):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    return subprocess.run(["perf", "--buildid-dir", "/dev/null", *map(str, args)], timeout=120,
                          **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options})


def decoded_by_perf(path):
    done = run_perf("script", "--ns", "-G", "-F", "trace:cpu,time,event,trace", "-i", path)
    assert done.returncode == 0, done.stderr
    records = []
    for cpu, seconds, rest in re.findall(r"\[(\d+)] +([\d.]+): (.*)",
                                         done.stdout.decode(errors="replace")):
        time = int(seconds.replace(".", ""))
        ids = re.search(r"sched_switch: .* prev_pid=(\d+) .* next_pid=(\d+)", rest)
        records.append(switch(time, int(cpu), int(ids[1]), int(ids[2])) if ids
                       else noise(time, int(cpu), 0))
    return records


@pytest.mark.parametrize("mode", ["file", "pipe"])
@pytest.mark.parametrize("options", VARIANTS.values(), ids=VARIANTS)
def test_layouts(totup, tmp_path, options, mode):
    writer = Perf(**options)
    path = stored(tmp_path, getattr(writer, mode)(writer.data(RECORDS)))
    assert cpu_time(totup, path) == EXPECTED


@pytest.mark.parametrize("options", COMMON_VARIANTS.values(), ids=COMMON_VARIANTS)
def test_perf_agrees_with_the_writer(tmp_path, options):
    writer = Perf(**options)
    path = stored(tmp_path, writer.file(writer.data(RECORDS)))
    assert workload.cpu_time(decoded_by_perf(path)) == EXPECTED


def test_host_wall_clock_and_processes(totup, tmp_path):
    path = stored(tmp_path, Perf().file(Perf().data(RECORDS)))
    by_pid = Counter()
    for (_, tid), time in EXPECTED.items():
        by_pid[str(workload.pid_of(tid))] += time
    assert rows(totup, path, "cpu.time", "pid") == by_pid
    assert rows(totup, path, "cpu.time", "host") == {"box": sum(EXPECTED.values())}
    assert start(totup, path) == f"2023-11-14T22:13:25.{RECORDS[0].time - START_NS:09}Z"


@pytest.mark.parametrize("options", [dict(length=3000), dict(length=10**6, backward=True)],
                         ids=["late-rounds", "overwrite"])
def test_order_holds_across_many_megabytes(fast_totup, tmp_path, options):
    records = workload.uniform(70_000, wakings=True, pauses=0)
    path = stored(tmp_path, Perf().file(Perf().data(records, **options)))
    assert cpu_time(fast_totup, path) == workload.cpu_time(records)
    woken, waited = {}, 0
    for record in records:
        if record.name == "sched_waking":
            woken[record.fields["pid"]] = record.time
        elif record.name == "sched_switch" and record.fields["next_pid"]:
            waited += record.time - woken.get(record.fields["next_pid"], record.time)
    assert rows(fast_totup, path, "cpu.wait", "host") == {"box": waited}


@pytest.mark.parametrize("compression", [None, perf.COMPRESSED])
def test_threads_folder(totup, tmp_path, compression):
    folder = Perf(compression=compression).folder(tmp_path / "perf.data", RECORDS)
    assert cpu_time(totup, folder) == EXPECTED
    assert "name the folder" in refusal(totup, folder / "data")
    part = folder / "data.2"
    part.write_bytes(part.read_bytes()[:-3])
    assert str(part) in warning(totup, folder)


@pytest.mark.parametrize("options", [{}, dict(kernel=Kernel(">", 4))], ids=["64-bit", "32-bit"])
def test_killed_recorder(totup, tmp_path, options):
    writer = Perf(**options)
    path = stored(tmp_path, writer.file(writer.data(RECORDS), finished=False))
    assert cpu_time(totup, path) == workload.cpu_time(RECORDS, until_own_end=True)
    assert "perf was stopped" in warning(totup, path)


def test_killed_recorder_without_switches(totup, tmp_path):
    records = [workload.waking(START_NS + i, 0, 1000, 1001 + i, 0) for i in range(100)]
    path = stored(tmp_path, Perf().file(Perf().data(records), finished=False))
    assert "perf was stopped" in refusal(totup, path)


def test_damage_is_located(totup, tmp_path):
    writer = Perf()
    good = b"".join(map(writer.sample, RECORDS[:1000]))
    offset = len(writer.pipe(good))
    path = stored(tmp_path, writer.pipe(good + bytes(64) + writer.rounds(RECORDS[1000:])))
    assert f"offset {offset}:" in warning(totup, path)
    assert cpu_time(totup, path) == workload.cpu_time(RECORDS[:1000], until_own_end=True)


def test_a_long_file_cut_inside_a_round(fast_totup, tmp_path):
    records, writer = workload.uniform(150_000, others=0, pauses=0), Perf()
    kept = [record for number, record in enumerate(records) if number < 5000 or record.cpu < 2]
    data = b"".join(writer.sample(record) for own in workload.by_cpu(kept) for record in own)
    head, _ = writer.head_and_tail(len(data) + 1000)
    path = stored(tmp_path, head + data + bytes(3))
    assert cpu_time(fast_totup, path) == workload.cpu_time(kept, until_own_end=True)


def test_hardware_trace_is_skipped(totup, tmp_path):
    writer = Perf()
    aux = writer.record(perf.AUXTRACE, writer.pack("5Q", 70_000, 0, 0, 0, 0)) + b"\xff" * 70_000
    data = writer.data(RECORDS[:900]) + aux + writer.data(RECORDS[900:])
    assert cpu_time(totup, stored(tmp_path, writer.file(data))) == EXPECTED


def test_switch_records_stand_in_for_the_tracepoint(totup, tmp_path):
    writer = Perf(names=(workload.NOISE,))
    path = stored(tmp_path, writer.file(writer.data(RECORDS)))
    assert cpu_time(totup, path) == EXPECTED
    assert rows(totup, path, "cpu.time", "command", "--where", "pid=1005").keys() == {"job-1005"}


def test_switch_records_beside_the_tracepoint_count_once(totup, tmp_path):
    writer = Perf()
    data = b"".join(writer.sample(record) + writer.context_switch(record)
                    for record in RECORDS if record.name == "sched_switch")
    path = stored(tmp_path, writer.file(data))
    assert rows(totup, path, "cpu.switches", "host") == {
        "box": sum(record.name == "sched_switch" and record.tid != 0 for record in RECORDS)}


def test_fork_exec_and_reuse_from_side_records(totup, tmp_path):
    writer = Perf(names=(workload.NOISE,))

    def run(time, prev, following):
        return writer.context_switch(switch(START_NS + time, 0, prev, following))

    path = stored(tmp_path, writer.file(b"".join([
        writer.comm(1000, "make"),
        writer.task(perf.FORK, 3000, 1000, START_NS - 500, 0),
        run(0, 0, 1000),
        writer.task(perf.FORK, 2000, 1000, START_NS + 5, 0),
        run(10, 1000, 2000),
        writer.comm(2000, "cc", time=START_NS + 30, misc=perf.MISC_EXEC),
        writer.task(perf.EXIT, 2000, 2000, START_NS + 60, 0),
        run(70, 2000, 1000),
        writer.task(perf.FORK, 2000, 1000, START_NS + 75, 0),
        run(80, 1000, 2000),
        writer.comm(2000, "ld", time=START_NS + 81, misc=perf.MISC_EXEC),
        run(181, 2000, 1000),
        writer.task(perf.EXIT, 1000, 1000, START_NS + 900, 0),
    ])))
    assert rows(totup, path, "cpu.time", "command") == {"make": 41, "cc": 40, "ld": 100}
    assert sorted(rows(totup, path, "cpu.time", "process").values()) == [20, 60, 101]


def test_ids_of_a_container_give_way_to_the_hosts(totup, tmp_path):
    """Inside, 1000 to 1019 are 1020 to 1039; the host's own 1020 to 1039 are hidden."""
    writer = Perf(own_id=lambda tid: tid + 20 if 1000 <= tid < 1020 else 0)
    path = stored(tmp_path, writer.file(writer.data(RECORDS)))
    by_pid = Counter()
    for (_, tid), time in EXPECTED.items():
        by_pid[str(workload.pid_of(tid) if tid < 1020 else tid)] += time
    assert rows(totup, path, "cpu.time", "pid") == by_pid


def test_a_profile_is_refused_with_advice(totup, tmp_path):
    records = [record for record in RECORDS if record.name == workload.NOISE]
    writer = Perf(names=(workload.NOISE,))
    path = stored(tmp_path, writer.file(writer.data(records)))
    assert "perf sched record" in refusal(totup, path)


def test_a_zstd_bomb_is_refused(totup, tmp_path):
    writer = Perf()
    bomb = writer.record(perf.COMPRESSED, perf.zstd(writer.record(1, bytes(65000)) * 2000))
    assert "1000 times its size" in refusal(totup, stored(tmp_path, writer.pipe(bomb)))


@pytest.mark.parametrize("name", ["ms-perf/perf.data", "ms-pipe/pipe.data"])
def test_public_files_against_their_upstream_decodings(totup, shared, name):
    """Upstream rounds down to 100 ns, and numbers threads in hexadecimal."""
    path = shared / "traces/perf" / name
    samples = re.findall(
        r'\nSample: .*\n.*\n.*"time": "[^T]*T(\d\d):(\d\d):([\d.]+)Z", "cpu": (\d+).*'
        r'(?:\n  prev_comm.*\n  prev_pid = "(\w+)"\n(?:.*\n){3}  next_pid = "(\w+)")?',
        path.with_suffix(".data.txt").read_text())
    records = []
    for hours, minutes, seconds, cpu, prev, following in samples:
        time = (int(hours) * 60 + int(minutes)) * 60 * 10**9 + round(float(seconds) * 10**7) * 100
        records.append(switch(time, int(cpu), int(prev, 16), int(following, 16)) if prev
                       else noise(time, int(cpu), 0))
    records.sort(key=lambda record: record.time)
    slices = Counter((record.cpu, record.tid) for record in records)
    expected, found = workload.cpu_time(records), cpu_time(totup, path)
    assert len(expected) > 24 and found.keys() == expected.keys()
    assert {key: (found[key], time) for key, time in expected.items()
            if abs(found[key] - time) > 100 * (slices[key] + 1)} == {}
    assert start(totup, path).startswith(f"2024-03-28T{':'.join(min(samples)[:3])}")


def record(path, *options, **streams):
    """Other processes show in a recording of all CPUs, but the tests compare only decodings."""
    done = run_perf("record", "-a", "-B", "-N", "--no-bpf-event", "-m", "1024", "-o", path,
                    *options, "--", "sh", "-c", "for i in 1 2 3 4 5; do sleep 0.01; done",
                    **streams)
    if done.returncode:
        pytest.skip(f"perf may not record here: {done.stderr.decode().strip()[:200]}")


@pytest.mark.parametrize("options", [
    ["-e", "sched:sched_switch,sched:sched_stat_runtime", "-g"],
    ["-e", "sched:sched_switch", "--call-graph", "dwarf,512", "-z", "--switch-events"],
    ["-e", "sched:sched_switch,sched:sched_waking", "--threads", "-z", "-k", "mono"],
    ["-e", "sched:sched_switch", "--overwrite"],
    ["-e", "{sched:sched_switch,cpu-clock}:S", "-g"],
], ids=["callchains", "compressed", "threads", "overwrite", "group"])
def test_recordings_agree_with_perf_script(totup, tmp_path, options):
    path = tmp_path / "perf.data"
    record(path, *options)
    expected = workload.cpu_time(sorted(decoded_by_perf(path), key=lambda record: record.time))
    assert expected and cpu_time(totup, path) == expected


def test_a_recording_piped_in_agrees_with_perf_script(totup, tmp_path):
    path = tmp_path / "piped"
    with open(path, "wb") as out:
        record("-", "-e", "sched:sched_switch", stdout=out)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        found = cpu_time(totup, "-", stdin=cat.stdout)
    assert found == workload.cpu_time(decoded_by_perf(path))


def test_a_recording_agrees_with_its_conversion_to_ctf(totup, tmp_path):
    path, ctf = tmp_path / "perf.data", tmp_path / "ctf"
    events = "switch", "waking", "wakeup_new", "migrate_task", "process_fork", "stat_runtime"
    record(path, "-e", ",".join(f"sched:sched_{event}" for event in events))
    done = run_perf("data", "convert", "--to-ctf", ctf, "-i", path)
    if done.returncode:
        pytest.skip(f"this perf cannot write CTF: {done.stderr.decode().strip()[:200]}")
    query = "query", "cpu.time,cpu.wait,cpu.switches", "--by", "cpu,tid", "--trace"
    found = totup.csv(*query, path)
    assert len(found) > 5 and found == totup.csv(*query, ctf)
