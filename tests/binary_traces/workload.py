"""What happened on a made-up machine, and its CPU time by a naive sum."""
import random
from collections import Counter
from dataclasses import dataclass

START_NS = 5_000_000_000
WALL_OFFSET_NS = 1_700_000_000_000_000_000
LOST = "lost"
# A tracepoint that means nothing to totup.
NOISE = "cpu_idle"


@dataclass(slots=True)
class Record:
    time: int
    cpu: int
    name: str
    tid: int
    fields: dict


def name_of(tid):
    return f"job-{tid}" if tid else "swapper"


def pid_of(tid):
    """Each process has five threads."""
    return tid - tid % 5


def switch(time, cpu, prev, following, state=1):
    return Record(time, cpu, "sched_switch", prev, dict(
        prev_comm=name_of(prev), prev_pid=prev, prev_prio=120, prev_state=state,
        next_comm=name_of(following), next_pid=following, next_prio=120))


def waking(time, cpu, waker, tid, target):
    return Record(time, cpu, "sched_waking", waker,
                  dict(comm=name_of(tid), pid=tid, prio=120, target_cpu=target))


def noise(time, cpu, tid):
    return Record(time, cpu, NOISE, tid, dict(state=1, cpu_id=cpu))


def uniform(count, cpus=4, threads=40, seed=1, idle=0.1, others=0.3, pauses=0.002,
            wakings=False):
    """Random switches. Each CPU begins and ends idle, so that copies can follow one another."""
    rng = random.Random(seed)
    running = [1000 + cpu for cpu in range(cpus)]
    records = [switch(START_NS + cpu, cpu, 0, tid) for cpu, tid in enumerate(running)]
    time = records[-1].time
    while len(records) < count - cpus:
        time += rng.randint(1, 20_000) + (rng.random() < pauses) * 300_000_000
        cpu = rng.randrange(cpus)
        tid = 0 if rng.random() < idle else 1000 + rng.randrange(threads)
        if rng.random() < others:
            records.append(noise(time, cpu, running[cpu]))
        elif tid != running[cpu] and not (tid and tid in running):
            if wakings and tid:
                records.append(waking(time, cpu, running[cpu], tid, cpu))
                time += rng.randint(1, 20_000)
            records.append(switch(time, cpu, running[cpu], tid))
            running[cpu] = tid
    return records + [switch(time + 1 + cpu, cpu, tid, 0) for cpu, tid in enumerate(running) if tid]


def errands():
    """One thread reads, writes, and starts a child that preempts it."""
    def at(time, name, tid=1000, **fields):
        return Record(START_NS + time, 0, name, tid, fields)

    def call(time, number, *args, result):
        return [at(time, "sys_enter", id=number, args=[*args, *[0] * (6 - len(args))]),
                at(time + 1, "sys_exit", id=number, ret=result)]

    request = dict(dev=8 << 20 | 16, sector=2**33, nr_sector=24, rwbs="WS")
    return [
        switch(START_NS, 0, 0, 1000),
        *call(10, 0, 7, 0, 500, result=300),
        *call(20, 0, 7, 0, 500, result=-11),
        *call(30, 1, 8, 0, 70, result=70),
        at(40, "block_rq_issue", **request),
        at(50, "sched_process_fork", parent_comm="job-1000", parent_pid=1000,
           child_comm="job-2000", child_pid=2000),
        waking(START_NS + 100, 0, 1000, 2000, 0),
        switch(START_NS + 350, 0, 1000, 2000, state=0),
        at(400, "sched_process_exec", 2000, filename="/usr/bin/sort", pid=2000, old_pid=2000),
        at(940, "block_rq_complete", 2000, **request),
        switch(START_NS + 1000, 0, 2000, 1000),
        switch(START_NS + 1200, 0, 1000, 0),
    ]


def cpu_time(records, until_own_end=False):
    """Nanoseconds by (CPU, tid), where a tid of None is unattributed."""
    totals = Counter()
    since, running, last, lost = {}, {}, {}, set()
    for record in records:
        cpu = record.cpu
        since.setdefault(cpu, record.time)
        last[cpu] = record.time
        if record.name == LOST:
            lost.add(cpu)
        elif record.name == "sched_switch":
            prev = record.fields["prev_pid"]
            known = cpu not in lost and running.get(cpu, prev) == prev
            totals[cpu, prev if known else None] += record.time - since[cpu]
            since[cpu], running[cpu] = record.time, record.fields["next_pid"]
            lost.discard(cpu)
    for cpu, tid in running.items():
        totals[cpu, tid] += (last[cpu] if until_own_end else records[-1].time) - since[cpu]
    return {key: time for key, time in totals.items() if key[1] != 0 and time}


def with_loss(records, cpu, first, count):
    """Replaces a stretch of one CPU's records with word of their loss."""
    own = [record for record in records if record.cpu == cpu]
    start, end = own[first].time, own[first + count].time
    kept = [r for r in records if r.cpu != cpu or not start <= r.time < end]
    kept.insert(kept.index(own[first + count]), Record(end, cpu, LOST, 0, dict(count=count)))
    return kept


def by_cpu(records):
    cpus = [[] for _ in range(1 + max(record.cpu for record in records))]
    for record in records:
        cpus[record.cpu].append(record)
    return cpus
