"""New objects against a finished run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from relstore._util.arrays import Array
from relstore._util.messages import a_few
from relstore.clusters.assigning import assign
from relstore.errors import OptionError
from relstore.ingest.formats import Source, from_frame
from relstore.ingest.tidy import Layout, merge_over_time, tidy
from relstore.neighbors.found import Found
from relstore.neighbors.search import neighbors_of
from relstore.network.build import Inputs, tie_matrix
from relstore.network.numbering import Ids, number_ids
from relstore.network.weighting import weighted_columns
from relstore.options.layout import Columns
from relstore.results import frames
from relstore.runs.run import Run
from relstore.similarity.measures.linked import linked_space, links_with_new, smoothed_with_new
from relstore.similarity.measures.measure import largest_part_tied_to
from relstore.similarity.spaces.space import Space

NewTies = pl.DataFrame | pl.LazyFrame | Mapping[str, pl.DataFrame | pl.LazyFrame]


def place(inputs: Inputs, run: Run, ties: NewTies, layout: Mapping[str, Any]) -> pl.DataFrame:
    mode = run.modes[0]
    ids, rows, unknown = _read(inputs, run, ties, layout)
    # An id that was in the run keeps its links, and is not its own neighbour.
    known = inputs.ids[mode].rows(ids.text)
    content = run.measure.place(run.outline, run.fit, mode, rows)
    unchanged = _unchanged(run, mode, rows, known, content)
    space = _with_new(run, mode, rows, content, known, unchanged)
    labels = assign(space.broad(), run.clusterings[mode], run.quality(mode).medoids)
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
    vectors = [] if space.embedding is None else [frames.vector_column(space.embedding[old:])]
    return pl.DataFrame(
        [
            ids.values,
            frames.cluster_column(run.clusterings[mode].numbered(labels)),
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
    relations = run.outline.touching(mode)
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
            frame = merge_over_time(tidy(source, _layout(source, own, layout, run.outline.one_mode))).frame
            if len(run.modes) == 1:
                frame = _new_nodes_first(frame, inputs.ids[mode])
            tables[relation.name] = (
                frame.get_columns() if relation.row_mode == mode else [frame[:, i] for i in (1, 0, 2)]
            )
    ids, numbers = number_ids([columns[0] for columns in tables.values()])
    codes, unknown, rows = dict(zip(tables, numbers, strict=True)), np.zeros(len(ids), np.int64), []
    for relation in relations:
        other, width = relation.other(mode), run.outline.sizes[relation.other(mode)]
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
                keep_zeros=run.options.absent == "unknown",
            )
        if relation.row_mode == mode:
            rows.append(run.outline.weightings[relation.name].apply(matrix))
        else:
            (table,) = (r.matrix for r in run.require_ties().relations if r.name == relation.name)
            rows.append(weighted_columns(matrix.T.tocsr(), table, run.options).T.tocsr())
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
        own = own.replace(value=None, weight=None, recode=None)
    if lacks(own.time):
        own = own.replace(time=None, time_format=None)
    if one_mode:
        own = own.replace(directed=True)  # each row is a tie of its source
    return own.replace(**{"where": None, **given})


def _unchanged(run: Run, mode: str, rows: list[sparse.csr_array], known: Array, content: Space) -> Array:
    """Which objects come with just the ties that they had in the run."""
    had_ties = (known >= 0) & (known < run.outline.sizes[mode])
    if run.ties is None:  # the same vector is the only sign of the same ties
        assert content.embedding is not None
        return had_ties & (
            abs(content.embedding - run.fit.vectors[mode][known * had_ties]).max(axis=1) < 1e-4
        )
    new, old = run.network.side_by_side(mode, rows), run.network.rows_of(mode)[known * had_ties]
    return had_ties & (abs(new - old).sum(axis=1) <= 1e-9 * abs(new).sum(axis=1))


def _with_new(
    run: Run, mode: str, rows: list[sparse.csr_array], content: Space, known: Array, unchanged: Array
) -> Space:
    if not run.links or not run.is_linked(mode):
        return run.spaces[mode].extended(content)
    if run.smoothed:
        parts = largest_part_tied_to(run.outline, run.components, mode, rows)
        return smoothed_with_new(
            run.spaces[mode], run.smoothed, content, parts, np.where(unchanged, known, -1)
        )
    links = links_with_new(run.links.matrix, known)
    return linked_space(run.contents[mode].extended(content), links, None, run.options, None)
