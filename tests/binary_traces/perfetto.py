"""Perfetto's protobuf."""
import zlib

from .compress import zstd
from .workload import LOST, NOISE, WALL_OFFSET_NS, by_cpu, pid_of

DEFLATE, ZSTD = 50, 133
REQUEST = "dev sector nr_sector {} rwbs"
MESSAGES = {
    "sched_switch": (4, "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio"),
    "sched_waking": (20, "comm pid prio success target_cpu"),
    "sched_process_exec": (237, "filename pid old_pid"),
    "sched_process_fork": (239, "parent_comm parent_pid child_comm child_pid"),
    "block_rq_issue": (45, REQUEST.format("bytes")),
    "block_rq_complete": (125, REQUEST.format("errors")),
    "sys_enter": (329, "id args"),
    "sys_exit": (330, "id ret"),
    NOISE: (13, "state cpu_id"),
}


def varint(value):
    value %= 2**64
    out = bytearray()
    while value >= 128:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out + bytes([value]))


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def packet(*fields, writer=2):
    return field(1, b"".join(fields) + field(10, writer))


def event(record, generic=False):
    number, names = MESSAGES[record.name]
    if generic:
        number, body = 327, field(1, record.name) + field(2, [
            field(1, name) + field(3 if isinstance(value, str) else 4, value)
            for name, value in record.fields.items()])
    else:
        body = b"".join(field(1 + names.split().index(name), value)
                        for name, value in record.fields.items())
    return field(2, field(1, record.time) + field(2, record.tid) + field(number, body))


def columns(records):
    names = {}

    def packed(number, values):
        return field(number, b"".join(map(varint, values)))

    out = b""
    for name, time_column, name_key, name_column, keys in [
            ("sched_switch", 1, "next_comm", 6, {2: "prev_state", 3: "next_pid", 4: "next_prio"}),
            ("sched_waking", 7, "comm", 11, {8: "pid", 9: "target_cpu", 10: "prio"})]:
        own = [record for record in records if record.name == name]
        times = [record.time for record in own]
        out += packed(time_column, (b - a for a, b in zip([0, *times], times)))
        out += packed(name_column, (names.setdefault(r.fields[name_key], len(names)) for r in own))
        for number, key in keys.items():
            out += packed(number, (record.fields[key] for record in own))
    return field(4, field(5, list(names)) + out)


def preface():
    clocks = [field(1, 6) + field(2, 7), field(1, 1) + field(2, WALL_OFFSET_NS + 7)]
    system = field(1, field(1, "Linux") + field(3, "6.1.0") + field(4, "x86_64"))
    return [packet(field(6, field(1, clocks)), writer=1), packet(field(45, system), writer=1)]


def process_tree(tids, time):
    processes = [field(1, pid) + field(2, 1) + field(3, f"./program-number-{pid} -p secret")
                 for pid in sorted(set(map(pid_of, tids)))]
    threads = [field(1, tid) + field(3, pid_of(tid)) for tid in tids if tid != pid_of(tid)]
    return packet(field(2, field(1, processes) + field(2, threads)), field(8, time), writer=3)


class Perfetto:
    """A loss is told by the bundle after it, or with `dropped`, by that bundle's packet."""

    def __init__(self, compact=False, compression=None, generic=False, dropped=False, length=100,
                 extra=b""):
        self.compact, self.compression, self.generic = compact, compression, generic
        self.dropped, self.length, self.extra = dropped, length, extra

    def bundle(self, cpu, records, lost):
        packed = ("sched_switch", "sched_waking") if self.compact else ()
        body = field(1, cpu) + field(3, int(lost and not self.dropped)) + self.extra
        body += b"".join(event(r, self.generic) for r in records if r.name not in packed)
        body += columns(records) if self.compact else b""
        return packet(field(1, body), field(42, int(lost and self.dropped)), writer=10 + cpu)

    def bundles(self, records):
        """In the order of their last events, as they would be read."""
        out = []
        for cpu, own in enumerate(by_cpu(records)):
            groups = [(False, [])]
            for record in own:
                if record.name == LOST or len(groups[-1][1]) == self.length:
                    groups.append((record.name == LOST, []))
                if record.name != LOST:
                    groups[-1][1].append(record)
            out += [(group[-1].time, self.bundle(cpu, group, lost))
                    for lost, group in groups if group]
        return [data for _, data in sorted(out)]

    def packets(self, records):
        tids = sorted({record.tid for record in records} - {0})
        return [*preface(), *self.bundles(records), process_tree(tids, records[-1].time)]

    def join(self, packets):
        if not self.compression:
            return b"".join(packets)
        squeeze = zstd if self.compression == ZSTD else zlib.compress
        return b"".join(field(1, field(self.compression, squeeze(b"".join(packets[at:at + 16]))))
                        for at in range(0, len(packets), 16))

    def write(self, records):
        return self.join(self.packets(records))
