"""What events mean, shown through ftrace text."""
import pytest

from ftrace_text import DIALECTS, IDLE, Task, Text, totals
from simulated_kernel import CLONE_FILES, CLONE_THREAD, Kernel

AMOUNTS = "read_bytes", "reads", "write_bytes", "writes"
TIMED = "cpu.time", "cpu.wait", "cpu.idle", "disk.latency", "queue.wait", "queue.busy"
GROUPINGS = {
    "cpu.time": "pid,tid,cpu", "cpu.time by command": "command", "cpu.idle": "cpu",
    "cpu.wait": "tid", "cpu.switches": "tid,cpu", "queue.stolen": "queue,to.queue",
    **{f"file.{name}": "pid,file" for name in AMOUNTS},
    **{f"disk.{name}": "pid" for name in (*AMOUNTS, "latency")},
    **dict.fromkeys(["queue.enqueued", "queue.dequeued", "queue.wait", "queue.busy"], "queue"),
}
US = 1000


@pytest.fixture
def ask(totup, tmp_path):
    """Answers a query on a text, with times in microseconds."""
    def answer(text, metric, by, *options):
        found = totals(totup, metric, by, "--trace", text.save(tmp_path / "trace"), *options)
        return {key: value / US if metric in TIMED else value for key, value in found.items()}
    return answer


def running(*tasks, dialect="tgid"):
    """Each task is let in on a CPU of its own at time 0."""
    text = Text(dialect)
    for cpu, task in enumerate(tasks):
        text.switch(0, cpu, task, "R")
    return text


@pytest.mark.parametrize("dialect, steps", [*((name, 3000) for name in DIALECTS), ("tgid", 90_000)])
def test_agrees_with_the_kernels_own_accounts(totup, fast_totup, tmp_path, dialect, steps):
    kernel = Kernel(dialect, seed=dialect).run(steps)
    store = tmp_path / "store"
    done = totup("import", kernel.text.save(tmp_path / "trace"), "--store", store)
    assert " 0 lost" in done.stdout and done.stderr == ""
    for name, by in GROUPINGS.items():
        truth = +kernel.truth[name]
        assert truth, name
        assert totals(fast_totup, name.split()[0], by, "--store", store) == truth, name


def test_queues_balance_over_any_range(fast_totup, tmp_path):
    kernel = Kernel("tgid", seed=1).run(3000)
    trace = "--trace", kernel.text.save(tmp_path / "trace")

    for since, until in (5_010_000, 5_020_000), (5_003_333, 5_060_001):
        span = "--since", f"@{since / 1e6:f}", "--until", f"@{until / 1e6:f}"
        entered, taken, stolen = (totals(fast_totup, f"queue.{name}", "queue", *span, *trace)
                                  for name in ("enqueued", "dequeued", "stolen"))
        before, after = (totals(fast_totup, "queue.depth", "queue", "--agg", "max", *trace,
                                "--since", f"@{time / 1e6 - 1e-9:.9f}",
                                "--until", f"@{time / 1e6:f}")
                         for time in (since, until))
        assert len(entered) == 4
        for queue in entered:
            growth = after.get(queue, 0) - before.get(queue, 0)
            assert entered[queue] == taken[queue] + stolen.get(queue, 0) + growth


def test_head_and_tail(ask):
    a, b, pinned = Task(1, "a"), Task(2, "b"), Task(3, "pinned")
    text = Text(running={0: a, 1: b, 2: pinned})
    text.event(100, 0, "softirq_entry", "vec=1")
    text.event(150, 1, "softirq_entry", "vec=1")
    text.event(160, 2, "softirq_entry", "vec=1")
    text.switch(200, 0, IDLE)
    text.switch(300, 1, a)
    text.event(400, 0, "softirq_entry", "vec=1")
    assert ask(text, "cpu.time", "cpu,command") == {
        ("0", "a"): 100, ("1", "b"): 150, ("1", "a"): 100, ("2", "pinned"): 240}
    assert ask(text, "cpu.idle", "cpu") == {"0": 200}


