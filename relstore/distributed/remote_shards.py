"""Row blocks as futures. Dask makes a lost block again from its source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, repeat
from typing import Any

import numpy as np
from dask import delayed
from dask.sizeof import sizeof
from distributed import Future
from scipy import sparse

from relstore._util.arrays import Array
from relstore.distributed.cluster import Cluster
from relstore.distributed.shuffle import Cells, regroup
from relstore.network.build import tie_matrix
from relstore.network.relation import Margin
from relstore.similarity.solver.operations import RelationRows, Shard
from relstore.similarity.solver.shards import Operation, add_up, even_shards, stack_up

# Workers move data to disk by these sizes.
sizeof.register(sparse.csr_array, lambda matrix: sizeof([matrix.data, matrix.indices, matrix.indptr]))
sizeof.register(RelationRows, lambda part: sizeof(part.matrix) + 3 * part.scales.spread.nbytes)


def bounds_for(ties: Array) -> list[int]:
    return [0, *(rows.stop for rows in even_shards(ties))]


@dataclass(frozen=True)
class RowBlocks:
    """A sparse matrix on the workers. Shard i has the rows from `bounds[i]` to `bounds[i + 1]`."""

    cluster: Cluster
    futures: list[Future]
    bounds: list[int]
    width: int

    @classmethod
    def computed(cls, cluster: Cluster, matrices: list[Any], bounds: list[int], width: int) -> RowBlocks:
        futures = cluster.client.compute(matrices, optimize_graph=False)
        cluster.wait(futures)
        return cls(cluster, futures, bounds, width)

    @classmethod
    def of_cells(cls, cluster: Cluster, cells: list[Any], bounds: list[int], width: int) -> RowBlocks:
        """From delayed cells in any order, among which no pair repeats."""
        matrices = [
            delayed(_matrix)(block, first, (last - first, width))
            for block, first, last in zip(regroup(cells, bounds), bounds, bounds[1:], strict=False)
        ]
        return cls.computed(cluster, matrices, bounds, width)

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        return self.cluster.each(function, self.futures, *arguments)

    def changed(self, function: Callable[..., sparse.csr_array], *arguments: Any) -> RowBlocks:
        return replace(self, futures=self.each(function, *arguments))

    def transposed(self, ties: Array) -> RowBlocks:
        """`ties` are those of each column."""
        cells = [
            delayed(_turned)(block, first) for block, first in zip(self.futures, self.bounds, strict=False)
        ]
        return RowBlocks.of_cells(self.cluster, cells, bounds_for(ties), self.bounds[-1])


def _turned(matrix: sparse.csr_array, first: int) -> Cells:
    cells = matrix.tocoo(copy=False)
    return cells.col, cells.row + first, cells.data


def _matrix(cells: Cells, first: int, shape: tuple[int, int]) -> sparse.csr_array:
    return tie_matrix("", cells[0] - first, cells[1], cells[2], shape)


class DaskShards:
    """The solver's `Shards`, on the workers. Only the argument and the answer travel."""

    def __init__(self, rows: RowBlocks, dtype: Any) -> None:
        self._cluster = cluster = rows.cluster
        threads = [worker for worker, count in cluster.client.nthreads().items() for _ in range(count)]
        # Every round waits for the busiest worker, so the blocks are dealt out evenly.
        self._blocks = [
            cluster.submit(_block, matrix, dtype, near=worker)
            for matrix, worker in zip(rows.futures, cycle(threads or [None]), strict=False)
        ]

    def sum(self, operation: Operation, argument: Any) -> list[Array]:
        return summed(self._cluster, self._blocks, operation, repeat(self._cluster.share(argument)))

    def stack(self, operation: Operation, argument: Any) -> list[Array]:
        cluster, shared = self._cluster, self._cluster.share(argument)
        homes = zip(self._blocks, _homes(cluster, self._blocks), strict=True)
        return stack_up(
            cluster.gather([cluster.submit(operation, block, shared, near=home) for block, home in homes])
        )


def _block(matrix: sparse.csr_array, dtype: Any) -> Shard:
    return [RelationRows.of(matrix, Margin.of(matrix), 1.0, dtype)]


def summed(
    cluster: Cluster, blocks: list[Future], operation: Callable[..., list[Array]], arguments: Iterable[Any]
) -> list[Array]:
    """`arguments` has one for each block."""
    totals, dtypes = cluster.result(summing(cluster, blocks, operation, arguments))
    return [total.astype(dtype) for total, dtype in zip(totals, dtypes, strict=True)]


def summing(
    cluster: Cluster, blocks: list[Future], operation: Callable[..., list[Array]], arguments: Iterable[Any]
) -> Future:
    """The sums, and the operation's own dtypes. Each worker adds up its blocks before anything travels."""
    shares = defaultdict(list)
    for block, home, argument in zip(blocks, _homes(cluster, blocks), arguments, strict=False):
        shares[home].append(cluster.submit(_share, operation, block, argument, near=home))
    return cluster.reduce(_added, [cluster.reduce(_added, own, near=home) for home, own in shares.items()])


_Sums = tuple[list[Array], list[Any]]


def _share(operation: Callable[..., list[Array]], block: Any, argument: Any) -> _Sums:
    arrays = operation(block, argument)
    return arrays, [array.dtype for array in arrays]


def _added(shares: Sequence[_Sums]) -> _Sums:
    # In float64 it hardly matters which blocks a worker happens to hold. The copy keeps the task pure.
    first, dtypes = shares[0]
    return add_up(
        [[array.astype(np.float64) for array in first], *(arrays for arrays, _ in shares[1:])]
    ), dtypes


def _homes(cluster: Cluster, blocks: list[Future]) -> list[str | None]:
    """The worker that holds each block, if any does."""
    holders = cluster.client.who_has(blocks)
    return [min(holders.get(block.key, ()), default=None) for block in blocks]
