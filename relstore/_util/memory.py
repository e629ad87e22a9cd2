"""Refuse work that cannot fit in memory before it starts."""

from __future__ import annotations

from pathlib import Path

import psutil

from relstore.errors import TooLargeError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
# Below this, asking the system would cost more than it could save.
_ALWAYS_FITS = 64e6


def available_memory() -> int:
    free = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(free, int(limit)) if limit.isdigit() else free


def fits(needed: float) -> bool:
    return needed < _ALWAYS_FITS or needed <= available_memory()


def require_memory(needed: float, work: str, way_out: str) -> None:
    if not fits(needed):
        raise TooLargeError(
            f"{work} needs about {size_text(needed)} of memory, and {size_text(available_memory())} "
            f"is available. {way_out}"
        )


def size_text(size: float) -> str:
    unit, name = (1e12, "TB") if size >= 1e12 else (1e9, "GB") if size >= 1e9 else (1e6, "MB")
    return f"{size / unit:,.1f} {name}"
