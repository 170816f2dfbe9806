"""totup import and --trace: containers, damage, repeats, interruption and the cache."""
import gzip
import os
import pty
import signal
import subprocess
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from ftrace_text import Task, Text, totals
from simulated_kernel import Kernel


@pytest.fixture(scope="module")
def sample():
    kernel = Kernel("tracefs", seed=7).run(3000)
    return str(kernel.text).encode(), +kernel.truth["cpu.time"]


@pytest.fixture
def trace(tmp_path, sample):
    path = tmp_path / "trace"
    path.write_bytes(sample[0])
    return path


def cpu_times(totup, *source):
    return totals(totup, "cpu.time", "pid,tid,cpu", *source)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def zstd(data):
    return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout


WRAPPINGS = {
    "gzip": gzip.compress,
    "gzip members": lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]),
    "zstd": zstd,
    "zstd frames": lambda data: zstd(data[:999]) + zstd(data[999:]),
    "atrace -z": lambda data: b"capturing trace... done\nTRACE:\n" + zlib.compress(data),
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "byte order mark": lambda data: b"\xef\xbb\xbf" + data,
    "no last newline": lambda data: data[:-1],
    "stack traces": lambda data: data.replace(b"=-1\n", b"=-1\n => schedule_timeout_idle\n"),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_the_same_trace_in_any_wrapping_is_imported_once(totup, tmp_path, trace, sample, wrapping):
    store, wrapped = tmp_path / "store", tmp_path / "wrapped.dat"
    wrapped.write_bytes(WRAPPINGS[wrapping](sample[0]))
    assert totup("import", wrapped, "--store", store).stderr == ""
    assert cpu_times(totup, "--store", store) == sample[1]
    before = files_of(store)
    assert "already in" in totup("import", trace, "--store", store).stdout
    assert files_of(store) == before


def test_standard_input(totup, tmp_path, trace, sample):
    with subprocess.Popen(["gzip", "-c", trace], stdout=subprocess.PIPE) as packer:
        totup("import", "-", "--store", tmp_path / "store", stdin=packer.stdout)
    assert cpu_times(totup, "--store", tmp_path / "store") == sample[1]
    rows = totup.csv("query", "cpu.time", "--trace", "-", input=sample[0].decode())
    assert int(rows[0]["cpu.time"]) == sum(sample[1].values())
    assert not files_of(tmp_path / "cache")


@pytest.mark.parametrize("path", ["perf/ms-pipe/pipe.data", "tracedat/lisa-rtapp/trace.dat",
                                  "perfetto/ms-test_trace/test_trace.perfetto-trace"])
def test_binary_formats_can_be_packed_and_piped(totup, tmp_path, shared, path):
    path, store = shared / "traces" / path, tmp_path / "store"
    with subprocess.Popen(["zstd", "-c", path], stdout=subprocess.PIPE) as packer:
        totup("import", "-", "--store", store, stdin=packer.stdout)
    assert "already in" in totup("import", path, "--store", store).stdout


def test_traces_that_differ_in_one_byte_are_two(totup, tmp_path, trace, sample):
    store, other = tmp_path / "store", tmp_path / "other"
    other.write_bytes(sample[0].replace(b"next_comm=sh ", b"next_comm=zh ", 1))
    done = totup("import", trace, other, "--store", store)
    assert done.stdout.count("imported into") == 2


def test_hosts_and_pools(totup, tmp_path, trace, sample):
    store, total = tmp_path / "store", sum(sample[1].values())
    for host in "ab":
        totup("import", trace, "--store", store, "--host", host, "--pool", "p")
    assert totals(totup, "cpu.time", "pool,host", "--store", store) == {
        ("p", "a"): total, ("p", "b"): total}


def test_a_newline_in_a_name(totup, tmp_path):
    text = Text("tracefs")
    text.switch(0, 0, Task(1, "two\nlines"), "R")
    text.switch(5, 0, Task(2, "b"))
    done = totup("query", "cpu.time", "--by", "command", "--trace", text.save(tmp_path / "trace"))
    assert "two\\x0alines" in done.stdout and "unattributed" not in done.stdout
    assert "offset" not in done.stderr


