"""All the relations of one solve, over modes that they share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array
from relstore._util.threads import in_threads
from relstore.network.components import components_of, largest_first
from relstore.network.relation import Margin, Relation


@dataclass(frozen=True, eq=False)
class Network:
    relations: tuple[Relation, ...]
    one_mode: bool = False  # a link table: row i and column i are the same node
    holds_ties = True  # false where they stayed on Dask workers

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

    def touching(self, mode: str) -> list[Relation]:
        return [r for r in self.relations if mode in (r.row_mode, r.column_mode)]

    def ties(self, mode: str) -> Array:
        return np.sum([r.margin(mode).ties for r in self.touching(mode)], axis=0)

    def ties_of(self, modes: list[str]) -> Array:
        return np.concatenate([self.ties(mode) for mode in modes])

    def varies(self, mode: str) -> Array:
        return np.any([r.margin(mode).varies for r in self.touching(mode)], axis=0)

    def rows_of(self, mode: str) -> sparse.csr_array:
        """Each entity's ties in all its relations, side by side."""
        return self.side_by_side(mode, [r.rows_of(mode) for r in self.touching(mode)])

    def side_by_side(self, mode: str, parts: list[sparse.csr_array]) -> sparse.csr_array:
        if len(parts) == 1:
            return parts[0]
        return sparse.hstack(
            [r.weight * part for r, part in zip(self.touching(mode), parts, strict=True)], "csr"
        )

    def group_sums(self, mode: str, weights: sparse.csr_array) -> Array:
        """weights @ rows_of(mode), for a few rows of weights."""
        return np.hstack([r.weight * r.group_sums(mode, weights) for r in self.touching(mode)])

    def margin(self, mode: str) -> Margin:
        relations = self.touching(mode)
        return relations[0].margin(mode) if len(relations) == 1 else Margin.of(self.rows_of(mode))

    def survey(self) -> None:
        """Work out the margins and components on all cores, ahead of their first use."""
        margins = [partial(r.margin, mode) for r in self.relations for mode in (r.column_mode, r.row_mode)]
        jobs: list[Callable[[], object]] = [lambda: self.components, *margins]
        list(in_threads(lambda job: job(), jobs))

    @cached_property
    def components(self) -> dict[str, Array]:
        """The connected part of each entity, numbered from 0, largest first."""
        starts = np.cumsum([0, *self.sizes.values()])
        offsets = (
            dict.fromkeys(self.sizes, 0) if self.one_mode else dict(zip(self.sizes, starts, strict=False))
        )
        total = self.relations[0].shape[0] if self.one_mode else int(starts[-1])
        graphs = [
            _placed(r.matrix, offsets[r.row_mode], offsets[r.column_mode], total) for r in self.relations
        ]
        labels = largest_first(components_of(sum(graphs[1:], graphs[0])))
        return {mode: labels[offsets[mode] : offsets[mode] + size] for mode, size in self.sizes.items()}


@dataclass(frozen=True, eq=False)
class Links:
    """Links among one mode's entities, for a hybrid. The last rows may be objects that have no ties."""

    mode: str
    matrix: sparse.csr_array  # symmetric unless directed
    directed: bool

    def joined(self, components: dict[str, Array]) -> dict[str, Array]:
        """The components of a network once these links join them."""
        count = max(int(labels.max()) for labels in components.values()) + 1
        own = components[self.mode]
        extra = self.matrix.shape[0] - len(own)
        before = {**components, self.mode: np.concatenate([own, count + np.arange(extra)])}
        sources, targets = (before[self.mode][ends] for ends in self.matrix.tocoo().coords)
        across = sources != targets
        graph = sparse.coo_array(
            (across[across], (sources[across], targets[across])), shape=(count + extra,) * 2
        )
        merged = components_of(graph.tocsr())
        labels = largest_first(merged[np.concatenate(list(before.values()))])
        return dict(
            zip(before, np.split(labels, np.cumsum([len(part) for part in before.values()])), strict=False)
        )


def _placed(matrix: sparse.csr_array, row: int, column: int, total: int) -> sparse.csr_array:
    """The pattern of `matrix`, as a block of a square graph over all entities."""
    starts = np.pad(matrix.indptr, (row, total - row - matrix.shape[0]), mode="edge")
    ones = np.ones(matrix.nnz, np.float32)
    return sparse.csr_array((ones, matrix.indices + int(column), starts), shape=(total, total))
