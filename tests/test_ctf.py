"""CTF 1.8 and CTF 2: generated traces against the workload's own books, and public ones."""
import json
from collections import Counter
from dataclasses import replace
from uuid import UUID

import pytest

from ctf_oracle import FileBooks, fields_of, records
from ctf_workload import THREADS, Workload, cpu_times, slices
from ctf_writer import Writer

WORK = Workload()
RUNS = list(slices(WORK.events))
UNATTRIBUTED = "(unattributed)"

LAYOUTS = [
    dict(layout="compact", order="le", metadata_header=37),
    dict(layout="compact", order="be", contexts=True, channels=2, tables=True),
    dict(layout="large", order="le", channels=2, frequency=2_500_000_000, offset_cycles=10**10),
    dict(layout="large", order="be", metadata_header=37, frequency=10**6, offset_cycles=10**7 + 5),
    dict(layout="aligned", order="le", contexts=True),
    dict(layout="aligned", order="be", offset_s=0, offset_cycles=1_600_000_000_123_456_789),
    dict(layout="perf", order="le", offset_s=0),
    dict(layout="odd", order="le", contexts=True),
    dict(layout="odd", order="be"),
]
WRITERS = [Writer(version, **layout) for version in (1, 2) for layout in LAYOUTS]
WRITERS.append(Writer(2, order="be", metadata_header=44))
BABELTRACE_WRITERS = [writer for writer in WRITERS if writer.version == 1]
WRITERS.append(Writer(frequency=10**7, offset_cycles=-123_456_789))


def writer_id(writer):
    return f"ctf{writer.version}-{writer.layout}-{writer.order}"


def instant(ns):
    return f"@{ns // 10**9}.{ns % 10**9:09}"


def totals(totup, trace, metric, by, *options):
    """The rows that are not zero, by their labels, which are numbers where they can be."""
    rows = totup.csv("query", metric, "--by", by, "--trace", trace, *options)
    sums = Counter()
    for row in rows:
        labels = (row[dimension] for dimension in by.split(","))
        sums[tuple(int(text) if text.isdigit() else text for text in labels)] += int(row[metric])
    return +sums


def assert_matches_workload(totup, trace):
    assert totals(totup, trace, "cpu.time", "cpu,tid") == cpu_times(RUNS)
    assert totals(totup, trace, "file.read_bytes", "pid,file") == +WORK.read_bytes


def clipped(runs, since, until):
    return [(cpu, tid, max(start, since), min(end, until)) for cpu, tid, start, end in runs
            if start < until and end > since]


@pytest.mark.parametrize("writer", WRITERS, ids=writer_id)
def test_every_layout_gives_the_workload(totup, tmp_path, writer):
    trace = writer.write(tmp_path / "trace", writer.packets(WORK.events))
    assert_matches_workload(totup, trace)

    since, until = WORK.events[100].time + 1, WORK.events[500].time - 1
    by_process = Counter()
    for (_, tid), time in cpu_times(clipped(RUNS, since, until)).items():
        by_process[f"worker-{THREADS[tid]}", THREADS[tid]] += time
    assert by_process == totals(totup, trace, "cpu.time", "command,pid",
                                "--since", instant(writer.offset_ns() + since),
                                "--until", instant(writer.offset_ns() + until))


@pytest.mark.parametrize("writer", BABELTRACE_WRITERS, ids=writer_id)
def test_babeltrace_reads_what_the_generator_meant(tmp_path, writer):
    seen = list(records(writer.write(tmp_path / "trace", writer.packets(WORK.events))))
    assert len(seen) == len(WORK.events)
    for (time, cpu, name, text), event in zip(seen, WORK.events):
        # At other frequencies it converts through floating point.
        assert abs(time - writer.offset_ns() - event.time) <= (writer.frequency != 10**9)
        assert (cpu, name) == (event.cpu, writer.event_name(event.name))
        fields = fields_of(text.rpartition("}, {")[2])
        for key in fields.keys() & event.fields.keys():
            # For an empty string, version 2.0 shows the one before.
            assert fields[key] == event.fields[key] or event.fields[key] == ""


