"""What babeltrace2 reads in a trace, and a naive account of file I/O from that."""
import posixpath
import re
import subprocess
from collections import Counter

LINE = re.compile(r"\[(\d+)\.(\d{9})\] \S+ (\S+): \{ cpu_id = (\d+) \}(.*)")
FIELD = re.compile(r'(\w+) = ("(?:[^"\\]|\\.)*"|-?\w+|\[ \[0\] = \d+, \[1\] = \d+ \])')
CALL = re.compile(r"(?:syscall_entry|sys)_(\w+)")
READS = {"read", "pread64", "readv", "preadv"}
WRITES = {"write", "pwrite64", "writev", "pwritev"}
COPIES = {"sendfile64", "splice"}
TRANSFERS = READS | WRITES | COPIES
AT_FDCWD = -100
CLONE_FILES = 0x400


def records(trace):
    """Each event's time, CPU, name and the text of its fields."""
    text = subprocess.run(["babeltrace2", "--clock-seconds", "--no-delta", trace], check=True,
                          capture_output=True, encoding="utf-8", errors="replace").stdout
    for line in text.splitlines():
        seconds, fraction, name, cpu, rest = LINE.fullmatch(line).groups()
        yield int(seconds + fraction), int(cpu), name, rest


def fields_of(text):
    def value(spelling):
        if spelling[0] == '"':
            return re.sub(r"\\(.)", r"\1", spelling[1:-1])
        if spelling[0] == "[":
            return [int(number) for number in re.findall(r"= (\d+)", spelling)]
        return int(spelling, 16 if spelling.startswith("0x") else 10)

    return {name: value(spelling) for name, spelling in FIELD.findall(text)}


class FileBooks:
    """Bytes by (pid, path), for the paths that a trace makes certain."""

    def __init__(self, trace):
        self.read, self.written = Counter(), Counter()
        self.running, self.pending, self.pids = {}, {}, {}
        self.tables, self.folders = {}, {}
        events = list(records(trace))
        # A CPU's first switch tells who ran before it.
        for _, cpu, name, text in reversed(events):
            if name == "sched_switch":
                self.running[cpu] = fields_of(text)["prev_tid"]
            elif name == "lttng_statedump_process_state":
                fields = fields_of(text)
                self.pids[fields["tid"]] = fields["pid"]
        for _, cpu, name, text in events:
            self.take(cpu, name, text)

    def take(self, cpu, name, text):
        tid = self.running.get(cpu)
        pid = self.pids.get(tid, tid)
        table = self.tables.setdefault(pid, {})
        if name == "sched_switch":
            self.running[cpu] = fields_of(text)["next_tid"]
        elif name == "lttng_statedump_file_descriptor":
            fields = fields_of(text)
            path = fields["filename"] if fields["filename"].startswith("/") else None
            self.tables.setdefault(fields["pid"], {})[fields["fd"]] = path
        elif name == "sched_process_fork":
            fields = fields_of(text)
            child = self.pids[fields["child_tid"]] = fields["child_pid"]
            if child != pid:
                shared = fields_of(self.pending.get(tid, ("", ""))[1]).get("clone_flags", 0)
                self.tables[child] = table if shared & CLONE_FILES else dict(table)
                self.folders[child] = self.folders.get(pid)
        elif name.startswith(("syscall_exit", "exit_syscall")):
            if tid in self.pending:
                self.finish(pid, table, *self.pending.pop(tid), fields_of(text))
        elif call := CALL.fullmatch(name):
            self.pending[tid] = (call[1], text, dict(table) if call[1] in TRANSFERS else None)
            if call[1] == "close":
                table.pop(fields_of(text)["fd"], None)

    def resolve(self, pid, table, arguments):
        folder = arguments.get("dfd", AT_FDCWD)
        base = self.folders.get(pid) if folder == AT_FDCWD else table.get(folder)
        path = posixpath.join(base or "", arguments["filename"])
        return posixpath.normpath("/" + path.lstrip("/")) if path.startswith("/") else None

    def finish(self, pid, table, call, text, before, results):
        result = results["ret"]
        if result < 0:
            return
        arguments = fields_of(text)
        if call in READS | WRITES:
            books = self.read if call in READS else self.written
            books[pid, before.get(arguments["fd"])] += result
        elif call in COPIES:
            for books, end in (self.read, "in"), (self.written, "out"):
                fd = arguments.get(f"{end}_fd", arguments.get(f"fd_{end}"))
                books[pid, before.get(fd)] += result
        elif call in ("open", "openat"):
            table[result] = self.resolve(pid, table, arguments)
        elif call in ("dup", "dup2", "dup3"):
            table[result] = table.get(arguments.get("oldfd", arguments.get("fildes")))
        elif call == "fcntl" and arguments["cmd"] in (0, 1030):
            table[result] = table.get(arguments["fd"])
        elif call == "chdir":
            self.folders[pid] = self.resolve(pid, table, arguments)
        elif call == "fchdir":
            self.folders[pid] = table.get(arguments["fd"])
        elif call.startswith(("socket", "pipe", "accept", "eventfd", "timerfd_create")):
            for fd in results.get("fildes", results.get("socket", [result] if result else [])):
                table[fd] = None
