"""CTF field classes, each of which describes itself in TSDL and in JSON, and writes its values."""
import struct
from dataclasses import dataclass, field

SCOPES = {
    "packet-context": "stream.packet.context",
    "event-record-common-context": "stream.event.context",
    "event-record-payload": "event.fields",
}
ORDERS = {"le": "little", "be": "big"}


class Bits:
    """A packet that is being written."""

    def __init__(self, order):
        self.order = order
        self.bytes = bytearray()
        self.size = 0

    def align(self, bits):
        self.size += -self.size % bits
        self.bytes += bytes(-(-self.size // 8) - len(self.bytes))

    def put_bytes(self, data):
        self.align(8)
        self.bytes += data
        self.size += 8 * len(data)

    def put(self, value, bits, order):
        value &= (1 << bits) - 1
        if self.size % 8 == 0 and bits % 8 == 0:
            return self.put_bytes(value.to_bytes(bits // 8, ORDERS[order]))
        for i in range(bits):
            if self.size % 8 == 0:
                self.bytes.append(0)
            if order == "le":
                self.bytes[-1] |= (value >> i & 1) << self.size % 8
            else:
                self.bytes[-1] |= (value >> bits - 1 - i & 1) << 7 - self.size % 8
            self.size += 1


@dataclass
class At:
    """A field's location. None in the path goes up, which TSDL does by itself."""

    path: list
    origin: str = None

    def tsdl(self):
        names = [name for name in self.path if name]
        return ".".join([SCOPES[self.origin], *names] if self.origin else names)

    def json(self):
        path = [name and name.removeprefix("_") for name in self.path]
        return {"path": path, **({"origin": self.origin} if self.origin else {})}


class Class:
    align = 8

    def declare(self, name):
        return f"{self.tsdl()} {name}"


@dataclass
class Int(Class):
    bits: int
    align: int = 8
    signed: bool = False
    order: str = None
    role: str = None
    labels: dict = None
    kind: str = None
    reverse: bool = False
    extra: str = ""

    def tsdl(self):
        text = (f"integer {{ size = {self.bits}; align = {self.align}; "
                f"signed = {str(self.signed).lower()}; {self.extra}"
                + (f"byte_order = {self.order}; " if self.order else "")
                + ("map = clock.monotonic.value; " if "clock" in (self.role or "") else "") + "}")
        if not self.labels:
            return text
        labels = (f'"{name}" = {low} ... {high}' for name, (low, high) in self.labels.items())
        return f"enum : {text} {{ {', '.join(labels)} }}"

    def json(self, order):
        order = self.order or order
        kind = self.kind or ("signed-integer" if self.signed else "unsigned-integer")
        out = {"type": f"fixed-length-{kind}", "length": self.bits, "alignment": self.align,
               "byte-order": f"{ORDERS[order]}-endian"}
        if self.reverse:
            out["bit-order"] = "last-to-first" if order == "le" else "first-to-last"
        return {**out, "roles": [self.role]} if self.role else out

    def write(self, out, value):
        if self.reverse:
            value = int(f"{value & (1 << self.bits) - 1:0{self.bits}b}"[::-1], 2)
        out.align(self.align)
        out.put(value, self.bits, self.order or out.order)


class Double(Int):
    def __init__(self):
        super().__init__(64, 32, kind="floating-point-number")

    def tsdl(self):
        return "floating_point { exp_dig = 11; mant_dig = 53; align = 32; }"

    def write(self, out, value):
        super().write(out, int.from_bytes(struct.pack("<d", value), "little"))


@dataclass
class Varint(Class):
    signed: bool = False
    role: str = None

    def json(self, order):
        out = {"type": f"variable-length-{'signed' if self.signed else 'unsigned'}-integer"}
        return {**out, "roles": [self.role]} if self.role else out

    def write(self, out, value):
        while not (-64 <= value < 64 if self.signed else value < 128):
            out.put_bytes(bytes([value & 127 | 128]))
            value >>= 7
        out.put_bytes(bytes([value & 127]))


@dataclass
class String(Class):
    encoding: str = "utf-8"

    def tsdl(self):
        return "string"

    def json(self, order):
        return {"type": "null-terminated-string", "encoding": self.encoding}

    def write(self, out, value):
        out.put_bytes((value + "\0").encode(self.encoding))


@dataclass
class Array(Class):
    element: Class
    length: object  # A number, or an At.

    @property
    def align(self):
        return self.element.align

    def declare(self, name):
        length = self.length.tsdl() if isinstance(self.length, At) else self.length
        return self.element.declare(f"{name}[{length}]")

    def sized(self, kind):
        if isinstance(self.length, At):
            return {"type": f"dynamic-length-{kind}", "length-field-location": self.length.json()}
        return {"type": f"static-length-{kind}", "length": self.length}

    def json(self, order):
        return {**self.sized("array"), "element-field-class": self.element.json(order)}

    def write(self, out, value):
        out.align(self.align)
        for item in value:
            self.element.write(out, item)


class Bytes(Array):
    """A blob, or a counted string."""

    def __init__(self, length, kind="string", role=None):
        super().__init__(Int(8, extra="encoding = UTF8; " if kind == "string" else ""), length)
        self.kind = kind
        self.role = role

    def json(self, order):
        return {**self.sized(self.kind), **({"roles": [self.role]} if self.role else {})}

    def write(self, out, value):
        data = value.encode() if isinstance(value, str) else value
        out.put_bytes(data if isinstance(self.length, At) else data.ljust(self.length, b"\0"))


@dataclass
class Struct(Class):
    members: dict = field(default_factory=dict)
    least: int = 1

    @property
    def align(self):
        return max([self.least, *(member.align for member in self.members.values())])

    def body(self):
        return "".join(f"\t{member.declare(name)};\n" for name, member in self.members.items())

    def tsdl(self):
        return f"struct {{\n{self.body()}}} align({self.least})"

    def json(self, order):
        return {"type": "structure", "minimum-alignment": self.least, "member-classes": [
            {"name": name.removeprefix("_"), "field-class": member.json(order)}
            for name, member in self.members.items()]}

    def write(self, out, value):
        out.align(self.align)
        for name, member in self.members.items():
            member.write(out, value[name.removeprefix("_")])


@dataclass
class Variant(Class):
    """Its value is the option's name and that option's value."""

    selector: At
    labels: dict
    options: dict
    align = 1

    def tsdl(self):
        return f"variant <{self.selector.tsdl()}> {{\n{Struct(self.options).body()}}}"

    def json(self, order):
        return {"type": "variant", "selector-field-location": self.selector.json(), "options": [
            {"selector-field-ranges": [self.labels[name]], "field-class": option.json(order)}
            for name, option in self.options.items()]}

    def write(self, out, value):
        self.options[value[0]].write(out, value[1])


@dataclass
class Optional(Class):
    selector: At
    content: Class
    ranges: list = None
    align = 1

    def json(self, order):
        return {"type": "optional", "selector-field-location": self.selector.json(),
                "field-class": self.content.json(order),
                **({"selector-field-ranges": self.ranges} if self.ranges else {})}

    def write(self, out, value):
        if value is not None:
            self.content.write(out, value)