def test_systraces_listings_name_the_processes(totup, tmp_path):
    text = Text("html")
    text.switch(0, 0, Task(11, "RenderThread"), "R")
    text.switch(5, 0, Task(2, "kthreadd"))
    text.switch(7, 0, Task(11, "RenderThread"))
    (tmp_path / "trace").write_text(str(text).replace("# tracer: nop\n", """PROCESS DUMP
USER           PID  PPID     VSZ    RSS WCHAN  PC S NAME                        COMM
root             2     0       0      0 kthreadd 0 S [kthreadd]                 [kthreadd]
u0_a1           10     1 4000000  90000 SyS_ep+ 0 S com.example.application     app_process64
USER           PID   TID CMD
u0_a1           10    10 ple.application
u0_a1           10    11 RenderThread
  </script>
<script class="trace-data" type="application/text">
"""))
    assert totals(totup, "cpu.time", "process", "--trace", tmp_path / "trace") == {
        "com.example.application[10]": 5000, "kthreadd[2]": 2000}


def two_slices(last_line):
    text = Text("tracefs")
    for micros, tid in (5_000_000, 1), (5_000_010, 2), (5_000_030, 1):
        text.switch(micros, 0, Task(tid, "a"))
    return str(text), str(text) + last_line(text.lines[1])


@pytest.mark.parametrize("last_line, cause", [
    (lambda line: line[:-16], "is cut short"), (lambda line: line[:25], "is cut short"),
    (lambda line: line.replace(" 5.", " 1.") + "\n", "time runs backwards"),
    (lambda line: "\0\1" * 40 + "\n", "is damaged"),
    (lambda line: "x" * 300_000 + "\n", "is damaged"),
    (lambda line: line.replace("next_pid", "n\0xt_pid") + "\n", "is damaged")])
def test_damage_is_placed_and_the_rest_kept(totup, tmp_path, last_line, cause):
    good, damaged = two_slices(last_line)
    (tmp_path / "trace").write_text(damaged)
    message = totup("import", tmp_path / "trace", "--store", tmp_path / "store").stderr
    assert f"{tmp_path / 'trace'}: " in message and f"offset {len(good)}: " in message
    assert cause in message
    assert totals(totup, "cpu.time", "tid", "--store", tmp_path / "store") == {
        "1": 10_000, "2": 20_000}
    for _ in "fresh", "cached":
        assert cause in totup("query", "cpu.time", "--trace", tmp_path / "trace").stderr


def test_a_hole_breaks_every_cpus_chain(totup, tmp_path):
    text = Text("tracefs")
    for micros, cpu, tid in (0, 0, 1), (0, 1, 2), (10, 0, 3), (20, 0, 1), (30, 0, 0), (30, 1, 0):
        text.switch(micros, cpu, Task(tid, "a"))
    text.lines[2:4] = ["\0" * 300]
    assert totals(totup, "cpu.time", "tid", "--trace", text.save(tmp_path / "trace")) == {
        "(unattributed)": 60_000}


@pytest.mark.parametrize("form", [["-t"], ["-t", "-R"], ["-t", "-N"], ["-t", "-l"]], ids="".join)
def test_trace_cmds_reports_agree_with_their_file(totup, shared, tmp_path, form):
    trace = shared / "traces" / "tracedat" / "lisa-rtapp" / "trace.dat"
    with open(tmp_path / "report", "w") as report:
        subprocess.run(["trace-cmd", "report", *form, "-i", trace], stdout=report, check=True)
    assert totup("import", tmp_path / "report", "--store", tmp_path / "store").stderr == ""
    for metric in "cpu.time", "cpu.switches":
        assert (totals(totup, metric, "cpu,thread", "--store", tmp_path / "store")
                == totals(totup, metric, "cpu,thread", "--trace", trace))


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_compressed_data_that_is_cut_short(totup, tmp_path, trace, sample, pack):
    packed = pack(sample[0])
    trace.write_bytes(packed[:len(packed) * 3 // 4])
    message = totup("import", trace, "--store", tmp_path / "store").stderr
    assert f"offset {len(packed) * 3 // 4}: the compressed data is cut short" in message
    kept = cpu_times(totup, "--store", tmp_path / "store")
    assert 0 < sum(kept.values()) < sum(sample[1].values())


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"), (b"Dear reader,\n" * 9, "not a kernel trace"),
    (bytes(257) + b"ustar", "tar archive"),
    (b"# tracer: nop\n#\n", "is a trace event"), (b"\x1f\x8b\x08" + bytes(range(99)), "offset"),
    (b"# tracer: nop\ra-1 [000] 1.5: a: b\r", "carriage returns"),
    (b"a-1 [000] .... 123456789: sched_switch: prev_comm=a\n", "trace_clock")])
