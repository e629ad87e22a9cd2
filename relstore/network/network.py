"""All the relations of one solve, over modes that they share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, without_zeros
from relstore._util.threads import in_threads
from relstore.errors import TiesNotKeptError
from relstore.network.components import as_graph, components_of, largest_first
from relstore.network.outline import Outline
from relstore.network.relation import Margin, Relation
from relstore.network.weighting import ColumnFacts, Weighting
from relstore.options.solve import Options


@dataclass(frozen=True, eq=False)
class Network(Outline):
    """An outline with its ties, in memory."""

    relations: tuple[Relation, ...]

    def touching(self, mode: str) -> list[Relation]:
        return [r for r in self.relations if r.touches(mode)]

    def without_zeros(self) -> Network:
        """For work in which a zero is no tie."""
        relations = tuple(
            r if r.matrix.data.all() else replace(r, matrix=without_zeros(r.matrix)) for r in self.relations
        )
        return self if relations == self.relations else replace(self, relations=relations)

    def weighted(self, options: Options) -> Network:
        """The values that are compared, from the values as given."""
        weightings = {
            r.name: Weighting.fit(options, ColumnFacts.of(r.matrix, options)) for r in self.relations
        }
        centered = options.centering != "none"

        def apply(relation: Relation) -> Relation:
            matrix = weightings[relation.name].apply(relation.matrix)
            return (
                relation if matrix is relation.matrix else replace(relation, matrix=matrix, centered=centered)
            )

        return replace(
            self,
            relations=tuple(map(apply, self.relations)),
            weightings=weightings,
            centering=options.centering,
        )

    def rows_of(self, mode: str) -> sparse.csr_array:
        """Each entity's ties in all its relations, side by side."""
        return self.side_by_side(mode, [r.rows_of(mode) for r in self.touching(mode)])

    def margin(self, mode: str) -> Margin:
        relations = self.touching(mode)
        return relations[0].margin(mode) if len(relations) == 1 else Margin.of(self.rows_of(mode))

    def survey(self) -> None:
        margins = [partial(r.margin, mode) for r in self.relations for mode in (r.column_mode, r.row_mode)]
        jobs: list[Callable[[], object]] = [lambda: self.components, *margins]
        list(in_threads(lambda job: job(), jobs))

    @cached_property
    def components(self) -> dict[str, Array]:
        starts = np.cumsum([0, *self.sizes.values()])
        offsets = (
            dict.fromkeys(self.sizes, 0) if self.one_mode else dict(zip(self.sizes, starts, strict=False))
        )
        total = self.relations[0].shape[0] if self.one_mode else int(starts[-1])
        graphs = [
            as_graph(r.matrix, offsets[r.row_mode], offsets[r.column_mode], total) for r in self.relations
        ]
        labels = largest_first(components_of(sum(graphs[1:], graphs[0])))
        return {mode: labels[offsets[mode] : offsets[mode] + size] for mode, size in self.sizes.items()}


def with_ties(outline: Outline | None) -> Network:
    """The network, for work that needs single ties. It refuses where they stayed on Dask workers."""
    if not isinstance(outline, Network):
        raise TiesNotKeptError(
            "This needs the run's ties, and a run that was solved with --scheduler keeps none. "
            "Solve the table, or a part of it, without --scheduler."
        )
    return outline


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
