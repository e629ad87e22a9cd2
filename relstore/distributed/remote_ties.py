"""A relation whose ties are on the workers, in shards of objects and again in shards of settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, membership
from relstore.distributed.row_shards import DaskShards, RowShards, summed
from relstore.errors import InputError
from relstore.network.network import Network, largest_first
from relstore.network.outline import Outline, OutlineNetwork, joined_margins
from relstore.network.relation import Margin, Relation
from relstore.network.weighting import Weighting
from relstore.similarity.solver.shards import Shards


@dataclass(frozen=True, eq=False, kw_only=True)
class RemoteRelation(Outline):
    shards: dict[str, RowShards]  # by the mode of their rows

    def _new_sums(self, mode: str, weights: sparse.csr_array) -> Array:
        shards, by_entity = self.shards[mode], weights.tocsc()
        own = [by_entity[:, first:last] for first, last in pairwise(shards.bounds)]
        return summed(shards.workers, shards.futures, _group_sums, own)[0]


def _group_sums(matrix: sparse.csr_array, weights: sparse.csc_array) -> list[Array]:
    return [_alone(matrix).group_sums("rows", weights.tocsr())]


def _alone(matrix: sparse.csr_array) -> Relation:
    return Relation("", "rows", "columns", matrix)


def dask_shards(network: Network, mode: str, dtype: Any) -> Shards:
    (relation,) = network.relations
    assert isinstance(relation, RemoteRelation)
    return DaskShards(relation.shards[mode], dtype)


def remote_network(
    name: str, modes: tuple[str, str], given: RowShards, weighting_name: str
) -> OutlineNetwork:
    workers, shape = given.workers, (given.bounds[-1], given.width)
    (popularity,) = summed(workers, given.futures, _column_ties, repeat(None))
    if not popularity.any():
        raise InputError(f"Every value in {name!r} is 0 or absent, so there is nothing to compare.")
    extremes = np.array(workers.gather(given.each(_extremes)))
    weighting = Weighting.of(weighting_name, extremes, shape, lambda: popularity)
    unchanged = weighting_name == "none" and weighting.column_factors[0] == 1
    rows = given if unchanged else given.changed(_weighted, workers.share(weighting))
    shards = {modes[0]: rows, modes[1]: rows.transposed(popularity)}
    margins = {mode: joined_margins(workers.gather(shards[mode].each(Margin.of))) for mode in modes}
    return OutlineNetwork(
        (RemoteRelation(name, *modes, sizes=shape, weighting=weighting, shards={modes[0]: given}),),
        parts=dict(zip(modes, _components(given), strict=True)),
        as_weighted=RemoteRelation(name, *modes, sizes=shape, margins=margins, shards=shards),
    )


def _column_ties(matrix: sparse.csr_array, _: None) -> list[Array]:
    return [np.bincount(matrix.indices, minlength=matrix.shape[1])]


def _extremes(matrix: sparse.csr_array) -> tuple[float, float]:
    return matrix.data.min(initial=0), matrix.data.max(initial=0)


def _weighted(matrix: sparse.csr_array, weighting: Weighting) -> sparse.csr_array:
    return weighting.apply(matrix)


def _components(shards: RowShards) -> list[Array]:
    """The shards join the columns into parts. A row is in the part of any of its columns."""
    workers = shards.workers
    columns = workers.result(workers.reduce(_joined_parts, shards.each(_column_parts)))
    first = np.concatenate(workers.gather(shards.each(_first_columns)))
    rows = np.where(first < 0, columns.max() + np.cumsum(first < 0), columns[first])
    return np.split(largest_first(np.concatenate([rows, columns])), [len(rows)])


def _column_parts(matrix: sparse.csr_array) -> Array:
    return Network((_alone(matrix),)).components["columns"]


def _joined_parts(parts: Sequence[Array]) -> Array:
    return _column_parts(sparse.vstack([membership(each, each.max() + 1).T for each in parts], format="csr"))


def _first_columns(matrix: sparse.csr_array) -> Array:
    filled = np.diff(matrix.indptr) > 0
    first = np.full(len(filled), -1, np.int32)
    first[filled] = matrix.indices[matrix.indptr[:-1][filled]]
    return first
