"""New entities against a finished run: from their rows to a frame of clusters and neighbours."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from relstore._util.arrays import Array
from relstore._util.messages import a_few
from relstore.errors import OptionError
from relstore.ingest.formats import Source, from_frame, read_files
from relstore.ingest.tidy import Layout, merge_over_time, tidy
from relstore.network.build import Inputs, tie_matrix
from relstore.network.nodes import REVERSED
from relstore.network.numbering import Ids, number_ids
from relstore.options.layout import FILE_OPTIONS, Columns
from relstore.results import frames
from relstore.runs.placing import nearest_old, placed
from relstore.runs.run import Run


def place(inputs: Inputs, run: Run, mode: str, ties: Any, options: Mapping[str, Any]) -> pl.DataFrame:
    ids, matrices, unknown = new_rows(inputs, run, mode, ties, options)
    known, old = inputs.ids[mode].rows(ids.text), len(inputs.ids[mode])
    space, labels = placed(run, mode, matrices, known)
    found = nearest_old(space, known, run.options.top)
    return pl.DataFrame(
        [
            ids.values,
            frames.cluster_column(run.clusterings[mode].numbered(labels)),
            *([] if space.embedding is None else [frames.vector_column(space.embedding[old:])]),
            *frames.neighbor_lists(found, space.defined[old:], inputs.ids[mode].values),
            pl.Series("ties", np.sum([np.diff(matrix.indptr) for matrix in matrices], axis=0), pl.Int32),
            pl.Series("unknown_settings", unknown, pl.Int32),
        ]
    )


def _rows_by_relation(
    inputs: Inputs, run: Run, mode: str, ties: Any, options: Mapping[str, Any]
) -> dict[str, pl.DataFrame]:
    """Checked rows of three columns: the entity to place, what it is tied to, and the value."""
    relations = {relation.name: relation for relation in run.outline.touching(mode)}
    names = [name for name in relations if name in inputs.layouts]
    given = ties if isinstance(ties, Mapping) else dict.fromkeys(names if len(names) == 1 else (), ties)
    if not given or set(given) - set(names):
        raise OptionError(
            f"This run has the relations {a_few(names)}. Say which one these rows are for with --table, "
            "or in Python pass a dict from those names to frames."
        )
    read = {
        name: _read(data, inputs.layouts[name], options, run.outline.one_mode) for name, data in given.items()
    }
    nodes = _nodes_to_place(read.values(), inputs.ids[mode]) if len(run.modes) == 1 else pl.Series()
    found = {}
    for name, rows in read.items():
        if name + REVERSED in relations and run.outline.one_mode:
            found[name], found[name + REVERSED] = _out_and_in(rows, nodes)
        elif len(run.modes) == 1:
            found[name] = pl.concat(_out_and_in(rows, nodes)).unique()
        else:
            found[name] = rows if relations[name].row_mode == mode else rows[:, [1, 0, 2]]
    return found


def _read(data: Any, own: Layout, options: Mapping[str, Any], one_mode: bool) -> pl.DataFrame:
    given = {
        name: value
        for name, value in options.items()
        if name not in FILE_OPTIONS and value not in (None, False, ())
    }
    if isinstance(data, str | os.PathLike):
        lists = bool(given.get("lists", own.lists))
        reading: dict[str, Any] = {name: options.get(name) for name in FILE_OPTIONS}
        source = read_files([os.fspath(data)], lists=lists, **reading)
        source = replace(source, command=("relstore", "place", *source.command[2:]))
    else:
        source = from_frame(data, "the frame of new ties")
    ties, blanks = merge_over_time(
        tidy(source, _layout(source, own, given, one_mode))
    ).ties_and_placeholders()
    # An id with nothing but blanks is still listed, but its 0 is no answer.
    return pl.concat([ties, blanks.with_columns(pl.nth(2) * float("nan"))])


def new_rows(
    inputs: Inputs, run: Run, mode: str, ties: Any, options: Mapping[str, Any]
) -> tuple[Ids, list[sparse.csr_array], Array]:
    """The new ids, their rows in each relation, and how many of each one's ties the run knows nothing of."""
    tables = _rows_by_relation(inputs, run, mode, ties, options)
    ids, numbers = number_ids([rows.to_series() for rows in tables.values()])
    codes, unknown, matrices = dict(zip(tables, numbers, strict=True)), np.zeros(len(ids), np.int64), []
    for relation in run.outline.touching(mode):
        name, other = relation.name, relation.other(mode)
        shape = len(ids), run.outline.sizes[other]
        if name not in tables:
            matrices.append(sparse.csr_array(shape))
            continue
        _, settings, values = tables[name]
        columns = inputs.ids.get(other, inputs.ids[mode]).rows(settings)
        seen = (columns >= 0) & (columns < shape[1])
        given = values.is_not_nan().to_numpy()
        unknown += np.bincount(codes[name][given & ~seen], minlength=len(ids))
        seen &= given
        cells = codes[name][seen], columns[seen], values.to_numpy()[seen]
        matrices.append(tie_matrix(name, *cells, shape, keep_zeros=run.options.absent == "unknown"))
    return ids, matrices, unknown


def _nodes_to_place(tables: Iterable[pl.DataFrame], known: Ids) -> pl.Series:
    """Every new node, at either end of a link, and the source of each link between two nodes of the run."""
    found = []
    for links in tables:
        to_new = pl.Series(known.rows(links["target"]) < 0)
        from_new = pl.Series(known.rows(links["source"]) < 0)
        found += [links["source"].filter(from_new | ~to_new), links["target"].filter(to_new)]
    return pl.concat(found).unique()


def _out_and_in(links: pl.DataFrame, nodes: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The links that leave these nodes and those that reach them, each with that node as its source."""
    turned = links.select(source="target", target="source", weight="weight")
    is_placed = pl.col("source").is_in(nodes.implode())
    return links.filter(is_placed), turned.filter(is_placed)


def _layout(source: Source, own: Layout, given: Mapping[str, Any], one_mode: bool) -> Layout:
    """The layout of the solved table, unless the new rows have the standard names or are given others."""

    def lacks(option: Columns) -> bool:
        return not set([option] if isinstance(option, str) else option or ()) <= set(source.frame.columns)

    standard = ("source", "target") if one_mode else ("object", "setting")
    if not lacks(standard) and (
        own.wide or own.lists or own.levels or lacks(own.object) or lacks(own.source)
    ):
        own = Layout()
    if lacks(own.value) or lacks(own.weight):  # every value is then 1, as in any table without that column
        own = own.replace(value=None, weight=None, recode=None)
    if lacks(own.time):
        own = own.replace(time=None, time_format=None)
    if one_mode:
        own = own.replace(directed=True)  # each row is a tie of its source
    return own.replace(**{"where": None, **given})
