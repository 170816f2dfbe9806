"""The store: overlap between writers, readers beside them, crashes and damage."""
import os
import random
import shutil
import struct
import threading

import pytest

from streams import NOON, RECORDER, RUN, S, TRACE, Stream, steady


@pytest.fixture
def store(tmp_path):
    return tmp_path / "default-store"


def by_command(totup, *options):
    return {row["command"]: int(row["cpu.time"])
            for row in totup.csv("query", "cpu.time", "--by", "command", *options)}


def trace(totup, store, start, end, **options):
    stream = Stream(totup, store, TRACE, resolution=0, **options)
    stream.slice("cpu.time", stream.main_thread("traced", 9), stream.cpu(0), start, end)
    stream.cover(start, end)
    return stream.close()


def test_a_trace_before_a_recorder_before_a_run(totup, store):
    steady(totup, store, "run", 0, 10 * S, role=RUN, owner=1).close()
    steady(totup, store, "recorder", 2 * S, 8 * S).close()
    # Its own clock differs, and it does not know the boot.
    trace(totup, store, 0, 2 * S, boot="", offset=NOON + 4 * S)
    assert by_command(totup) == {"run": 400, "recorder": 400, "traced": 2 * S}
    assert by_command(totup, "--since", "+3s", "--until", "+5s") == {"recorder": 100, "traced": S}
    assert totup.json("query", "cpu.time")["coverage"]["covered_ns"] == 10 * S


