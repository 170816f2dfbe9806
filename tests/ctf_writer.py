"""Writes events as a CTF 1.8 or CTF 2 trace, in the layouts of LTTng, perf and neither."""
import json
import struct
from collections import namedtuple
from dataclasses import dataclass
from uuid import UUID

from ctf_fields import (Array, At, Bits, Bytes, Double, Int, Optional, String, Struct, Varint,
                        Variant)

Event = namedtuple("Event", "time cpu name tid pid fields")
NAME = "name"  # A thread's, of up to 16 bytes.
PATH = "path"

# A number is the size of a signed integer.
PAYLOADS = {
    "sched_switch": {"prev_comm": NAME, "prev_tid": 32, "prev_prio": 32, "prev_state": 64,
                     "next_comm": NAME, "next_tid": 32, "next_prio": 32},
    "irq_handler_entry": {"irq": 32, "name": PATH},
    "lttng_statedump_process_state": {"tid": 32, "pid": 32, "name": NAME},
    "lttng_statedump_file_descriptor": {"pid": 32, "fd": 32, "flags": 32, "filename": PATH},
    "syscall_entry_openat": {"dfd": 32, "filename": PATH, "flags": 32, "mode": 16},
    "syscall_exit_openat": {"ret": 64},
    "syscall_entry_read": {"fd": 32, "count": 64},
    "syscall_exit_read": {"ret": 64, "buf": 64},
    "syscall_entry_close": {"fd": 32},
    "syscall_exit_close": {"ret": 64},
}
PERF_NAMES = {"prev_tid": "prev_pid", "next_tid": "next_pid"}
CLOCK = "default-clock-timestamp"
EVENT_ID = "event-record-class-id"
CHOICES = {"none": (-9, 0), "words": (1, 1), "deep": (2, 3)}


def clutter(version):
    """Fields of every class, which a reader must pass over to reach those that matter."""
    members = {
        "_three": Int(3, 1),
        "_real": Double(),
        "_n": Int(5, 1),
        "_which": Int(7, 1, signed=True, labels=CHOICES),
        "_choice": Variant(At(["_which"]), CHOICES, {
            "none": Struct(),
            "words": Array(String(), At(["_n"])),
            "deep": Array(Struct({
                "_m": Int(11, 16),
                "_grid": Array(Array(Int(13, 4), At(["_m"])), 2),
                "_outer": Array(Int(24, 32), At([None, "_n"])),
            }), At(["_clutter", "_n"], "event-record-payload")),
        }),
        "_per_cpu": Array(Int(9, 1), At(["cpu_id"], "packet-context")),
        "_counted": Bytes(At(["_level"], "event-record-common-context")),
    }
    if version == 2:
        members.update({
            "_present": Int(1, 1, kind="boolean"),
            "_maybe": Optional(At(["_present"]), String("utf-16le")),
            "_size": Varint(),
            "_perhaps": Optional(At(["_size"]), String("utf-32be"), [[0, 0], [200, 300]]),
            "_blob": Bytes(At(["_size"]), "blob"),
            "_wide": Int(128, kind="bit-array"),
            "_either": Variant(At(["_which"]), CHOICES, {
                "none": Struct({"_k": Int(8)}),
                "words": Struct({"_pad": Int(16), "_k": Int(32)}),
                "deep": Struct({"_k": Varint()}),
            }),
            "_through": Array(Int(16), At(["_either", "_k"])),
        })
    return Struct(members)


