"""What each tool adds to a context switch, in a two-process pipe ping-pong on one CPU."""
import os
import shutil
import signal
import statistics
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator

from harness import BUILD, TOTUP, Command, Figure

PING_PONG = BUILD / "bench/ping_pong"
TURNS = 11
ROUNDS = 30


@contextmanager
def attached(command: Command) -> Iterator[None]:
    """Runs a tool that prints a line once it is attached."""
    with subprocess.Popen(["stdbuf", "-oL", *command], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as tool:
        assert tool.stdout
        line = tool.stdout.readline()
        time.sleep(0.02)
        if tool.poll() is not None:
            raise RuntimeError(f"{command[0]} failed: {line}")
        try:
            yield
        finally:
            tool.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                tool.communicate(timeout=10)
            tool.kill()


def switch_ns(prefix: Command = ()) -> float:
    """The lower quartile of many short rounds, since a disturbance can only slow one down."""
    out = subprocess.check_output([*prefix, PING_PONG, str(ROUNDS)], stderr=subprocess.DEVNULL)
    return statistics.quantiles(map(float, out.split()), n=4)[0]


def switch_ns_beside(command: Command) -> float:
    with attached(command):
        return switch_ns()


def find_tool(name: str) -> str:
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") or ""


def run(scratch: Path) -> Iterator[Figure]:
    cpudist, perf = find_tool("cpudist"), find_tool("perf")
    if os.geteuid() != 0 or not cpudist or not perf:
        print("skipped: it needs root, cpudist and perf")
        return

    tools = {
        "an empty BPF program": lambda: switch_ns_beside([PING_PONG, "--hold-empty"]),
        "totup record": lambda: switch_ns_beside([TOTUP, "record", "--store", scratch / "store"]),
        "cpudist": lambda: switch_ns_beside([cpudist]),
        "perf sched record": lambda: switch_ns(
            [perf, "sched", "record", "-q", "-B", "-N", "-o", scratch / "perf.data", "--"]),
    }
    # The machine's speed drifts, so each run is set against the bare runs on either side of it.
    bare = [switch_ns()]
    added: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(TURNS):
        for name, measure in tools.items():
            with_tool = measure()
            bare.append(switch_ns())
            added[name].append(with_tool - statistics.mean(bare[-2:]))

    yield Figure("a bare context switch", statistics.median(bare), "ns")
    cost = {}
    for name, turns in added.items():
        low, cost[name], high = statistics.quantiles(turns, n=4)
        yield Figure(f"added by {name}", cost[name], "ns", f"quartiles {low:.0f} to {high:.0f}")
    for name, bound in [("perf sched record", 1 / 8), ("cpudist", 1 / 2),
                        ("an empty BPF program", 1.5)]:
        yield Figure(f"totup against {name}", cost["totup record"] / cost[name], "x", at_most=bound)