@pytest.mark.parametrize("dialect", ["tracefs", "short"])
def test_losses_are_unattributed_and_counted(ask, totup, tmp_path, dialect):
    a, b, c = Task(1, "a"), Task(2, "b"), Task(3, "c")
    text = running(a, dialect=dialect)
    text.switch(10, 0, b)
    text.lose(0, 7)
    text.switch(30, 0, a)
    text.running[0] = c
    text.switch(70, 0, b)
    text.switch(150, 0, a)
    assert ask(text, "cpu.time", "command") == {"a": 10, "(unattributed)": 60, "b": 80}
    answer = totup.json("query", "cpu.time", "--trace", text.save(tmp_path / "lossy"))
    assert answer["coverage"]["lost_events"] == 8


def test_a_call_that_spans_a_loss_names_no_file(ask):
    text = running(Task(1, "a"))
    text.call(1, 0, "open", 3, filename="/a", flags=0)
    text.enter(2, 0, "read", fd=3)
    text.lose(0, 2)
    text.leave(3, 0, "read", 10)
    text.call(4, 0, "read", 5, fd=3)
    assert ask(text, "file.read_bytes", "file") == {"(unattributed)": 10, "/a": 5}


def test_a_reused_id_is_two_processes(ask):
    shell = Task(1, "sh")
    text = running(shell, dialect="tracefs")
    for start, length in (10, 5), (50, 20):
        child = Task(2, "sh")
        text.fork(start, 0, child)
        text.switch(start, 0, child)
        text.exec(start + 1, 0, "/usr/bin/a-very-long-program-name")
        text.switch(start + length, 0, shell, "Z")
    by_process = ask(text, "cpu.time", "process", "--where", "pid=2")
    assert sorted(by_process.values()) == [5, 20]
    assert ask(text, "cpu.time", "command") == {"sh": 47, "a-very-long-pro": 23}


def test_exec_in_a_thread_takes_the_leaders_id(ask):
    text = running(Task(11, "worker", pid=10))
    text.exec(5, 0, "/bin/new")
    text.switch(20, 0, IDLE)
    assert ask(text, "cpu.time", "pid,tid") == {("10", "11"): 5, ("10", "10"): 15}


def test_a_rename_splits_the_slice(ask):
    task = Task(1, "old")
    text = running(task)
    text.event(4, 0, "task_rename", "pid=1 oldcomm=old newcomm=new one oom_score_adj=0")
    task.name = "new one"
    text.switch(10, 0, IDLE)
    assert ask(text, "cpu.time", "command") == {"old": 4, "new one": 6}
    assert ask(text, "cpu.time", "process") == {"new one[1]": 10}


def test_renaming_a_leader_splits_its_threads_slices(ask):
    leader = Task(1, "old")
    text = running(leader, Task(2, "helper", pid=1))
    text.event(2, 1, "softirq_entry", "vec=1")
    text.event(4, 0, "task_rename", "oldcomm=old newcomm=new oom_score_adj=0")
    text.switch(10, 1, IDLE)
    assert ask(text, "cpu.time", "command", "--where", "tid=2") == {"old": 4, "new": 6}


def test_a_process_is_named_by_its_leader_even_if_that_runs_last(ask):
    text = running(Task(11, "worker", pid=10))
    text.switch(5, 0, IDLE)
    text.switch(8, 0, Task(10, "main"))
    text.event(9, 1, "softirq_entry", "vec=1")
    assert ask(text, "cpu.time", "command") == {"main": 6}


def test_clone_gives_the_flags_where_no_event_does(ask):
    parent, thread, child = Task(1, "a"), Task(2, "a", pid=1), Task(3, "a")
    text = running(parent, dialect="tracefs")
    for task, flags in (thread, CLONE_THREAD | CLONE_FILES), (child, 17):
        text.enter(1, 0, "clone", clone_flags=flags)
        text.fork(1, 0, task)
        text.leave(1, 0, "clone", task.tid)
    text.call(2, 0, "open", 3, filename="/late", flags=0)
    for task in thread, child:
        text.switch(3, 0, task)
        text.call(3, 0, "write", task.tid, fd=3)
    assert ask(text, "file.write_bytes", "pid,file") == {
        ("1", "/late"): 2, ("3", "(unattributed)"): 3}


