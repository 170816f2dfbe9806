"""totup query, info and metrics, as a user sees them."""
import os
import pty
import subprocess
import time

import pytest

from streams import (COUNTER, GAUGE, NOBODY, NOON, OTHER, S, TRACE, Stream, steady)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "default-store"


@pytest.fixture
def three_tuples(totup, store):
    stream = Stream(totup, store, resolution=300 * S)
    ffmpeg, postgres = stream.main_thread("ffmpeg", 812), stream.main_thread("postgres", 97)
    cpu0, cpu1 = stream.cpu(0), stream.cpu(1)
    for thread, cpu, seconds in (ffmpeg, cpu0, 60), (ffmpeg, cpu1, 15), (postgres, cpu0, 30):
        stream.add("cpu.time", thread, cpu, 0, seconds * S)
    stream.cover(0, 300 * S)
    stream.close()


def test_both_directions_from_three_tuples(totup, three_tuples):
    assert totup("query", "cpu.time", "--by", "process,cpu").stdout == """\
PROCESS / CPU  CPU TIME  USAGE
ffmpeg[812]       75.0s    25%  ██████▎
├─ cpu0           60.0s    20%  █████
└─ cpu1           15.0s     5%  █▎
postgres[97]      30.0s    10%  ██▌
└─ cpu0           30.0s    10%  ██▌
total              105s    35%

2027-01-02 13:00:00 to 13:05:00: 300s covered, by ticks of 300s
"""
    assert totup("query", "cpu.time", "--by", "cpu,process").stdout.splitlines()[:6] == [
        "CPU / PROCESS    CPU TIME  USAGE",
        "cpu0                90.0s    30%  ███████▌",
        "├─ ffmpeg[812]      60.0s    20%  █████",
        "└─ postgres[97]     30.0s    10%  ██▌",
        "cpu1                15.0s     5%  █▎",
        "└─ ffmpeg[812]      15.0s     5%  █▎",
    ]


def test_csv_and_json(totup, three_tuples):
    assert totup("query", "cpu.time,cpu.wait", "--by", "cpu,process", "--step", "5m",
                 "--format", "csv").stdout == """\
time,cpu,process,cpu.time,cpu.wait
2027-01-02T13:00:00.000000000Z,0,ffmpeg[812],60000000000,
2027-01-02T13:00:00.000000000Z,0,postgres[97],30000000000,
2027-01-02T13:00:00.000000000Z,1,ffmpeg[812],15000000000,
"""
    answer = totup.json("query", "cpu.time,cpu.wait", "--by", "pid,user", "--top", "1")
    assert answer["rows"] == [
        {"pid": 812, "user": None, "cpu.time": 75 * S, "cpu.wait": None},
        {"pid": "(other)", "user": "(other)", "cpu.time": 30 * S, "cpu.wait": None}]
    assert answer["total"] == {"cpu.time": 105 * S, "cpu.wait": None}
    assert answer["range"] == {"since": "2027-01-02T13:00:00.000000000Z",
                               "until": "2027-01-02T13:05:00.000000000Z"}
    assert answer["coverage"]["notes"] == [
        f"{name} is unknown: this data does not have it" for name in ("cpu.wait", "user")]


def test_an_unknown_total_is_still_a_csv_row(totup, three_tuples):
    assert totup.csv("query", "cpu.wait") == [{"cpu.wait": ""}]


def on_terminal(totup, *args, **env):
    primary, secondary = pty.openpty()
    subprocess.run([totup.path, *args], stdout=secondary, check=True,
                   env={**totup.env, "TERM": "xterm", "NO_COLOR": "", **env})
    text = os.read(primary, 1 << 16).decode()
    os.close(primary)
    os.close(secondary)
    return text


def test_colour_only_on_a_terminal_that_wants_it(totup, three_tuples):
    query = "query", "cpu.time", "--by", "process"
    assert "\033[" in on_terminal(totup, *query)
    assert "\033" not in on_terminal(totup, *query, NO_COLOR="1")
    assert "\033" not in on_terminal(totup, *query, TERM="dumb")
    assert totup(*query, env={"LC_ALL": "C"}).stdout.isascii()


