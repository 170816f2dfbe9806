"""The collectors that read /proc and /sys, on generated system roots and public files."""
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

MS = 1_000_000
PAGE = os.sysconf("SC_PAGE_SIZE")
ID = "0123456789abcdef" * 4


class Root:
    """A recording is one long tick, between the files as they are at its start and at its end."""

    def __init__(self, totup, path):
        self.totup = totup
        self.path = path
        self.busy(0, 0)

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(f"{text}\n")

    def busy(self, user, kernel):
        self.write("proc/stat", f"cpu  {user} 0 {kernel} 9 0 0 0 0\ncpu0 {user} 0 {kernel} 9")

    def process(self, pid, name="job", user=0, kernel=0, reaped=0, born=5, pages=1,
                cgroup="0::/", written=0):
        self.write(f"proc/{pid}/stat", f"{pid} ({name}) S 1{' 0' * 9} {user} {kernel} {reaped} 0 "
                                       f"20 0 1 0 {born} 0 {pages}{' 0' * 28}")
        self.write(f"proc/{pid}/status", "Name:\tx\nUid:\t0\t0\t0\t0")
        self.write(f"proc/{pid}/cgroup", cgroup)
        self.write(f"proc/{pid}/task/{pid}/io", f"read_bytes: 0\nwrite_bytes: {written}")

    @contextmanager
    def recording(self, *options):
        command = [self.totup.path, "record", "--interval", "1h", *options]
        with subprocess.Popen(command, env={**self.totup.env, "TOTUP_SYSROOT": str(self.path)},
                              stderr=subprocess.PIPE, text=True) as recorder:
            try:
                assert any(line.startswith("recording") for line in recorder.stderr)
                yield
            finally:
                recorder.send_signal(signal.SIGTERM)
            assert recorder.wait(60) == 0, recorder.stderr.read()

    def record(self, *options):
        with self.recording(*options):
            pass

    def rows(self, metric, by):
        rows = self.totup.json("query", metric, "--by", by)["rows"]
        names = by.split(",")
        return {tuple(row[name] for name in names) if names[1:] else row[by]: row[metric]
                for row in rows}

    def total(self, metric):
        return self.totup.json("query", metric)["total"][metric]


@pytest.fixture
def root(totup, tmp_path):
    return Root(totup, tmp_path / "root")


def test_names_from_cgroup_paths(root):
    no = "(none)"
    pod = "kubepods-burstable-pod5f_1c.slice"
    cases = {
        "/": (no, no, no, no),
        "/system.slice/nginx.service/workers": ("nginx.service", no, no, no),
        "/user.slice/user@7.service/app.slice/a.scope": ("a.scope", no, no, no),
        f"/docker/{ID}": (no, ID[:12], no, no),
        f"/system.slice/docker-{ID}.scope/init.scope": (f"docker-{ID}.scope", ID[:12], no, no),
        f"/machine.slice/libpod-{ID}.scope/container": (f"libpod-{ID}.scope", ID[:12], no, no),
        f"/machine.slice/libpod-conmon-{ID}.scope": (f"libpod-conmon-{ID}.scope", no, no, no),
        f"/kubepods/burstable/pod5f-1c/{ID}": (no, ID[:12], no, no),
        f"/kubepods.slice/{pod}/crio-{ID}.scope": (f"crio-{ID}.scope", ID[:12], no, no),
        f"/system.slice/k3s.service/{pod}:cri-containerd:{ID}": ("k3s.service", ID[:12], no, no),
        "/lxc.payload.web/system.slice/a.service": (no, "web", no, no),
        "/slurm/uid_7/job_42/step_batch": (no, no, "42", "42.batch"),
        "/system.slice/slurmstepd.scope/job_43/step_0/user/task_2":
            ("slurmstepd.scope", no, "43", "43.0.2"),
        "/ci/job_44/step_0": (no, no, no, no),
    }
    for pid, path in enumerate(cases, 1):
        root.process(pid, cgroup=f"0::{path}" if pid % 2 else
                     f"5:cpu,cpuacct:/\n4:memory:{path}\n3:freezer:/a/b/c/d/e/f/g\n0::/")
    root.record()

    assert set(root.rows("mem.rss", "cgroup,unit,container,job,task")) == {
        (path, *names) for path, names in cases.items()}


