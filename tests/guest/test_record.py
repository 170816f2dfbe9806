"""`totup record` against the kernel's own counters."""
import time
from datetime import datetime

import pytest
from pytest import approx

MS = 1_000_000
S = 1000 * MS


def record(place, script, options=""):
    """Records a script, and gives the lines of JSON that it prints."""
    # Each probe takes seconds to load in the guest. A later --only replaces this one.
    return place.lines(f"start_recorder --only cpu,idle {options}\n{script}\nstop_recorder")


def by_command(place, report):
    return place.rows("cpu.time", "command", f"pid={report['pid']}")


def at_least(expected_ns):
    """A process goes on for a moment after it has reported, and its start is slow in the guest."""
    return approx(expected_ns + 45 * MS, abs=46 * MS)


def instant(text):
    whole, fraction = text.rstrip("Z").split(".")
    return int(datetime.fromisoformat(whole + "+00:00").timestamp()) * S + int(fraction)


def record_in_cgroup(place, steps):
    """Gives a workload's lines, and its run time by the cgroup's count, which omits nothing."""
    *lines, before_us, after_us = place.lines(f"""
        group=/sys/fs/cgroup/$$
        used() {{ sed -n 's/usage_usec //p' $group/cpu.stat; }}
        mkdir $group
        mkfifo gate
        (echo 0 >$group/cgroup.procs; read -r line <gate; exec workload {steps}) &
        worker=$!
        until_true grep -q . $group/cgroup.procs
        start_recorder --only cpu,idle
        before=$(used)
        echo >gate
        wait $worker
        stop_recorder
        echo $before
        used""")
    return lines, (after_us - before_us) * 1000


def test_two_thousand_short_processes(place):
    steps = "fork 2000 2 name short spin 1 pid end wait report"
    if place.machine.is_private:
        (*pids, parent), total = record_in_cgroup(place, f"pin 1 {steps}")
    else:
        *pids, parent = record(place, f"workload {steps}")
        total = parent["time"] + parent["reaped_user"] + parent["reaped_kernel"]

    assert len(pids) == 2000
    times = place.rows("cpu.time", "pid")
    split = place.rows("cpu.user,cpu.kernel", "pid")
    assert set(map(str, pids)) <= set(place.rows("cpu.time", "pid", "command=short"))
    assert all(sum(split[str(pid)]) == times[str(pid)] >= MS for pid in pids)
    assert sum(times[str(pid)] for pid in [*pids, parent["pid"]]) == approx(total, rel=0.01)
    # A stalled virtual CPU can cost some process, anywhere on the machine, its last moment.
    assert place.answer("totup.lost_events")["total"]["totup.lost_events"] < 5


def test_split_agrees_with_rusage_in_a_fork_storm(place):
    *pids, parent = record(
        place, f"workload pin {place.cpus[0]} fork 1000 1 pid end wait report")

    split = place.rows("cpu.user,cpu.kernel", "pid")
    user, kernel = map(sum, zip(*(split[str(pid)] for pid in pids)))
    assert kernel / (user + kernel) == approx(
        parent["reaped_kernel"] / (parent["reaped_user"] + parent["reaped_kernel"]), abs=0.05)


def test_split_of_a_long_process(place):
    report, = record(place, "workload spin 400 name copier zero 400 report", "--interval 100ms")

    pid = f"pid={report['pid']}"
    (user, kernel), = place.rows("cpu.user,cpu.kernel", "process", pid).values()
    assert user + kernel == sum(by_command(place, report).values())
    assert (user, kernel) == approx((report["user"], report["kernel"]), abs=90 * MS)
    user, kernel = place.rows("cpu.user,cpu.kernel", "command", pid)["copier"]
    assert kernel > 2 * user


