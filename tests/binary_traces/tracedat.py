"""trace.dat, versions 6 and 7."""
import zlib

from .compress import zstd
from .tracefs import Kernel
from .workload import LOST, by_cpu

PADDING, TIME_EXTEND, TIME_STAMP = 29, 30, 31
DATE, BUFFER, CLOCK, UNAME, OFFSET, CPU_COUNT, TSC_TO_NS = 1, 3, 4, 5, 7, 8, 14


class TraceDat:
    """With `oddities`, pages also hold absolute times, discarded records and long headers."""

    def __init__(self, kernel=None, version=6, compression="none", clock="local", options=(),
                 names=b"", oddities=False):
        self.kernel, self.version, self.compression = kernel or Kernel(), version, compression
        self.clock, self.names, self.oddities = clock, names, oddities
        self.options = [(UNAME, b"Linux box 6.1.0 x86_64\0"), *options]

    def header(self, kind, delta):
        big = self.kernel.order == ">"
        return self.kernel.pack("I", kind << 27 | delta if big else delta << 5 | kind)

    def entry(self, record, delta, number):
        pack, before = self.kernel.pack, b""
        odd = number % 7 if self.oddities else 0
        if odd == 1:
            before = self.header(TIME_STAMP, record.time % 2**27) + pack("I", record.time >> 27)
            delta = 0
        elif delta >= 2**27:
            before, delta = self.header(TIME_EXTEND, delta % 2**27) + pack("I", delta >> 27), 0
        elif odd == 2 and delta:
            before, delta = self.header(PADDING, 1) + pack("I", 12) + b"\xff" * 8, delta - 1
        data = self.kernel.raw(record)
        data += bytes(-len(data) % 4)
        if odd == 3 or len(data) > 112:
            return before + self.header(0, delta) + pack("I", len(data) + 4) + data
        return before + self.header(len(data) // 4, delta) + data

    def pages(self, records):
        """One CPU's ring buffer."""
        kernel, pages, missed, last = self.kernel, [], 0, 0
        room = kernel.page - kernel.page_header - kernel.long
        for number, record in enumerate(records):
            if record.name == LOST:
                missed = record.fields["count"]
                continue
            entry = self.entry(record, record.time - last, number) if pages else b""
            if not pages or missed or len(pages[-1][2]) + len(entry) > room:
                pages.append((record.time, missed, bytearray()))
                entry, missed = self.entry(record, 0, number), 0
            pages[-1][2].extend(entry)
            last = record.time
        long = kernel.long_code
        return b"".join(
            (kernel.pack("Q" + long, time, len(body) | (3 << 30 if missed else 0)) + body
             + kernel.pack(long, missed)).ljust(kernel.page, b"\0") for time, missed, body in pages)

    def option(self, number, data):
        return self.kernel.pack("H", number) + self.kernel.counted("I", data)

    def place(self, out, rings):
        """Appends the rings, and gives their offsets and sizes."""
        places = []
        for ring in rings:
            out += bytes(-len(out) % self.kernel.page)
            places.append((len(out), len(ring)))
            out += ring
        return places

    def version6(self, instances):
        kernel = self.kernel
        cpus = max(map(len, instances))
        out = bytearray(kernel.preamble(b"6", self.names) + kernel.pack("I", cpus) + b"options  \0")
        out += b"".join(self.option(*option) for option in [(CLOCK, b""), *self.options])
        pointers = [None]
        for number in range(1, len(instances)):
            pointers.append(len(out) + 6)
            out += self.option(BUFFER, bytes(8) + b"extra%d\0" % number)
        out += bytes(2)
        for pointer, rings in zip(pointers, instances):
            if pointer:
                out[pointer:pointer + 8] = kernel.pack("Q", len(out))
            out += b"flyrecord\0"
            table = len(out)
            out += bytes(16 * cpus) + kernel.counted("Q", f"[{self.clock}] global\n".encode())
            places = self.place(out, rings + [b""] * (cpus - len(rings)))
            out[table:table + 16 * cpus] = b"".join(kernel.pack("QQ", *place) for place in places)
        return bytes(out)

    def block(self, data):
        packed = (zstd if self.compression == "zstd" else zlib.compress)(data)
        return self.kernel.pack("II", len(packed), len(data)) + packed

    def chunks(self, ring):
        step = 10 * self.kernel.page
        blocks = [self.block(ring[at:at + step]) for at in range(0, len(ring), step)]
        return self.kernel.pack("I", len(blocks)) + b"".join(blocks) if ring else b""

    def version7(self, instances):
        kernel, packed = self.kernel, self.compression != "none"
        out = bytearray(kernel.start(b"7") + self.compression.encode() + b"\0001\0" + bytes(8))
        pointer = len(out) - 8
        options = [*self.options, (CPU_COUNT, kernel.pack("I", max(map(len, instances))))]
        for number, data in [(16, kernel.page_description()), (17, bytes(4)),
                             (18, kernel.formats()), (21, kernel.counted("Q", self.names))]:
            options.append((number, kernel.pack("Q", len(out))))
            out += kernel.pack("HHI", number, packed, 0)
            out += kernel.counted("Q", self.block(data) if packed else data)
        for number, rings in enumerate(instances):
            start = len(out)
            out += bytes(16)
            places = self.place(out, map(self.chunks, rings) if packed else rings)
            out[start:start + 16] = kernel.pack("HHIQ", BUFFER, packed, 0, len(out) - start - 16)
            table = [kernel.pack("IQQ", cpu, *place)
                     for cpu, place in enumerate(places) if place[1]]
            name = f"extra{number}" if number else ""
            options.append((BUFFER, kernel.pack("Q", start) + f"{name}\0{self.clock}\0".encode()
                            + kernel.pack("II", kernel.page, len(table)) + b"".join(table)))
        out[pointer:pointer + 8] = kernel.pack("Q", len(out))
        listed = b"".join(self.option(*option) for option in [*options, (0, bytes(8))])
        return bytes(out + kernel.pack("HHI", 0, 0, 0) + kernel.counted("Q", listed))

    def around(self, *instances):
        """The file, given each instance's list of rings."""
        return (self.version6 if self.version == 6 else self.version7)(instances)

    def write(self, *instances):
        """The file, given each instance's records."""
        return self.around(*([self.pages(own) for own in by_cpu(records)] if records else []
                             for records in instances))