def test_tsdl_in_its_other_spellings(totup, tmp_path):
    trace = tmp_path / "trace"
    trace.mkdir()
    (trace / "metadata").write_text("""/* CTF 1.8 */
        typealias integer { size = 8; } := unsigned char;
        typealias integer { size = 0x10; align = 16; signed = TRUE; } := short, const half;
        typealias integer { size = 040; align = 8; } := int;
        typealias integer { size = 16U; } := struct task *;
        trace { byte_order = le; };
        env { width = 3; };
        callsite { name = "sched_switch"; line = 1; };
        enum shape : unsigned char { SMALL, "LARGE" = 5, OTHER = 6 ... 9, };
        variant padding { unsigned char SMALL; int LARGE; };
        struct header { int timestamp; };
        stream { event.header := struct header; };
        event {
            typedef unsigned char name_t[env.width];
            name = sched_switch;
            fields := struct {
                half prev_tid:12, next_tid:9;
                const enum shape shape;
                variant padding <shape> padding;
                struct task *task;
                name_t prev_comm, next_comm;
            };
        };""")
    (trace / "stream").write_bytes(
        bytes.fromhex("10000000 0000 0700 00 ff ffff") + b"idlone"
        + bytes.fromhex("74000000 07f0 00fe 05 ffffffff ffff") + b"oneidl")
    assert totals(totup, trace, "cpu.time", "thread") == {("one[7]",): 100}


def test_contexts_stand_in_for_switches_and_the_state_dump(totup, tmp_path):
    writer = Writer(contexts=True)
    del writer.payloads["sched_switch"]
    calls = [event for event in WORK.events if event.name.startswith("syscall")]
    trace = writer.write(tmp_path / "trace", writer.packets(calls))
    assert totals(totup, trace, "file.read_bytes", "command,file") == {
        (f"worker-{pid}", UNATTRIBUTED if path.startswith("/input") else path): size
        for (pid, path), size in WORK.read_bytes.items() if size}


def test_rotated_files_join_in_order_of_time(totup, tmp_path):
    for writer in Writer(), Writer(layout="aligned"):
        trace = writer.write(tmp_path / writer.layout, writer.packets(WORK.events, 20),
                             lambda packet: f"_{(packet.sequence // 2 + 3) * 7 % 10}")
        assert_matches_workload(totup, trace)


