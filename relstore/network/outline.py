"""What is known of a network without looking at single ties."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array
from relstore.network.relation import RelationOutline
from relstore.network.weighting import Weighting


@dataclass(frozen=True, eq=False)
class Outline(ABC):
    """Names, sizes, margins, components and weightings: all that the solver needs besides its shards.

    Every run has one. It is a `Network` where the ties are in memory, and a `BareOutline` where they
    stayed on Dask workers.
    """

    relations: tuple[RelationOutline, ...]
    one_mode: bool = False  # a link table: row i and column i are the same node
    weightings: Mapping[str, Weighting] = field(default_factory=dict)  # by relation, once it is weighted
    centering: str = "whole"  # as in `Options.centering`

    @property
    @abstractmethod
    def components(self) -> dict[str, Array]:
        """The connected part of each entity, numbered from 0, largest first."""

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Entities per mode, in the order in which the relations name the modes."""
        sizes: dict[str, int] = {}
        for relation in self.relations:
            sizes[relation.row_mode], sizes[relation.column_mode] = relation.shape
        return sizes

    @property
    def modes(self) -> list[str]:
        return list(self.sizes)

    def touching(self, mode: str) -> Sequence[RelationOutline]:
        return [r for r in self.relations if r.touches(mode)]

    def ties(self, mode: str) -> Array:
        """How many ties each entity has."""
        return np.sum([r.ties(mode) for r in self.touching(mode)], axis=0)

    def ties_of(self, modes: list[str]) -> Array:
        return np.concatenate([self.ties(mode) for mode in modes])

    def varies(self, mode: str) -> Array:
        return np.any([r.margin(mode).varies for r in self.touching(mode)], axis=0)

    def side_by_side(self, mode: str, rows: list[sparse.csr_array]) -> sparse.csr_array:
        """Some rows for each of the mode's relations as one matrix, each under its relation's weight."""
        if len(rows) == 1:
            return rows[0]
        relations = self.touching(mode)
        return sparse.hstack([r.weight * own for r, own in zip(relations, rows, strict=True)], "csr")

    def survey(self) -> None:  # noqa: B027 (a bare outline has them already)
        """Work out the margins and components ahead of their first use."""
