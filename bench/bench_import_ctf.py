"""Imports of LTTng traces, beside babeltrace2 decoding them and lttng-cputop."""
import random
import struct
from pathlib import Path
from typing import Iterator, Union

from harness import ROOT, Command, Figure, wall_seconds
from importing import memory_figure, race_import

CPUS = 8
PROCESSES = 250
THREADS = 4
FILES = 5000
PACKET_BYTES = 1 << 18
# The events of one period repeat, and their 32-bit timestamps with them.
PERIOD_NS = 1 << 32
PERIOD_EVENTS = 500_000
PACKET_HEAD = struct.Struct("<IIQQQQQQQI")

TASK = "comm:16s tid:i prio:i"
REQUEST = "dev:I sector:Q nr_sector:I"
# As LTTng 2.11 lays them out. A z is a string.
CLASSES = {
    "sched_switch": "prev_comm:16s prev_tid:i prev_prio:i prev_state:q "
                    "next_comm:16s next_tid:i next_prio:i",
    "sched_waking": f"{TASK} target_cpu:i",
    "sched_wakeup": f"{TASK} target_cpu:i",
    "sched_stat_runtime": "comm:16s tid:i runtime:Q vruntime:Q",
    "irq_handler_entry": "irq:i name:z",
    "irq_handler_exit": "irq:i ret:i",
    "block_rq_insert": f"{REQUEST} bytes:I tid:i rwbs:I comm:16s",
    "block_rq_issue": f"{REQUEST} bytes:I tid:i rwbs:I comm:16s",
    "block_rq_complete": f"{REQUEST} error:i rwbs:I",
    "lttng_statedump_process_state": "tid:i vtid:i pid:i vpid:i ppid:i vppid:i name:16s",
    "lttng_statedump_file_descriptor": "pid:i fd:i flags:I fmode:I filename:z",
    "syscall_entry_openat": "dfd:i filename:z flags:i mode:H",
    "syscall_exit_openat": "ret:q",
    "syscall_entry_close": "fd:I",
    "syscall_exit_close": "ret:q",
    "syscall_entry_read": "fd:I count:Q",
    "syscall_exit_read": "ret:q buf:Q",
    "syscall_entry_write": "fd:I buf:Q count:Q",
    "syscall_exit_write": "ret:q",
    "syscall_entry_futex": "uaddr:Q op:i val:I utime:Q uaddr2:Q val3:I",
    "syscall_exit_futex": "ret:q uaddr:Q uaddr2:Q",
    "syscall_entry_newstat": "filename:z",
    "syscall_exit_newstat": "ret:q statbuf:Q",
}
IDS = {name: number for number, name in enumerate(CLASSES)}
FORMATS = {name: "<HI" + "".join(field.split(":")[1] for field in fields.split())
           for name, fields in CLASSES.items()}

PREAMBLE = """/* CTF 1.8 */
typealias integer { size = 16; align = 8; } := u16;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le;
    packet.header := struct { u32 magic; u32 stream_id; u64 stream_instance_id; }; };
env { hostname = "bench"; domain = "kernel"; sysname = "Linux"; kernel_release = "6.1.0";
    tracer_name = "lttng-modules"; tracer_major = 2; tracer_minor = 11; tracer_patchlevel = 0; };
clock { name = monotonic; freq = 1000000000; offset = 1700000000000000000; };
typealias integer { size = 32; align = 8; map = clock.monotonic.value; } := t32;
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := t64;
stream { id = 0;
    packet.context := struct { t64 timestamp_begin; t64 timestamp_end; u64 content_size;
        u64 packet_size; u64 packet_seq_num; u64 events_discarded; u32 cpu_id; };
    event.header := struct {
        enum : u16 { compact = 0 ... 65534, extended = 65535 } id;
        variant <id> {
            struct { t32 timestamp; } compact;
            struct { u32 id; t64 timestamp; } extended;
        } v;
    } align(8);
};
"""


def declare(field: str) -> str:
    name, form = field.split(":")
    if form == "z":
        return f"string _{name};"
    if form == "16s":
        return f"integer {{ size = 8; align = 8; encoding = UTF8; }} _{name}[16];"
    return (f"integer {{ size = {8 * struct.calcsize(form)}; align = 8; "
            f"signed = {int(form.islower())}; }} _{name};")


