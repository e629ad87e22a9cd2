"""Long steps report through a callback, and never print."""

from __future__ import annotations

from collections.abc import Callable

from relstore._util.threads import cores

# The step's name, and the share of it that is done (None where that cannot be known).
Progress = Callable[[str, float | None], None]


def silent(step: str, done: float | None) -> None:
    """Report nothing."""


class Notice(str):
    """In place of a step's name: a sentence that is shown once, also where no progress is."""


def warn_if_long(progress: Progress, step: str, core_seconds: float, advice: str = "") -> None:
    """Say so at the start, if work that one core would do in about `core_seconds` will keep the user waiting."""
    minutes = core_seconds / cores() / 60
    if minutes >= 1:
        progress(Notice(f"{step} will take long, roughly {minutes:,.0f} min. {advice}".strip()), None)
