"""Shards of rows as futures. Dask makes a lost shard again from its source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, repeat
from operator import getitem
from typing import Any

import numpy as np
from dask import delayed
from dask.sizeof import sizeof
from distributed import Future
from scipy import sparse

from relstore._util.arrays import Array, without_zeros
from relstore.distributed.shuffle import Cells, shuffle
from relstore.distributed.workers import Workers
from relstore.network.build import tie_matrix
from relstore.network.relation import Margin
from relstore.similarity.solver.operations import RelationRows, Shard
from relstore.similarity.solver.shards import Operation, add_up, even_shards, stack_up

# Workers move data to disk by these sizes.
sizeof.register(sparse.csr_array, lambda matrix: sizeof([matrix.data, matrix.indices, matrix.indptr]))
sizeof.register(RelationRows, lambda part: sizeof(part.matrix) + 3 * part.scales.spread.nbytes)


def bounds_for(ties: Array) -> list[int]:
    """Where each shard starts, and the last one ends, given the ties of each row."""
    return [0, *(rows.stop for rows in even_shards(ties))]


@dataclass(frozen=True)
class RowShards:
    """A sparse matrix on the workers. Shard i has the rows from `bounds[i]` to `bounds[i + 1]`."""

    workers: Workers
    futures: list[Future]
    bounds: list[int]
    width: int

    @classmethod
    def computed(cls, workers: Workers, matrices: list[Any], bounds: list[int], width: int) -> RowShards:
        futures = workers.client.compute(matrices, optimize_graph=False)
        workers.wait(futures)
        return cls(workers, futures, bounds, width)

    @classmethod
    def of_cells(cls, workers: Workers, cells: list[Any], bounds: list[int], width: int) -> RowShards:
        """From delayed cells in any order, among which no pair repeats."""
        matrices = [
            delayed(_matrix)(shard, first, (last - first, width))
            for shard, first, last in zip(shuffle(cells, bounds), bounds, bounds[1:], strict=False)
        ]
        return cls.computed(workers, matrices, bounds, width)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bounds[-1], self.width

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        return self.workers.each(function, self.futures, *arguments)

    def gathered(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self.workers.gather(self.each(function, *arguments))

    def changed(self, function: Callable[..., sparse.csr_array], *arguments: Any) -> RowShards:
        return replace(self, futures=self.each(function, *arguments))

    def without_zeros(self) -> RowShards:
        return self.changed(without_zeros) if any(self.gathered(_has_zeros)) else self

    def some_rows(self, rows: Array) -> sparse.csr_array:
        """These rows, which are in order, brought to the client."""
        by_shard = np.split(rows, np.searchsorted(rows, self.bounds[1:-1]))
        taken = [
            self.workers.submit(getitem, shard, own - first)
            for shard, own, first in zip(self.futures, by_shard, self.bounds, strict=False)
        ]
        return sparse.vstack(self.workers.gather(taken), format="csr")

    def transposed(self, ties: Array) -> RowShards:
        """`ties` are those of each column."""
        cells = [
            delayed(_turned)(shard, first) for shard, first in zip(self.futures, self.bounds, strict=False)
        ]
        return RowShards.of_cells(self.workers, cells, bounds_for(ties), self.bounds[-1])


def _has_zeros(matrix: sparse.csr_array) -> bool:
    return not matrix.data.all()


def _turned(matrix: sparse.csr_array, first: int) -> Cells:
    cells = matrix.tocoo(copy=False)
    return cells.col, cells.row + first, cells.data


def _matrix(cells: Cells, first: int, shape: tuple[int, int]) -> sparse.csr_array:
    return tie_matrix("", cells[0] - first, cells[1], cells[2], shape, keep_zeros=True)


class DaskShards:
    """The solver's `Shards`, on the workers. Only the argument and the answer travel."""

    def __init__(self, rows: RowShards, centered: bool, dtype: Any) -> None:
        self._workers = workers = rows.workers
        # Every round waits for the busiest worker, so the shards are dealt out evenly.
        self._shards = [
            workers.submit(_solver_shard, matrix, centered, dtype, near=worker)
            for matrix, worker in zip(rows.futures, cycle(workers.threads() or [None]), strict=False)
        ]

    def sum(self, operation: Operation, argument: Any) -> list[Array]:
        return summed(self._workers, self._shards, operation, repeat(self._workers.share(argument)))

    def stack(self, operation: Operation, argument: Any) -> list[Array]:
        workers, shared = self._workers, self._workers.share(argument)
        homes = zip(self._shards, workers.homes(self._shards), strict=True)
        return stack_up(
            workers.gather([workers.submit(operation, shard, shared, near=home) for shard, home in homes])
        )


def _solver_shard(matrix: sparse.csr_array, centered: bool, dtype: Any) -> Shard:
    return [RelationRows.of(matrix, Margin.of(matrix, centered), 1.0, dtype)]


def summed(
    workers: Workers, shards: list[Future], operation: Callable[..., list[Array]], arguments: Iterable[Any]
) -> list[Array]:
    """Each of the operation's arrays, summed over the shards. `arguments` has one for each shard.

    Each worker adds up its own shards before anything travels.
    """
    shares = defaultdict(list)
    for shard, home, argument in zip(shards, workers.homes(shards), arguments, strict=False):
        shares[home].append(workers.submit(_share, operation, shard, argument, near=home))
    by_worker = [workers.reduce(_added, own, near=home) for home, own in shares.items()]
    totals, dtypes = workers.result(workers.reduce(_added, by_worker))
    return [total.astype(dtype) for total, dtype in zip(totals, dtypes, strict=True)]


_Sums = tuple[list[Array], list[Any]]  # the arrays, and the dtypes that the operation gave them


def _share(operation: Callable[..., list[Array]], shard: Any, argument: Any) -> _Sums:
    arrays = operation(shard, argument)
    return arrays, [array.dtype for array in arrays]


def _added(shares: Sequence[_Sums]) -> _Sums:
    # In float64 it hardly matters which shards a worker happens to hold. The copy keeps the task pure.
    first, dtypes = shares[0]
    precise = [array.astype(np.float64) for array in first]
    return add_up([precise, *(arrays for arrays, _ in shares[1:])]), dtypes