@pytest.mark.parametrize("columns", [50, 60, 80, 120])
def test_tables_fit_the_terminal(totup, store, columns):
    stream = Stream(totup, store)
    path = "/srv/" + "very-long-folder/" * 9 + "the-file.log"
    for metric in "file.read_bytes", "file.reads":
        stream.add(metric, stream.program("reader", 5), stream.file(path), 0, 3 << 20)
    stream.cover(0, S)
    stream.close()
    text = totup("query", "file.read_bytes,file.reads", "--by", "command,file",
                 env={"COLUMNS": str(columns)}).stdout
    assert max(map(len, text.splitlines())) <= columns
    assert "└─ /s" in text and "le.log" in text and "3.00MiB" in text
    if columns >= 80:
        for command in "metrics", "info":
            text = totup(command, env={"COLUMNS": str(columns)}).stdout
            assert max(map(len, text.splitlines())) <= columns


def test_a_table_is_cut_and_an_export_is_not(totup, store):
    stream = Stream(totup, store)
    cpu = stream.cpu(0)
    for pid in range(1, 31):
        stream.add("cpu.time", stream.main_thread("worker", pid), cpu, 0, 1000)
    stream.add("cpu.time", OTHER, cpu, 0, 9000)
    stream.add("cpu.time", NOBODY, cpu, 0, 5000)
    stream.cover(0, S)
    stream.close()
    rows = totup.csv("query", "cpu.time", "--by", "pid")
    assert [row["pid"] for row in rows] == ["(unattributed)", *map(str, range(1, 31)), "(other)"]
    table = totup("query", "cpu.time", "--by", "pid").stdout.splitlines()
    assert table[21].split()[:2] == ["(other)", "20.0us"]
    assert len(totup("query", "cpu.time", "--by", "pid", "--top", "all").stdout.splitlines()) == 36
    assert "merged into (other)" in totup("query", "cpu.time", "--where", "pid=1").stderr
    coverage = totup.json("query", "cpu.time", "--by", "cpu")["coverage"]
    assert coverage["metrics"]["cpu.time"]["unattributed"] == 5000


def test_identities(totup, store):
    """Pid 50 is forked by sh and becomes cc; later another cc has the same pid."""
    stream = Stream(totup, store)
    cpu = stream.cpu(0)
    for tick, name, birth in (0, "sh", 1), (1, "cc", 1), (2, "cc", 2):
        thread = stream.main_thread(name, 50, birth=birth, since=tick * S)
        stream.add("cpu.time", thread, cpu, tick * S, 10**tick)
        stream.cover(tick * S, (tick + 1) * S)
        stream.describe()
    stream.close()

    def rows(by, *options):
        return {row[by]: int(row["cpu.time"])
                for row in totup.csv("query", "cpu.time", "--by", by, *options)}

    assert rows("command") == {"sh": 1, "cc": 110}
    assert rows("pid") == {"50": 111}
    assert rows("process") == {"cc[50]": 11, "cc[50]#2": 100}
    assert rows("process", "--until", "+1s") == {"sh[50]": 1}
    for glob in "cc[50]", "cc", "c*[50]":
        assert rows("pid", "--where", f"process={glob}") == {"50": 111}
    for glob in "sh*", "c[51]", "c[a-z]x":
        assert rows("pid", "--where", f"process={glob}") == {}
    assert rows("cpu", "--where", "CPU = cpu0") == {"0": 111}


def test_a_pid_in_brackets_is_not_a_set_of_characters(totup, store):
    steady(totup, store, "python3", 0, S).close()
    assert totup.json("query", "cpu.time", "--where", "process=python[43]")["total"] == {
        "cpu.time": 0}


