"""What each tool adds to a context switch, in a two-process pipe ping-pong on one CPU."""
import os
from pathlib import Path
from typing import Iterator

from harness import BUILD, TOTUP, Command, Figure
from overhead import added_costs, beside, empty_program, find_tool, undisturbed_ns

TURNS = 11
ROUNDS = 30


def switch_ns(prefix: Command = ()) -> float:
    return undisturbed_ns([*prefix, BUILD / "bench/ping_pong", str(ROUNDS)])


def run(scratch: Path) -> Iterator[Figure]:
    cpudist, perf = find_tool("cpudist"), find_tool("perf")
    if os.geteuid() != 0 or not cpudist or not perf:
        print("skipped: it needs root, cpudist and perf")
        return

    record: Command = [TOTUP, "record", "--only", "cpu", "--store", scratch / "store"]
    costs = added_costs("context switch", switch_ns, {
        "an empty BPF program": beside(empty_program("sched_switch"), switch_ns),
        "totup record": beside(record, switch_ns),
        "cpudist": beside([cpudist], switch_ns),
        "perf sched record": lambda: switch_ns(
            [perf, "sched", "record", "-q", "-B", "-N", "-o", scratch / "perf.data", "--"]),
    }, TURNS)
    yield from costs.values()
    for name, bound in [("perf sched record", 1 / 8), ("cpudist", 1 / 2),
                        ("an empty BPF program", 1.5)]:
        yield Figure(f"totup against {name}", costs["totup record"].value / costs[name].value, "x",
                     at_most=bound)