def test_ten_thousand_threads(place):
    # They outlive the recording, since a process's clock omits the end of each thread's exit.
    report, = place.lines(f"""
        start_recorder --only cpu,idle
        workload pin {place.cpus[0]} threads 10000 0 pause end sleep 500 \\
            report touch ready await stopped &
        until_true test -e ready
        stop_recorder
        touch stopped
        wait""")

    threads = place.rows("cpu.time", "tid", f"pid={report['pid']}")
    assert len(threads) == 10001
    assert sum(threads.values()) == approx(report["time"], rel=0.01)


def test_ten_thousand_short_threads(guest_place):
    (pid,), total = record_in_cgroup(guest_place, "pin 1 pid threads 10000 1 end")

    threads = guest_place.rows("cpu.time", "thread", f"pid={pid}")
    assert len(threads) == 10001
    assert sum(threads.values()) == approx(total, rel=0.01)


def test_three_spinners_on_one_cpu(place):
    cpu = place.cpus[-1]
    reports = record(place, f"workload pin {cpu} fork 3 3 spin 400 report end wait")

    for report in reports:
        rows = place.rows("cpu.time,cpu.wait,cpu.switches", "cpu", f"pid={report['pid']}")
        assert list(rows) == [str(cpu)]
        ran, waited, switches = rows[str(cpu)]
        assert ran == at_least(report["time"])
        assert waited == approx(report["wait"], rel=0.1)
        assert switches == approx(report["switches"], rel=0.05, abs=10)
        if place.machine.is_private:
            assert ran / (ran + waited) == approx(1 / 3, abs=0.05)
        else:  # Other processes can only add to the wait.
            assert ran / (ran + waited) < 1 / 3 + 0.05


def test_time_goes_to_the_cpu_that_ran_it(place):
    # Two laps, so that a thread comes back to CPUs that it has left within the tick.
    cpus = place.cpus[:12]
    lap = " ".join(f"pin {cpu} report spin {10 + 5 * i} report" for i, cpu in enumerate(cpus))
    marks = record(place, f"workload pin {cpus[0]} name hopper {lap} {lap} pin {cpus[0]} report")

    charged = place.rows("cpu.time", "cpu", f"pid={marks[0]['pid']}", "command=hopper")
    times = [0] + [mark["time"] for mark in marks]
    assert set(charged) == set(map(str, cpus))
    for i, cpu in enumerate(cpus):
        visits = [2 * i + 1, 2 * (i + len(cpus)) + 1]
        assert charged[str(cpu)] >= sum(times[at + 1] - times[at] for at in visits)
        if i > 0:  # The first also has the start and the exit.
            assert charged[str(cpu)] <= sum(times[at + 2] - times[at - 1] for at in visits)


def test_exec_and_rename_keep_past_usage_under_the_old_name(place):
    report, = record(place, """
        cp "$(command -v workload)" second
        workload spin 100 exec ./second spin 200 name third spin 300 report""")

    commands = by_command(place, report)
    assert commands["workload"] == at_least(100 * MS)
    assert commands["second"] == at_least(200 * MS)
    assert commands["third"] == at_least(300 * MS)
    assert list(place.rows("cpu.time", "process", f"pid={report['pid']}")) == [
        f"third[{report['pid']}]"]


def test_exec_from_a_thread_other_than_the_leader(place):
    report, = record(place, """
        cp "$(command -v workload)" second
        workload spin 100 threads 1 1 name helper spin 200 exec ./second spin 300 report""")

    pid = report["pid"]
    commands = by_command(place, report)
    assert commands["workload"] == at_least(300 * MS)
    assert commands["second"] == at_least(300 * MS)
    assert list(place.rows("cpu.time", "process", f"pid={pid}")) == [f"second[{pid}]"]
    threads = place.rows("cpu.time", "thread", f"pid={pid}")
    assert sorted(name.split("[")[0] for name in threads) == ["helper", "second"]


def test_threads_follow_their_leader_to_a_new_name(place):
    report, = record(place, """
        workload name old threads 1 0 name worker spin 100 touch first await go spin 200 \\
            touch second pause end await first name new sleep 1000 touch go await second report
        """, "--interval 1h")

    assert place.rows("cpu.time", "command", f"pid={report['pid']}", "thread=worker*") == {
        "old": at_least(100 * MS), "new": at_least(200 * MS)}