def test_cpu_time_is_counted_once_and_the_rest_is_nobodys(root):
    root.process(1, "parent", user=500)
    root.process(2, "child", user=100)
    root.process(3, "old", user=900)
    with root.recording():
        shutil.rmtree(root.path / "proc/2")
        root.process(1, "parent", user=510, kernel=5, reaped=130)
        root.process(3, "a) S (b\nc", user=20, born=77, pages=7)
        root.busy(60, 5)

    assert root.rows("cpu.time", "command") == {
        "parent": 150 * MS, "a) S (b\nc": 200 * MS, "(unattributed)": 300 * MS}
    assert root.rows("cpu.kernel", "command") == {"parent": 50 * MS}
    assert root.rows("mem.rss", "pid") == {1: PAGE, 3: 7 * PAGE}


def test_disk_totals_are_the_kernels(root):
    root.process(1, "writer")
    root.write("proc/diskstats", "8 0 sda 0 0 0 0 0 0 0 0 0 0 0")
    with root.recording():
        root.process(1, "writer", written=4096)
        root.write("proc/1/io", "read_bytes: 0\nwrite_bytes: 9000")  # With its reaped children.
        root.write("proc/diskstats", "8 0 sda 0 0 0 0 3 0 20 0 0 0 0")

    assert root.rows("disk.write_bytes", "disk,command") == {
        ("sda", "writer"): 4096, ("sda", "(unattributed)"): 20 * 512 - 4096}


def test_a_command_line_that_never_comes(root):
    for pid in 1, 2, 3:
        root.process(pid, "python3")
    os.mkfifo(root.path / "proc/1/cmdline")
    (root.path / "proc/2/cmdline").write_text("python3\0a.py\0")
    (root.path / "proc/3/cmdline").write_text("python3\0" + "b" * 9000)
    root.record("--argv")

    assert set(root.rows("mem.rss", "pid,argv")) == {
        (1, None), (2, "python3 a.py"), (3, "python3 " + "b" * 4088)}


def test_interfaces_that_wrap_come_and_are_made_again(root):
    def write(**nics):
        root.write("proc/net/dev", "Inter-|\n face |\n" + "\n".join(
            f"{name:>6}:{size} {packets} 0 0 0 0 0 0 7 1 0 0 0 0 0 0"
            for name, (size, packets) in nics.items()))

    write(plain=(2**40, 5), wraps=(2**32 - 10, 5), remade=(2**32 - 10, 5))
    with root.recording():
        write(plain=(2**40 + 3, 6), wraps=(20, 6), remade=(20, 1), moved_in=(2**35, 9))

    assert root.rows("nic.rx_bytes", "nic") == {"plain": 3, "wraps": 30}


def test_cgroup_v2_counts_children_once(root):
    def write(path, memory, kills, stalled):
        for name, text in [("memory.current", memory), ("cpu.stat", f"throttled_usec {stalled}"),
                           ("memory.events", f"oom 9\noom_kill {kills}\noom_group_kill 9"),
                           ("io.pressure", f"some avg10=0.00 total={stalled}\nfull total=1")]:
            root.write(f"sys/fs/cgroup/{path}/{name}", text)

    root.write("sys/fs/cgroup/cgroup.controllers", "cpu memory")
    write("a", 0, 5, 10)
    write("a/b", 0, 5, 10)
    with root.recording():
        write("a", 1000, 8, 14)
        write("a/b", "garbage", 6, 13)
        write("a/b/new", 300, 1, 2)

    assert root.rows("cgroup.memory", "cgroup") == {"/a": 700, "/a/b/new": 300}
    assert "could not read" in root.totup("query", "cgroup.memory").stderr
    assert root.rows("cgroup.oom_kills", "cgroup") == {"/a": 2, "/a/b/new": 1}
    stalls = {"/a": 4000, "/a/b": 3000, "/a/b/new": 2000}
    assert root.rows("cgroup.throttled", "cgroup") == stalls
    assert root.rows("cgroup.pressure.io", "cgroup") == stalls
    assert root.total("cgroup.pressure.io") is None
    assert root.total("cgroup.pressure.cpu") is None


