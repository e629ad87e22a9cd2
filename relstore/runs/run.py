"""One run, in row numbers: measure, then hybrid, then clusters. The rest is worked out when first asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from relstore._util.arrays import Array
from relstore._util.progress import Progress, silent
from relstore.clusters.grouping import Clustering, group_modes
from relstore.clusters.method import Shape, method_named
from relstore.clusters.quality import Quality, assess
from relstore.errors import OptionError
from relstore.neighbors.scan import Found
from relstore.neighbors.search import Neighbors, find_neighbors, neighbors_of
from relstore.network.network import Links, Network
from relstore.network.relation import Relation
from relstore.network.weighting import weighted
from relstore.options.solve import Options
from relstore.runs.maps import map_of
from relstore.similarity.measures.linked import linked_space, smooth_content
from relstore.similarity.measures.measure import Fit, Measure, measure_named
from relstore.similarity.measures.smoothing import Smoothed
from relstore.similarity.solver.shards import ShardsFactory, ThreadedShards
from relstore.similarity.spaces.space import Space


@dataclass(frozen=True, eq=False)
class Run:
    options: Options
    ties: Network  # the values as given
    network: Network  # the values as weighted
    modes: tuple[str, ...]  # those that results show
    fit: Fit
    links: Links | None = None
    smoothed: Smoothed | None = None
    clusterings: dict[str, Clustering] = field(default_factory=dict)
    known_neighbors: dict[str, Neighbors] = field(default_factory=dict)
    known_maps: dict[str, Array] = field(default_factory=dict)
    known_qualities: dict[str, Quality] = field(default_factory=dict)

    @property
    def measure(self) -> Measure:
        return measure_named(self.options.measure)

    def is_linked(self, mode: str) -> bool:
        return self.links is not None and self.links.mode == mode

    def sides(self, relation: Relation) -> tuple[str, str]:
        """The modes of the rows and columns. Undirected links have the same one on both sides."""
        rows, columns = relation.row_mode, relation.column_mode
        return rows, columns if columns in self.modes else rows

    @cached_property
    def contents(self) -> dict[str, Space]:
        """The measure's own similarities, before any links."""
        spaces = {mode: self.measure.space(self.network, self.fit, mode) for mode in self.modes}
        if self.links:
            mode = self.links.mode
            spaces[mode] = spaces[mode].padded(self.links.matrix.shape[0])
        return spaces

    @cached_property
    def components(self) -> dict[str, Array]:
        return self.links.joined(self.network.components) if self.links else self.network.components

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

    def map(self, mode: str) -> Array:
        if mode not in self.known_maps:
            self.known_maps[mode] = map_of(self.spaces[mode])
        return self.known_maps[mode]

    def quality(self, mode: str) -> Quality:
        if mode not in self.known_qualities:
            self.known_qualities[mode] = assess(self.spaces[mode], self.clusterings[mode].labels)
        return self.known_qualities[mode]

    def regrouped(self, modes: tuple[str, ...], method: str, clusters: int | None, seed: int) -> Run:
        check_method(method, self.options, self.ties, modes, self.links)
        found = group_modes(self.spaces, modes, self.network, method, clusters, seed)
        qualities = {mode: quality for mode, quality in self.known_qualities.items() if mode not in found}
        # The options describe the first mode's clusters.
        options = (
            self.options.replace(method=method, clusters=clusters, seed=seed)
            if self.modes[0] in found
            else self.options
        )
        run = replace(
            self, options=options, clusterings={**self.clusterings, **found}, known_qualities=qualities
        )
        run.__dict__.update(contents=self.contents, spaces=self.spaces, components=self.components)
        return run


def solve_run(
    ties: Network,
    modes: tuple[str, ...],
    links: Links | None,
    options: Options,
    progress: Progress = silent,
    shards: ShardsFactory = ThreadedShards,
) -> Run:
    check_method(options.method, options, ties, modes, links)
    if options.hybrid == "smooth" and not measure_named(options.measure).has_vectors:
        raise OptionError(
            f"--hybrid smooth averages vectors, and --measure {options.measure} has none. "
            "Use --rounds 2 or --measure lsa, or --hybrid combined."
        )
    measure_named(options.measure).check(list(ties.sizes.values()), options)
    network = weighted(ties, options.weighting)
    fit = measure_named(options.measure).fit(network, options, shards, progress)
    run = Run(options, ties, network, modes, fit, links)
    if links and options.hybrid == "smooth":
        progress("Smoothing over links", None)
        run = replace(run, smoothed=smooth_content(run.contents[links.mode], links, options))
    progress("Clustering", None)
    return run.regrouped(modes, options.method, options.clusters, options.seed)


def check_sizes(sizes: Sequence[int], options: Options) -> None:
    """Refuse what cannot serve one relation of this shape, whose ties are yet to be read."""
    measure = measure_named(options.measure)
    measure.check(sizes, options)
    method_named(options.method).check(Shape(max(sizes), measure.has_vectors, False, 1))


def check_method(
    method: str, options: Options, ties: Network, modes: tuple[str, ...], links: Links | None
) -> None:
    has_vectors = measure_named(options.measure).has_vectors
    for mode in modes:
        linked = links is not None and links.mode == mode
        size = links.matrix.shape[0] if links and linked else ties.sizes[mode]
        hybrid = linked and options.hybrid != "smooth"
        method_named(method).check(Shape(size, has_vectors, hybrid, len(ties.relations)))
