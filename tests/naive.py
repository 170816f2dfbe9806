"""What docs/query.md says that a query gives, worked out row by row with exact fractions."""
import fnmatch
import math
from collections import defaultdict
from fractions import Fraction

from streams import COUNTER, GAUGE, HISTOGRAM, S

TYPES = {
    "cpu.time": COUNTER, "cpu.wait": COUNTER, "cpu.switches": COUNTER,
    "file.read_bytes": COUNTER, "mem.rss": GAUGE, "disk.latency": HISTOGRAM,
}


def passes(labels, filters):
    """A filter is (dimension, negated, glob)."""
    def matches(dimension, glob):
        return fnmatch.fnmatchcase(labels[dimension], glob)

    wanted = defaultdict(list)
    for dimension, negated, glob in filters:
        if negated and matches(dimension, glob):
            return False
        if not negated:
            wanted[dimension].append(matches(dimension, glob))
    return all(map(any, wanted.values()))


def parts_of(covers, start, end):
    """The covered spans that belong to a range."""
    for cover in covers:
        if cover.ticked and start <= cover.start < end:
            yield cover.start, cover.end
        elif not cover.ticked and max(start, cover.start) < min(end, cover.end):
            yield max(start, cover.start), min(end, cover.end)


def covered(covers, start, end):
    total, reached = 0, -math.inf
    for low, high in sorted(parts_of(covers, start, end)):
        total += max(high - max(low, reached), 0)
        reached = max(reached, high)
    return total


def span_of(row, start, end):
    if row.tick is not None:
        return (row.start, row.start + row.extent) if start <= row.tick < end else (0, 0)
    return max(row.start, start), min(row.start + row.extent, end)


def amount_of(row, start, end):
    low, high = span_of(row, start, end)
    return max(high - low, 0) + (row.value if start <= row.start < end else 0)


def is_present(row, start, end):
    kind = TYPES[row.metric]
    if kind == HISTOGRAM:
        return start <= row.start < end
    low, high = span_of(row, start, end)
    return amount_of(row, start, end) > 0 if kind == COUNTER else low < high


def order_statistic(weighted, aggregate):
    weighted = sorted((value, weight) for value, weight in weighted if weight)
    if not weighted:
        return None
    share = {"min": 0, "max": 1}.get(aggregate)
    share = Fraction(aggregate[1:]) / 100 if share is None else share
    rank = share * sum(weight for _, weight in weighted)
    for value, weight in weighted:
        rank -= weight
        if rank <= 0:
            return value


def of_counter(rows, aggregate, covers, start, end, window):
    total = sum(amount_of(row, start, end) for row in rows)
    if aggregate == "sum":
        return total
    if aggregate in ("rate", "avg"):
        return Fraction(total * S, covered(covers, start, end))
    rates = []
    for low in range(min(span[0] for span in parts_of(covers, start, end)), end, window):
        high = min(low + window, end)
        time = covered(covers, low, high)
        if time:
            rates.append((Fraction(sum(amount_of(row, low, high) for row in rows) * S, time), time))
    return order_statistic(rates, aggregate)


def of_gauge(rows, aggregate, covers, start, end):
    changes = defaultdict(int)
    for row in rows:
        low, high = span_of(row, start, end)
        changes[low] += row.value
        changes[high] -= row.value
    if not rows:
        return None
    times, level, weighted = sorted(changes), 0, []
    for time, following in zip(times, times[1:]):
        level += changes[time]
        if level:
            weighted.append((level, following - time))
    integral = sum(level * time for level, time in weighted)
    if aggregate in ("sum", "avg"):
        return Fraction(integral, S if aggregate == "sum" else covered(covers, start, end))
    idle = covered(covers, start, end) - sum(time for _, time in weighted)
    return order_statistic(weighted + [(0, idle)], aggregate)


def of_histogram(rows, aggregate, covers, start, end):
    total, count = sum(row.value for row in rows), sum(row.extent for row in rows)
    if aggregate in ("sum", "rate"):
        return total if aggregate == "sum" else Fraction(total * S, covered(covers, start, end))
    if aggregate == "avg":
        return Fraction(total, count) if count else None
    return order_statistic([(row.value // row.extent, row.extent) for row in rows], aggregate)


def value(metric, rows, aggregate, covers, start, end, window):
    """The aggregate of a group's rows, or None for unknown."""
    rows = [row for row in rows if row.metric == metric and is_present(row, start, end)]
    if not covered(covers, start, end):
        return None
    if TYPES[metric] == COUNTER:
        return of_counter(rows, aggregate, covers, start, end, window)
    compute = of_gauge if TYPES[metric] == GAUGE else of_histogram
    return compute(rows, aggregate, covers, start, end)
