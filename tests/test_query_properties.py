"""For random data, ranges, filters and groupings, the engine equals a naive computation."""
import calendar
import random
import time
from collections import defaultdict

import pytest

import naive
from streams import GAUGE, NOBODY, NOON, RECORDER, S, TRACE, Stream

PROCESS = ["host", "pool", "user", "command", "process", "pid"]
DIMENSIONS = {
    ("cpu.time", "cpu.wait", "cpu.switches"): PROCESS + ["thread", "tid", "cpu", "core"],
    ("file.read_bytes",): PROCESS + ["file", "dir", "dir:1", "dir:2"],
    ("mem.rss",): PROCESS,
    ("disk.latency",): PROCESS + ["disk"],
    ("mem.rss", "cpu.time", "disk.latency"): PROCESS,
}
GLOBS = {
    "host": ["alpha", "*a", "beta"], "user": ["ann", "r*"], "command": ["cc*", "make", "?c1", "*"],
    "pid": ["1*", "*3"], "cpu": ["0", "1", "[23]"], "core": ["core0"], "disk": ["sda", "nvme*"],
    "dir": ["/var*", "/"], "file": ["*.log", "/var/*/a*"], "dir:1": ["/var"],
}
PATHS = ["/top", "/var/a.log", "/var/log/a.log", "/var/log/old/b.log", "/var/lib/a", "/home/u/x/y"]
SECONDS = 24


class Cast:
    def __init__(self, stream, rng, first_pid):
        self.processes = [
            stream.program(rng.choice(["cc1", "cc1plus", "make", "ld"]), first_pid + i,
                           user=rng.choice(["ann", "root", None]))
            for i in range(rng.randint(1, 7))]
        self.threads = [NOBODY] + [
            stream.thread(process, f"t{j}", process.index * 10 + j + first_pid * 100)
            for process in self.processes for j in range(rng.randint(1, 2))]
        self.cpus = [stream.cpu(number) for number in range(rng.randint(1, 4))]
        self.files = [stream.file(path) for path in PATHS]
        self.disks = [stream.named("disk", name) for name in ("sda", "nvme0n1")]


def amount(rng):
    return rng.randint(1, 1 << rng.choice([3, 12, 30, 44]))


def add_instants(stream, cast, rng, at):
    stream.add("cpu.switches", rng.choice(cast.threads), rng.choice(cast.cpus), at, amount(rng))
    stream.add("file.read_bytes", rng.choice(cast.processes), rng.choice(cast.files), at,
               amount(rng))
    count = rng.choice([1, 1, 5])
    stream.row("disk.latency", rng.choice(cast.processes), rng.choice(cast.disks), at, count,
               count * amount(rng))


def write_ticks(stream, cast, rng):
    levels = {}
    for at in range(rng.randint(0, 3) * S, SECONDS * S, S):
        if rng.random() < 0.1:
            continue
        for _ in range(rng.randint(0, 6)):
            add_instants(stream, cast, rng, at)
            stream.add(rng.choice(["cpu.time", "cpu.wait"]), rng.choice(cast.threads),
                       rng.choice(cast.cpus), at, amount(rng))
        for process in cast.processes:
            if rng.random() < 0.3:
                levels[process] = rng.choice([None, 0, amount(rng), amount(rng)])
            if levels.get(process) is not None:
                stream.level("mem.rss", process, None, at, at + S, levels[process])
        stream.cover(at, at + S)
        if rng.random() < 0.1:
            stream.describe()


def write_slices(stream, cast, rng):
    def cuts(count):
        times = sorted(rng.sample(range(SECONDS * S), count))
        return zip(times, times[1:])

    for cpu in cast.cpus:
        for start, end in cuts(rng.randint(2, 80)):
            stream.slice("cpu.time", rng.choice(cast.threads), cpu, start, end)
            stream.slice("cpu.wait", rng.choice(cast.threads), cpu, rng.randint(0, start), end)
            add_instants(stream, cast, rng, start)
    for process in cast.processes:
        for start, end in cuts(rng.randint(2, 12)):
            if rng.random() < 0.8:
                stream.level("mem.rss", process, None, start, end, amount(rng))
    stream.cover(0, SECONDS * S)


def make_streams(totup, store, rng, exact):
    streams = []
    for index, host in enumerate(["alpha", "beta"][:rng.randint(1, 2)]):
        stream = Stream(totup, store, TRACE if exact else RECORDER, host, rng.choice(["", "gpu"]),
                        offset=NOON + index * 5 * S, resolution=0 if exact else S,
                        live=(live := rng.random() < 0.7))
        stream.declare(*naive.TYPES)
        (write_slices if exact else write_ticks)(stream, Cast(stream, rng, 10 + 20 * index), rng)
        streams.append(stream.close(finish=not live or rng.random() < 0.5))
    return streams