def test_odd_names_and_users(place):
    pids = record(place, r"""
        for name in 'a) S 1 (b' 'two\nlines' 'half\303' '\033[31m'; do
            workload name "$(printf "$name")" spin 5 pid
        done
        workload user 65534 spin 5 pid
        workload user 54321 spin 5 pid""")

    def labels(dimension, pid):
        rows = place.answer(f"cpu.time --by {dimension} --where pid={pid}")["rows"]
        return [row[dimension] for row in rows]

    for pid, name in zip(pids, ["a) S 1 (b", "two\nlines", "half\\xc3", "\033[31m"]):
        assert name in labels("command", pid)
    assert "nobody" in labels("user", pids[4])
    assert "54321" in labels("user", pids[5])


def test_usage_from_before_the_recording_is_not_charged(place):
    before, after = place.lines("""
        workload spin 500 report touch ready await go spin 100 report &
        worker=$!
        until_true test -e ready
        start_recorder --only cpu,idle
        touch go
        wait $worker
        stop_recorder""")

    charged = sum(by_command(place, after).values())
    assert 100 * MS <= charged < after["time"] - before["time"] + 90 * MS


def test_a_query_sees_a_running_recorder_and_a_kill_keeps_it(place):
    report, live = place.lines("""
        start_recorder --only cpu,idle --interval 500ms
        workload name early spin 100 report >report
        sleep 1
        cat report
        totup query cpu.time --where command=early --where "pid=$(grep -o '[0-9]*' report |
            head -n 1)" --format csv | tail -n 1
        kill -KILL $recorder
        wait $recorder || true""")

    assert live == at_least(100 * MS)
    assert by_command(place, report)["early"] == live


@pytest.mark.parametrize("signal", ["INT", "TERM", "HUP"])
def test_a_signal_flushes_the_last_tick(place, signal):
    report, = place.lines(f"""
        start_recorder --only cpu,idle --interval 1h
        workload spin 20 report
        stop_recorder {signal}""")

    assert sum(by_command(place, report).values()) == at_least(report["time"])


def test_duration_pool_and_the_books_of_each_cpu(place):
    place.sh(f"workload pin {place.cpus[0]} spin 300 & "
             "totup record --only cpu,idle --duration 1s --interval 250ms --pool blue; wait")

    answer = place.answer("cpu.time --by pool")
    covered = instant(answer["range"]["until"]) - instant(answer["range"]["since"])
    assert S <= covered < 3 * S
    assert [row["pool"] for row in answer["rows"]] == ["blue"]
    books = place.rows("cpu.time,cpu.idle,cpu.steal", "cpu")
    for cpu in place.cpus:
        ran, idle, stolen = books[str(cpu)]
        # Time that is stolen from an idle CPU shows as both.
        assert 0.85 * covered < ran + idle + stolen and ran + idle < 1.15 * covered


def test_a_replaced_root_with_gaps_in_its_cpus(place):
    place.sh("""
        cpus=root/sys/devices/system/cpu
        mkdir -p root/proc/sys/kernel $cpus/cpu70/topology $cpus/cpu70/node3
        echo 68,70 >$cpus/cpu70/topology/thread_siblings_list
        echo elsewhere >root/proc/sys/kernel/hostname
        stat() {
            printf 'cpu  0\\n%b\\nintr 5\\n' "$1" >root/new && mv root/new root/proc/stat
        }
        has_cpu() { totup query cpu.idle --by cpu --format csv | grep -q "^$1,"; }
        stat 'cpu70 9 9 9 1000 500 0 0 70'
        TOTUP_SYSROOT=$PWD/root start_recorder --only cpu,idle --interval 200ms
        stat 'cpu70 9 9 9 1003 501 0 0 72\\ncpu900 9 9 9 5000 0 0 0 0'
        until_true has_cpu 70
        stat 'cpu70 9 9 9 1005 499 0 0 72\\ncpu900 9 9 9 5002 0 0 0 1'
        stop_recorder""")

    assert place.rows("cpu.idle,cpu.steal", "host,cpu") == {
        ("elsewhere", "70"): (40 * MS, 20 * MS), ("elsewhere", "900"): (20 * MS, 10 * MS)}
    assert list(place.rows("cpu.idle", "node,core", "cpu=70")) == [("node3", "core68")]


