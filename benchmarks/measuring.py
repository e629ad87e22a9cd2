"""Clocks, and the tables that they fill."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROGRAM = Path(sys.executable).parent / "relstore"

# A child starts with its parent's peak memory, so a tiny process stands in between.
_LAUNCH = """
import os, sys, time
start = time.perf_counter()
silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float

    def __add__(self, then: "Cost") -> "Cost":
        return Cost(self.seconds + then.seconds, max(self.megabytes, then.megabytes))

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:,.0f} MB"


def python(*arguments: object) -> Cost:
    """Wall time and peak resident memory of a fresh Python process, imports included."""
    command = [sys.executable, "-S", "-c", _LAUNCH, sys.executable, *map(str, arguments)]
    seconds, peak = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=ROOT).stdout.split()
    return Cost(float(seconds), float(peak) / 1e6)


def command(store: Path, *arguments: object) -> Cost:
    return python(PROGRAM, *arguments, "--db", store, "--quiet")


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The best of some runs in this process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(time: float) -> str:
    return f"{time * 1000:.0f} ms" if time < 1 else f"{time:.1f} s"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, row by row as the results come."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
