"""Refuse work that cannot fit in memory before it starts."""

from __future__ import annotations

import psutil

from relstore._util import cgroups
from relstore.errors import TooLargeError

# Below this, asking the system would cost more than it could save.
ALWAYS_FITS = 64e6


def available_memory() -> int:
    """The bytes that this process can still take, under the tightest of its limits."""
    left = [psutil.virtual_memory().available, *cgroups.memory_left()]
    if hasattr(psutil, "RLIMIT_AS"):  # `ulimit -v` and `ulimit -d`, where the system enforces them
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                left.append(limit - taken)
    return max(0, int(min(left)))


def fits(needed: float) -> bool:
    return needed < ALWAYS_FITS or needed <= available_memory()


def require_memory(needed: float, work: str, way_out: str) -> None:
    if not fits(needed):
        raise TooLargeError(
            f"{work} needs about {size_text(needed)} of memory, and {size_text(available_memory())} "
            f"is available. {way_out}"
        )


def size_text(size: float) -> str:
    unit, name = (1e12, "TB") if size >= 1e12 else (1e9, "GB") if size >= 1e9 else (1e6, "MB")
    return f"{size / unit:,.1f} {name}"
