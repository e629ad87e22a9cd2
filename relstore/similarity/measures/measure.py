"""What a measure provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array
from relstore._util.progress import Progress
from relstore.network.components import largest_part_by_row
from relstore.network.network import Network
from relstore.network.outline import Outline
from relstore.options.registry import MEASURES
from relstore.options.solve import Options
from relstore.similarity.solver.shards import ShardsFactory
from relstore.similarity.spaces.space import Space


@dataclass(frozen=True)
class Fit:
    """All that a measure learned. With the ties, it is enough to rebuild every answer."""

    vectors: dict[str, Array] = field(default_factory=dict)  # by mode
    positions: dict[str, Array] = field(default_factory=dict)  # by mode
    bases: dict[str, Array] = field(default_factory=dict)  # by mode: for placing and explaining
    rounds: int | None = None
    converged: bool = True
    exact: bool = True
    error: float | None = 0.0

    @property
    def rank(self) -> int | None:
        return max((vectors.shape[1] for vectors in self.vectors.values()), default=None)


@dataclass(frozen=True)
class Terms:
    """What each of an entity's ties adds to its similarities. `columns` count as in `network.rows_of(mode)`."""

    columns: Array
    vectors: Array | None = None  # one for each tie, which meets every tie of the other entity
    direct: Array | None = None  # a number for each tie, which meets only the same column of the other entity
    absent: float = 0.0  # what stands for `direct` in the columns where the entity has no tie


class Measure(ABC):
    has_vectors = True
    needs_variation = False
    caps_parts = False  # whether similarities across disconnected parts are at most 0

    def __init__(self, options: Options) -> None:
        self.options = options

    def check(self, sizes: Sequence[int]) -> None:  # noqa: B027 (most need little room)
        """Refuse work that cannot fit in memory, from the sizes of the modes alone."""

    def fit(self, outline: Outline, shards: ShardsFactory, progress: Progress) -> Fit:
        return Fit()

    @abstractmethod
    def space(self, outline: Outline, fit: Fit, mode: str) -> Space: ...

    @abstractmethod
    def place(self, outline: Outline, fit: Fit, mode: str, rows: list[sparse.csr_array]) -> Space:
        """A space of new entities, from their weighted ties in each of the mode's relations."""

    @abstractmethod
    def terms(self, network: Network, fit: Fit, mode: str, entity: int) -> Terms:
        """For `explain`: the products of two entities' terms add up to their similarity."""

    def divisor(self, a_ties: int, b_ties: int, shared: int) -> float:
        """What the products of two entities' `terms` are divided by."""
        return 1


def measure_for(options: Options) -> Measure:
    return resolve_name(MEASURES[options.measure])(options)


def largest_part_tied_to(
    outline: Outline, components: dict[str, Array], mode: str, rows: list[sparse.csr_array]
) -> Array:
    """The component of each entity to be placed. One with ties into several counts with the largest."""
    others = [relation.other(mode) for relation in outline.touching(mode)]
    parts = np.concatenate([components[other][: outline.sizes[other]] for other in others])
    return largest_part_by_row(outline.side_by_side(mode, rows), parts)
