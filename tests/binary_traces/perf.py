"""perf.data, as a file, a pipe or a folder."""
from .compress import zstd
from .tracefs import IDS, Kernel
from .workload import LOST, WALL_OFFSET_NS, by_cpu, name_of, pid_of

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW) = (
    1 << bit for bit in range(11))
IDENTIFIER = 1 << 16
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | RAW
TIME_ENABLED, TIME_RUNNING, READ_ID, GROUP, READ_LOST = (1 << bit for bit in range(5))

RECORD_LOST, COMM, EXIT, FORK, SAMPLE, SWITCH_CPU_WIDE = 2, 3, 4, 7, 9, 15
ATTR, TRACING_DATA, FINISHED_ROUND, AUXTRACE, FEATURE, COMPRESSED, COMPRESSED2 = (
    64, 66, 68, 71, 80, 81, 83)
MISC_EXEC = MISC_OUT = 1 << 13
MISC_PREEMPT = 1 << 14


class Perf:
    """`own_id` maps the host's ids to those that perf saw, which differ in a container."""

    def __init__(self, kernel=None, names=tuple(IDS), sample_type=USUAL, read_format=0,
                 attr_size=128, compression=None, own_id=lambda tid: tid):
        self.kernel, self.names = kernel or Kernel(), names
        self.sample_type, self.read_format, self.attr_size = sample_type, read_format, attr_size
        self.compression, self.own_id = compression, own_id
        self.pack = self.kernel.pack

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def stamp(self, order, number, time, cpu, tid):
        values = {TID: self.pack("ii", self.own_id(pid_of(tid)), self.own_id(tid)),
                  TIME: self.pack("Q", time), CPU: self.pack("II", cpu, 0)}
        return b"".join(values.get(field) or self.pack("Q", number)
                        for field in order if self.sample_type & field)

    def aside(self, kind, body, time=0, cpu=0, tid=0, misc=0):
        """Any of the kernel's records but a sample. Without a time, one that perf made up."""
        order = TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER
        return self.record(kind, body + self.stamp(order, 1 if time else 0, time, cpu, tid), misc)

    def comm(self, tid, name, **stamp):
        ids = self.pack("II", self.own_id(pid_of(tid)), self.own_id(tid))
        return self.aside(COMM, ids + name.encode().ljust(16, b"\0"), tid=tid, **stamp)

    def task(self, kind, tid, parent, time, cpu):
        body = self.pack("IIIIQ", pid_of(tid), pid_of(parent), tid, parent, time)
        return self.aside(kind, body, time, cpu, parent)

    def counters(self):
        def count(*bits):
            return sum(bool(self.read_format & bit) for bit in bits)

        members = 3 if self.read_format & GROUP else 1
        words = count(TIME_ENABLED, TIME_RUNNING) + members * (1 + count(READ_ID, READ_LOST))
        return self.pack("Q", members) * count(GROUP) + self.pack("Q", 1) * words

    def context_switch(self, record):
        prev, following = record.fields["prev_pid"], record.fields["next_pid"]
        out = MISC_OUT | (MISC_PREEMPT if record.fields["prev_state"] == 0 else 0)
        return b"".join(
            self.aside(SWITCH_CPU_WIDE, self.pack("II", pid_of(other), other), record.time,
                       record.cpu, own, misc)
            for own, other, misc in [(prev, following, out), (following, prev, 0)])

    def sample(self, record):
        if record.name == LOST:
            body = self.pack("QQ", 1, record.fields["count"])
            return self.aside(RECORD_LOST, body, record.time, record.cpu)
        if record.name not in self.names:
            return self.context_switch(record)
        body = self.stamp((IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD),
                          1 + self.names.index(record.name), record.time, record.cpu, record.tid)
        if self.sample_type & READ:
            body += self.counters()
        if self.sample_type & CALLCHAIN:
            body += self.pack("Q", record.time % 5) + self.pack("Q", 0x1000) * (record.time % 5)
        raw = self.kernel.raw(record)
        raw += bytes(-(len(raw) + 4) % 8)
        return self.record(SAMPLE, body + self.kernel.counted("I", raw), misc=1)

    def rounds(self, records, length=500, backward=False):
        """Each CPU's records in turn. The last CPU is read late, as happens."""
        out, late = [], []
        last_cpu = max(record.cpu for record in records)
        for start in range(0, len(records) + length, length):
            fresh = records[start:start + length]
            due = [record for record in fresh if record.cpu != last_cpu] + late
            late = [record for record in fresh if record.cpu == last_cpu]
            for own in by_cpu(due) if due else []:
                out += map(self.sample, reversed(own) if backward else own)
            out.append(self.record(FINISHED_ROUND, b""))
        return b"".join(out)

    def threads(self, records):
        tids = sorted({record.tid for record in records} - {0})
        return b"".join(self.comm(tid, name_of(tid)) for tid in tids if self.own_id(tid))

    def compressed(self, data):
        """Like perf, it has no regard for where the records inside end."""
        if not self.compression:
            return data
        pieces = [zstd(data[at:at + 150_001]) for at in range(0, len(data), 150_001)]
        if self.compression == COMPRESSED2:
            pieces = [self.kernel.counted("Q", piece) + bytes(-len(piece) % 8) for piece in pieces]
        return b"".join(self.record(self.compression, piece) for piece in pieces)

    def attrs(self):
        id_all = 1 << (18 if self.kernel.order == "<" else 63 - 18)
        dummy = (1, 9)
        return [self.pack("IIQQQQQ", kind, self.attr_size, config, 1, self.sample_type,
                          self.read_format, id_all).ljust(self.attr_size, b"\0")
                for kind, config in [(2, IDS[name]) for name in self.names] or [dummy]]

    def features(self):
        def text(value):
            return self.kernel.counted("I", value.ljust(64, b"\0"))

        features = {1: self.kernel.preamble(b"0.6"), 3: text(b"box"), 4: text(b"6.1.0"),
                    6: text(b"x86_64"), 7: self.pack("II", 8, 8),
                    29: self.pack("IIQQ", 1, 1, WALL_OFFSET_NS + 7, 7)}
        if self.compression:
            features[27] = self.pack("5I", 0, 1, 1, 1, 1 << 24)
        return features

    def head_and_tail(self, data_size, finished=True, in_folder=False):
        """What goes before and after the records in a file."""
        features = {**self.features(), **({24: self.pack("Q", 1)} if in_folder else {})}
        attrs = self.attrs()
        ids = b"".join(self.pack("Q", 1 + number) for number in range(len(attrs)))
        table = b"".join(attr + self.pack("QQ", 104 + 8 * number, 8)
                         for number, attr in enumerate(attrs))
        start = 104 + len(ids) + len(table)
        bitmap = self.pack(self.kernel.long_code, sum(1 << bit for bit in features))
        head = self.pack("9Q", int.from_bytes(b"PERFILE2", "little"), 104, self.attr_size + 16,
                         104 + len(ids), len(table), start, data_size * finished, 0, 0)
        places, content = b"", b""
        for _, feature in sorted(features.items()):
            offset = start + data_size + 16 * len(features) + len(content)
            places += self.pack("QQ", offset, len(feature))
            content += feature
        return head + bitmap.ljust(32, b"\0") + ids + table, (places + content) * finished

    def file(self, data, **options):
        head, tail = self.head_and_tail(len(data), **options)
        return head + data + tail

    def pipe(self, data):
        features = self.features()
        tracing = features.pop(1)
        tracing += bytes(-len(tracing) % 8)
        return b"".join([
            self.pack("QQ", int.from_bytes(b"PERFILE2", "little"), 16),
            *(self.record(ATTR, attr + self.pack("Q", 1 + number))
              for number, attr in enumerate(self.attrs())),
            *(self.record(FEATURE, self.pack("Q", bit) + body) for bit, body in features.items()),
            self.record(TRACING_DATA, self.pack("I", len(tracing))), tracing, data])

    def data(self, records, **options):
        return self.threads(records) + self.compressed(self.rounds(records, **options))

    def folder(self, path, records):
        path.mkdir()
        (path / "data").write_bytes(self.file(self.threads(records), in_folder=True))
        for cpu, own in enumerate(by_cpu(records)):
            (path / f"data.{cpu}").write_bytes(self.compressed(b"".join(map(self.sample, own))))
        return path
