"""Imports of ftrace text, beside grep counting its switches."""
import random
from pathlib import Path
from typing import Iterator

from harness import Figure
from importing import memory_figure, race_import

CPUS = 8
# One second of events, which repeats.
SECOND_EVENTS = 100_000
SECONDS = "@@@@@@"


def one_second(threads: int, wakeups: bool) -> bytes:
    """A scheduler at work. All threads sleep at the end, as they do at the start."""
    chance = random.Random(1)
    running = [0] * CPUS
    waiting: list[list[int]] = [[] for _ in range(CPUS)]
    asleep = list(range(1000, 1000 + threads))
    lines: list[str] = []

    def name(tid: int) -> str:
        return f"worker-{tid % 97}" if tid else "swapper"

    def emit(cpu: int, text: str) -> None:
        tid = running[cpu]
        micros = len(lines) * 9 + chance.randrange(9)
        lines.append(f"{name(tid):>16}-{tid:<7} ({tid & ~3:7}) [{cpu:03}] d..2. "
                     f"{SECONDS}.{micros:06}: {text}\n")

    while len(lines) < SECOND_EVENTS or any(running) or any(waiting):
        cpu = chance.randrange(CPUS)
        ending = len(lines) >= SECOND_EVENTS
        if not ending and len(waiting[cpu]) < 3 and (not wakeups or chance.random() < 0.45):
            woken = asleep.pop(chance.randrange(len(asleep)))
            waiting[cpu].append(woken)
            if wakeups:
                emit(chance.randrange(CPUS),
                     f"sched_wakeup: comm={name(woken)} pid={woken} prio=120 target_cpu={cpu:03}")
                continue
        old, new = running[cpu], waiting[cpu].pop(0) if waiting[cpu] else 0
        if old == new:
            continue
        preempted = wakeups and new and not ending and chance.random() < 0.3
        emit(cpu, f"sched_switch: prev_comm={name(old)} prev_pid={old} prev_prio=120 prev_state="
                  f"{'R' if preempted or not old else 'S'} ==> next_comm={name(new)} "
                  f"next_pid={new} next_prio=120")
        running[cpu] = new
        if old:
            (waiting[cpu] if preempted else asleep).append(old)
    return "".join(lines).encode()


def write(path: Path, second: bytes, events: int) -> None:
    with open(path, "wb") as file:
        for number in range(events // SECOND_EVENTS):
            file.write(second.replace(SECONDS.encode(), b"%6d" % (100_000 + number)))


def run(scratch: Path) -> Iterator[Figure]:
    trace = scratch / "trace.txt"
    # grep stops at the first match if it sees that its output is discarded.
    grep = ["sh", "-c", 'exec grep -c sched_switch "$0" > "$1"', str(trace), str(scratch / "count")]
    for kind, wakeups in ("switches", False), ("with wake-ups", True):
        second = one_second(1250, wakeups)
        for size, events in ("0.5 M", 500_000), ("10 M", 10_000_000):
            write(trace, second, events)
            ours, theirs = race_import(trace, scratch, [grep], 5 if events < 10 ** 6 else 3)
            yield Figure(f"text, {size} events, {kind}: time over grep", ours / theirs, "x",
                         f"{ours:.3f} s against {theirs:.3f} s", at_most=5)
    write(trace, one_second(10_000, True), 10_000_000)
    yield memory_figure("text, 10 M events, 10,000 threads", trace, scratch)
