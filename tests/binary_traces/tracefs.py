"""The kernel's raw tracepoint records, and the format files that describe them."""
import re
import struct

from .workload import NOISE

TASK = "char comm[16], pid_t pid, int prio"
REQUEST = "dev_t dev, sector_t sector, unsigned int nr_sector, {}, char rwbs[8]"
TRACEPOINTS = {
    "sched:sched_switch": "char prev_comm[16], pid_t prev_pid, int prev_prio, long prev_state, "
                          "char next_comm[16], pid_t next_pid, int next_prio",
    "sched:sched_waking": f"{TASK}, int target_cpu",
    "sched:sched_process_fork": "__data_loc char[] parent_comm, pid_t parent_pid, "
                                "__rel_loc char[] child_comm, pid_t child_pid",
    "sched:sched_process_exec": "__data_loc char[] filename, pid_t pid, pid_t old_pid",
    "block:block_rq_issue": REQUEST.format("unsigned int bytes"),
    "block:block_rq_complete": REQUEST.format("int error"),
    "raw_syscalls:sys_enter": "long id, unsigned long args[6]",
    "raw_syscalls:sys_exit": "long id, long ret",
    f"power:{NOISE}": "u32 state, u32 cpu_id",
}
COMMON = ("unsigned short common_type, unsigned char common_flags, "
          "unsigned char common_preempt_count, int common_pid")
IDS = {name.split(":")[1]: 300 + number for number, name in enumerate(TRACEPOINTS)}
CODES = {"unsigned short": "H", "unsigned char": "B", "int": "i", "pid_t": "i", "u32": "I",
         "unsigned int": "I", "dev_t": "I", "sector_t": "Q", "char": "s",
         "__data_loc char[]": "I", "__rel_loc char[]": "I"}


class Kernel:
    """A byte order ("<" or ">"), the size of a long, and the size of a page."""

    def __init__(self, order="<", long=8, page=4096):
        self.order, self.long, self.page = order, long, page
        self.long_code = "Q" if long == 8 else "I"
        self.page_header = 8 + long
        self.layouts = {name.split(":")[1]: self.lay_out(f"{COMMON}, {fields}")
                        for name, fields in TRACEPOINTS.items()}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def counted(self, code, data):
        return self.pack(code, len(data)) + data

    def lay_out(self, declarations):
        codes = {**CODES, "long": self.long_code.lower(), "unsigned long": self.long_code}
        fields, offset = [], 0
        for declaration in declarations.split(", "):
            kind, name, count = re.fullmatch(r"(.*) (\w+)(?:\[(\d+)])?", declaration).groups("")
            offset += -offset % struct.calcsize("<" + codes[kind])
            packer = struct.Struct(self.order + count + codes[kind])
            fields.append((declaration, name, offset, packer))
            offset += packer.size
        return fields, offset

    def raw(self, record):
        fields, size = self.layouts[record.name]
        values = {"common_type": IDS[record.name], "common_pid": record.tid, **record.fields}
        data = bytearray(size)
        for declaration, name, offset, packer in fields:
            value = values.get(name, 0)
            if declaration.startswith("__"):
                base = offset + 4 if declaration.startswith("__rel") else 0
                packer.pack_into(data, offset, len(value) + 1 << 16 | len(data) - base)
                data += value.encode() + b"\0"
            elif isinstance(value, list):
                packer.pack_into(data, offset, *value)
            else:
                packer.pack_into(data, offset, value.encode() if isinstance(value, str) else value)
        return bytes(data)

    def format(self, name):
        fields, _ = self.layouts[name]
        lines = [f"\tfield:{declaration};\toffset:{offset};\tsize:{packer.size};"
                 f"\tsigned:{int(packer.format[-1] in 'iq')};\n"
                 for declaration, _, offset, packer in fields]
        shown = [(field, "%s" if "char" in declaration else "%d")
                 for declaration, field, _, _ in fields[4:] if "__" not in declaration]
        rule = " ".join(f"{field}={conversion}" for field, conversion in shown)
        arguments = "".join(f", REC->{field}" for field, _ in shown)
        return (f"name: {name}\nID: {IDS[name]}\nformat:\n{''.join(lines[:4])}\n"
                f"{''.join(lines[4:])}\nprint fmt: \"{rule}\"{arguments}\n").encode()

    def start(self, version):
        return (b"\x17\x08\x44tracing" + version + b"\0"
                + self.pack("BBI", self.order == ">", self.long, self.page))

    def page_description(self):
        page = ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{self.long};\tsigned:1;\n"
                "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                f"\tfield: char data;\toffset:{self.page_header};"
                f"\tsize:{self.page - self.page_header};\tsigned:0;\n")
        return (b"header_page\0" + self.counted("Q", page.encode())
                + b"header_event\0" + self.counted("Q", b"# compressed entry header\n"))

    def formats(self):
        systems = {}
        for name in TRACEPOINTS:
            system, tracepoint = name.split(":")
            systems.setdefault(system, []).append(self.counted("Q", self.format(tracepoint)))
        return self.pack("I", len(systems)) + b"".join(
            system.encode() + b"\0" + self.pack("I", len(files)) + b"".join(files)
            for system, files in systems.items())

    def preamble(self, version, names=b""):
        """All that perf embeds, which is also how a trace.dat of version 6 begins."""
        return (self.start(version) + self.page_description() + self.pack("I", 0) + self.formats()
                + self.pack("II", 0, 0) + self.counted("Q", names))