def clutter_value(event):
    seed = event.time // 1000
    n, m, size, k = seed % 4, seed % 3, seed % 5 * 70, seed % 7
    which = (-3, 0, 1, 2, 3)[seed // 7 % 5]
    label = next(name for name, (low, high) in CHOICES.items() if low <= which <= high)
    deep = {"m": m, "grid": [[8191] * m] * 2, "outer": [1] * n}
    return {
        "three": 7, "real": 1.5, "n": n, "which": which,
        "choice": (label, {"none": {}, "words": ["word"] * n, "deep": [deep] * n}[label]),
        "per_cpu": [511] * event.cpu, "counted": "x" * (event.tid % 3),
        "present": seed % 2, "maybe": "a\u0100" if seed % 2 else None, "size": size,
        "perhaps": "wide" if size in (0, 210, 280) else None, "blob": b"\xff" * size, "wide": -1,
        "either": (label, {"k": k, "pad": 9}), "through": [3] * k,
    }


@dataclass
class Packet:
    stream: int
    cpu: int
    sequence: int
    events: list
    begin: int
    end: int
    discarded: int = 0


@dataclass
class Writer:
    """`layout` is compact, large or aligned (all LTTng's), perf, or odd (bit-packed, cluttered)."""

    version: int = 1
    layout: str = "compact"
    order: str = "le"
    metadata_header: int = 0  # The size of the metadata packets' headers; 0 for plain text.
    frequency: int = 10**9
    offset_s: int = 1_700_000_000
    offset_cycles: int = 0
    channels: int = 1  # With two, system calls have their own.
    contexts: bool = False
    tables: bool = False  # A state dump as from LTTng 2.12.
    domain: str = "kernel"
    uuid: UUID = UUID("7d1c7f0e-52a6-4b0b-9a53-3c1f6e0a9b42")

    def __post_init__(self):
        self.perf = self.layout == "perf"
        self.odd = self.layout == "odd"
        self.id_bits, self.time_bits = (16, 32) if self.layout == "large" else (5, 27)
        # Some ids are too large for a compact header.
        self.ids = {name: 7 * number for number, name in enumerate(PAYLOADS)}
        self.payloads = {name: self.payload(name) for name in PAYLOADS}
        self.packet_header, self.packet_context = self.packet_classes()
        self.event_header = self.header_class()
        self.context = self.context_class()

    def int(self, bits, **options):
        natural = self.layout == "aligned" and bits % 8 == 0
        packed = bits % 8 or self.perf or self.odd
        return Int(bits, bits if natural else 1 if packed else 8, **options)

    def packet_classes(self):
        header = Struct({
            "magic": Int(32, role="packet-magic-number"),
            "uuid": Bytes(16, "blob", "metadata-stream-uuid"),
            "stream_id": self.int(32, role="data-stream-class-id"),
        })
        context = Struct({
            "timestamp_begin": self.int(64, role=CLOCK),
            "timestamp_end": self.int(64, role="packet-end-default-clock-timestamp"),
            "content_size": self.int(64, role="packet-content-length"),
            "packet_size": self.int(64, role="packet-total-length"),
            "events_discarded": self.int(32, role="discarded-event-record-counter-snapshot"),
            "cpu_id": self.int(32),
        })
        # LTTng has these from 2.8.
        if self.layout in ("compact", "large"):
            header.members["stream_instance_id"] = self.int(64, role="data-stream-id")
            context.members["packet_seq_num"] = self.int(64, role="packet-sequence-number")
        return header, context

    def header_class(self):
        full = Struct({"id": self.int(32, role=EVENT_ID), "timestamp": self.int(64, role=CLOCK)})
        if self.perf:
            return Struct(full.members, 8)
        if self.odd and self.version == 2:
            return Struct({"id": Varint(role=EVENT_ID), "timestamp": Varint(role=CLOCK)})
        last = 2**self.id_bits - 1
        labels = {"compact": (0, last - 1), "extended": (last, last)}
        return Struct({
            "id": self.int(self.id_bits, role=EVENT_ID, labels=labels),
            "v": Variant(At(["id"]), labels, {
                "compact": Struct({"timestamp": self.int(self.time_bits, role=CLOCK)}),
                "extended": full,
            }),
        }, 32 if self.layout == "aligned" else 8)

    def context_class(self):
        members = {"_level": self.int(2)} if self.odd else {}
        if self.contexts:
            members.update(_procname=Bytes(17), _tid=self.int(32, signed=True),
                           _pid=self.int(32, signed=True))
        return Struct(members)

    def payload_field(self, name, kind):
        if kind == PATH or kind == NAME and self.perf:
            return String()
        if kind == NAME:
            return Bytes(16)
        if self.odd and self.version == 2 and name in ("ret", "dfd"):
            return Varint(signed=True)
        if self.odd:
            return self.int(kind if kind == 64 else kind - 3, signed=True,
                            reverse=self.version == 2 and name == "next_tid")
        return self.int(kind, signed=True)

    def payload(self, event):
        fields = dict(PAYLOADS[event])
        if self.tables and "statedump" in event:
            fields["file_table_address"] = 64
            if "descriptor" in event:
                del fields["pid"]
        members = {"_clutter": clutter(self.version)} if self.odd else {}
        if self.perf:
            members.update(perf_tid=self.int(32, signed=True), perf_pid=self.int(32, signed=True))
        for name, kind in fields.items():
            spelling = PERF_NAMES.get(name, name) if self.perf else "_" + name
            members[spelling] = self.payload_field(name, kind)
        return Struct(members)

    def stream_of(self, name):
        return int(self.channels == 2 and name.startswith("syscall"))

    def event_name(self, name):
        if not self.perf:
            return name
        call = name.replace("syscall_entry", "sys_enter").replace("syscall_exit", "sys_exit")
        return f"{'syscalls' if call != name else name.split('_')[0]}:{call}"

    def environment(self):
        return {"hostname": "traced", "domain": self.domain,
                "tracer_name": "perf" if self.perf else "lttng-modules"}

    def tsdl(self):
        environment = "".join(f'\t{key} = "{text}";\n' for key, text in self.environment().items())
        blocks = [
            "/* CTF 1.8 */",
            f'trace {{\n\tmajor = 1; minor = 8; uuid = "{self.uuid}"; byte_order = {self.order};\n'
            f"\tpacket.header := {self.packet_header.tsdl()};\n}};",
            f"env {{\n{environment}}};",
            f"clock {{ name = monotonic; freq = {self.frequency}; offset_s = {self.offset_s}; "
            f"offset = {self.offset_cycles}; }}; // The only clock.",
            f"typealias {self.event_header.tsdl()} := header_t;",
            f"typedef {self.packet_context.tsdl()} context_t;",
        ]
        blocks += [f"stream {{ id = {stream}; event.header := header_t; packet.context := "
                   f"context_t; event.context := {self.context.tsdl()}; }};"
                   for stream in range(self.channels)]
        blocks += [f'event {{ name = "{self.event_name(name)}"; id = {self.ids[name]:#x}; '
                   f"stream_id = {self.stream_of(name)}; fields := {payload.tsdl()}; }};"
                   for name, payload in self.payloads.items()]
        return "\n".join(blocks) + "\n"

    def json(self):
        order = self.order
        seconds, cycles = divmod(self.offset_cycles, self.frequency)
        fragments = [
            {"type": "preamble", "version": 2, "uuid": list(self.uuid.bytes)},
            {"type": "field-class-alias", "name": "header",
             "field-class": self.event_header.json(order)},
            {"type": "trace-class", "environment": self.environment(),
             "packet-header-field-class": self.packet_header.json(order)},
            {"type": "clock-class", "id": "monotonic", "frequency": self.frequency,
             "origin": "unix-epoch",
             "offset-from-origin": {"seconds": self.offset_s + seconds, "cycles": cycles}},
        ]
        fragments += [
            {"type": "data-stream-class", "id": stream, "default-clock-class-id": "monotonic",
             "packet-context-field-class": self.packet_context.json(order),
             "event-record-header-field-class": "header",
             "event-record-common-context-field-class": self.context.json(order)}
            for stream in range(self.channels)]
        fragments += [
            {"type": "event-record-class", "id": self.ids[name], "name": self.event_name(name),
             "data-stream-class-id": self.stream_of(name),
             "payload-field-class": payload.json(order)}
            for name, payload in self.payloads.items()]
        return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)

    def metadata(self):
        text = (self.tsdl() if self.version == 1 else self.json()).encode()
        if not self.metadata_header:
            return text
        order = "<" if self.order == "le" else ">"
        packets = b""
        for at in range(0, len(text), 900):
            piece = text[at:at + 900]
            header = struct.pack(
                order + "I16sIII5B3xI", 0x75d11d57, self.uuid.bytes, 0,
                8 * (self.metadata_header + len(piece)), 8 * 1024, 0, 0, 0,
                *((1, 8) if self.version == 1 else (2, 0)), 8 * self.metadata_header)
            packets += (header[:self.metadata_header] + piece).ljust(1024, b"\0")
        return packets

    def cycles(self, time):
        """Times are in ns after the clock's offset, and must fall on a cycle."""
        cycles, rest = divmod(time * self.frequency, 10**9)
        assert rest == 0
        return cycles

    def offset_ns(self):
        return self.offset_s * 10**9 + self.offset_cycles * 10**9 // self.frequency

    def write_event(self, out, event, before):
        number, cycles = self.ids[event.name], self.cycles(event.time)
        header = {"id": number, "timestamp": cycles}
        if "v" in self.event_header.members:
            last = 2**self.id_bits - 1
            fits = number < last and 0 <= cycles - self.cycles(before) < 2**self.time_bits
            header = {"id": number if fits else last,
                      "v": ("compact" if fits else "extended", header)}
        fields = {**event.fields, "perf_tid": event.tid, "perf_pid": event.pid,
                  **{new: event.fields.get(old) for old, new in PERF_NAMES.items()}}
        if self.odd:
            fields["clutter"] = clutter_value(event)
        self.event_header.write(out, header)
        self.context.write(out, {"level": event.tid % 3, "tid": event.tid, "pid": event.pid,
                                 "procname": f"worker-{event.pid}"})
        self.payloads[event.name].write(out, fields)

    def encode(self, packet):
        """The packet's bytes, and the offsets at which its events begin and the last one ends."""
        def headers(content, total):
            out = Bits(self.order)
            self.packet_header.write(out, {
                "magic": 0xc1fc1fc1, "uuid": self.uuid.bytes, "stream_id": packet.stream,
                "stream_instance_id": packet.cpu})
            self.packet_context.write(out, {
                "timestamp_begin": self.cycles(packet.begin), "content_size": content,
                "timestamp_end": self.cycles(packet.end), "packet_size": total,
                "events_discarded": packet.discarded, "cpu_id": packet.cpu,
                "packet_seq_num": packet.sequence})
            return out

        out = headers(0, 0)
        offsets = [len(out.bytes)]
        for event, before in zip(packet.events, [packet.begin, *(e.time for e in packet.events)]):
            self.write_event(out, event, before)
            offsets.append(len(out.bytes))
        content = out.size
        out.align(8 if self.odd else 8 * 512)
        out.bytes[:offsets[0]] = headers(content, out.size).bytes
        return bytes(out.bytes), offsets

    def packets(self, events, per_packet=40):
        """Each packet ends as the next begins, and the first at the start of the trace."""
        streams = {}
        for event in events:
            streams.setdefault((self.stream_of(event.name), event.cpu), []).append(event)
        packets = []
        for (stream, cpu), own in sorted(streams.items()):
            for sequence, at in enumerate(range(0, len(own), per_packet)):
                begin = own[at].time if at or self.perf else events[0].time
                end = own[min(at + per_packet, len(own) - 1)].time
                packets.append(Packet(stream, cpu, sequence, own[at:at + per_packet], begin, end))
        return packets

    def write(self, folder, packets, name=lambda packet: ""):
        """`name` adds to the name of the packet's file."""
        folder.mkdir(parents=True)
        (folder / "metadata").write_bytes(self.metadata())
        for packet in packets:
            with open(folder / f"channel{packet.stream}_{packet.cpu}{name(packet)}", "ab") as file:
                file.write(self.encode(packet)[0])
        return folder