def test_hybrid_cgroups(root):
    def write(count):
        root.write("proc/vmstat", f"oom_kill {3 * count}")
        for name, text in [("memory/memory.usage_in_bytes", 900),
                           ("memory/a/memory.usage_in_bytes", 200),
                           ("memory/a/memory.oom_control", f"oom_kill_disable 0\noom_kill {count}"),
                           ("cpu/a/cpu.stat", f"nr_throttled 1\nthrottled_time {count}"),
                           ("unified/a/cpu.pressure", f"some total={count}")]:
            root.write(f"sys/fs/cgroup/{name}", text)

    write(1)
    with root.recording():
        write(3)

    assert root.rows("cgroup.memory", "cgroup") == {"/": 700, "/a": 200}
    assert root.rows("cgroup.oom_kills", "cgroup") == {"/a": 2, "(unattributed)": 4}
    assert root.rows("cgroup.throttled", "cgroup") == {"/a": 2}
    assert root.rows("cgroup.pressure.cpu", "cgroup") == {"/a": 2000}


def test_a_file_that_vanishes_is_unknown(root):
    root.write("proc/meminfo", "MemTotal: 10 kB\nMemAvailable: 4 kB")
    root.write("proc/pressure/io", "some total=5")
    with root.recording():
        (root.path / "proc/meminfo").unlink()
        (root.path / "proc/stat").unlink()
        root.write("proc/pressure/io", "some total=8")

    assert [root.total(name) for name in ("mem.used", "pressure.cpu", "pressure.io")] == [
        None, None, 3000]


@pytest.mark.parametrize("project", ["prometheus_procfs", "node_exporter"])
def test_public_files(root, shared, project):
    root.path = shared / "samples/procfs" / project
    root.record("--argv")

    kib = {line.split(":")[0]: int(line.split()[1])
           for line in (root.path / "proc/meminfo").read_text().splitlines()}
    available = kib.get("MemAvailable", kib["MemFree"] + kib["Buffers"] + kib["Cached"])
    assert root.total("mem.used") == (kib["MemTotal"] - available) * 1024
    assert root.total("cpu.time") == root.total("pressure.io") == root.total("disk.reads") == 0
    if project == "prometheus_procfs":
        assert root.rows("mem.rss", "command,argv") == {
            ("vim", "vim test.go +10"): 1981 * PAGE, ("(a b ) ( c d) ", None): 155 * PAGE}


def test_doctor_names_what_is_missing(root):
    probes = {row["probe"]: row
              for row in root.totup.json("doctor", env={"TOTUP_SYSROOT": str(root.path)})}

    assert [probes[name]["state"] for name in ("idle", "cpu", "pressure")] == [
        "available", "partial", "missing"]
    assert "CONFIG_PSI" in probes["pressure"]["remedy"]


def test_a_probe_that_fails_later_is_named_and_ends_no_other(root):
    root.write("proc/diskstats", "8 0 sda 0 0 0 0 0 0 0 0 0 0 0")
    with root.recording():
        (root.path / "proc/diskstats").unlink()
        root.busy(7, 0)

    assert root.total("cpu.time") == 70 * MS
    assert "diskstats" in root.totup("query", "disk.write_bytes").stderr
