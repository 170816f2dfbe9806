"""What counting bytes and calls by process and file adds to a system call."""
import os
from pathlib import Path
from typing import Iterator

from harness import BUILD, TOTUP, Command, Figure
from overhead import added_costs, beside, empty_program, find_tool, undisturbed_ns

TURNS = 7
ROUNDS = 120
MOUNT_AND_EXEC = 'exec 2>/dev/null; mount -t tracefs none /sys/kernel/tracing; exec "$@"'
CALLS = {
    "read": "read",
    "write": "write",
    # More than the cache holds, so that nearly every call sends a path.
    "scatter": "read of one of 10,000 files",
    "other": "getppid",
}
EMPTY = "an empty BPF program"

# The same count, though by inode, which spares it the path.
BPFTRACE = """
tracepoint:syscalls:sys_enter_pCALL64 { @fd[tid] = args->fd + 1; }
tracepoint:syscalls:sys_exit_pCALL64 /@fd[tid]/ {
    $file = (struct file *)*(uint64 *)((uint64)curtask->files->fdt->fd + 8 * (@fd[tid] - 1));
    delete(@fd[tid]);
    if (args->ret >= 0) {
        $inode = $file->f_inode;
        @bytes[pid, $inode->i_sb->s_dev, $inode->i_ino] = stats(args->ret);
    }
}
BEGIN { printf("attached\\n"); }
"""


def compare(call: str, scratch: Path, bpftrace: str) -> Iterator[Figure]:
    def call_ns() -> float:
        return undisturbed_ns([BUILD / "bench/read_loop", str(ROUNDS), call, scratch / "file"])

    record: Command = [TOTUP, "record", "--only", "files", "--store", scratch / "store"]
    tools = {EMPTY: empty_program("sys_exit"), "totup": record}
    if call in ("read", "write"):
        tools["totup without the cast"] = ["env", "TOTUP_NO_BPF_CAST=1", *record]
        # It needs tracefs, so it gets a namespace of its own.
        tools["bpftrace"] = ["unshare", "-m", "sh", "-c", MOUNT_AND_EXEC, "sh", bpftrace, "-q",
                             "-e", BPFTRACE.replace("CALL", call)]
    costs = added_costs(CALLS[call], call_ns,
                        {name: beside(command, call_ns) for name, command in tools.items()}, TURNS)
    yield from costs.values()
    for ours, theirs, bound in [("totup", "bpftrace", 1 / 5), ("totup", EMPTY, 1.5),
                                ("totup without the cast", EMPTY, 2.5)]:
        if "bpftrace" in costs:
            yield Figure(f"{ours} against {theirs}", costs[ours].value / costs[theirs].value, "x",
                         at_most=bound)


def run(scratch: Path) -> Iterator[Figure]:
    bpftrace = find_tool("bpftrace")
    if os.geteuid() != 0 or not bpftrace:
        print("skipped: it needs root and bpftrace")
        return
    for call in CALLS:
        yield from compare(call, scratch, bpftrace)