def test_a_tick_that_is_partly_overlapped_is_a_stated_gap(totup, store):
    steady(totup, store, "recorder", 0, 4 * S).close()
    trace(totup, store, S + S // 2, 2 * S)
    assert by_command(totup) == {"recorder": 300, "traced": S // 2}
    assert totup.json("query", "cpu.time")["coverage"]["gaps"] == [
        {"since": "2027-01-02T13:00:01.000000000Z", "until": "2027-01-02T13:00:01.500000000Z"}]


def test_overlap_is_settled_for_each_metric(totup, store):
    recorder = Stream(totup, store)
    recorder.add("cpu.user", recorder.program("p", 1), None, 0, 5)
    recorder.cover(0, S)
    recorder.close()
    trace(totup, store, 0, S)
    assert totup.json("query", "cpu.time,cpu.user")["total"] == {"cpu.time": S, "cpu.user": 5}


def test_the_second_recorder_fills_the_gaps_of_the_first(totup, store):
    first = steady(totup, store, "first", 0, 3 * S)
    first.cover(5 * S, 6 * S)
    first.close()
    # The wall clock was stepped in between, which does not move the boot clock.
    steady(totup, store, "second", S, 8 * S, offset=NOON + 60 * S).close()
    assert by_command(totup) == {"first": 300, "second": 400}


def test_other_hosts_boots_and_runs_do_not_overlap(totup, store):
    steady(totup, store, "a", 0, 2 * S).close()
    steady(totup, store, "b", 0, 2 * S, host="beta").close()
    steady(totup, store, "c", 0, 2 * S, boot="boot-2", offset=NOON + 60 * S).close()
    for owner, name in enumerate("de", 1):
        steady(totup, store, name, 10 * S, 12 * S, role=RUN, owner=owner).close()
    assert by_command(totup) == dict.fromkeys("abcde", 200)


def test_a_run_inside_a_run_counts_once(totup, store):
    steady(totup, store, "outer", 0, 4 * S, role=RUN, owner=1, ancestors=[9]).close()
    steady(totup, store, "inner", S, 6 * S, role=RUN, owner=2, ancestors=[5, 1, 9]).close()
    assert by_command(totup) == {"outer": 400, "inner": 200}


def test_a_step_of_the_wall_clock_loses_and_doubles_nothing(totup, store):
    stream = steady(totup, store, "p", 0, 5 * S)
    stream.describe(offset=NOON - 3 * S)
    thread, cpu = stream.main_thread("p", 7), stream.cpu(0)
    for tick in range(5 * S, 10 * S, S):
        stream.add("cpu.time", thread, cpu, tick, 100)
        stream.cover(tick, tick + S)
    stream.close()
    assert totup.csv("query", "cpu.time", "--by", "process") == [
        {"process": "p[7]", "cpu.time": "1000"}]
    answer = totup.json("query", "cpu.time", "--agg", "rate")
    assert answer["total"] == {"cpu.time": 100} and "went back" in answer["coverage"]["notes"][0]


def test_the_same_store_twice_counts_once(totup, store, tmp_path):
    steady(totup, store, "p", 0, 3 * S, role=RUN, owner=1).close()
    shutil.copytree(store, tmp_path / "copy")
    assert by_command(totup, "--store", store, "--store", tmp_path / "copy") == {"p": 300}


def test_readers_see_whole_ticks_while_writers_append_and_seal(totup, store):
    streams = [steady(totup, store, "p", 0, S, host=f"host{i}") for i in range(3)]
    stop = threading.Event()

    def write(stream):
        thread, cpu = stream.main_thread("p", 7), stream.cpu(0)
        while not stop.wait(0.01):
            tick = len(stream.covers) * S
            stream.add("cpu.time", thread, cpu, tick, 100)
            stream.cover(tick, tick + S)
            if tick // S % 3 == 0:
                stream.describe()
            stream.send()

    for stream in streams:
        stream.send()
    writers = [threading.Thread(target=write, args=[stream]) for stream in streams]
    for writer in writers:
        writer.start()
    try:
        for _ in range(30):
            before = len(streams[0].covers) - 1
            answer = totup.json("query", "cpu.time", "--where", "host=host0")
            coverage = answer["coverage"]
            assert answer["total"]["cpu.time"] == coverage["covered_ns"] // S * 100 >= before * 100
            assert not coverage["gaps"] and not coverage["notes"]
    finally:
        stop.set()
        for writer in writers:
            writer.join()
    ticks = sum(len(stream.close().covers) for stream in streams)
    assert by_command(totup) == {"p": ticks * 100}


def test_a_torn_log_keeps_its_whole_ticks_and_is_sealed_by_the_next_writer(totup, store):
    steady(totup, store, "before", 0, 5 * S).close(finish=False)
    log, = store.glob("live/*")
    os.truncate(log, log.stat().st_size - 3)
    assert by_command(totup) == {"before": 400}
    steady(totup, store, "after", 9 * S, 11 * S).close()
    assert by_command(totup) == {"before": 400, "after": 200}
    assert not list(store.glob("live/*"))


def test_an_unfinished_batch_leaves_nothing(totup, store):
    stream = steady(totup, store, "p", 0, 2 * S, role=TRACE)
    stream.describe()
    stream.send()
    assert by_command(totup) == {}
    stream.process.kill()
    stream.process.communicate()
    assert list(store.glob("tmp/*/*"))
    steady(totup, store, "q", 0, S).close()
    assert by_command(totup) == {"q": 100} and not list(store.glob("tmp/*"))


def test_a_long_recording_is_sealed_as_it_goes(totup, store):
    stream = steady(totup, store, "p", 0, 3 * 3600 * S + 60 * S, step=60 * S)
    stream.send()
    assert len(list(store.glob("segments/*"))) == 3
    assert by_command(totup) == {"p": 181 * 100}
    stream.close()


def test_unchanged_gauges_and_idle_tuples_cost_nothing(totup, tmp_path):
    def growth(processes):
        stream = Stream(totup, tmp_path / str(processes))
        cast = [stream.program("sleeper", pid) for pid in range(processes)]
        sizes = []
        for tick in range(300):
            for process in cast:
                stream.level("mem.rss", process, None, tick * S, (tick + 1) * S, process.index)
            stream.cover(tick * S, (tick + 1) * S)
            if tick in (0, 299):
                stream.send()
                sizes.append(next((tmp_path / str(processes)).glob("live/*")).stat().st_size)
        stream.close()
        answer = totup.json("query", "mem.rss", "--store", tmp_path / str(processes))
        assert answer["total"]["mem.rss"] == sum(process.index for process in cast)
        return sizes[1] - sizes[0]

    assert growth(100) == growth(1)


@pytest.mark.parametrize("sealed", [True, False], ids=["segment", "log"])
def test_damage_is_never_a_wrong_number(totup, store, sealed):
    steady(totup, store, "sound", 0, 3 * S, role=RECORDER).close()
    sound = set(store.glob("*/*"))
    steady(totup, store, "hurt", 10 * S, 14 * S).close(finish=sealed)
    victim, = set(store.glob("*/*")) - sound
    original = victim.read_bytes()
    rng = random.Random(1)
    places = [*range(0, 40, 4), *range(len(original) - 330, len(original), 6),
              *rng.sample(range(len(original)), 10)]
    for place in places:
        flipped = bytearray(original)
        flipped[place] ^= 1 << rng.randrange(8)
        victim.write_bytes(flipped if place % 5 else original[:place])
        answer = totup.json("query", "cpu.time", "--by", "command,cpu")
        ticks = answer["coverage"]["covered_ns"] // S
        assert answer["rows"][-1 if ticks > 6 else 0]["cpu.time"] == 300
        assert answer["total"]["cpu.time"] == ticks * 100
        # Only a log's end can be missing unannounced, as after a crash.
        if ticks < 7 and (sealed or (place % 5 and ticks < 6)):
            note, = answer["coverage"]["notes"]
            assert victim.name in note and "offset" in note


def test_a_newer_format_is_refused_untouched(totup, store):
    steady(totup, store, "p", 0, S).close()
    segment, = store.glob("segments/*")
    segment.write_bytes(b"totupseg" + struct.pack("<Ii", 2, ~2) + segment.read_bytes()[16:])
    assert "upgrade totup" in totup("query", "cpu.time", status=1).stderr
    (store / "format").write_text("totup store 2\n")
    before = sorted(store.rglob("*"))
    assert "upgrade totup" in totup("info", status=1).stderr
    with pytest.raises((AssertionError, BrokenPipeError)):
        steady(totup, store, "p", 0, S).close()
    assert sorted(store.rglob("*")) == before


def test_a_store_is_private_whatever_the_umask(totup, store):
    previous = os.umask(0)
    try:
        steady(totup, store, "p", 0, S).close()
        steady(totup, store, "p", 0, S).close(finish=False)
        trace(totup, store, 0, S)
    finally:
        os.umask(previous)
    assert {path.stat().st_mode & 0o777 for path in [store, *store.rglob("*")]} == {0o700, 0o600}


def test_a_tick_left_out_at_the_edge_is_a_stated_gap_too(totup, store):
    steady(totup, store, "run", 0, S, role=RUN, owner=1).close()
    steady(totup, store, "recorder", S // 2, 3 * S // 2).close()
    coverage = totup.json("query", "cpu.time")["coverage"]
    assert coverage["gaps"] == [
        {"since": "2027-01-02T13:00:00.000000000Z", "until": "2027-01-02T13:00:00.500000000Z"}]
    assert "left out" in coverage["notes"][0]


def test_a_recorders_processes_have_the_task_of_the_run_that_saw_them(totup, store):
    """The run is in a container with its own host name, and knows births only to 10 ms."""
    def write(stream, members):
        for pid, birth, task, amount in members:
            process = stream.resource({}, ["cc", None, task and "J", task], number=pid, birth=birth)
            stream.add("cpu.user", process, None, 0, amount)
        stream.cover(0, S)
        stream.close()

    write(Stream(totup, store, RUN, "container", owner=1), [(5, 30_000_000, "T", 90)])
    write(Stream(totup, store), [(5, 33_000_001, None, 100), (5, 900_000_000, None, 20)])
    assert totup.json("query", "cpu.user", "--by", "job,task")["rows"] == [
        {"job": "J", "task": "T", "cpu.user": 100}, {"job": None, "task": None, "cpu.user": 20}]


def test_what_a_run_could_not_attribute_is_still_its_tasks(totup, store):
    stream = Stream(totup, store, RUN, owner=1)
    nobody = stream.resource({}, [None, None, "J", "T"], number=2**64 - 1)
    stream.add("cpu.user", nobody, None, 0, 70)
    stream.cover(0, S)
    stream.close()
    answer = totup.json("query", "cpu.user", "--by", "task,command,process,pid,unit")
    assert list(answer["rows"][0].values()) == ["T", *["(unattributed)"] * 4, 70]
    assert answer["coverage"]["metrics"]["cpu.user"]["unattributed"] == 70


def test_a_stalled_recorder_shows_in_the_resolution(totup, store):
    stream = steady(totup, store, "p", 0, S)
    stream.cover(S, 6 * S)
    stream.close()
    assert totup.json("query", "cpu.time")["coverage"]["resolution_ns"] == 5 * S
