"""`--anchor`: put a chosen entity on the positive side of `position`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from relstore.errors import OptionError
from relstore.results import frames
from relstore.results.result import Result
from relstore.series.orientation import mirrored


def anchored(results: Sequence[Result]) -> list[Result]:
    """Runs that lie the same way round, turned so that their anchor's position is positive.

    A run in which the anchor has no position turns with the last one in which it had.
    """
    anchor = results[0].options.anchor
    if anchor is None:
        return list(results)
    if not results[0].run.fit.positions:
        raise OptionError(
            f"--anchor sets the sign of position, and --measure {results[0].options.measure} gives none. "
            "Leave out one or the other."
        )
    positions = pl.Series([_position(result, anchor) for result in results], dtype=pl.Float64)
    if not positions.count():
        hint = results[-1].ids_of(None).did_you_mean(anchor)
        raise OptionError(f"--anchor is {anchor!r}, but no entity with a position has that id.{hint}")
    sides = positions.forward_fill().backward_fill()
    return [
        replace(result, run=mirrored(result.run)) if side < 0 else result
        for result, side in zip(results, sides, strict=True)
    ]


def _position(result: Result, anchor: str) -> float | None:
    """From the first mode that has this id."""
    for mode in result.modes:
        row = result.ids_of(mode).text.index_of(anchor)
        if row is not None:
            return frames.positions(result.run, mode)[row]
    return None