def test_sockets_and_special_descriptors_are_not_files(ask):
    text = running(Task(1, "a"))
    text.call(1, 0, "open", 3, filename="relative/name", flags=0)
    text.call(1, 0, "socket", 4, family=1, type=1)
    text.call(1, 0, "eventfd2", 5, count=0)
    text.call(2, 0, "read", 8, fd=5)
    text.call(2, 0, "read", 100, fd=4)
    text.call(2, 0, "recvfrom", 50, fd=4, flags=2)
    text.call(2, 0, "recvmsg", 7, fd=9, flags=0)
    text.call(3, 0, "sendfile64", 1000, out_fd=4, in_fd=3)
    assert ask(text, "file.read_bytes", "file") == {"relative/name": 1000}
    assert ask(text, "net.rx_bytes", "peer") == {"unix": 100, "(unattributed)": 7}
    assert ask(text, "net.tx_bytes", "peer") == {"unix": 1000}


def test_closing_all_descriptors_from_one_on(ask):
    text = running(Task(1, "a"))
    for fd in range(3, 7):
        text.call(1, 0, "open", fd, filename=f"/{fd}", flags=0)
    text.call(2, 0, "close_range", 0, fd=6, max_fd=2**32 - 1, flags=0)
    text.call(2, 0, "close_range", 0, fd=4, max_fd=2**32 - 1, flags=4)
    text.call(2, 0, "read", 1, fd=4)
    text.exec(3, 0, "/b")
    for fd in range(3, 7):
        text.call(4, 0, "read", 10, fd=fd)
    assert ask(text, "file.read_bytes", "file") == {"/3": 10, "/4": 1, "(unattributed)": 30}


def test_quoted_data_is_not_taken_for_arguments(ask):
    text = running(Task(1, "a"), dialect="perf")
    text.call(1, 0, "open", 3, filename='/a", flags: 0, "b', flags=0)
    text.event(2, 0, "sys_enter_write", 'fd: 3, buf: 0x7f00 (66:64) "fd: 9", count: 5')
    text.leave(2, 0, "write", 5)
    assert ask(text, "file.write_bytes", "file") == {'/a", flags: 0, "b': 5}


def test_numbered_calls_need_the_architecture(ask, totup, tmp_path):
    text = running(Task(1, "a"), dialect="perf")
    text.event(1, 0, "sys_enter", "NR 63 (3, 7f00, 10, 0, 0, 0)")
    text.event(2, 0, "sys_exit", "NR 63 = 16")
    done = totup("query", "file.reads", "--trace", text.save(tmp_path / "numbers"))
    assert "architecture" in done.stderr
    text.lines.insert(0, "# arch : aarch64")
    assert ask(text, "file.read_bytes", "pid") == {"1": 16}


def test_waking_alone_places_a_thread_without_a_steal(ask):
    sleeper = Task(2, "b")
    text = running(Task(1, "a"), IDLE)
    text.wake(10, 0, sleeper, 0, "sched_waking")
    text.migrate(11, 0, sleeper, 0, 1)
    text.switch(15, 1, sleeper, "R")
    assert ask(text, "cpu.wait", "tid,cpu") == {("2", "1"): 5}
    assert ask(text, "queue.stolen", "queue") == {}
    assert ask(text, "queue.wait", "queue") == {"cpu1": 5}


