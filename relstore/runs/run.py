"""A solved run, in row numbers. Neighbours, maps and all that describes the clusters are worked out when asked for."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from relstore._util.arrays import Array
from relstore._util.progress import Progress, silent
from relstore.clusters.grouping import Clustering, group_modes
from relstore.clusters.method import Shape, method_named
from relstore.clusters.quality import Quality, quality_of
from relstore.neighbors.found import Found
from relstore.neighbors.search import Neighbors, find_neighbors, neighbors_of
from relstore.network.network import Links, Network, with_ties
from relstore.network.nodes import link_tables
from relstore.network.outline import Outline
from relstore.network.relation import Relation, Sides, SummedTies
from relstore.options.solve import Options
from relstore.runs.blocks import block_means
from relstore.runs.maps import map_of
from relstore.similarity.measures.linked import linked_space
from relstore.similarity.measures.measure import Fit, Measure, measure_for
from relstore.similarity.measures.smoothing import Smoothed
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.space import Space
from relstore.trust.description import Description, describe
from relstore.trust.stability import Assessment
from relstore.trust.tie_table import TieTable
from relstore.trust.typical import likeness


@dataclass(frozen=True, eq=False)
class Run:
    options: Options
    ties: Network | None  # the values as given; None where they stayed on Dask workers
    outline: Outline  # of the values as weighted
    modes: tuple[str, ...]  # those that results show
    fit: Fit
    links: Links | None = None
    smoothed: Smoothed | None = None
    clusterings: dict[str, Clustering] = field(default_factory=dict)
    known_neighbors: dict[str, Neighbors] = field(default_factory=dict)
    known_maps: dict[str, Array] = field(default_factory=dict)
    known_qualities: dict[str, Quality] = field(default_factory=dict)
    known_block_means: dict[str, Array] = field(default_factory=dict)  # by relation
    known_descriptions: dict[str, Description] = field(default_factory=dict)
    assessments: dict[str, Assessment] = field(default_factory=dict)
    ties_on_workers: tuple[SummedTies, ...] = ()  # only while a solve on Dask lasts

    @property
    def network(self) -> Network:
        """The values as weighted, for work that a run without ties has to refuse."""
        return with_ties(self.outline)

    def require_ties(self) -> Network:
        """The values as given, for work that a run without ties has to refuse."""
        return with_ties(self.ties)

    @property
    def summed_ties(self) -> Sequence[SummedTies]:
        """The values as given, wherever they can still be summed over groups."""
        return self.ties.relations if self.ties else self.ties_on_workers

    @property
    def measure(self) -> Measure:
        return measure_for(self.options)

    def is_linked(self, mode: str) -> bool:
        return self.links is not None and self.links.mode == mode

    def sides(self, relation: Sides) -> tuple[str, str]:
        """The modes of the rows and columns. Undirected links have the same one on both sides."""
        rows, columns = relation.row_mode, relation.column_mode
        return rows, columns if columns in self.modes else rows

    @cached_property
    def contents(self) -> dict[str, Space]:
        """The measure's own similarities, before any links."""
        spaces = {mode: self.measure.space(self.outline, self.fit, mode) for mode in self.modes}
        if self.links:
            mode = self.links.mode
            spaces[mode] = spaces[mode].padded(self.links.matrix.shape[0])
        return spaces

    @cached_property
    def components(self) -> dict[str, Array]:
        return self.links.joined(self.outline.components) if self.links else self.outline.components

    @cached_property
    def spaces(self) -> dict[str, Space]:
        if not self.links:
            return self.contents
        mode = self.links.mode
        components = self.components[mode] if self.measure.caps_parts else None
        linked = linked_space(self.contents[mode], self.links.matrix, components, self.options, self.smoothed)
        return {**self.contents, mode: linked}

    def neighbors(self, mode: str, progress: Progress = silent) -> Neighbors:
        if mode not in self.known_neighbors:
            found = find_neighbors(self.spaces[mode], self.options.top, self.options.seed, progress)
            self.known_neighbors[mode] = found
        return self.known_neighbors[mode]

    def neighbors_of(self, mode: str, rows: Array, top: int) -> Found:
        """The kept lists where they are long enough, so that every way of asking gives the same one."""
        if top <= self.options.top:
            return self.neighbors(mode).found.rows(rows, top)
        space = self.spaces[mode]
        return neighbors_of(space, rows[space.defined[rows]], top)

    def _nearest(self, mode: str, top: int) -> Array:
        """Everyone's nearest entities, for a clustering method: from the kept lists if they are long enough."""
        if top <= self.options.top:
            return self.neighbors(mode).found.entities[:, :top]
        return find_neighbors(self.spaces[mode], top, self.options.seed).found.entities

    def map(self, mode: str) -> Array:
        if mode not in self.known_maps:
            self.known_maps[mode] = map_of(self.spaces[mode].broad())
        return self.known_maps[mode]

    def quality(self, mode: str) -> Quality:
        if mode not in self.known_qualities:
            self.known_qualities[mode] = quality_of(self.spaces[mode].broad(), self.clusterings[mode].labels)
        return self.known_qualities[mode]

    def block_means(self, relation: Sides) -> Array:
        """The mean value as given, absent cells included, of each pair of clusters. NaN where it is not known."""
        rows, columns = (self.clusterings[mode] for mode in self.sides(relation))
        for ties in self.summed_ties:
            if ties.name == relation.name and ties.name not in self.known_block_means:
                self.known_block_means[ties.name] = block_means(ties, rows, columns)
        return self.known_block_means.get(relation.name, np.full((rows.count, columns.count), np.nan))

    def positions(self, mode: str) -> Array:
        """NaN for an entity that has none."""
        known, defined = self.fit.positions.get(mode, np.zeros(0)), self.contents[mode].defined
        positions = np.full(len(defined), np.nan)
        positions[: len(known)] = known
        return np.where(defined, positions, np.nan)

    def tie_tables(self) -> list[TieTable]:
        """The relations and links that the groups rest on."""
        unknown = self.options.absent == "unknown"
        if self.ties and self.ties.one_mode:
            tables = link_tables(self.ties)
            return [
                TieTable(ties, self.sides(ties), unknown, is_links=True, directed=tables[ties.name][1])
                for ties in self.ties.relations
                if ties.name in tables
            ]
        found = [TieTable(ties, self.sides(ties), unknown) for ties in self.summed_ties]
        if self.links and self.links.matrix.nnz:
            mode = self.links.mode
            links = Relation("links", mode, f"linked {mode}", self.links.matrix)
            found.append(TieTable(links, (mode, mode), is_links=True, directed=self.links.directed))
        return found

    def description(self, mode: str) -> Description:
        if mode not in self.known_descriptions:
            labels = {each: clustering.labels for each, clustering in self.clusterings.items()}
            self.known_descriptions.update(describe(self.tie_tables(), labels) | self.known_descriptions)
        return self.known_descriptions[mode]

    def likeness(self, mode: str) -> Array:
        """How typical each entity is of its cluster. In the limit all of a camp are alike, so there the
        correlation of their own ties counts too."""
        spaces = [self.spaces[mode]]
        if self.options.is_limit and self.ties:
            direct = Rows.pearson(self.network.rows_of(mode), self.network.margin(mode))
            spaces.append(direct.padded(len(spaces[0])))
        return likeness(spaces, self.clusterings[mode].labels)

    def regrouped(
        self,
        modes: tuple[str, ...],
        method: str,
        clusters: int | None,
        seed: int,
        earlier: Mapping[str, Array] | None = None,
    ) -> Run:
        check_method(method, self.options, self.outline, modes, self.links)
        broad = {mode: space.broad() for mode, space in self.spaces.items()}
        found = group_modes(broad, modes, self.outline, method, clusters, seed, self._nearest, earlier)
        # The options describe the first mode's clusters.
        options = (
            self.options.replace(method=method, clusters=clusters, seed=seed)
            if self.modes[0] in found
            else self.options
        )
        return self.with_clusterings(found, options=options)

    def with_clusterings(self, found: Mapping[str, Clustering], **changes: Any) -> Run:
        """This run with other clusters for some modes, and without all that followed from the old ones."""
        run = replace(
            self,
            **changes,
            clusterings={**self.clusterings, **found},
            known_qualities=_without(self.known_qualities, found),
            known_block_means={},
            known_descriptions=_without(self.known_descriptions, found),
            assessments=_without(self.assessments, found),
        )
        run.__dict__.update(contents=self.contents, spaces=self.spaces, components=self.components)
        return run


def _without(by_mode: dict[str, Any], modes: Container[str]) -> dict[str, Any]:
    return {mode: known for mode, known in by_mode.items() if mode not in modes}


def check_method(
    method: str, options: Options, outline: Outline, modes: tuple[str, ...], links: Links | None
) -> None:
    has_vectors = measure_for(options).has_vectors
    for mode in modes:
        linked = links is not None and links.mode == mode
        size = links.matrix.shape[0] if links and linked else outline.sizes[mode]
        hybrid = linked and options.hybrid != "smooth"
        method_named(method).check(Shape(size, has_vectors, hybrid, len(outline.relations)))
