"""For benchmarks of what a tracer adds to some operation of the kernel."""
import os
import shutil
import signal
import statistics
import subprocess
import time
from contextlib import contextmanager, suppress
from typing import Callable, Iterator, Mapping

from harness import BUILD, TOTUP, Command, Figure

Measure = Callable[[], float]


def empty_program(tracepoint: str) -> Command:
    return [BUILD / "bench/ping_pong", "--hold-empty", tracepoint]


def find_tool(name: str) -> str:
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") or ""


@contextmanager
def attached(command: Command) -> Iterator[None]:
    """Runs a tool that prints a line once it is attached."""
    with subprocess.Popen(["stdbuf", "-oL", *command], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as tool:
        assert tool.stdout
        line = tool.stdout.readline()
        time.sleep(0.02)
        if tool.poll() is not None or (TOTUP in command and not line.startswith("recording")):
            tool.kill()
            raise RuntimeError(f"{command[0]} failed: {line}")
        try:
            yield
        finally:
            tool.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                tool.communicate(timeout=10)
            tool.kill()


def beside(command: Command, measure: Measure) -> Measure:
    def measure_beside() -> float:
        with attached(command):
            return measure()
    return measure_beside


def undisturbed_ns(command: Command) -> float:
    """The lower quartile of the rounds that it prints, since a disturbance only slows one down."""
    out = subprocess.check_output(command, stderr=subprocess.DEVNULL)
    return statistics.quantiles(map(float, out.split()), n=4)[0]


def added_costs(operation: str, measure_bare: Measure, tools: Mapping[str, Measure],
                turns: int) -> dict[str, Figure]:
    """The operation's own cost under "", and what each tool adds under its name."""
    # The machine's speed drifts, so each run is set against the bare runs on either side of it.
    bare = [measure_bare()]
    added: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(turns):
        for name, measure in tools.items():
            with_tool = measure()
            bare.append(measure_bare())
            added[name].append(with_tool - statistics.mean(bare[-2:]))

    figures = {"": Figure(f"a bare {operation}", statistics.median(bare), "ns")}
    for name, costs in added.items():
        low, middle, high = statistics.quantiles(costs, n=4)
        figures[name] = Figure(f"added by {name}", middle, "ns",
                               f"quartiles {low:.0f} to {high:.0f}")
    return figures