def test_names_stay_text(totup, store):
    names = [b"a)\nb", b"half\xe2\x82", b"\x1b[31mred", b"=cmd()", b'q",;', b"(other)",
             "é日本".encode(), "x\u202ey".encode(), b"-bash"]
    stream = Stream(totup, store)
    for index, name in enumerate(names):
        stream.add("cpu.user", stream.resource({}, [name]), None, 0, 100 - index)
    stream.cover(0, S)
    stream.close()
    query = "query", "cpu.user", "--by", "command"
    assert [row["command"] for row in totup.csv(*query)] == [
        r"a)\x0ab", r"half\xe2\x82", r"\x1b[31mred", "'=cmd()", 'q",;', "(other)#2", "é日本",
        r"x\xe2\x80\xaey", "'-bash"]
    assert [row["command"] for row in totup.json(*query)["rows"]][:4] == [
        "a)\nb", r"half\xe2\x82", "\x1b[31mred", "=cmd()"]
    table = totup(*query).stdout
    assert "\x1b" not in table and len(table.splitlines()) == len(names) + 4
    assert totup.json(*query, "--where", r"command=a)\x0ab")["total"] == {"cpu.user": 100}


@pytest.mark.parametrize("spelling, second", [
    ("2027-01-02 13:03", 180), ("2027-01-02 13:03:56", 236), (" 2027/1/2 13:03 ", 180),
    ("2027-01-02T13:03:56Z", 236), ("2027-01-02t15:03:56.5+02:00", 237), ("2027-01-02", 0),
    ("2027-01-02 08:03 -0500", 180), ("2027-01-02 13:03 UTC", 180), ("+1.5s", 2), ("+1m30s", 90),
    ("@100", 100), ("@100.000000001", 101), (f"@{NOON // S + 7}", 7), ("-5m", 300),
    ("5m ago", 300), ("2 Minutes AGO", 480), ("13:03", 180), ("13:03:56", 236), ("1066-10-14", 0),
])
def test_spellings_of_time(totup, store, spelling, second):
    """In a trace, now is its end."""
    steady(totup, store, "p", 0, 600 * S, amount=1, role=TRACE).close()
    assert totup.json("query", "cpu.time", "--since", spelling)["total"]["cpu.time"] == 600 - second


def test_times_that_count_from_now(totup, store):
    now = time.time_ns()
    steady(totup, store, "p", 0, 72 * 3600 * S, amount=1, step=3600 * S,
           offset=now - now % (3600 * S) - 72 * 3600 * S).close()

    def total(*options):
        return totup.json("query", "cpu.time", *options)["total"]["cpu.time"]

    assert total("--since", "yesterday", "--until", "Today") == 24
    assert total("--since", "yesterday 06:00", "--until", "09:00") == 3
    assert total("--since", "-10h", "--until", "5 hours ago") == 5
    assert total("--until", "now") == 72


def test_local_time_and_changes_of_the_clocks(totup, store):
    steady(totup, store, "p", 0, 600 * S, amount=1).close()
    berlin = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
    answer = totup.json("query", "cpu.time", "--since", "2027-01-02 14:09", env=berlin)
    assert answer["total"]["cpu.time"] == 60
    for spelling, complaint in ("2026-10-25 02:30", "twice"), ("2026-03-29 02:30", "never"):
        assert complaint in totup("query", "cpu.time", "--since", spelling, env=berlin,
                                  status=2).stderr


def test_data_without_a_wall_clock(totup, store):
    stream = Stream(totup, store, TRACE, offset=None, resolution=0)
    stream.slice("cpu.time", stream.main_thread("p", 1), stream.cpu(0), 5 * S, 7 * S)
    stream.cover(5 * S, 8 * S)
    stream.close()
    assert totup.csv("query", "cpu.time", "--since", "@6.999999999", "--step", "1s") == [
        {"time": "@6.999999999", "cpu.time": "1"}, {"time": "@7.999999999", "cpu.time": "0"}]
    assert "+1.5s" in totup("query", "cpu.time", "--since", "13:00", status=2).stderr


