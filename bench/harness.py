"""What the benchmarks share. Each bench/bench_NAME.py has a run(scratch) that yields Figures."""
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence, Union

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TOTUP_BUILD", ROOT / "build")).resolve()
TOTUP = BUILD / "totup"

Command = Sequence[Union[str, Path]]


@dataclass
class Figure:
    """One result, with the measurements behind it and the bound that it should keep."""

    name: str
    value: float
    unit: str
    detail: str = ""
    at_least: Optional[float] = None
    at_most: Optional[float] = None

    def __str__(self) -> str:
        target = ""
        if self.at_least is not None:
            target = f">= {self.at_least:g} {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            target = f"<= {self.at_most:g} {'met' if self.value <= self.at_most else 'MISSED'}"
        return f"{self.name:<52} {self.value:>8.3g} {self.unit:<10} {target:<16} {self.detail}"


def wall_seconds(command: Command) -> float:
    """Times one run of a command that must succeed, with its output discarded."""
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def race(commands: Sequence[Command], rounds: int) -> list[float]:
    """Each command's median time. They take turns, so that noise falls on all alike."""
    times = [[wall_seconds(command) for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times)]
