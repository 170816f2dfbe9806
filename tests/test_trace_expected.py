"""Public traces in every format, against values that other tools' output was summed to."""
import csv
from collections import defaultdict

import pytest

TRACES = {
    "ctf": ["bug446190", "flipping-endianness", "many-threads", "modules-2.0-pre5", "perf-taskset2",
            "scp_dest", "simple-kernel", "tracefile-rotation", "yum"],
    "perf": ["ms-pipe/pipe.data"],
    "perfetto": ["api32_startup_warm/api32_startup_warm.perfetto-trace",
                 "ms-test_trace/test_trace.perfetto-trace"],
    "text": ["lisa-trace_txt/trace.txt", "tc-android-sched/trace-android-sched",
             "tc-syscalls/ftrace_syscalls.txt", "trappy-surfaceflinger/trace.txt"],
    "tracedat": ["lisa-rtapp/trace.dat", "lisa-rtapp-v7/trace.dat", "lisa-sched_load/trace.dat"],
}
PATHS = [f"{format}/{path}" for format, paths in TRACES.items() for path in paths]


@pytest.mark.parametrize("path", PATHS)
def test_every_expected_row(totup, fast_totup, shared, tmp_path, path):
    trace, store = shared / "traces" / path, tmp_path / "store"
    expected = defaultdict(dict)
    with open(shared / "traces" / "expected" / f"{path.split('/')[1]}.cpu.csv") as file:
        for row in csv.DictReader(file):
            expected[row["since"], row["until"], row["cpu"]][row["tid"]] = row["cpu.time"]
    assert expected

    assert totup("import", trace, "--store", store).stderr == ""
    assert "already in" in fast_totup("import", trace, "--store", store).stdout
    for (since, until, cpu), times in expected.items():
        rows = fast_totup.csv("query", "cpu.time", "--by", "tid", "--where", f"cpu={cpu}",
                              "--since", f"@{since}", "--until", f"@{until}", "--store", store)
        assert {row["tid"]: row["cpu.time"] for row in rows} == times, (since, until, cpu)


@pytest.mark.parametrize("path", PATHS)
def test_queues_balance(fast_totup, shared, path):
    """What entered a queue and has not left it is its depth at the end."""
    trace = shared / "traces" / path
    rows = fast_totup.csv("query", "queue.enqueued,queue.dequeued,queue.stolen", "--by", "queue",
                          "--trace", trace)
    depths = fast_totup.csv("query", "queue.depth", "--by", "queue", "--agg", "max",
                            "--since", "-1ns", "--trace", trace)
    left = {row["queue"]: int(row["queue.enqueued"]) - int(row["queue.dequeued"])
            - int(row["queue.stolen"]) for row in rows}
    assert {queue: count for queue, count in left.items() if count} == {
        row["queue"]: int(row["queue.depth"]) for row in depths if int(row["queue.depth"])}
