"""Notes and progress, on standard error."""

from __future__ import annotations

import io
import logging
import math
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from relstore._util.messages import printable

_QUIET = "relstore.quiet"
_REDRAW_AFTER = 0.1  # seconds
# An estimate of the time left means nothing before this many seconds, and this share of the work.
_ESTIMATE_AFTER, _ESTIMATE_FROM = 1.0, 0.02
_IN_MINUTES_FROM = 100  # seconds
_showing = False


def be_quiet(context: click.Context) -> None:
    context.meta[_QUIET] = True


def _quiet() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.meta.get(_QUIET))


def note(text: str, *, always: bool = False) -> None:
    clear_progress()
    if always or not _quiet():
        click.echo(printable(text), err=True)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage(), always=True)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """What the library logs is shown even under --quiet, and never on the progress line."""
    logger, handler = logging.getLogger("relstore"), _Warnings(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def print_in_utf8() -> None:
    """Files and pipes get the same bytes on every system. A terminal spells out what it cannot show."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="backslashreplace")
        else:
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def clear_progress() -> None:
    global _showing
    if _showing:
        click.echo("\r\x1b[K", err=True, nl=False)
        _showing = False


class ProgressLine:
    """One line that rewrites itself. It shows only on a terminal."""

    def __init__(self) -> None:
        self._visible = sys.stderr.isatty() and not _quiet()
        self._step, self._done, self._began, self._drawn = "", 0.0, 0.0, 0.0

    def __call__(self, step: str, done: float | None) -> None:
        global _showing
        now = time.monotonic()
        # A share that falls far back is the same step starting on the next mode.
        if step != self._step or (done or 0) < self._done / 2:
            self._step, self._done, self._began, self._drawn = step, 0.0, now, 0.0
        self._done = max(self._done, done or 0)
        if not self._visible or now - self._drawn < _REDRAW_AFTER:
            return
        line, elapsed = f"{step}…", now - self._began
        if done is not None:
            line += f" {self._done:.0%}"
            if elapsed > _ESTIMATE_AFTER and self._done > _ESTIMATE_FROM:
                left = elapsed * (1 - self._done) / self._done
                rounded = f"{left / 60:.0f} min" if left > _IN_MINUTES_FROM else f"{math.ceil(left)} s"
                line += f", about {rounded} left"
        click.echo(f"\r\x1b[K{printable(line)[: shutil.get_terminal_size().columns - 1]}", err=True, nl=False)
        self._drawn, _showing = now, True
