"""Cut the times of a table into periods."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

from relstore.errors import OptionError
from relstore.ingest.tidy import id_text_expr

_TIME = pl.col("time")
_DAY_NUMBER = _TIME.dt.date().cast(pl.Int32)
_MONDAY_OFFSET = 3  # day 0, 1 January 1970, was a Thursday

# For each unit: a number that rises by 1 from one period to the next, and the period's name.
_CALENDAR = {
    "year": (_TIME.dt.year(), _TIME.dt.strftime("%Y")),
    "quarter": (
        _TIME.dt.year() * 4 + _TIME.dt.quarter(),
        pl.format("{}-Q{}", _TIME.dt.year(), _TIME.dt.quarter()),
    ),
    "month": (_TIME.dt.year() * 12 + _TIME.dt.month(), _TIME.dt.strftime("%Y-%m")),
    "week": ((_DAY_NUMBER + _MONDAY_OFFSET) // 7, _TIME.dt.strftime("%G-W%V")),
    "day": (_DAY_NUMBER, _TIME.dt.strftime("%Y-%m-%d")),
}
_YEARS = (-9999, 9999)  # a number beyond these is no year, but perhaps a count of seconds


@dataclass(frozen=True)
class Period:
    """The rows from the time `first` to the time `last`, both included."""

    name: str
    first: Any
    last: Any

    def condition(self, where: str | None) -> str:
        """The `--where` that gives this period's rows."""
        first, last = (
            time if isinstance(time, int | float) else f"'{time}'" for time in (self.first, self.last)
        )
        own = f"time between {first} and {last}"
        return f"({where}) and {own}" if where else own


def periods_of(times: pl.Series, per: str, window: int) -> list[Period]:
    """The periods that have rows, in order. Each also covers the `window - 1` periods before it."""
    distinct = times.unique().sort().to_frame("time")
    step, name = _step_and_name(distinct["time"], per)
    found = (
        distinct.with_columns(step=step, name=name)
        .group_by("step", maintain_order=True)
        .agg(pl.col("name").first(), first=_TIME.min(), last=_TIME.max())
    )
    starts = found["step"].search_sorted(found["step"] - (window - 1))
    return [Period(*row) for row in found.select("name", pl.col("first").gather(starts), "last").iter_rows()]


def _step_and_name(times: pl.Series, per: str) -> tuple[pl.Expr, pl.Expr]:
    if per == "time":
        return _TIME.rank("dense").cast(pl.Int64), id_text_expr(_TIME, times.dtype)
    if times.dtype.is_temporal():
        return _CALENDAR[per]
    if per == "year" and times.is_between(*_YEARS).all():
        year = _TIME.floor().cast(pl.Int64)
        return year, year.cast(pl.String)
    raise OptionError(
        f"--per {per} needs dates, and these times are numbers, such as {times[0]}. "
        "Use --per time for one period for each number, or ingest them as dates, as with --time-format %Y%m%d."
    )