@pytest.mark.parametrize("arguments, advice", [
    ("query", "cpu.time --by command"),
    ("query cpu.tme", "did you mean cpu.time"),
    ("query cpu.time --by comand", "did you mean command"),
    ("query cpu.time,cpu.idle --by command", "cpu.idle has no dimension 'command'; it has pool, "
                                             "host, node, core, cpu"),
    ("query cpu.time --where file=x", "no dimension 'file'"),
    ("query cpu.time --where command", "DIMENSION=GLOB"),
    ("query cpu.time --where process=cc[5]#2", "--since"),
    ("query cpu.time --by cpu,cpu", "twice"),
    ("query cpu.time --by cpu process", "join lists with commas"),
    ("query cpu.time --since 5m", "type -5m"),
    ("query cpu.time --since 2027-02-30", "13:03"),
    ("query cpu.time --since 01/02/2027", "2027-01-02"),
    ("query cpu.time --since +2s --until +1s", "swap"),
    ("query cpu.time --step 10", "unit"),
    ("query cpu.time --step 0s", "--step 1s"),
    ("query cpu.time --agg mean", "avg"),
    ("query cpu.time --agg p101", "p99"),
    ("query mem.rss --agg rate", "gauge"),
    ("query cpu.time --top 0", "'all'"),
    ("query cpu.time --format xml", "table, json or csv"),
    ("query cpu.time --sinse -5m", "did you mean --since"),
    ("query cpu.time -by cpu", "did you mean --by"),
    ("query cpu.time --by", "needs a value"),
    ("qeury", "totup query"),
    ("info somewhere", "--store somewhere"),
    ("metrics nothing", "no metric matches"),
])
def test_usage_errors_say_what_to_type(totup, three_tuples, arguments, advice):
    done = totup(*arguments.split(), status=2)
    assert advice in done.stderr and not done.stdout


def test_too_many_steps_are_refused(totup, store):
    steady(totup, store, "p", 0, 10 * S).close()
    assert "longer step" in totup("query", "cpu.time", "--step", "1ns", status=2).stderr


def test_no_data_is_said_aloud(totup, store):
    assert "totup record" in totup("query", "cpu.time", status=1).stderr
    steady(totup, store, "p", 0, 10 * S).close()
    done = totup("query", "cpu.time", "--since", "+1h")
    assert "2027-01-02 13:00:10" in done.stderr and done.stdout.split()[-2:] == ["total", "-"]
    assert "empty" in totup("query", "cpu.time", "--since", "+1s", "--until", "+1s").stderr
    assert "filters" in totup("query", "cpu.time", "--by", "cpu", "--where", "cpu=9").stderr


def test_a_failed_write_is_an_error(totup, three_tuples):
    with open("/dev/full", "w") as full:
        assert subprocess.run([totup.path, "query", "cpu.time"], stdout=full, env=totup.env,
                              stderr=subprocess.DEVNULL).returncode == 1


def test_a_gap_is_not_idle_time(totup, store):
    stream = steady(totup, store, "p", 0, S)
    stream.cover(S, 2 * S)
    stream.add("totup.lost_events", NOBODY, None, 3 * S, 4)
    stream.cover(3 * S, 4 * S)
    stream.close()
    answer = totup.json("query", "cpu.time", "--step", "1s")
    assert [row["cpu.time"] for row in answer["rows"]] == [100, 0, None, 0]
    assert answer["coverage"]["gaps"] == [{"since": "2027-01-02T13:00:02.000000000Z",
                                           "until": "2027-01-02T13:00:03.000000000Z"}]
    assert answer["coverage"]["lost_events"] == 4
    assert "1 gap" in totup("query", "cpu.time", "--format", "csv").stderr


