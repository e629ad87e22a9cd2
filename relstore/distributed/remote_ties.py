"""A relation whose ties are on the workers: its outline, the solver's shards, and sums over groups."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, membership
from relstore.distributed.row_shards import DaskShards, RowShards
from relstore.network.bare_outline import BareOutline, BareRelation
from relstore.network.build import nothing_to_compare
from relstore.network.components import largest_first, table_parts
from relstore.network.outline import Outline
from relstore.network.relation import Margin, Relation, SummedTies
from relstore.network.weighting import ColumnFacts, Weighting
from relstore.options.solve import Options
from relstore.similarity.solver.shards import Shards


@dataclass(frozen=True, eq=False)
class RemoteRelation(SummedTies):
    """The values as given, in shards of objects."""

    shards: RowShards

    @property
    def shape(self) -> tuple[int, int]:
        return self.shards.shape

    @property
    def extremes(self) -> tuple[float, float]:
        each = np.array(self.shards.gathered(_extremes))
        return float(each[:, 0].min()), float(each[:, 1].max())

    def group_sums(self, mode: str, weights: sparse.csr_array) -> sparse.csr_array:
        return self._over_groups(_group_sums, mode, weights, None)

    def group_counts(
        self, mode: str, weights: sparse.csr_array, above: Array | None = None
    ) -> sparse.csr_array:
        return self._over_groups(_group_counts, mode, weights, above)

    def _over_groups(
        self, add: Callable[..., sparse.csr_array], mode: str, weights: sparse.csr_array, above: Array | None
    ) -> sparse.csr_array:
        """Groups of objects reach across the shards, and groups of settings lie whole in each."""
        workers = self.shards.workers
        spans = [slice(first, last) for first, last in pairwise(self.shards.bounds)]
        shards = zip(self.shards.futures, spans, strict=True)
        if mode == self.row_mode:
            by_object, limits = weights.tocsc(), workers.share(above)
            shares = [
                workers.submit(add, shard, "rows", by_object[:, rows], limits) for shard, rows in shards
            ]
            return workers.result(workers.reduce(sum, shares))
        groups = workers.share(weights)
        shares = [
            workers.submit(add, shard, "columns", groups, None if above is None else above[rows])
            for shard, rows in shards
        ]
        return sparse.hstack(workers.gather(shares), "csr")


def _alone(shard: sparse.csr_array) -> Relation:
    return Relation("", "rows", "columns", shard)


def _extremes(shard: sparse.csr_array) -> tuple[float, float]:
    return _alone(shard).extremes


def _group_sums(shard: sparse.csr_array, mode: str, weights: sparse.sparray, _: None) -> sparse.csr_array:
    return weights.tocsr() @ _alone(shard).rows_of(mode)


def _group_counts(
    shard: sparse.csr_array, mode: str, weights: sparse.sparray, above: Array | None
) -> sparse.csr_array:
    return _alone(shard).group_counts(mode, weights.tocsr(), above)


class WeightedShards:
    """The values as weighted, in shards of objects and again in shards of settings, and their outline."""

    def __init__(self, given: RemoteRelation, options: Options) -> None:
        workers, modes = given.shards.workers, (given.row_mode, given.column_mode)
        each = given.shards.each(ColumnFacts.of, options)
        facts = workers.result(workers.reduce(ColumnFacts.merged, each))
        if not facts.largest:
            raise nothing_to_compare(given.name)
        weighting, self._centered = Weighting.fit(options, facts), options.centering != "none"
        unchanged = weighting.name == "none" and weighting.column_means is None and facts.largest == 1
        rows = given.shards if unchanged else given.shards.changed(_weighted, workers.share(weighting))
        self._by_mode = dict(zip(modes, (rows, rows.transposed(facts.counts)), strict=True))
        margins = {
            mode: Margin.stacked(shards.gathered(Margin.of, self._centered))
            for mode, shards in self._by_mode.items()
        }
        self.outline = BareOutline(
            (BareRelation(given.name, *modes, margins),),
            weightings={given.name: weighting},
            centering=options.centering,
            parts=dict(zip(modes, _components(given.shards), strict=True)),
        )

    def for_solver(self, outline: Outline, mode: str, dtype: Any) -> Shards:
        """The solver's `ShardsFactory`."""
        return DaskShards(self._by_mode[mode], self._centered, dtype)


def _weighted(shard: sparse.csr_array, weighting: Weighting) -> sparse.csr_array:
    return weighting.apply(shard)


def _components(shards: RowShards) -> list[Array]:
    """The shards join the columns into parts. A row is in the part of any of its columns."""
    workers = shards.workers
    columns = workers.result(workers.reduce(_joined_parts, shards.each(_column_parts)))
    first = np.concatenate(shards.gathered(_first_columns))
    idle = first < 0  # each of these rows is a part of its own
    rows = np.where(idle, columns.max() + np.cumsum(idle), columns[first])
    return np.split(largest_first(np.concatenate([rows, columns])), [len(rows)])


def _column_parts(matrix: sparse.csr_array) -> Array:
    return table_parts(matrix)[1]


def _joined_parts(parts: Sequence[Array]) -> Array:
    """Each part that a shard found joins its columns, as a row does."""
    return _column_parts(sparse.vstack([membership(each, each.max() + 1).T for each in parts], format="csr"))


def _first_columns(shard: sparse.csr_array) -> Array:
    filled = np.diff(shard.indptr) > 0
    first = np.full(len(filled), -1, np.int32)
    first[filled] = shard.indices[shard.indptr[:-1][filled]]
    return first
