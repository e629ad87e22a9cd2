"""What the page knows of single entities. The roster lists them, and the details add neighbours and their past.

Where a run is too large for the page, the lists of members come before the details.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from relstore._util.arrays import Array
from relstore.charts.entities import NAME_LENGTH, Entities, column_of, shown
from relstore.charts.timeline import Timeline
from relstore.report.packing import fitted

_NEIGHBORS = 10
_ROSTERS_SHARE = 0.8  # of the budget, at most
# Compressed, no entity takes fewer bytes than these, so no more are tried.
_LEAST_PER_ENTRY, _LEAST_PER_DETAIL = 5, 45
_FIGURES = ("stability", "position", "position_low", "position_high")
_FINE_UP_TO = 100_000  # entities, whose figures get a third decimal


@dataclass(frozen=True, eq=False)
class Roster:
    entities: Entities
    featured: Array  # the rows that the page draws or names, which are always listed
    timeline: Timeline | None = None

    @cached_property
    def _neighbors(self) -> tuple[Array, Array]:
        """Rows and similarities. An opposite is no neighbour, though it may be the nearest there is, and gets -1."""
        found = self.entities.run.neighbors(self.entities.mode).found
        similarities = found.similarities[:, :_NEIGHBORS]
        return np.where(similarities > 0, found.entities[:, :_NEIGHBORS], -1), similarities

    @cached_property
    def by_priority(self) -> Array:
        """The featured, their neighbours, and then those with the most ties."""
        tier = np.full(len(self.entities), 2)
        near = self._neighbors[0][self.featured]
        tier[near[near >= 0]], tier[self.featured] = 1, 0
        return np.lexsort((-self.entities.ties, tier))

    def listing(self, count: int) -> dict[str, Any]:
        entities, rows = self.entities, np.sort(self.by_priority[:count])
        frame = entities.frame.with_columns(likeness=pl.Series(entities.likeness, nan_to_null=True))
        decimals = 3 if len(entities) <= _FINE_UP_TO else 2
        figures = frame.select(
            "ties", "reason", pl.col("likeness", *_FIGURES).cast(pl.Float64).round(decimals)
        )[rows]
        names = entities.given_names.gather(rows).str.slice(0, NAME_LENGTH)
        return {
            "total": len(entities),
            "rows": rows.tolist() if count < len(entities) else None,
            "columns": {
                "id": entities.ids.gather(rows).to_list(),
                "cluster": entities.numbers[rows].tolist(),
                **{
                    column.name: column.to_list()
                    for column in (names.alias("name"), *figures)
                    if column.count()
                },
            },
            "attributes": [
                {"title": shown(name), "values": _plain(column_of(entities.facts, name).gather(rows))}
                for name in entities.facts.columns
            ],
        }

    def details(self, listed: int, count: int) -> dict[str, Any]:
        """For the first `count` of the `listed` entities, but those with a neighbour that is not listed."""
        places = np.full(len(self.entities), -1)
        places[np.sort(self.by_priority[:listed])] = np.arange(listed)
        rows = np.sort(self.by_priority[:count])
        near = self._neighbors[0][rows]
        rows = rows[((near < 0) | (places[near] >= 0)).all(axis=1)]
        near, similarities = (values[rows] for values in self._neighbors)
        thousandths = np.round(np.where(near >= 0, similarities, 0) * 1000).astype(np.int64)
        lengths = (near >= 0).sum(axis=1).tolist()

        def lists(values: Array) -> list[list[int]]:
            return [row[:length] for row, length in zip(values.tolist(), lengths, strict=True)]

        return {
            "places": places[rows].tolist(),
            "neighbors": lists(places[near]),
            "thousandths": lists(thousandths),
            "history": self._timeline(rows),
        }

    def _timeline(self, rows: Array) -> dict[str, list[Any]] | None:
        if self.timeline is None:
            return None
        steps = self.timeline.steps.group_by("id").agg("x", "cluster", pl.col("position").round(3), "moved")
        own = self.entities.ids.gather(rows).to_frame("id").join(steps, "id", "left", maintain_order="left")
        return own.drop("id").to_dict(as_series=False)


def roster_tags(rosters: list[Roster], budget: float) -> list[str]:
    """Small modes go first, and leave what they do not need to the larger ones."""
    order = sorted(range(len(rosters)), key=lambda mode: len(rosters[mode].entities))
    tags: list[str] = []
    listed = {}

    def share(of: float, mode: int) -> float:
        spent = sum(len(tag.encode()) for tag in tags)
        return max(of - spent, 0) / (len(order) - order.index(mode))

    for mode in order:
        roster, room = rosters[mode], share(_ROSTERS_SHARE * budget, mode)
        least = len(roster.featured)
        most = int(np.clip(room / _LEAST_PER_ENTRY, least, len(roster.entities)))
        tag, listed[mode] = fitted(f"roster-{mode}", roster.listing, most, least, room)
        tags.append(tag)
    for mode in order:
        room = share(budget, mode)
        most = min(listed[mode], int(room / _LEAST_PER_DETAIL))
        tags.append(fitted(f"details-{mode}", partial(rosters[mode].details, listed[mode]), most, 0, room)[0])
    return tags


def _plain(column: pl.Series) -> list[Any]:
    """Numbers that JavaScript holds exactly stay numbers, so that they sort as such. The rest is text."""
    if column.dtype.is_numeric():
        numbers = column.cast(pl.String).cast(pl.Float64)  # through text, or a Float32 would grow digits
        numbers = numbers.set(~numbers.is_finite().fill_null(False), None)
        if (numbers.abs() < 2**53).all():
            return numbers.to_list()
    return column.cast(pl.String).str.slice(0, NAME_LENGTH).to_list()
