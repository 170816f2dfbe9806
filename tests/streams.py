"""Writes streams through the sink, by way of tests/tools/feed.c, and remembers what they hold."""
import subprocess
from collections import namedtuple

S = 10**9
# 2027-01-02 13:00:00 UTC
NOON = 1798894800 * S
RUN, RECORDER, TRACE = range(3)
COUNTER, GAUGE, HISTOGRAM = range(3)

# Times are wall times. `tick` is the start of the row's tick, or None in exact data.
Row = namedtuple("Row", "metric labels start extent value tick")
Cover = namedtuple("Cover", "start end host ticked")


class Resource:
    """`labels` gives its value in each dimension, as CSV spells it."""

    def __init__(self, index, labels):
        self.index = index
        self.labels = labels


class Special(dict):
    def __init__(self, label):
        super().__init__()
        self.label = label

    def __missing__(self, dimension):
        return self.label


NOBODY = Resource(0, Special("(unattributed)"))
OTHER = Resource(1, Special("(other)"))


def encode(text):
    if text is None:
        return "-"
    return (text if isinstance(text, bytes) else text.encode()).hex()


class Stream:
    def __init__(self, totup, store, role=RECORDER, host="alpha", pool="", boot="boot-1",
                 offset=NOON, resolution=S, live=None, owner=0, ancestors=(), definitions=()):
        self.command = [totup.build / "tests/tools/feed"]
        self.env = totup.env
        self.lines = []
        self.rows = []
        self.covers = []
        self.count = 2
        self.host = host
        self.pool = pool
        self.offset = offset or 0
        self.resolution = resolution
        self.process = None
        for command, *fields in definitions:
            self.line(command, *(encode(f) if isinstance(f, str) else f for f in fields))
        live = role != TRACE if live is None else live
        self.line("live" if live else "batch", encode(str(store)))
        self.origin = [role, encode(host), encode(pool), encode(boot), int(offset is not None),
                       self.offset, resolution, owner, *ancestors]
        self.describe()

    def line(self, *fields):
        self.lines.append("\t".join(map(str, fields)) + "\n")

    def describe(self, offset=None):
        """In a ticked stream, this starts a new segment."""
        if offset is not None:
            self.offset = self.origin[5] = offset
        self.line("origin", *self.origin)

    def resource(self, labels, texts=(), parent=None, number=0, birth=0, since=0):
        self.count += 1
        self.line("resource", self.count, parent.index if parent else 0, number, birth, since,
                  *map(encode, texts))
        return Resource(self.count, {**(parent.labels if parent else {}), **labels})

    def named(self, dimension, name, parent=None):
        return self.resource({dimension: name}, [name], parent)

    def cpu(self, number):
        core = f"core{number // 2}"
        return self.resource({"cpu": str(number), "core": core}, [core], number=number)

    def program(self, name, pid, user=None, birth=0, since=0):
        labels = {"command": name, "pid": str(pid), "process": f"{name}[{pid}]", "user": user or ""}
        return self.resource(labels, [name, user], number=pid, birth=birth, since=since)

    def thread(self, process, name, tid, birth=0):
        labels = {"thread": f"{name}[{tid}]", "tid": str(tid)}
        return self.resource(labels, [name], process, number=tid, birth=birth)

    def main_thread(self, name, pid, **options):
        return self.thread(self.program(name, pid, **options), name, pid, options.get("birth", 0))

    def file(self, path):
        parts = path.split("/")[1:-1]
        labels = {"file": path, "dir": "/" + "/".join(parts)}
        labels.update({f"dir:{n}": "/" + "/".join(parts[:n]) for n in (1, 2)})
        return self.resource(labels, [path])

    def row(self, metric, first, second, start, extent, value):
        self.line(metric, first.index, second.index if second else 0, start, extent, value)
        labels = Special(getattr(first.labels, "label", None))
        labels.update({**first.labels, **(second.labels if second else {})})
        labels.update(host=self.host, pool=self.pool or "(none)")
        wall = start + self.offset
        self.rows.append(Row(metric, labels, wall, extent, value,
                             wall if self.resolution else None))

    def add(self, metric, first, second, time, amount):
        self.row(metric, first, second, time, 0, amount)

    def slice(self, metric, first, second, start, end):
        self.row(metric, first, second, start, end - start, 0)

    def level(self, metric, first, second, start, end, level):
        self.row(metric, first, second, start, end - start, level)

    def declare(self, *metrics):
        for metric in metrics:
            self.line("declare", metric)

    def note(self, metric, text):
        self.line("note", metric, encode(text))

    def cover(self, start, end):
        self.line("cover", start, end)
        self.covers.append(
            Cover(start + self.offset, end + self.offset, self.host, bool(self.resolution)))

    def send(self):
        """Has a writer that stays running write all that is waiting."""
        if not self.process:
            self.process = subprocess.Popen(self.command, env=self.env, text=True,
                                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.process.stdin.write("".join(self.lines) + "echo\n")
        self.process.stdin.flush()
        self.lines = []
        assert self.process.stdout.readline() == "done\n"

    def close(self, finish=True):
        if finish:
            self.line("finish")
        self.send()
        self.process.communicate()
        assert self.process.returncode == 0
        return self


def steady(totup, store, name, start, end, amount=100, step=S, **options):
    """A stream in which one thread gains `amount` of cpu.time in each tick."""
    stream = Stream(totup, store, resolution=step, **options)
    thread, cpu = stream.main_thread(name, 7), stream.cpu(0)
    for time in range(start, end, step):
        stream.add("cpu.time", thread, cpu, time, amount)
        stream.cover(time, min(time + step, end))
    return stream
