"""The limits that containers, Slurm and systemd put on a process, through Linux control groups."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIPS = Path("/proc/self/cgroup")
_ROOT = Path("/sys/fs/cgroup")
# In versions 2 and 1: the limit, the use, and the part of the use that is file cache, which gives way.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
)
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def memory_left() -> Iterator[int]:
    """The bytes that are left under each limit on memory."""
    for group in _groups("memory"):
        for limit, used, cached in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # the other version's files, or "max" for no limit
                left = int((group / limit).read_text()) - int((group / used).read_text())
                counters = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                yield left + sum(int(counters.get(name, 0)) for name in cached)


def core_quotas() -> Iterator[int]:
    """The cores that each limit on CPU time pays for."""
    for group in _groups("cpu"):
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _groups(controller: str) -> Iterator[Path]:
    """This process's group and all that hold it, since the limit of any of them applies."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            yield from (_ROOT / controllers / group for group in (own, *own.parents))
