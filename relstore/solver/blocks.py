"""Row blocks of a table, and where the work on them runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from relstore.arrays import Array
from relstore.matrices.network import Network
from relstore.solver.operations import Block, Part
from relstore.threads import in_threads

Operation = Callable[[Block, Any], list[Array]]

# Block bounds depend on the table alone, so that sums round the same way on any number of cores.
_TIES_PER_BLOCK = 1_500_000
_WORTH_SPLITTING = 150_000


class Blocks(Protocol):
    """The rows of one mode, in blocks. The solver touches the ties only through these two calls."""

    def sum(self, operation: Operation, argument: Any) -> list[Array]:
        """Each of the operation's arrays, summed over the blocks."""

    def stack(self, operation: Operation, argument: Any) -> list[Array]:
        """Each of the operation's arrays, concatenated in row order."""


BlocksFactory = Callable[[Network, str, Any], Blocks]


class ThreadedBlocks:
    """Blocks in this process's memory, worked on by all cores."""

    def __init__(self, network: Network, mode: str, dtype: Any) -> None:
        def block(rows: slice) -> Block:
            return [Part.of(r.rows_of(mode), r.margin(mode), r.weight, dtype, rows) for r in relations]

        relations = network.touching(mode)
        self._blocks = list(in_threads(block, even_blocks(network.ties(mode))))

    def _each(self, operation: Operation, argument: Any) -> Iterator[list[Array]]:
        return in_threads(lambda block: operation(block, argument), self._blocks)

    def sum(self, operation: Operation, argument: Any) -> list[Array]:
        return add_up(self._each(operation, argument))

    def stack(self, operation: Operation, argument: Any) -> list[Array]:
        return stack_up(self._each(operation, argument))


def even_blocks(ties: Array) -> list[slice]:
    """Runs of rows with about the same number of ties."""
    running = np.cumsum(ties + 1)
    count = 1 if running[-1] < _WORTH_SPLITTING else 2 * -(-int(running[-1]) // (2 * _TIES_PER_BLOCK))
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
