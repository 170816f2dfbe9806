"""What only LTTng tells the tracker: state dumps, the addresses of peers, and snapshots."""
import pytest

import ctf_writer
from ctf_writer import NAME, PATH, Event, Writer
from ftrace_text import totals

O_CLOEXEC = 0o2000000
MORE_PAYLOADS = {
    "lttng_statedump_block_device": {"dev": 32, "diskname": PATH},
    "block_rq_issue": {"dev": 32, "sector": 64, "nr_sector": 32, "rwbs": 32},
    "sched_process_exec": {"filename": PATH, "tid": 32, "old_tid": 32},
    "syscall_entry_connect": {"fd": 32, "dport": 16, "v6addr": NAME},
    "syscall_exit_connect": {"ret": 64},
    "syscall_entry_unshare": {"unshare_flags": 64},
    "syscall_exit_unshare": {"ret": 64},
}


class Session:
    def __init__(self, folder):
        self.folder, self.events, self.running = folder, [], 0

    def add(self, event, **fields):
        self.events.append(Event(1000 * len(self.events), 0, event, 0, 0, fields))

    def run(self, tid):
        self.add("sched_switch", prev_comm="", prev_tid=self.running, prev_prio=0, prev_state=1,
                 next_comm="", next_tid=tid, next_prio=0)
        self.running = tid

    def thread(self, tid, pid, name, table=1):
        self.add("lttng_statedump_process_state", tid=tid, pid=pid, name=name,
                 file_table_address=table)

    def descriptor(self, fd, filename, flags=0, table=1):
        self.add("lttng_statedump_file_descriptor", fd=fd, flags=flags, filename=filename,
                 file_table_address=table)

    def call(self, name, result, **arguments):
        self.add(f"syscall_entry_{name}", **arguments)
        self.add(f"syscall_exit_{name}", ret=result, buf=0)

    def read(self, fd, size):
        self.call("read", size, fd=fd, count=size)

    def save(self):
        writer = Writer(tables=True)
        return "--trace", writer.write(self.folder, writer.packets(self.events, per_packet=1000))


@pytest.fixture
def session(tmp_path, monkeypatch):
    for name, fields in MORE_PAYLOADS.items():
        monkeypatch.setitem(ctf_writer.PAYLOADS, name, fields)
    return Session(tmp_path / "trace")


def test_a_late_dump_holds_from_the_start(totup, session):
    session.run(11)
    session.add("block_rq_issue", dev=8 << 20, sector=0, nr_sector=8, rwbs=4)
    for _ in range(10_000):
        session.run(12)
        session.run(11)
    for tid, name in (10, "main"), (11, "a"), (12, "b"):
        session.thread(tid, 10, name)
    session.add("lttng_statedump_block_device", dev=8 << 20, diskname="sda", file_table_address=0)
    trace = session.save()
    assert totals(totup, "cpu.switches", "process,thread", *trace) == {
        ("main[10]", "a[11]"): 10_000, ("main[10]", "b[12]"): 10_000}
    assert totals(totup, "disk.read_bytes", "disk,process", *trace) == {("sda", "main[10]"): 4096}


def test_dumped_tables_are_shared_until_exec_or_unshare(totup, session):
    for pid in 1, 2, 3:
        session.thread(pid, pid, "a")
    session.descriptor(3, "/kept")
    session.descriptor(4, "/closed-on-exec", O_CLOEXEC)
    session.run(1)
    session.add("sched_process_exec", filename="/bin/b", tid=1, old_tid=1)
    session.read(3, 1)
    session.read(4, 2)
    session.run(2)
    session.call("unshare", 0, unshare_flags=0x400)
    session.call("close", 0, fd=3)
    session.read(4, 4)
    session.run(3)
    session.read(3, 8)
    assert totals(totup, "file.read_bytes", "pid,file", *session.save()) == {
        ("1", "/kept"): 1, ("1", "(unattributed)"): 2, ("2", "/closed-on-exec"): 4,
        ("3", "/kept"): 8}


def test_pipes_and_sockets_in_a_dump(totup, session):
    session.thread(1, 1, "a")
    for fd, name in enumerate(["/file", "pipe:[7]", "anon_inode:[eventfd]", "socket:[9]"]):
        session.descriptor(fd, name)
    session.run(1)
    for fd in range(4):
        session.read(fd, 1 << fd)
    session.call("connect", -115, fd=3, dport=443, v6addr=" \1" * 8)
    session.read(3, 100)
    trace = session.save()
    assert totals(totup, "file.read_bytes", "file", *trace) == {"/file": 1}
    assert totals(totup, "net.rx_bytes", "peer", *trace) == {
        "socket:[9]": 8, f"[{':'.join(['2001'] * 8)}]:443": 100}


def test_time_between_snapshots_is_a_gap(totup, session):
    for tid in range(1, 31):
        session.run(tid)
    writer = Writer()
    packets = writer.packets(session.events, per_packet=10)
    for number in 0, 2:
        writer.write(session.folder / f"snapshot-{number}", [packets[number]])
    coverage = totup.json("query", "cpu.time", "--trace", session.folder)["coverage"]
    assert coverage["covered_ns"] == 2 * 9001 and len(coverage["gaps"]) == 1


def test_dumped_descriptors_hold_from_the_start_unless_replaced(totup, session):
    session.run(1)
    session.read(3, 1)
    session.read(4, 2)
    session.call("close", 0, fd=4)
    session.thread(1, 1, "a")
    session.descriptor(3, "/all-along")
    session.descriptor(4, "/later")
    session.read(4, 4)
    assert totals(totup, "file.read_bytes", "file", *session.save()) == {
        "/all-along": 1, "(unattributed)": 2, "/later": 4}


def test_a_zeroed_page_is_damage_and_not_a_jump_in_time(totup, session):
    for _ in range(500):
        session.run(1)
        session.run(2)
    _, folder = session.save()
    stream = max((path for path in folder.rglob("*") if path.is_file() and path.name != "metadata"),
                 key=lambda path: path.stat().st_size)
    with stream.open("r+b") as file:
        file.seek(8192)
        file.write(bytes(4096))
    answer = totup.json("query", "cpu.time", "--trace", folder)
    assert 0 < answer["total"]["cpu.time"] < 1000 * 1000
    assert any("offset 8" in note for note in answer["coverage"]["notes"])