def test_a_refusal_leaves_the_store_alone(totup, tmp_path, trace, content, cause):
    store, bad = tmp_path / "store", tmp_path / "bad"
    totup("import", trace, "--store", store)
    before = files_of(store)
    bad.write_bytes(content)
    message = totup("import", bad, "--store", store, status=1).stderr
    assert str(bad) in message and cause in message
    assert files_of(store) == before


def test_a_folder_stands_for_its_only_trace(totup, tmp_path, sample):
    folder = tmp_path / "folder"
    folder.mkdir()
    (folder / "notes").write_text("Recorded under load.\n")
    (folder / "trace.gz").write_bytes(gzip.compress(sample[0]))
    assert cpu_times(totup, "--trace", folder) == sample[1]
    (folder / "trace.old").write_bytes(sample[0])
    assert "several traces" in totup("import", folder, status=1).stderr


def test_wrong_paths(totup, tmp_path, trace):
    assert "name a trace" in totup("import", status=2).stderr
    (tmp_path / "empty").mkdir()
    done = totup("import", tmp_path / "absent", tmp_path / "empty", trace, status=1)
    assert "No such file" in done.stderr and "no CTF metadata" in done.stderr
    assert "imported into" in done.stdout


def test_interruption_shows_progress_and_harms_nothing(totup, tmp_path, trace, sample):
    store = tmp_path / "store"
    totup("import", trace, "--store", store)
    before = files_of(store)
    terminal, its_end = pty.openpty()
    with subprocess.Popen([totup.path, "import", "-", "--store", store], env=totup.env,
                          stdin=subprocess.PIPE, stderr=its_end) as importer:
        for second in range(10, 50):
            importer.stdin.write(sample[0].replace(b"    5.", b"   %d." % second))
            time.sleep(0.4 * (second == 20))
        importer.stdin.flush()
        assert b"Importing" in os.read(terminal, 100)
        importer.send_signal(signal.SIGINT)
        assert importer.wait() == -signal.SIGINT
    os.close(terminal)
    os.close(its_end)
    assert files_of(store) == before


def test_the_cache_is_private_and_notices_changes(totup, fast_totup, tmp_path, trace, sample):
    cache = tmp_path / "cache" / "totup" / "traces"
    assert cpu_times(totup, "--trace", trace) == sample[1]
    cached = files_of(cache)
    assert cached and all(path.stat().st_mode & 0o77 == 0 for path in cache.parent.rglob("*"))
    assert cpu_times(totup, "--trace", trace) == sample[1] and files_of(cache) == cached

    cpu_times(fast_totup, "--trace", trace)
    assert len(list(cache.iterdir())) == 2

    status = trace.stat()
    trace.write_bytes(sample[0].replace(b"=sh ", b"=zh "))
    os.utime(trace, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "zh" in totals(totup, "cpu.time", "command", "--trace", trace)


def test_a_damaged_cache_is_made_again(totup, tmp_path, trace, sample):
    cpu_times(totup, "--trace", trace)
    for path in (tmp_path / "cache").rglob("*.seg"):
        os.truncate(path, 100)
    assert cpu_times(totup, "--trace", trace) == sample[1]


def test_the_cache_is_bounded_and_shared(fast_totup, tmp_path, sample):
    traces = [tmp_path / f"trace{number}" for number in range(40)]
    for trace in traces:
        trace.write_bytes(sample[0])
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda trace: cpu_times(fast_totup, "--trace", trace),
                           sorted(traces * 2))
        assert all(answer == sample[1] for answer in answers)
    traces[0].touch()
    cpu_times(fast_totup, "--trace", traces[0])
    assert len(list((tmp_path / "cache" / "totup" / "traces").iterdir())) == 32


def test_no_cache_folder(totup, tmp_path, trace, sample):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    totup.env.update(XDG_CACHE_HOME=str(trace / "not-a-folder"), TMPDIR=str(scratch))
    assert cpu_times(totup, "--trace", trace) == sample[1]
    assert not list(scratch.iterdir())
