"""Long steps report through a callback, and never print."""

from __future__ import annotations

from collections.abc import Callable

# The step's name, and the share of it that is done (None where that cannot be known).
Progress = Callable[[str, float | None], None]


def silent(step: str, done: float | None) -> None:
    """Report nothing."""
