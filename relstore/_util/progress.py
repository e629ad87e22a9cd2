"""Long steps report through a callback, and never print."""

from __future__ import annotations

import logging
from collections.abc import Callable

from relstore._util.threads import cores

# The step's name, and the share of it that is done (None where that cannot be known).
Progress = Callable[[str, float | None], None]


def silent(step: str, done: float | None) -> None:
    """Report nothing."""


def warn_if_long(work: str, core_seconds: float, advice: str = "") -> None:
    """Say so at the start, if `work` that one core would do in about `core_seconds` will take minutes."""
    minutes = core_seconds / cores() / 60
    if minutes >= 1:
        logging.getLogger("relstore").warning(
            f"{work} will take roughly {minutes:,.0f} min. {advice}".strip()
        )
