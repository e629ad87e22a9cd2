"""New objects against a finished run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from relstore._util.arrays import Array, scale_rows
from relstore._util.messages import a_few
from relstore.clusters.assigning import assign
from relstore.errors import OptionError
from relstore.ingest.formats import Source, from_frame
from relstore.ingest.tidy import Layout, tidy
from relstore.ingest.tidy.layout import Columns
from relstore.ingest.tidy.layout_keywords import layout_of
from relstore.neighbors.scan import Found
from relstore.neighbors.search import neighbors_of
from relstore.network.build import Inputs, tie_matrix
from relstore.network.numbering import Ids, number_ids
from relstore.network.weighting import weighting_of
from relstore.results import frames
from relstore.runs.run import Run
from relstore.similarity.measures.smoothing import project
from relstore.similarity.spaces.hybrid import Hybrid
from relstore.similarity.spaces.space import Space
from relstore.similarity.spaces.vectors import Vectors

NewTies = pl.DataFrame | pl.LazyFrame | Mapping[str, pl.DataFrame | pl.LazyFrame]


def place(inputs: Inputs, run: Run, ties: NewTies, layout: Mapping[str, Any]) -> pl.DataFrame:
    mode = run.modes[0]
    ids, rows, unknown = _read(inputs, run, ties, layout)
    # An id that was in the run keeps its links, and is not its own neighbour.
    known = inputs.ids[mode].rows(ids.text)
    content = run.measure.place(run.network, run.fit, mode, rows)
    unchanged = _unchanged(run, mode, rows, known, content)
    space = _with_new(run, mode, content, known, unchanged)
    labels = assign(space, run.clusterings[mode], run.quality(mode).medoids)
    labels[unchanged] = run.clusterings[mode].labels[known[unchanged]]
    old = len(run.spaces[mode])
    defined = space.defined[old:]
    queries, top = old + np.flatnonzero(defined), min(run.options.top, old)
    near = neighbors_of(space, queries, top + 1, space.defined & (np.arange(len(space)) < old))
    kept = np.argsort(near.entities == known[defined, None], axis=1, kind="stable")[:, :top]
    entities = np.take_along_axis(near.entities, kept, 1)
    found = Found.empty(len(ids), top)
    found.put(
        defined,
        Found(
            np.where(entities == known[defined, None], -1, entities),
            np.take_along_axis(near.similarities, kept, 1),
        ),
    )
    vectors = (
        [frames.vector_column(space.subset(np.arange(old, len(space))))] if isinstance(space, Vectors) else []
    )
    return pl.DataFrame(
        [
            ids.values,
            frames.cluster_column(labels),
            *vectors,
            *frames.neighbor_lists(found, defined, inputs.ids[mode].values),
            pl.Series("ties", np.sum([np.diff(matrix.indptr) for matrix in rows], axis=0), pl.Int32),
            pl.Series("unknown_settings", unknown, pl.Int32),
        ]
    )


def _read(
    inputs: Inputs, run: Run, ties: NewTies, layout: Mapping[str, Any]
) -> tuple[Ids, list[sparse.csr_array], Array]:
    """The new ids, their weighted rows in each relation, and how many unknown settings each one has."""
    mode = run.modes[0]
    relations = run.ties.touching(mode)
    names = [relation.name for relation in relations]
    given = ties if isinstance(ties, Mapping) else dict.fromkeys(names if len(names) == 1 else (), ties)
    if not given or set(given) - set(names):
        raise OptionError(
            f"This run has the relations {a_few(names)}. Pass a dict from those names to frames."
        )
    tables = {}
    for relation in relations:
        if relation.name in given:
            source = from_frame(given[relation.name], "the frame of new ties")
            own = inputs.layouts.get(relation.name, Layout())
            frame = tidy(source, _layout(source, own, layout, run.ties.one_mode)).frame
            if len(run.modes) == 1:
                frame = _new_nodes_first(frame, inputs.ids[mode])
            tables[relation.name] = (
                frame.get_columns() if relation.row_mode == mode else [frame[:, i] for i in (1, 0, 2)]
            )
    ids, numbers = number_ids([columns[0] for columns in tables.values()])
    codes, unknown, rows = dict(zip(tables, numbers, strict=True)), np.zeros(len(ids), np.int64), []
    for relation in relations:
        other, width = relation.other(mode), run.ties.sizes[relation.other(mode)]
        matrix = sparse.csr_array((len(ids), width))
        if relation.name in tables:
            _, settings, values = tables[relation.name]
            columns = inputs.ids.get(other, inputs.ids[mode]).rows(settings)
            seen = (columns >= 0) & (columns < width)
            unknown += np.bincount(codes[relation.name][~seen], minlength=len(ids))
            matrix = tie_matrix(
                relation.name,
                codes[relation.name][seen],
                columns[seen],
                values.to_numpy()[seen],
                matrix.shape,
            )
        if relation.row_mode != mode and run.options.weighting == "tfidf":
            raise OptionError(
                f"tfidf weighted {relation.name!r} by its {other} rows, so it cannot weight a new {mode}."
            )
        weighting = weighting_of(relation, run.options.weighting)
        rows.append(
            replace(weighting, column_factors=np.resize(weighting.column_factors, width)).apply(matrix)
        )
    return ids, rows, unknown


def _new_nodes_first(links: pl.DataFrame, known: Ids) -> pl.DataFrame:
    """Undirected links, turned so that a new node is the source, whichever end it was given as."""
    source, target = pl.col("source"), pl.col("target")
    turn = pl.Series((known.rows(links["source"]) >= 0) & (known.rows(links["target"]) < 0))
    turned = links.filter(turn).select(source=target, target=source, weight="weight")
    return pl.concat([links.filter(~turn), turned], how="vertical_relaxed").unique()


def _layout(source: Source, own: Layout, given: Mapping[str, Any], one_mode: bool) -> Layout:
    """The layout of the solved table, unless the new rows have the standard names or are given others."""

    def lacks(option: Columns) -> bool:
        return not set([option] if isinstance(option, str) else option or ()) <= set(source.frame.columns)

    standard = ("source", "target") if one_mode else ("object", "setting")
    if not lacks(standard) and (own.wide or lacks(own.object) or lacks(own.source)):
        own = Layout()
    if lacks(own.value) or lacks(own.weight):  # every value is then 1, as in any table without that column
        own = replace(own, value=None, weight=None, recode=None)
    if one_mode:
        own = replace(own, directed=True)  # each row is a tie of its source
    return layout_of({**vars(own), "where": None, **given})


def _unchanged(run: Run, mode: str, rows: list[sparse.csr_array], known: Array, content: Space) -> Array:
    """Which objects come with just the ties that they had in the run."""
    had_ties = (known >= 0) & (known < run.network.sizes[mode])
    if not run.network.holds_ties:  # the same vector is the only sign of the same ties
        assert isinstance(content, Vectors)
        return had_ties & (abs(content.vectors - run.fit.vectors[mode][known * had_ties]).max(axis=1) < 1e-4)
    new, old = run.network.side_by_side(mode, rows), run.network.rows_of(mode)[known * had_ties]
    return had_ties & (abs(new - old).sum(axis=1) <= 1e-9 * abs(new).sum(axis=1))


def _with_new(run: Run, mode: str, content: Space, known: Array, unchanged: Array) -> Space:
    space, old_content = run.spaces[mode], run.contents[mode]
    if isinstance(space, Hybrid):
        links = sparse.vstack([space.links, _rows_or_empty(space.links, known)], format="csr")
        links.resize(links.shape[0], links.shape[0])
        return Hybrid(old_content.extended(content), links, space.content_weight)
    if space is not old_content:
        assert run.smoothed and isinstance(space, Vectors) and isinstance(content, Vectors)
        assert isinstance(old_content, Vectors)
        vectors = project(content.vectors, run.smoothed.center, run.smoothed.projection).astype(np.float32)
        vectors[unchanged] = space.vectors[known[unchanged]]
        components = None
        if content.components is not None and old_content.components is not None:
            # From the parts of the ties to those of ties and links together.
            joined = np.zeros(max(content.components.max(), old_content.components.max()) + 1, np.int32)
            joined[old_content.components[old_content.members]] = run.components[mode][old_content.members]
            components = joined[content.components]
        content = Vectors(vectors, components)
    return space.extended(content)


def _rows_or_empty(matrix: sparse.csr_array, rows: Array) -> sparse.csr_array:
    taken = scale_rows(matrix[np.maximum(rows, 0)], rows >= 0)
    taken.eliminate_zeros()
    return taken