def test_the_peak_of_a_group_is_the_peak_of_its_sum(totup, store):
    stream = Stream(totup, store)
    first, second = stream.program("job", 1), stream.program("job", 2)
    for tick, levels in enumerate([(300, 10), (20, 200), (100, 100)]):
        for process, level in zip((first, second), levels):
            stream.level("mem.rss", process, None, tick * S, (tick + 1) * S, level)
            stream.add("cpu.user", process, None, tick * S, level)
        stream.cover(tick * S, (tick + 1) * S)
    # The last tick is so short that its rate would be noise.
    stream.add("cpu.user", first, None, 3 * S, 5)
    stream.cover(3 * S, 3 * S + 1000)
    stream.close()
    answer = totup.json("query", "mem.rss,cpu.user", "--by", "pid", "--agg", "max")
    assert [(row["mem.rss"], row["cpu.user"]) for row in answer["rows"]] == [(300, 300), (200, 200)]
    assert answer["total"] == {"mem.rss": 310, "cpu.user": 310}


def test_sensors(totup, store):
    """A silent sensor is unknown and not zero, and temperatures do not add up."""
    stream = Stream(totup, store)
    hot, cold = stream.named("device", "hot"), stream.named("device", "cold")
    for tick in range(4):
        for device, level in [(hot, 80000), (cold, -5000)][:2 - tick // 2]:
            stream.level("device.temperature", device, None, tick * S, (tick + 1) * S, level)
            stream.level("device.power", device, None, tick * S, (tick + 1) * S, abs(level))
        stream.cover(tick * S, (tick + 1) * S)
    stream.close()
    for aggregate, power in ("avg", 82500), ("min", 80000), ("max", 85000):
        answer = totup.json("query", "device.temperature,device.power", "--by", "device",
                            "--agg", aggregate)
        assert [list(row.values()) for row in answer["rows"]] == [
            ["hot", 80000, 80000], ["cold", -5000, 5000]]
        assert answer["total"] == {"device.temperature": None, "device.power": power}


def test_totals_past_64_bits_of_precision_are_exact(totup, store):
    steady(totup, store, "p", 0, 3 * S, amount=2**62 + 1).close()
    assert totup.json("query", "cpu.time")["total"]["cpu.time"] == 3 * (2**62 + 1)


def test_a_stream_carries_its_own_definitions(totup, store):
    definitions = [("kind", "region", "host"), ("kind", "shop", "region"),
                   ("dimension", "region", "region"), ("dimension", "shop", "shop"),
                   ("metric", "moved", COUNTER, 0, "shop", "shop")]
    stream = Stream(totup, store, definitions=definitions)
    north, south = stream.named("region", "north"), stream.named("region", "south")
    a, b, c = (stream.named("shop", *shop) for shop in [("a", north), ("b", north), ("c", south)])
    for source, target, amount in (a, b, 1), (a, c, 20), (b, c, 300):
        stream.add("moved", source, target, 0, amount)
    stream.cover(0, S)
    stream.close()
    rows = totup.csv("query", "moved", "--by", "to.region,shop")
    assert [list(row.values()) for row in rows] == [
        ["south", "b", "300"], ["south", "a", "20"], ["north", "a", "1"]]
    assert totup.json("metrics", "moved")[0]["dimensions"] == (
        "pool, host, region, to.region, shop, to.shop")

    definitions[-1] = ("metric", "moved", GAUGE, 0, "shop", "shop")
    steady(totup, store, "p", 0, S, definitions=definitions).close()
    assert "define 'moved' in different ways" in totup("query", "moved", status=1).stderr
    assert totup.json("query", "cpu.time")["total"] == {"cpu.time": 100}


def test_info(totup, store):
    steady(totup, store, "p", 0, 5 * S, pool="batch").close()
    steady(totup, store, "p", 60 * S, 62 * S, host="beta").close(finish=False)
    sealed, running = totup.json("info")
    assert (sealed["pool"], sealed["state"], sealed["covered_ns"]) == ("batch", "sealed", 5 * S)
    assert (running["host"], running["state"]) == ("beta", "open")
    assert running["until"] == "2027-01-02T13:01:02.000000000Z"
    assert sealed["bytes"] + running["bytes"] == sum(
        path.stat().st_size for path in store.glob("*/*"))
    assert "2 streams" in totup("info").stdout
