"""What the whole recorder costs: a tick beside atop's, a build, and memory."""
import os
import re
import resource
import signal
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from harness import BUILD, TOTUP, Command, Figure, wall_seconds
from overhead import find_tool

WORKLOAD = BUILD / "tests/guest/workload"
TICKS = 5
BUILD_ROUNDS = 5
WITHOUT_BPF = ["setpriv", "--bounding-set", "-bpf,-perfmon,-sys_admin"]


@contextmanager
def running(command: Command) -> Iterator[int]:
    """Gives the pid of a command once it has printed a line, and ends its whole group."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          start_new_session=True) as process:
        assert process.stdout and process.stdout.readline()
        try:
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGTERM)
            process.communicate()


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def tick_cost(command: Command, output: Path) -> tuple[float, float]:
    """CPU time and bytes a second, after the first full sample."""
    output.mkdir()
    with running(command) as pid:
        time.sleep(2.7 - time.time() % 1)
        size, seconds = bytes_in(output), cpu_seconds(pid)
        time.sleep(TICKS)
        return (cpu_seconds(pid) - seconds) / TICKS, (bytes_in(output) - size) / TICKS


def ticks(scratch: Path, atop: str) -> Iterator[Figure]:
    # An empty ATOPACCT keeps atop from turning on the kernel's process accounting.
    peer = ["env", "ATOPACCT=", "sh", "-c", f"echo; exec {atop} -w {scratch}/atop/log 1"]
    with running([WORKLOAD, *"fork 5000 5000 pause end pid pause".split()]):
        atop_s, atop_bytes = tick_cost(peer, scratch / "atop")
        for name, prefix, bound in [("with", ["env"], 1 / 30), ("without", WITHOUT_BPF, 1 / 3)]:
            seconds, size = tick_cost([*prefix, TOTUP, "record", "--store", scratch / name],
                                      scratch / name)
            yield Figure(f"a tick's CPU {name} BPF, against atop", seconds / atop_s, "x",
                         f"{seconds * 1e3:.1f} ms against {atop_s * 1e3:.0f}", at_most=bound)
            yield Figure(f"a tick's bytes {name} BPF, against atop", size / atop_bytes, "x",
                         f"{size:.0f} against {atop_bytes:.0f}", at_most=1 / 50)


def memory(scratch: Path, name: str, steps: str, threads: int = 0) -> Figure:
    """The resident peak, and what the kernel holds for the maps. Mapped maps count twice."""
    with running([TOTUP, "record", "--store", scratch / "memory"]) as pid:
        with running([WORKLOAD, *steps.split()]):
            time.sleep(2)
            text = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
            maps = sum(map(int, re.findall(r"memlock:\s+(\d+)", text)))
            status = Path(f"/proc/{pid}/status").read_text()
    peak = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024
    # The kernel's figure for task storage leaves out its elements.
    maps += threads * 512
    return Figure(f"memory with {name}", (peak + maps) / 1e6, "MB",
                  f"{peak / 1e6:.1f} resident and {maps / 1e6:.1f} in the kernel",
                  at_most=64 if threads else None)


def build(scratch: Path) -> Figure:
    """Each compilation is a driver, the compiler proper and an assembler."""
    (scratch / "a.c").write_text("#include <stdio.h>\nint main(void) { return puts(\"a\"); }\n")
    command = ["sh", "-c", f"seq 667 | xargs -P {len(os.sched_getaffinity(0))} -I N "
                           f"/usr/bin/gcc -O2 -c {scratch}/a.c -o {scratch}/N.o"]

    def used_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def cost() -> float:
        before = used_seconds()
        wall_seconds(command)
        return used_seconds() - before

    bare, added, own = [cost()], [], []
    for _ in range(BUILD_ROUNDS):
        with running([TOTUP, "record", "--store", scratch / "build"]) as pid:
            before = cpu_seconds(pid)
            recorded = cost()
            own.append(cpu_seconds(pid) - before)
        bare.append(cost())
        added.append(100 * ((recorded + own[-1]) / statistics.mean(bare[-2:]) - 1))
    return Figure("CPU time added to a build of 2,000 processes", statistics.median(added), "%",
                  f"from {min(added):.1f} to {max(added):.1f}; the recorder's own is "
                  f"{100 * statistics.mean(own) / statistics.mean(bare):.2f}", at_most=2)


def run(scratch: Path) -> Iterator[Figure]:
    atop = find_tool("atop")
    if os.geteuid() != 0 or not atop:
        print("skipped: it needs root and atop")
        return
    yield from ticks(scratch, atop)
    yield memory(scratch, "10,000 threads", "threads 10000 0 pause end pid pause", 10000)
    yield memory(scratch, "a storm of 50,000 forks", "fork 50000 4 end wait pid pause")
    yield build(scratch)
