"""What `totup run` measures, with BPF and without."""
import pytest
from pytest import approx

from .test_record import MS, at_least

RUN = "totup run --format json -o report.json"


def total(report):
    return report["user_cpu_ns"] + report["kernel_cpu_ns"]


def breakdown(report, dimension):
    return {str(row[dimension]): row["cpu.time"] for row in report[f"by_{dimension}"]}


def reaped(report):
    return report["reaped_user"] + report["reaped_kernel"]


def test_the_tree_and_nothing_else(place):
    cpu = place.cpus[-1]
    parent, = place.lines(f"""
        workload name bystander spin 300 &
        {RUN} --task t1 --job j1 -- workload pin {cpu} name parent \\
            fork 200 2 name short spin 1 end wait spin 100 report
        wait""")

    report = place.json("report.json")
    assert (report["id"], report["job"], report["method"]) == ("t1", "j1", "bpf")
    assert total(report) == at_least(parent["time"] + reaped(parent))
    commands = breakdown(report, "command")
    assert set(commands) - {"(unattributed)"} <= {"workload", "parent", "short"}
    assert commands["short"] >= 200 * MS
    assert sum(commands.values()) == sum(breakdown(report, "cpu").values()) == total(report)
    assert breakdown(report, "cpu")[str(cpu)] >= 300 * MS
    assert place.rows("cpu.time", "job,task")["j1", "t1"] == approx(total(report), abs=MS)
    assert len(place.rows("cpu.time", "process", "command=short")) == 200


DAEMONS = """workload name main \\
    fork 1 1 fork 1 1 name finished spin 200 touch first end end \\
    fork 1 1 fork 1 1 name lingering spin 300 touch second await over touch third end end \\
    wait await first await second sleep 100 >/dev/null 2>&1
    touch over
    until_true test -e third"""


def test_daemonised_children(place):
    place.sh(f"{RUN} -- {DAEMONS}")

    report = place.json("report.json")
    assert breakdown(report, "command")["finished"] == at_least(200 * MS)
    assert breakdown(report, "command")["lingering"] == at_least(300 * MS)
    assert report["left_running"]


def test_daemonised_children_without_root(any_place):
    any_place.sh(f"unprivileged {RUN} -- {DAEMONS}")

    report = any_place.json("report.json")
    assert 500 * MS <= total(report) < 1000 * MS
    assert breakdown(report, "command")["lingering"] == approx(300 * MS, rel=0.3)
    assert report["left_running"]


def test_exact_totals_without_root(any_place):
    parent, = any_place.lines(f"""
        unprivileged {RUN} -- workload name 'a) S 1 (b' \\
            fork 300 2 name short spin 1 end wait fork 1 1 name long zero 1200 end wait report""")

    report = any_place.json("report.json")
    assert report["method"] == "sampled" and not report["left_running"]
    assert total(report) == at_least(parent["time"] + reaped(parent))
    assert report["user_cpu_ns"] == at_least(parent["user"] + parent["reaped_user"])
    assert report["kernel_cpu_ns"] == at_least(parent["kernel"] + parent["reaped_kernel"])
    commands = breakdown(report, "command")
    assert sum(commands.values()) == sum(breakdown(report, "cpu").values()) == total(report)
    assert 200 * MS < commands["long"] < 1250 * MS
    assert commands["(unattributed)"] > 100 * MS and "a) S 1 (b" in commands
    assert any_place.rows("cpu.time", "command") == commands
    assert "sampled" in any_place.sh("totup query cpu.time 2>&1")


def test_samples_never_exceed_the_total(any_place):
    # The thread takes the leader's id, with a counter that has already been sampled.
    parent, = any_place.lines(
        f"unprivileged {RUN} -- workload threads 1 1 spin 1200 exec workload spin 200 report")

    assert total(any_place.json("report.json")) == at_least(parent["time"])


def test_children_from_before_the_run_are_not_counted(any_place):
    any_place.sh(f"""unprivileged workload fork 1 1 name stranger spin 400 touch over end \\
        exec {RUN} -- workload await over sleep 200""")

    report = any_place.json("report.json")
    assert total(report) < 400 * MS and "stranger" not in breakdown(report, "command")


@pytest.mark.parametrize("start, stop", [("start_recorder --only cpu", "stop_recorder"),
                                         ("", "")],
                         ids=["beside a recorder", "alone"])
def test_nested_runs_count_once(place, start, stop):
    report, = place.lines(f"""
        {start}
        totup run -- totup run -- workload spin 300 report
        {stop}""")

    assert place.rows("cpu.time", "pid")[str(report["pid"])] == at_least(report["time"])


def test_a_full_ring_is_counted_and_the_total_stays_right(place):
    # With totup stopped, nobody reads the ring.
    report, = place.lines(f"""
        {RUN} -- workload pin {place.cpus[0]} touch ready await go threads 10000 1 end \\
            report touch over &
        until_true test -e ready
        kill -STOP $!
        touch go
        until_true test -e over
        kill -CONT $!
        wait $!""")

    assert place.answer("totup.lost_events")["total"]["totup.lost_events"] > 1000
    commands = breakdown(place.json("report.json"), "command")
    assert commands["(unattributed)"] > 0
    assert sum(commands.values()) == at_least(report["time"])


def test_inside_a_pid_namespace(guest_place):
    report, = guest_place.lines(f"unshare -pf --mount-proc {RUN} -- workload spin 100 report")

    assert guest_place.rows("cpu.time", "pid")["2"] == at_least(report["time"])


def test_a_disk_that_fills_never_stops_the_command(guest_place):
    out = guest_place.sh(f"""
        mkdir small
        mount -t tmpfs -o size=64k none small
        {RUN} --store small/store -- sh -c \\
            'cat /dev/zero >small/filler; workload fork 500 2 end wait spin 1200; exit 3' \\
            2>&1 || echo status $?""")

    assert "totup: " in out and out.endswith("status 3\n")
    assert total(guest_place.json("report.json")) > 1200 * MS