def test_requests_merge_requeue_and_complete_in_parts(ask):
    text = running(Task(1, "app"), Task(2, "kworker"))
    text.block(1, 0, "bio_queue", 108, 8, "W")
    text.block(2, 1, "rq_insert", 108, 8, "W")
    text.block(3, 0, "bio_queue", 100, 8, "W")
    text.block(5, 1, "rq_issue", 100, 16, "W")
    text.block(6, 1, "rq_requeue", 100, 16, "W")
    text.block(7, 1, "rq_insert", 100, 16, "W")
    text.block(10, 1, "rq_issue", 100, 16, "W")
    text.block(20, 1, "rq_complete", 100, 8, "W")
    text.block(30, 1, "rq_complete", 108, 8, "W")
    text.block(40, 1, "rq_issue", 500, 64, "DS")
    text.block(42, 1, "rq_complete", 500, 64, "DS")
    assert ask(text, "disk.write_bytes", "command,disk") == {("app", "8:0"): 8192}
    assert ask(text, "disk.latency", "command") == {"app": 20}
    assert ask(text, "queue.wait", "queue") == {"8:0": 7}
    assert ask(text, "queue.busy", "queue") == {"8:0": 23}


@pytest.mark.parametrize("metric, event", [
    ("cpu.wait", "sched_wakeup"), ("file.read_bytes", "syscalls"), ("net.tx_bytes", "syscalls"),
    ("disk.latency", "block_rq_complete"), ("queue.stolen", "sched_migrate_task")])
def test_a_missing_metric_is_unknown_and_names_its_events(totup, tmp_path, metric, event):
    a = Task(1, "a")
    text = running(a)
    text.switch(5, 0, IDLE)
    text.switch(9, 0, a, "R")
    done = totup("query", metric, "--format", "csv", "--trace", text.save(tmp_path / "trace"))
    assert done.stdout.replace('"', "").split() == [metric]
    assert event in done.stderr


def test_preemption_alone_gives_waits(ask):
    a, b = Task(1, "a"), Task(2, "b")
    text = running(a)
    for time, task in (10, b), (30, a), (35, b):
        text.switch(time, 0, task, "R")
    assert ask(text, "cpu.wait", "command") == {"a": 20, "b": 5}


def test_a_parked_thread_does_not_wait(ask):
    a, b = Task(1, "a"), Task(2, "b")
    text = running(a, dialect="raw")
    text.switch(10, 0, b, "R+")
    text.switch(30, 0, a, "P")
    text.wake(90, 0, b, 0)
    text.switch(95, 0, b)
    assert ask(text, "cpu.wait", "command") == {"a": 20, "b": 5}


def test_threads_that_are_forgotten_keep_their_identity(fast_totup, tmp_path):
    text = running(Task(1, "first"))
    for tid in range(2, 60_000):
        text.switch(tid, 0, Task(tid, "passing"))
    text.switch(60_000, 0, Task(1, "first"))
    text.switch(60_005, 0, IDLE)
    trace = "--trace", text.save(tmp_path / "trace")
    assert totals(fast_totup, "cpu.time", "thread", "--where", "pid=1", *trace) == {
        "first[1]": 7 * US}
    assert totals(fast_totup, "cpu.time", "cpu", *trace) == {"0": 60_005 * US}


def test_a_waking_just_before_the_switch_still_starts_a_wait(ask):
    a, b = Task(1, "a"), Task(2, "b")
    text = running(a, Task(3, "waker"))
    text.wake(9, 1, a, 0, "sched_waking")
    text.switch(10, 0, b)
    text.switch(30, 0, a)
    assert ask(text, "cpu.wait", "command") == {"a": 20}


def test_a_cut_copy_and_the_whole_trace_count_once(totup, tmp_path):
    whole = Kernel("tgid", seed=2).run(1000).text.save(tmp_path / "whole")
    (tmp_path / "cut").write_bytes(whole.read_bytes()[:whole.stat().st_size // 2])
    other = Kernel("tgid", seed=3).run(1000).text.save(tmp_path / "other")
    totup("import", tmp_path / "cut", whole, other)

    def switches(*options):
        return totup.json("query", "cpu.switches", *options)["total"]["cpu.switches"]

    assert switches() == switches("--trace", whole) + switches("--trace", other)


def test_zeros_in_an_ignored_line_are_damage(totup, tmp_path):
    text = running(Task(1, "a"))
    text.event(5, 0, "irq_handler_entry", "irq=1 name=" + "\0" * 300)
    text.switch(10, 0, IDLE)
    assert "offset" in totup("import", text.save(tmp_path / "trace")).stderr