def test_without_privileges_doctor_says_what_to_type(any_place):
    message = " ".join(any_place.sh("unprivileged totup doctor").split())

    assert "`sudo totup record`" in message and "`totup run -- COMMAND`" in message


@pytest.mark.parametrize("arguments, advice", [
    (["--interval", "1ms"], "from 10ms to 1h"),
    (["--duration", "0s"], "more than zero"),
    (["--pool", "x" * 300], "at most 255 bytes"),
    (["--only", "cpu,disc"], "no probe 'disc'"),
    (["make"], "totup run -- make"),
])
def test_usage_errors(totup, arguments, advice):
    assert advice in totup("record", *arguments, status=2).stderr


def test_a_reused_pid_is_two_processes(guest_place):
    reports = record(guest_place, """
        for ms in 100 200; do
            echo 29999 >/proc/sys/kernel/ns_last_pid
            workload spin $ms report
        done""")

    assert [report["pid"] for report in reports] == [30000, 30000]
    assert sorted(guest_place.rows("cpu.time", "process", "pid=30000").values()) == [
        at_least(time_ns) for time_ns in sorted(report["time"] for report in reports)]


def test_cpus_that_come_and_go(guest_place):
    before, after = guest_place.lines("""
        cpus=/sys/devices/system/cpu
        echo 0 >$cpus/cpu5/online
        start_recorder --only cpu,idle --interval 200ms
        echo 0 >$cpus/cpu2/online
        sleep 1
        echo 1 >$cpus/cpu5/online
        workload pin 5 spin 1 name late report spin 200 report
        echo 1 >$cpus/cpu2/online
        sleep 0.5
        stop_recorder""")

    assert guest_place.rows("cpu.time", "node,core,cpu", "command=late") == {
        ("node1", "core4", "5"): at_least(after["time"] - before["time"])}
    idle = guest_place.rows("cpu.idle", "cpu")
    assert 0 < idle["5"] < idle["7"] - 0.6 * S and 0 < idle["2"] < idle["7"] - 0.6 * S


def test_inside_a_pid_namespace(guest_place):
    report, = guest_place.lines("""
        workload await go name outsider pin 3 spin 600 touch done &
        unshare -pf --mount-proc sh -c '
            totup record --only cpu,idle --interval 200ms 2>log & recorder=$!
            until grep -qs ^recording log; do sleep 0.1; done
            workload touch go name insider pin 1 spin 200 await done report
            kill $recorder && wait $recorder'""")

    assert report["pid"] < 200
    inside = by_command(guest_place, report)
    assert inside["insider"] >= 200 * MS and sum(inside.values()) == at_least(report["time"])
    commands = guest_place.rows("cpu.time", "command", "cpu=3")
    assert "outsider" not in commands
    # It is capped by the kernel's samples, of which a starved guest takes too few.
    assert 50 * MS < commands["(unattributed)"] < 1200 * MS


def test_a_step_of_the_wall_clock(guest_place):
    step, = record(guest_place, """
        workload name before spin 100
        sleep 0.5
        step=$(($(date +%s) + 3600))
        date -s @$step >/dev/null
        sleep 0.5
        workload name after spin 100
        echo $step""", "--interval 200ms")

    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(step - 1800))
    for limit, name in [("--until", "before"), ("--since", "after")]:
        rows = guest_place.answer(
            f"cpu.time --by command --where command=before --where command=after {limit} {when}")
        assert {row["command"]: row["cpu.time"] for row in rows["rows"]} == {
            name: at_least(100 * MS)}
