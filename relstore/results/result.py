"""A finished run, in the ids that it was given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from relstore._util.arrays import Array
from relstore._util.messages import a_few
from relstore._util.progress import Progress, silent
from relstore.errors import InputError, OptionError
from relstore.network.build import Inputs
from relstore.network.numbering import Ids
from relstore.options.declaration import Whole
from relstore.options.solve import Options
from relstore.results import all_pairs, evaluation, explanation, frames, new_entities, summary, trust_frames
from relstore.runs.assessing import FEWEST_DRAWS, MOST_DRAWS, assessed
from relstore.runs.run import Run


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Similarities, neighbours and clusters. It lives in memory and holds no lock.

    Frames have the columns of the view of the same name, without `run` and `mode`. Where a method takes a
    `mode`, the default is the first one: the objects. The methods' examples go on from this one.

    >>> import polars as pl, relstore
    >>> clubs = pl.DataFrame({"object": list("aabbccdd"), "setting": list("wxwxyzyz")})
    >>> result = relstore.solve(clubs)
    >>> result.modes
    ('object', 'setting')
    """

    inputs: Inputs
    run: Run
    name: str = "default"
    stale: bool = False
    # The store that its tables were read from, and their fingerprints then: they may change before it is saved.
    origin: tuple[Path, dict[str, Any]] | None = None
    series: str | None = None
    period: str | None = None
    # Of a stored run: from the run's name, an entity's name and perhaps its mode, to its mode and id.
    find_by_name: Callable[[str, str, str | None], tuple[str, str] | None] | None = None

    @property
    def modes(self) -> tuple[str, ...]:
        """The kinds of entity, the objects first."""
        return self.run.modes

    @property
    def options(self) -> Options:
        """The options that repeat the run, with all that was chosen from the data."""
        return self.run.options

    @property
    def rounds(self) -> int | None:
        """How many rounds the generalized measure took."""
        return self.run.fit.rounds

    @property
    def converged(self) -> bool:
        """False if the solve stopped short of the limit."""
        return self.run.fit.converged

    @property
    def exact(self) -> bool:
        """False if an early round was cut to fewer dimensions, or the limit is not unique."""
        return self.run.fit.exact

    @property
    def error(self) -> float | None:
        """An estimate of the largest gap to the exact similarities."""
        return self.run.fit.error

    @property
    def rank(self) -> int | None:
        """The length of the vectors, if the measure has any."""
        return self.run.fit.rank

    @property
    def hops(self) -> int | None:
        """How far the content was smoothed over links."""
        return self.run.smoothed.hops if self.run.smoothed else None

    def ids(self, mode: str | None = None) -> pl.Series:
        """The entities, in the order of `matrix()`.

        >>> result.ids("setting").to_list()
        ['w', 'x', 'y', 'z']
        """
        return self.ids_of(mode).values

    def neighbors(self, mode: str | None = None) -> pl.DataFrame:
        """id, rank, neighbor, similarity.

        >>> result.neighbors().select("id", "rank", "neighbor").row(0)
        ('a', 1, 'b')
        """
        found = self.run.neighbors(self.mode_name(mode)).found
        return frames.neighbor_frame(found, self.ids(mode), self.ids(mode))

    def similar(self, id: Any, top: int = 10, mode: str | None = None) -> pl.DataFrame:
        """id, rank, neighbor, similarity, ties: one entity's neighbours, and how many ties each has.

        Args:
            id: On a stored run, it may be a name from an attribute table.
            top: How many, which may be more than the run kept.

        >>> result.similar("a", top=1)["neighbor"].item()
        'b'
        """
        (mode, number), top = self.entity(id, mode), Whole(1).checked("top", top)
        row = np.array([number])
        found = self.run.neighbors_of(mode, row, top)
        neighbors = found.entities[found.entities >= 0]
        ties = frames.padded(self.run.outline.ties(mode), len(self.ids(mode)))[neighbors]
        frame = frames.neighbor_frame(found, self.ids(mode).gather(row), self.ids(mode))
        return frame.with_columns(ties=pl.Series(ties, dtype=pl.Int32))

    def clusters(self, mode: str | None = None) -> pl.DataFrame:
        """id, cluster.

        >>> result.clusters()["cluster"].to_list()
        [1, 1, 2, 2]
        """
        numbers = self.run.clusterings[self.mode_name(mode)].numbered()
        return pl.DataFrame([self.ids(mode), frames.cluster_column(numbers)])

    def entities(self, mode: str | None = None) -> pl.DataFrame:
        """id, ties, component, position, x, y, reason, silhouette, stability, position_low, position_high.

        >>> result.entities()["ties"].to_list()
        [2, 2, 2, 2]
        """
        mode = self.mode_name(mode)
        frame = frames.entity_frame(self.run, mode).insert_column(0, self.ids(mode))
        return frame.with_columns(
            frames.silhouette_column(self.run, mode), *trust_frames.entity_columns(self.run, mode)
        )

    def embeddings(self, mode: str | None = None) -> pl.DataFrame:
        """id, vector.

        >>> result.embeddings().columns
        ['id', 'vector']
        """
        space = self.run.spaces[self.mode_name(mode)]
        if space.embedding is None:
            raise OptionError(
                f"The {summary.measure_name(self.options)} has no vectors. The generalized measure and LSA "
                "have them, alone or with --hybrid smooth."
            )
        return pl.DataFrame([self.ids(mode), frames.vector_column(space.embedding)])

    def cluster_summary(self, mode: str | None = None) -> pl.DataFrame:
        """cluster, size, medoid, cohesion, silhouette, stability.

        >>> result.cluster_summary()["size"].to_list()
        [2, 2]
        """
        return self._named(frames.summary_frame(self.run, self.mode_name(mode)), mode, "medoid")

    def cluster_counts(self, mode: str | None = None) -> pl.DataFrame:
        """clusters, score, chosen: the numbers of clusters that were tried. A higher score is better.

        >>> result.cluster_counts().filter("chosen")["clusters"].item()
        2
        """
        return frames.count_frame(self.run, self.mode_name(mode))

    def cluster_traits(self, mode: str | None = None) -> pl.DataFrame:
        """cluster, rank, trait_mode, trait, share_in, share_out, mean_in, mean_out, basis.

        >>> result.cluster_traits().filter(cluster=1)["trait"].to_list()
        ['w', 'x']
        """
        return trust_frames.trait_frame(self.run, self.mode_name(mode), self.inputs.ids)

    def typical_members(self, mode: str | None = None, top: int = 5) -> pl.DataFrame:
        """cluster, rank, id: the `top` members of each cluster that are most like the rest of it.

        >>> result.typical_members(top=1)["id"].to_list()
        ['a', 'c']
        """
        top = Whole(1).checked("top", top)
        return trust_frames.typical_frame(self.run, self.mode_name(mode), self.ids(mode), top)

    def assess(
        self,
        *,
        draws: int | None = None,
        mode: str | None = None,
        seed: int | None = None,
        progress: Progress = silent,
    ) -> Result:
        """This result with one mode's significance, stability and position intervals.

        Args:
            draws: Random tables, and solves on resampled ones. By default 200, or fewer on a large table.
            seed: For the draws. Default: the run's.
            progress: As in `relstore.solve`.

        >>> votes = [(voter, motion, (-1) ** (voter + motion)) for voter in range(12) for motion in range(8)]
        >>> chamber = relstore.solve(pl.DataFrame(votes, ["object", "setting", "value"], orient="row"))
        >>> assessed = chamber.assess(draws=19)
        >>> assessed.significance()["p_value"].item(), assessed.cluster_summary()["stability"].to_list()
        (0.05, [1.0, 1.0])
        """
        draws = None if draws is None else Whole(FEWEST_DRAWS, MOST_DRAWS).checked("draws", draws)
        seed = self.options.seed if seed is None else Whole(0).checked("seed", seed)
        return replace(self, run=assessed(self.run, self.mode_name(mode), draws, seed, progress))

    def significance(self, mode: str | None = None) -> pl.DataFrame:
        """statistic, observed, expected, p_value, draws, relation, null_model. Empty until it is assessed.

        >>> result.assess(draws=19).significance()["null_model"].item()
        'margins'
        """
        return trust_frames.significance_frame(self.run, self.mode_name(mode))

    def verdict(self, mode: str | None = None) -> list[str]:
        """How far to trust the groups, in plain words. It says more once the mode is assessed.

        >>> result.verdict()  # four people are too few
        ['No clear groups of objects: ...']
        """
        return list(summary.verdicts(self, self.mode_name(mode)))

    def blocks(self) -> pl.DataFrame:
        """object_cluster, setting_cluster, mean_value, relation, object_mode, setting_mode.

        >>> result.blocks()["mean_value"].to_list()
        [1.0, 0.0, 0.0, 1.0]
        """
        return frames.block_frame(self.run)

    def merges(self, mode: str | None = None) -> pl.DataFrame:
        """step, a_id, a_step, b_id, b_step, height, size. Empty unless the method builds a tree.

        >>> result.cluster(method="average").merges()["size"].to_list()
        [2, 2, 4]
        """
        return self._named(frames.merge_frame(self.run, self.mode_name(mode)), mode, "a_id", "b_id")

    def matrix(self, mode: str | None = None) -> Array:
        """All similarities, in the order of `ids()`. NaN where an entity has none.

        >>> result.matrix().shape
        (4, 4)
        """
        return all_pairs.square_matrix(self.run.spaces[self.mode_name(mode)])

    def similarities(self, mode: str | None = None) -> pl.DataFrame:
        """a, b, similarity: every ordered pair.

        >>> result.similarities().height
        16
        """
        return all_pairs.pair_frame(self.run.spaces[self.mode_name(mode)], self.ids(mode))

    def similarity(self, a: Any, b: Any, mode: str | None = None) -> float | None:
        """The similarity of two entities, or None if either has none.

        Args:
            a, b: Their ids. On a stored run, also their names.

        >>> result.similarity("a", "b")
        1.0
        """
        mode, first = self.entity(a, mode)
        rows = np.array([first]), np.array([self.row_of(b, mode)])
        return frames.pair_column(self.run.spaces[mode], *rows)[0]

    def explain(self, a: Any, b: Any, mode: str | None = None, top: int = 5) -> pl.DataFrame:
        """kind, a_setting, b_setting, a_value, b_value, contribution, parts, kind_total: why two are alike.

        The contributions add up to the similarity.

        Args:
            a, b: Their ids. On a stored run, also their names.
            top: Each kind has a row for this many of its largest terms, then one row for all the others.

        >>> result.explain("a", "b")["contribution"].sum() > 0.99
        True
        """
        mode, first = self.entity(a, mode)
        rows = first, self.row_of(b, mode)
        return explanation.explain(self.inputs, self.run, mode, rows, Whole(1).checked("top", top))

    def place(self, ties: Any, *, mode: str | None = None, **layout: Any) -> pl.DataFrame:
        """id, cluster, vector, neighbors, similarities, ties, unknown_settings for new entities, with no new solve.

        Args:
            ties: A frame or a file. For a run on several tables, a dict from their names to those.
            mode: The kind of entity to place. Default: the objects.
            layout: The options of `relstore ingest`, where the rows are not laid out as the solved table was.

        >>> result.place(pl.DataFrame({"object": "new", "setting": ["y", "z"]}))["neighbors"].to_list()
        [['c', 'd']]
        """
        return new_entities.place(self.inputs, self.run, self.mode_name(mode), ties, layout)

    def renamed(self, name: str) -> Result:
        """This result under another name. A period that is renamed leaves its series.

        >>> result.renamed("clubs").name
        'clubs'
        """
        return self if name == self.name else replace(self, name=name, series=None, period=None)

    def cluster(
        self,
        *,
        clusters: int | None = None,
        method: str | None = None,
        mode: str | None = None,
        seed: int | None = None,
    ) -> Result:
        """This result grouped anew: every mode, unless one is named.

        Without `method`, a run that was grouped by density is so again, and any other by k-means.

        Args:
            clusters: The number of groups. Default: from the data.
            method: As in `relstore.solve`.
            seed: Default: the run's.

        >>> result.cluster(clusters=1).clusters()["cluster"].to_list()
        [1, 1, 1, 1]
        """
        if method is None:
            method = "density" if self.options.method == "density" else "kmeans"
        asked = self.options.replace(
            clusters=clusters, method=method, seed=self.options.seed if seed is None else seed
        )
        modes = self.modes if mode is None else (self.mode_name(mode),)
        return replace(self, run=self.run.regrouped(modes, asked.method, asked.clusters, asked.seed))

    def evaluate(
        self, labels: Any = None, mode: str | None = None, *, progress: Progress = silent
    ) -> pl.DataFrame:
        """Scores against `labels`, a frame of ids and labels in that order, or else against hidden ties.

        Without labels, the table is solved again without a fifth of its ties, and the neighbours of `mode`, or
        of each mode, predict them: relation, mode, hidden, recall, popularity_recall, value_error, mean_value_error.

        >>> result.evaluate(pl.DataFrame({"id": list("abcd"), "town": list("LLYY")}))["accuracy"].item()
        1.0
        """
        if labels is None:
            modes = self.modes if mode is None else [self.mode_name(mode)]
            return evaluation.against_hidden_ties(self.run, modes, progress)
        return evaluation.against_labels(self.ids_of(mode), self.run, self.mode_name(mode), labels)

    def summary(self) -> list[str]:
        """The lines that `relstore solve` prints.

        >>> result.summary()[0]
        '4 objects fall into 2 groups of 2 each.'
        """
        return summary.summarize(self)

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _repr_html_(self) -> str:
        return summary.as_html(self.summary()) + self.cluster_summary()._repr_html_()

    def mode_name(self, mode: str | None) -> str:
        """`mode` if the run has it, or the first one for None."""
        if mode is not None and mode not in self.modes:
            raise OptionError(f"Run {self.name!r} has no mode {mode!r}. Its modes are {a_few(self.modes)}.")
        return mode or self.modes[0]

    def ids_of(self, mode: str | None) -> Ids:
        """One mode's ids, as they came and as text."""
        return self.inputs.ids[self.mode_name(mode)]

    def entity(self, id: Any, mode: str | None) -> tuple[str, int]:
        """The mode and row number of an id, or else of a name. Without a `mode`, a name may be of any."""
        row = self.ids_of(mode).row(id)
        if row >= 0:
            return self.mode_name(mode), row
        named = self.find_by_name(self.name, id, mode) if self.find_by_name and isinstance(id, str) else None
        if named and named[0] in self.modes and (row := self.ids_of(named[0]).row(named[1])) >= 0:
            return named[0], row
        elsewhere = [other for other in self.modes if self.ids_of(other).row(id) >= 0]
        hint = (
            f" It is one of mode {elsewhere[0]!r}." if elsewhere else self.ids_of(mode).did_you_mean(str(id))
        )
        raise InputError(f"Run {self.name!r} has no {self.mode_name(mode)} {id!r}.{hint}")

    def row_of(self, id: Any, mode: str | None) -> int:
        """The row number of an id or a name."""
        return self.entity(id, self.mode_name(mode))[1]

    def _named(self, frame: pl.DataFrame, mode: str | None, *columns: str) -> pl.DataFrame:
        return frame.with_columns(self.ids(mode).gather(frame[column]).alias(column) for column in columns)
