"""What recording adds to a send or a receive on the loopback interface, and to a block request."""
import os
from functools import partial
from pathlib import Path
from typing import Iterator

from harness import BUILD, TOTUP, Command, Figure
from overhead import added_costs, beside, empty_program, find_tool, undisturbed_ns

TURNS = 7


def compare(operation: str, arguments: Command, tools: dict[str, Command]) -> Iterator[Figure]:
    measure = partial(undisturbed_ns, [BUILD / "bench/io_calls", *arguments])
    measures = {name: beside(command, measure) for name, command in tools.items()}
    yield from added_costs(operation, measure, measures, TURNS).values()


def run(scratch: Path) -> Iterator[Figure]:
    biolatency = find_tool("biolatency")
    if os.geteuid() != 0:
        print("skipped: it needs root")
        return

    def totup(probes: str) -> Command:
        return [TOTUP, "record", "--only", probes, "--store", scratch / "store"]

    for protocol in ("tcp", "udp"):
        yield from compare(f"{protocol.upper()} call", [protocol, "60"], {
            "an empty BPF program": empty_program("sys_exit"),
            "totup record --only net": totup("net"),
            "totup record --only files,net": totup("files,net"),
        })

    if os.major(scratch.stat().st_dev) == 0:
        print(f"block requests skipped: {scratch} is not on a disk")
        return
    tools = {"totup record --only disk": totup("disk")}
    if biolatency:
        tools["biolatency, which names no process"] = [biolatency]
    yield from compare("direct read of a page", [scratch / "page", "16"], tools)