def test_chunks_of_a_session_are_one_trace(totup, tmp_path):
    writer = Writer(channels=2)
    packets = writer.packets(WORK.events, 20)
    session = tmp_path / "session"
    for chunk in range(3):
        writer.write(session / "archives" / f"chunk-{9 + chunk}" / "kernel",
                     [packet for packet in packets if min(packet.sequence // 2, 2) == chunk])
    program = Writer(domain="ust", uuid=UUID(int=1))
    program.write(session / "archives/chunk-9/ust/uid/0/64-bit", program.packets(WORK.events))
    assert_matches_workload(totup, session)


def test_snapshots_count_once_and_leave_gaps_uncovered(totup, tmp_path):
    writer = Writer()
    packets = [packet for packet in writer.packets(WORK.events, 20) if packet.cpu == 0]
    for number, part in enumerate([packets[:3], packets[1:5], packets[7:]]):
        writer.write(tmp_path / "session" / f"snapshot-{number}" / "kernel", part)

    expected = Counter()
    for part in packets[:5], packets[7:]:
        expected += cpu_times(clipped([run for run in RUNS if run[0] == 0],
                                      part[0].begin, part[-1].events[-1].time))
    assert totals(totup, tmp_path / "session", "cpu.time", "cpu,tid") == expected


def test_a_trace_of_user_space_alone_is_refused(totup, tmp_path):
    writer = Writer(domain="ust")
    trace = writer.write(tmp_path / "trace", writer.packets(WORK.events))
    assert "not of the kernel" in totup("import", trace, status=1).stderr


def with_doubt(cpu, since, until):
    """The times when every run on the CPU that touches the range has lost its thread."""
    return cpu_times((on, UNATTRIBUTED if on == cpu and start < until and end >= since else tid,
                      start, end) for on, tid, start, end in RUNS)


def test_discarded_events_leave_their_run_unattributed(totup, tmp_path):
    writer = Writer(layout="aligned")
    packets = writer.packets(WORK.events)
    own = [packet for packet in packets if packet.cpu == 1]
    for packet in own[2:]:
        packet.discarded = 17
    trace = writer.write(tmp_path / "trace", packets)
    assert totals(totup, trace, "cpu.time", "cpu,tid") == with_doubt(1, own[2].end, own[2].end)
    assert ", 17 lost" in totup("import", trace).stdout


def test_events_discarded_between_packets_are_counted_once(totup, tmp_path):
    writer = Writer()
    packets = writer.packets(WORK.events)
    before, after = packets[-2:]
    before.end, after.discarded = before.events[-1].time, 5
    trace = writer.write(tmp_path / "trace", packets)
    assert ", 5 lost" in totup("import", trace).stdout
    times = totals(totup, trace, "cpu.time", "cpu,tid", "--where", f"cpu={after.cpu}",
                   "--since", instant(writer.offset_ns() + before.end),
                   "--until", instant(writer.offset_ns() + after.begin))
    assert times == {(after.cpu, UNATTRIBUTED): after.begin - before.end}


def test_a_missing_packet_is_unattributed(totup, tmp_path):
    writer = Writer(2)
    packets = writer.packets(WORK.events)
    missing = packets.pop(2)
    trace = writer.write(tmp_path / "trace", packets)
    assert (totals(totup, trace, "cpu.time", "cpu,tid")
            == with_doubt(0, missing.begin, missing.end))


def test_a_loss_in_another_channel_leaves_cpu_time_alone(totup, tmp_path):
    writer = Writer(channels=2)
    packets = [replace(packet, discarded=packet.stream * packet.sequence)
               for packet in writer.packets(WORK.events)]
    trace = writer.write(tmp_path / "trace", packets)
    assert totals(totup, trace, "cpu.time", "cpu,tid") == cpu_times(RUNS)


def test_time_that_steps_back_harms_nothing(totup, tmp_path):
    writer = Writer()
    packets = writer.packets(WORK.events)
    for packet in packets:
        for i, event in enumerate(packet.events[1:], 1):
            if event.name == "irq_handler_entry":
                packet.events[i] = event._replace(time=packet.events[i - 1].time - 5000)
    assert_matches_workload(totup, writer.write(tmp_path / "trace", packets))


class Victim:
    """A trace, and places in the third packet of CPU 1 at which to damage it."""

    def __init__(self, folder, writer):
        packets = writer.packets(WORK.events)
        self.own = [packet for packet in packets if (packet.stream, packet.cpu) == (0, 1)]
        self.trace = writer.write(folder / "trace", packets)
        self.file = self.trace / "channel0_1"
        self.packet = sum(len(writer.encode(packet)[0]) for packet in self.own[:2])
        self.events = [self.packet + offset for offset in writer.encode(self.own[2])[1]]

    def patch(self, offset, data):
        with open(self.file, "r+b") as file:
            file.seek(offset)
            file.write(data)

    def assert_stops(self, totup, offset, whole_events, cause):
        message = totup("import", self.trace).stderr
        assert f"{self.file}: stopped at offset {offset}: " in message and cause in message
        end = (self.own[1].events + self.own[2].events[:whole_events])[-1].time
        runs = [run for run in RUNS if run[0] != 1]
        runs += clipped([run for run in RUNS if run[0] == 1], 0, end)
        assert totals(totup, self.trace, "cpu.time", "cpu,tid") == cpu_times(runs)


@pytest.mark.parametrize("where", ["header", "event", "between events", "padding"])
def test_a_truncated_stream_imports_up_to_the_cut(totup, tmp_path, where):
    victim = Victim(tmp_path, Writer())
    size, offset, whole_events = {
        "header": (victim.packet + 30, victim.packet, 0),
        "event": (victim.events[11] - 1, victim.events[10], 10),
        "between events": (victim.events[10], victim.events[10], 10),
        "padding": (victim.events[-1] + 1, victim.events[-1], 40),
    }[where]
    victim.file.write_bytes(victim.file.read_bytes()[:size])
    victim.assert_stops(totup, offset, whole_events, "the file ends within")


def test_nobody_is_charged_after_the_channel_of_switches_ends(totup, tmp_path):
    victim = Victim(tmp_path, Writer(channels=2, contexts=True))
    victim.file.write_bytes(victim.file.read_bytes()[:victim.events[10]])
    end = victim.own[2].events[9].time
    times = totals(totup, victim.trace, "cpu.time", "cpu,tid", "--where", "cpu=1")
    del times[1, UNATTRIBUTED]
    assert times == cpu_times(clipped([run for run in RUNS if run[0] == 1], 0, end))


def test_a_channel_that_begins_late_leaves_the_start_unattributed(totup, tmp_path):
    writer = Writer(channels=2)
    packets = [packet for packet in writer.packets(WORK.events)
               if (packet.stream, packet.cpu) != (0, 1) or packet.sequence > 0]
    begin = next(packet.begin for packet in packets if packet.cpu == 1)
    first = min(start for cpu, _, start, _ in RUNS if cpu == 1 and start >= begin)
    times = totals(totup, writer.write(tmp_path / "trace", packets), "cpu.time", "cpu,tid",
                   "--where", "cpu=1", "--until", instant(writer.offset_ns() + first))
    assert times == {(1, UNATTRIBUTED): first - WORK.events[0].time}


@pytest.mark.parametrize("at, data, cause", [
    (0, b"\0", "no CTF packet begins here"),
    (4, b"\0", "of another trace"),
    (20, b"\5", "has no stream 5"),
    (39, b"\x7f", "146 years"),
    (55, b"\1", "cannot have"),
    (56, bytes(8), "cannot have"),
    (70, b"\1", "past the limit"),
])
def test_a_damaged_packet_ends_its_file(totup, tmp_path, at, data, cause):
    victim = Victim(tmp_path, Writer())
    victim.patch(victim.packet + at, data)
    victim.assert_stops(totup, victim.packet, 0, cause)


@pytest.mark.parametrize("at, data, cause", [
    (0, b"\x63", "has no event 99"),
    (10, b"\1", "time is far from"),
])
def test_a_damaged_event_ends_its_file(totup, tmp_path, at, data, cause):
    victim = Victim(tmp_path, Writer(layout="perf"))
    victim.patch(victim.events[7] + at, data)
    victim.assert_stops(totup, victim.events[7], 7, cause)


def tsdl_event(fields, before=""):
    return (f"/* CTF 1.8 */\ntypealias integer {{ size = 8; }} := t0;\n{before}"
            f"trace {{ byte_order = le; }};\n"
            f"event {{ name = sched_switch; fields := struct {{ {fields} }}; }};").encode()


def json_event(payload):
    fragments = [{"type": "preamble", "version": 2}, {"type": "data-stream-class"},
                 {"type": "event-record-class", "name": "e", "payload-field-class": payload}]
    return "".join("\x1e" + json.dumps(fragment) for fragment in fragments).encode()


def doubling(levels):
    return "".join(f"typedef struct {{ t{n} a, b; }} t{n + 1}; " for n in range(levels))


BAD_METADATA = [
    (tsdl_event("t0 a b;"), "line 4: b stands where ';' should be"),
    (tsdl_event("t9 a;"), "line 4: t9 is not declared"),
    (tsdl_event("t0 a[later]; t0 later;"), 'length or selector of "a"'),
    (tsdl_event("integer { size = 8; align = 3; } a;"), "power of two"),
    (tsdl_event("t0 a[4294967296][4294967296];"), "larger than the limit"),
    (tsdl_event("struct {" * 100_000), "nest deeper"),
    (tsdl_event("t0 a" + "[1]" * 100_000), "nest deeper"),
    (tsdl_event("t25 a;", doubling(25)), "expands to more than the limit"),
    (tsdl_event("t0 a;" * 1_000_001), "more declarations than the limit"),
    (tsdl_event("t0 a;", "clock { freq = 0; };"), "no frequency"),
    (tsdl_event("t0 a;")[:-4], "the text ends"),
    (Writer(metadata_header=37).metadata()[:2100], "offset 2048: the file ends within a packet"),
    (json_event({"type": "quaternion"}), 'fragment 3: CTF 2 has no field class "quaternion"'),
    (json_event({"type": "static-length-blob"}), '"length" is missing'),
    (json_event("nobody"), 'no alias is named "nobody"'),
    (json_event("cut")[:-3], "cut short"),
    (b"\x1e" + b"[" * 100_000, "nest deeper"),
    (b'\x1e{"type": "preamble", "version": 2, "extensions": {"a": {"b": 1}}}', "an extension"),
]


@pytest.mark.parametrize("text, cause", BAD_METADATA, ids=[cause for _, cause in BAD_METADATA])
def test_bad_metadata_is_refused_with_its_cause(totup, tmp_path, text, cause):
    trace = tmp_path / "trace"
    trace.mkdir()
    (trace / "metadata").write_bytes(text)
    (trace / "stream").write_bytes(bytes(100))
    message = totup("import", trace, status=1).stderr
    assert f"{trace}: metadata: " in message and cause in message


@pytest.mark.parametrize("fields, cause", [
    ("", "an event has no size"),
    ("integer { size = 64; } n; t0 a[n];", "ends within an event"),
    ("integer { size = 64; } n; string a[n];", "ends within an event"),
    ("integer { size = 64; } n; t0 zero; struct { t0 a[zero]; } b[n]; t0 c[99];",
     "ends within an event"),
    ("enum : t0 { A } k; variant <k> { t0 A; } v;", "selects no option"),
])
def test_events_that_cannot_end_are_refused(totup, tmp_path, fields, cause):
    trace = tmp_path / "trace"
    trace.mkdir()
    (trace / "metadata").write_bytes(tsdl_event(fields))
    (trace / "stream").write_bytes(b"\xff" * 8 + bytes(8))
    message = totup("import", trace, status=1).stderr
    assert "stream: stopped at offset 0: " in message and cause in message


def test_buckets_match_trace_compass(totup, shared):
    expected = json.loads((shared / "traces/expected/bug446190.tracecompass-cpu.json").read_text())
    total, thread = (series["yValues"] for series in expected["series"])
    edges = [1412670961211260539 + x - 1 for x in expected["xValues"]]
    for i, (since, until) in enumerate(zip(edges, edges[1:]), 1):
        times = totals(totup, shared / "traces/ctf/bug446190", "cpu.time", "tid",
                       "--since", instant(since), "--until", instant(until))
        assert sum(times.values()) == round(total[i] / 100 * (until - since))
        assert times[496, ] == round(thread[i] / 100 * (until - since))


@pytest.mark.parametrize("name", ["bug446190", "simple-kernel", "yum"])
def test_file_totals_match_a_sum_of_babeltraces_output(totup, shared, name):
    trace = shared / "traces/ctf" / name
    books = FileBooks(trace)
    if name == "yum":
        # One open has an empty path, for which babeltrace2 2.0 shows the one before.
        books.read[16878, "/lib64/libm.so.6"] = 832
    for metric, sums in ("file.read_bytes", books.read), ("file.write_bytes", books.written):
        expected = {key: size for key, size in sums.items() if key[1] and size}
        found = totals(totup, trace, metric, "pid,file")
        assert expected
        if sums is books.written:
            # The tracer writes its metadata before the dump names that file.
            metadata, = (key for key in found if key[1].endswith("/kernel/metadata"))
            expected[metadata] = (trace / "kernel/metadata").stat().st_size
        assert {key: size for key, size in found.items() if key[1].startswith("/")} == expected