def instant(ns):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(ns // S)) + f".{ns % S:09}Z"


def nanoseconds(text):
    return calendar.timegm(time.strptime(text[:19], "%Y-%m-%dT%H:%M:%S")) * S + int(text[20:29])


class Question:
    def __init__(self, rng, streams, exact):
        metrics, dimensions = rng.choice(list(DIMENSIONS.items()))
        self.metrics = rng.sample(metrics, rng.randint(1, len(metrics)))
        self.by = rng.sample(dimensions, rng.randint(0, 3))
        self.filters = [
            (dimension, rng.random() < 0.3, rng.choice(GLOBS[dimension]))
            for dimension in rng.choices([d for d in dimensions if d in GLOBS],
                                         k=rng.choice([0, 0, 1, 2, 3]))]
        self.aggregate = rng.choice(
            [None, None, "sum", "avg", "min", "max", "p50", "p90", "p99.9"]
            + ([] if "mem.rss" in self.metrics else ["rate"]))
        self.top = rng.choice([None, None, 1, 2])

        # Exact data's rates are taken over whole seconds only if ten of them fit.
        rates = exact and self.aggregate not in (None, "sum", "avg", "rate")
        self.step = rng.choice([None, None, 10 * S] if rates else [None, None, S, 2500000007])
        if rates:
            self.since = NOON + rng.randint(0, 5) * S
            self.until = self.since + rng.randint(15, 30) * S
        else:
            self.since, self.until = sorted(
                NOON + rng.choice([rng.randint(-2, 30) * S, rng.randint(-2 * S, 30 * S)])
                for _ in range(2))

        hosts = [f for f in self.filters if f[0] == "host"]
        self.covers = [cover for stream in streams for cover in stream.covers
                       if naive.passes({"host": stream.host}, hosts)]
        self.rows = [row for stream in streams for row in stream.rows
                     if row.metric in self.metrics and naive.passes(row.labels, self.filters)
                     and naive.is_present(row, self.since, self.until)]

    def arguments(self):
        words = [",".join(self.metrics), "--by", ",".join(self.by),
                 "--since", instant(self.since), "--until", instant(self.until)]
        for dimension, negated, glob in self.filters:
            words += ["--where", f"{dimension}{'!' * negated}={glob}"]
        for option, value in ("--agg", self.aggregate), ("--top", self.top):
            words += [option, value] if value else []
        return words + (["--step", f"{self.step}ns"] if self.step else [])

    def values(self, path, rows, start, end):
        host = dict(zip(self.by, path)).get("host", "(other)")
        covers = [cover for cover in self.covers if host in ("(other)", cover.host)]
        return [naive.value(metric, rows, self.aggregate_of(metric), covers, start, end, S)
                for metric in self.metrics]

    def aggregate_of(self, metric):
        return self.aggregate or ("avg" if naive.TYPES[metric] == GAUGE else "sum")

    def groups(self, shown, path=(), rows=None):
        """Each innermost group's rows. `shown` is every path in the answer, cut at any depth."""
        rows = self.rows if rows is None else rows
        if len(path) == len(self.by):
            return {path: rows}
        children = defaultdict(list)
        for row in rows:
            children[row.labels[self.by[len(path)]]].append(row)
        kept = [label for label in children if path + (label,) in shown]
        assert len(kept) == min(len(children), self.top or len(children))

        def rank(label):
            first = self.values(path + (label,), children[label], self.since, self.until)[0]
            return -1 if first is None else first

        found = {}
        for label in kept:
            found.update(self.groups(shown, path + (label,), children[label]))
        dropped = [label for label in children if label not in kept]
        if dropped:
            assert max(map(rank, dropped)) <= max(rank(min(kept, key=rank)) * 1.02, -1)
            found[path + ("(other)",) * (len(self.by) - len(path))] = [
                row for label in dropped for row in children[label]]
        return found

    def steps(self):
        if not self.step:
            return [(self.since, self.until)]
        steps = [(start, min(start + self.step, self.until))
                 for start in range(self.since, self.until, self.step)]
        known = [i for i, step in enumerate(steps) if naive.covered(self.covers, *step)]
        return steps[known[0]:known[-1] + 1] if known else []

    def check_values(self, got, expected):
        for metric, value in zip(self.metrics, expected):
            aggregate = self.aggregate_of(metric)
            if value is None or (aggregate == "sum" and naive.TYPES[metric] != GAUGE):
                assert got[metric] == value
            else:
                tolerance = 0.016 if aggregate[0] == "p" else 1e-8
                assert got[metric] == pytest.approx(float(value), rel=tolerance, abs=0.5)

    def check(self, answer):
        def path_of(row):
            return tuple("" if row[d] is None else str(row[d]) for d in self.by)

        self.check_values(answer["total"], self.values((), self.rows, self.since, self.until))
        assert answer["coverage"]["covered_ns"] == naive.covered(
            self.covers, self.since, self.until)
        got = {(nanoseconds(row["time"]) if self.step else self.since, path_of(row)): row
               for row in answer["rows"]}
        assert len(got) == len(answer["rows"])
        shown = {path[:depth + 1] for (_, path), row in got.items() for depth in range(len(path))
                 if any(row[metric] is not None for metric in self.metrics)}

        expected = {}
        groups = self.groups(shown)
        for start, end in self.steps():
            if self.step and not naive.covered(self.covers, start, end):
                expected[start, ("",) * len(self.by)] = [None] * len(self.metrics)
            for path, rows in groups.items():
                if not self.by or any(naive.is_present(row, start, end) for row in rows):
                    expected[start, path] = self.values(path, rows, start, end)
        assert set(got) == set(expected)
        for key, values in expected.items():
            self.check_values(got[key], values)


@pytest.mark.parametrize("exact", [False, True], ids=["ticks", "slices"])
@pytest.mark.parametrize("seed", range(8))
def test_engine_equals_naive(totup, tmp_path, seed, exact):
    rng = random.Random(seed * 2 + exact)
    streams = make_streams(totup, tmp_path / "store", rng, exact)
    for _ in range(30):
        question = Question(rng, streams, exact)
        print("totup query", *question.arguments())
        question.check(totup.json("query", *question.arguments(), "--store", tmp_path / "store"))
