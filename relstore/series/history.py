"""What a run takes over from those before it: cluster numbers, the sign of `position` and the map's turn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from relstore._util.arrays import Array
from relstore.clusters.grouping import Clustering
from relstore.clusters.labels import without_gaps
from relstore.network.build import Inputs
from relstore.network.numbering import Ids
from relstore.results import frames
from relstore.results.result import Result
from relstore.runs.run import Run
from relstore.series import matching, orientation
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.space import Space

_LAST_SEEN = {
    "id": pl.String,
    "number": pl.Int32,
    "home": pl.Int32,
    "position": pl.Float64,
    "x": pl.Float32,
    "y": pl.Float32,
}


@dataclass(frozen=True)
class _Past:
    """One mode's past. `sizes` and `parents` are indexed by group number, and their first place is unused."""

    last_seen: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_LAST_SEEN))
    sizes: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    parents: Array = field(default_factory=lambda: np.zeros(1, np.int32))
    living: Array = field(default_factory=lambda: np.zeros(0, np.int32))  # the groups of the latest run

    def of(self, ids: Ids) -> pl.DataFrame:
        """A row for each of these ids. A newcomer has number and home 0, and nulls."""
        rows = ids.text.to_frame().join(self.last_seen, on="id", how="left", maintain_order="left")
        return rows.with_columns(pl.col("number", "home").fill_null(0))


class History:
    """The runs so far, oldest first, as far as the next one needs them."""

    def __init__(self) -> None:
        self._pasts: dict[str, _Past] = {}
        self._latest: Result | None = None

    @classmethod
    def of(cls, result: Result) -> History:
        """A history that starts with this result, just as it is."""
        history = cls()
        history.continued(result)
        return history

    def labels_for(self, inputs: Inputs) -> dict[str, Array]:
        """The latest run's clusters as labels of these entities, for clustering to start from."""
        found = {}
        for mode, ids in inputs.ids.items():
            if self._latest and mode in self._latest.modes:
                rows = self._latest.ids_of(mode).rows(ids.text)
                labels = np.where(rows < 0, -1, self._latest.run.clusterings[mode].labels[rows])
                if (labels >= 0).any():
                    found[mode] = without_gaps(labels)
        return found

    def continued(self, result: Result) -> Result:
        """`result` in the numbers and orientation of the runs before it. It becomes the latest of them."""
        run, first = result.run, result.modes[0]
        pasts, earlier = {}, {}
        for mode in result.modes:
            past = self._pasts.get(mode, _Past())
            earlier[mode] = past.of(result.ids_of(mode))
            # Each year has its own roll calls, for instance. There is nothing to carry over to those.
            pasts[mode] = past if earlier[mode]["number"].max() else _Past()
        positions = run.positions(first)
        if orientation.alignment(positions, earlier[first]["position"].to_numpy()) < 0:
            run = orientation.mirrored(run)
        clusterings, maps = {}, {}
        for mode, before in earlier.items():
            maps[mode] = orientation.turned_like(run.map(mode), before.select("x", "y").to_numpy())
            clusterings[mode], self._pasts[mode] = _succeeded(run, mode, pasts[mode], before, maps[mode])
        self._latest = replace(result, run=run.with_clusterings(clusterings, known_maps=maps))
        return self._latest


def backdated(results: Sequence[Result]) -> list[Result]:
    """Each move, dated to the run in which the entity crossed over, though it may have become firm only later."""
    clusterings: list[dict[str, Clustering]] = [{} for _ in results]
    for mode in results[0].modes:
        own = [result.run.clusterings[mode] for result in results]
        rows = pl.concat(
            pl.DataFrame(
                {"id": result.ids_of(mode).text, "number": clustering.numbered(), "moved": clustering.moved}
            )
            for result, clustering in zip(results, own, strict=True)
        )
        # A stay is an entity's unbroken time in one group. A run in which it has no group does not break it.
        number = pl.col("number").replace(0, None).forward_fill()
        rows = rows.with_columns(stay=number.rle_id().over("id"))
        arrives = pl.struct("id", "stay").is_first_distinct()
        dated = rows.select(pl.col("moved").any().over("id", "stay") & arrives).to_series().to_numpy()
        ends = np.cumsum([len(clustering.labels) for clustering in own])
        for found, clustering, moved in zip(clusterings, own, np.split(dated, ends), strict=False):
            found[mode] = replace(clustering, moved=moved)
    return [
        replace(result, run=result.run.with_clusterings(found))
        for result, found in zip(results, clusterings, strict=True)
    ]


def regrouped_in_place(old: Result, new: Result, highest: Mapping[str, int | None]) -> Result:
    """`new` under the numbers of `old`, the same period. Further groups get numbers above each mode's `highest`."""
    found = {}
    for mode, now in new.run.clusterings.items():
        then = old.run.clusterings[mode]
        if now is not then:
            before = then.numbered()
            sizes = np.bincount(before, minlength=(highest[mode] or 0) + 1)
            now = now.renumbered(matching.carried_numbers(now.labels, before, before, sizes))
            found[mode] = replace(now, moved=then.moved & (now.numbered() == before))
    return replace(new, run=new.run.with_clusterings(found))


def _succeeded(
    run: Run, mode: str, past: _Past, before: pl.DataFrame, points: Array
) -> tuple[Clustering, _Past]:
    """One mode's clusters under their carried numbers, and its past with this run added."""
    clustering, first_new = run.clusterings[mode], len(past.sizes)
    last_numbers, homes = before["number"].to_numpy(), before["home"].to_numpy()
    if past.last_seen.height:
        carried = matching.carried_numbers(clustering.labels, last_numbers, homes, past.sizes)
        clustering = clustering.renumbered(carried)
    numbers = clustering.numbered()
    counts = np.bincount(numbers, minlength=max(first_new, clustering.highest_number + 1))
    added = (0, len(counts) - first_new)
    sizes, parents = np.where(counts > 0, counts, np.pad(past.sizes, added)), np.pad(past.parents, added)
    born = np.setdiff1d(clustering.numbers, past.living)
    parents[born] = matching.parents_of(born, numbers, last_numbers)
    firm = matching.firm_members(_evidence(run, mode), clustering.labels)
    moved, homes = matching.moves(numbers, homes, firm, parents, born)
    columns = [before["id"], numbers, homes, frames.positions(run, mode), *points.T]
    seen = pl.DataFrame(dict(zip(_LAST_SEEN, columns, strict=True)), _LAST_SEEN).filter(pl.col("number") > 0)
    last_seen = pl.concat([seen, past.last_seen.join(seen, on="id", how="anti")])
    clustering = replace(clustering, moved=moved, highest_number=len(sizes) - 1)
    return clustering, _Past(last_seen, sizes, parents, clustering.numbers)


def _evidence(run: Run, mode: str) -> Space:
    """The similarity by which membership is judged. The ties themselves serve best: rounds of the generalized
    measure push even a fence-sitter well to one side."""
    if run.is_linked(mode) or run.ties is None:
        return run.spaces[mode].linear()
    return Rows.cosine(run.network.rows_of(mode), run.network.margin(mode))
