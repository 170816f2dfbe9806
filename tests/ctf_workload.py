"""A random workload for the CTF tests, which keeps its own books."""
import random
from collections import Counter

from ctf_writer import Event

CPUS = 3
THREADS = {tid: tid - tid % 3 for tid in range(102, 114)}


def name_of(tid):
    return f"worker-{THREADS[tid]}" if tid else "swapper"


class Workload:
    """Times are whole microseconds. Some pauses are too long for any compact timestamp."""

    def __init__(self, steps=400):
        self.random = random.Random(3)
        self.events = []
        self.time = 2**32 * 1000
        self.running = [0] * CPUS
        self.read_bytes = Counter()
        for cpu in range(CPUS):
            self.events.append(
                Event(self.time, cpu, "irq_handler_entry", 0, 0, {"irq": 1, "name": "timer"}))
        self.switch(0, 104)
        self.dump_state()
        for _ in range(steps):
            self.step()
        for cpu in range(CPUS):
            self.switch(cpu, 0)

    def add(self, cpu, event, **fields):
        longest = self.random.choices([10**2, 10**5, 10**7], [80, 18, 2])[0]
        self.time += 1000 * self.random.randrange(1, longest)
        tid = self.running[cpu]
        self.events.append(Event(self.time, cpu, event, tid, THREADS.get(tid, 0), fields))

    def dump_state(self):
        for tid, pid in THREADS.items():
            self.add(0, "lttng_statedump_process_state", tid=tid, pid=pid, name=name_of(tid),
                     file_table_address=pid << 32)
        for pid in sorted(set(THREADS.values())):
            self.add(0, "lttng_statedump_file_descriptor", pid=pid, fd=0, flags=0,
                     filename=f"/input/{pid}", file_table_address=pid << 32)

    def switch(self, cpu, tid):
        before = self.running[cpu]
        self.add(cpu, "sched_switch", prev_comm=name_of(before), prev_tid=before, prev_prio=20,
                 prev_state=1, next_comm=name_of(tid), next_tid=tid, next_prio=-100)
        self.running[cpu] = tid

    def read(self, cpu, fd, path):
        size = self.random.choice([-11, 1, 4096, 2**31 - 4096])
        self.add(cpu, "syscall_entry_read", fd=fd, count=2**31)
        self.add(cpu, "syscall_exit_read", ret=size, buf=-1)
        self.read_bytes[THREADS[self.running[cpu]], path] += max(size, 0)

    def step(self):
        cpu, dice = self.random.randrange(CPUS), self.random.random()
        tid = self.running[cpu]
        if not tid or dice < 0.5:
            self.switch(cpu, self.random.choice(
                [other for other in [0, *THREADS] if other not in self.running]))
        elif dice < 0.6:
            self.read(cpu, 0, f"/input/{THREADS[tid]}")
        elif dice < 0.8:
            path = f"/data/{'long-' * self.random.randrange(8)}file"
            self.add(cpu, "syscall_entry_openat", dfd=-100, filename=path, flags=0, mode=0)
            self.add(cpu, "syscall_exit_openat", ret=tid)
            self.read(cpu, tid, path)
            self.add(cpu, "syscall_entry_close", fd=tid)
            self.add(cpu, "syscall_exit_close", ret=0)
        else:
            self.add(cpu, "irq_handler_entry", irq=9, name="x" * self.random.randrange(5))


def slices(events):
    """(cpu, tid, start, end) of each run between two switches."""
    last = {}
    for event in events:
        if event.name == "sched_switch":
            if event.cpu in last:
                yield event.cpu, event.fields["prev_tid"], last[event.cpu], event.time
            last[event.cpu] = event.time


def cpu_times(runs):
    times = Counter()
    for cpu, tid, start, end in runs:
        if tid:
            times[cpu, tid] += end - start
    return +times