class Recording:
    """One period's packets, as each CPU's (time of the first event, content)."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        self.packets: list[list[tuple[int, bytearray]]] = [[] for _ in range(CPUS)]
        self.running = [0] * CPUS
        self.time = 0
        self.count = 0

    def add(self, cpu: int, name: str, *values: Union[int, bytes]) -> None:
        self.time += 1 + int(self.random.random() * 1.9 * PERIOD_NS / PERIOD_EVENTS)
        self.count += 1
        form = FORMATS[name]
        if "z" in form:
            text = next(value for value in values if isinstance(value, bytes))
            form = form.replace("z", f"{len(text) + 1}s")
        record = struct.pack(form, IDS[name], self.time, *values)
        packets = self.packets[cpu]
        if not packets or PACKET_HEAD.size + len(packets[-1][1]) + len(record) > PACKET_BYTES:
            packets.append((self.time, bytearray()))
        packets[-1][1].extend(record)

    def dump_state(self) -> None:
        for tid in range(1000, 1000 + PROCESSES * THREADS):
            pid = tid - tid % THREADS
            self.add(0, "lttng_statedump_process_state", tid, tid, pid, pid, 1, 1, comm(tid))
        for pid in range(1000, 1000 + PROCESSES * THREADS, THREADS):
            self.add(0, "lttng_statedump_file_descriptor", pid, 1, 1, 2, b"/var/log/%d.log" % pid)

    def switch(self, cpu: int, tid: int) -> None:
        previous, self.running[cpu] = self.running[cpu], tid
        if tid:
            self.add(cpu, "sched_waking", comm(tid), tid, 20, cpu)
            self.add(cpu, "sched_wakeup", comm(tid), tid, 20, cpu)
        if previous:
            self.add(cpu, "sched_stat_runtime", comm(previous), previous, 50_000, self.time)
        self.add(cpu, "sched_switch", comm(previous), previous, 20, 1, comm(tid), tid, 20)

    def read_file(self, cpu: int, path: bytes) -> None:
        fd = 3 + self.running[cpu] % THREADS
        self.add(cpu, "syscall_entry_openat", -100, path, 0, 0)
        self.add(cpu, "syscall_exit_openat", fd)
        for _ in range(self.random.randrange(1, 8)):
            self.add(cpu, "syscall_entry_read", fd, 4096)
            self.add(cpu, "syscall_exit_read", self.random.randrange(4097), 1 << 40)
        self.add(cpu, "syscall_entry_close", fd)
        self.add(cpu, "syscall_exit_close", 0)

    def use_disk(self, cpu: int, tid: int) -> None:
        request = (8 << 20, self.random.randrange(1 << 30), 8)
        self.add(cpu, "block_rq_insert", *request, 4096, tid, 4, comm(tid))
        self.add(cpu, "block_rq_issue", *request, 4096, tid, 4, comm(tid))
        self.add(cpu, "irq_handler_entry", 30, b"nvme0q1")
        self.add(cpu, "block_rq_complete", *request, 0, 4)
        self.add(cpu, "irq_handler_exit", 30, 1)

    def work(self) -> None:
        """A tenth of the events are switches and wake-ups each, and most others system calls."""
        while self.count < PERIOD_EVENTS:
            cpu, dice = self.random.randrange(CPUS), self.random.random()
            tid = self.running[cpu]
            path = b"/srv/data/%d/%d.db" % divmod(self.random.randrange(FILES), 100)
            if not tid or dice < 0.25:
                chosen = 1000 + self.random.randrange(PROCESSES * THREADS)
                if chosen not in self.running:
                    self.switch(cpu, 0 if tid and dice < 0.07 else chosen)
            elif dice < 0.35:
                self.read_file(cpu, path)
            elif dice < 0.55:
                self.add(cpu, "syscall_entry_write", 1, 1 << 40, 80)
                self.add(cpu, "syscall_exit_write", 80)
            elif dice < 0.85:
                self.add(cpu, "syscall_entry_futex", 1 << 40, 129, 1, 0, 0, 0)
                self.add(cpu, "syscall_exit_futex", 1, 1 << 40, 0)
            elif dice < 0.97:
                self.add(cpu, "syscall_entry_newstat", path)
                self.add(cpu, "syscall_exit_newstat", 0, 1 << 40)
            else:
                self.use_disk(cpu, tid)
        for cpu in range(CPUS):
            if self.running[cpu]:
                self.switch(cpu, 0)


def comm(tid: int) -> bytes:
    return b"server-%d" % (tid // THREADS % 40) if tid else b"swapper"


def write_trace(folder: Path, dump: Recording, period: Recording, periods: int) -> Path:
    folder.mkdir(parents=True)
    (folder / "metadata").write_text(PREAMBLE + "".join(
        f'event {{ name = "{name}"; id = {IDS[name]}; stream_id = 0; '
        f"fields := struct {{ {' '.join(map(declare, fields.split()))} }}; }};\n"
        for name, fields in CLASSES.items()))
    for cpu in range(CPUS):
        packets = dump.packets[cpu] + [(number * PERIOD_NS + begin, content)
                                       for number in range(periods)
                                       for begin, content in period.packets[cpu]]
        ends = [begin for begin, _ in packets[1:]] + [periods * PERIOD_NS]
        with open(folder / f"channel0_{cpu}", "wb") as file:
            for sequence, ((begin, content), end) in enumerate(zip(packets, ends)):
                size = PACKET_HEAD.size + len(content)
                padding = -size % 4096
                file.write(PACKET_HEAD.pack(0xc1fc1fc1, 0, cpu, begin, end, 8 * size,
                                            8 * (size + padding), sequence, 0, cpu))
                file.write(content + bytes(padding))
    return folder


def generate(scratch: Path) -> tuple[Path, Path]:
    """lttng-cputop needs the folders to be named kernel."""
    dump, period = Recording(), Recording()
    dump.dump_state()
    period.time = dump.time
    period.work()
    return (write_trace(scratch / "small/kernel", dump, period, 1),
            write_trace(scratch / "large/kernel", dump, period, 20))


def run(scratch: Path) -> Iterator[Figure]:
    small, large = generate(scratch)
    traces = {"0.5 M events": small, "yum": ROOT.parent / "shared/traces/ctf/yum",
              "10 M events": large}
    for name, trace in traces.items():
        if not trace.is_dir():
            print(f"skipped {name}: {trace} is absent")
            continue
        decode: Command = ["babeltrace2", trace, "--output-format=dummy"]
        ours, theirs = race_import(trace, scratch, [decode], 3 if trace == large else 7)
        yield Figure(f"CTF, {name}: against babeltrace2", theirs / ours, "x",
                     f"{ours:.3f} s against {theirs:.3f} s", at_least=5)
        if trace != large:
            theirs = wall_seconds(["lttng-cputop", "--no-progress", trace])
            yield Figure(f"CTF, {name}: against lttng-cputop", theirs / ours, "x",
                         f"{ours:.3f} s against {theirs:.3f} s", at_least=100)
    yield memory_figure("CTF, 10 M events", large, scratch)
