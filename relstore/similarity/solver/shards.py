"""Row shards of a table, and where the work on them runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from relstore._util.arrays import Array
from relstore._util.threads import in_threads
from relstore.network.network import with_ties
from relstore.network.outline import Outline
from relstore.similarity.solver.operations import RelationRows, Shard

Operation = Callable[[Shard, Any], list[Array]]

# Shard bounds depend on the table alone, so that sums round the same way on any number of cores.
_TIES_PER_SHARD = 1_500_000
_WORTH_SPLITTING = 150_000


class Shards(Protocol):
    """The rows of one mode, in shards. The solver touches the ties only through these two calls."""

    def sum(self, operation: Operation, argument: Any) -> list[Array]:
        """Each of the operation's arrays, summed over the shards."""

    def stack(self, operation: Operation, argument: Any) -> list[Array]:
        """Each of the operation's arrays, concatenated in row order."""


ShardsFactory = Callable[[Outline, str, Any], Shards]


class ThreadedShards:
    """Shards in this process's memory, worked on by all cores."""

    def __init__(self, network: Outline, mode: str, dtype: Any) -> None:
        def shard(rows: slice) -> Shard:
            return [
                RelationRows.of(r.rows_of(mode), r.margin(mode), r.weight, dtype, rows) for r in relations
            ]

        relations = with_ties(network).touching(mode)
        self._shards = list(in_threads(shard, even_shards(network.ties(mode))))

    def _each(self, operation: Operation, argument: Any) -> Iterator[list[Array]]:
        return in_threads(lambda shard: operation(shard, argument), self._shards)

    def sum(self, operation: Operation, argument: Any) -> list[Array]:
        return add_up(self._each(operation, argument))

    def stack(self, operation: Operation, argument: Any) -> list[Array]:
        return stack_up(self._each(operation, argument))


def even_shards(ties: Array) -> list[slice]:
    """Runs of rows with about the same number of ties."""
    running = np.cumsum(ties + 1)
    count = 1 if running[-1] < _WORTH_SPLITTING else 2 * -(-int(running[-1]) // (2 * _TIES_PER_SHARD))
    inner = np.searchsorted(running, running[-1] * np.arange(1, count) / count)
    return [slice(first, last) for first, last in pairwise(sorted({0, *inner.tolist(), len(ties)}))]


def add_up(outcomes: Iterable[list[Array]]) -> list[Array]:
    totals: list[Array] = []
    for outcome in outcomes:
        if not totals:
            totals = outcome
        else:
            for total, share in zip(totals, outcome, strict=True):
                total += share
    return totals


def stack_up(outcomes: Iterable[list[Array]]) -> list[Array]:
    return [np.concatenate(pieces) for pieces in zip(*outcomes, strict=True)]
