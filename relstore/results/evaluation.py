"""Scores for a run: against labels that it never saw, or against ties that were hidden from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, fields

import numpy as np
import polars as pl

from relstore._util.messages import a_few
from relstore._util.progress import Progress
from relstore.clusters.agreement import agreement
from relstore.errors import InputError
from relstore.ingest.formats import Frame, as_polars
from relstore.ingest.tidy import id_text
from relstore.network.numbering import Ids
from relstore.runs.hidden_ties import Prediction, predict_hidden
from relstore.runs.run import Run

_NONE = -1  # for an entity without a label, as for one without a cluster


def against_hidden_ties(run: Run, modes: Sequence[str], progress: Progress) -> pl.DataFrame:
    """A row for each relation and each of its `modes`."""
    scores = {score.name: pl.Float64 for score in fields(Prediction)}
    schema = pl.Schema({**scores, "relation": pl.String, "mode": pl.String, "hidden": pl.Int64})
    return pl.DataFrame([astuple(row) for row in predict_hidden(run, modes, progress)], schema, orient="row")


def against_labels(ids: Ids, run: Run, mode: str, labels: Frame) -> pl.DataFrame:
    """One row. Only entities with both a label and a cluster are scored."""
    truth, clustering = _numbered(ids, as_polars(labels, "the labels")), run.clusterings[mode]
    scored = np.flatnonzero((truth != _NONE) & (clustering.labels != _NONE))
    if not len(scored):
        raise InputError(
            f"No labelled id is a clustered id of mode {mode!r}, such as {a_few(ids.text.head(3).to_list())}. "
            "Check the id column, or pass --mode."
        )
    neighbors = run.neighbors(mode).found.entities[scored]
    near = np.where(neighbors >= 0, truth[neighbors], _NONE)
    same = (near == truth[scored, None])[near != _NONE]
    scores = agreement(truth[scored], clustering.labels[scored])
    row = {"method": clustering.method, "clusters": clustering.count, "labelled": len(scored), **scores}
    share = pl.lit(float(same.mean()) if len(same) else None, pl.Float64)
    return pl.DataFrame([row]).with_columns(same_label_neighbors=share)


def _numbered(ids: Ids, labels: pl.DataFrame) -> np.ndarray:
    """A number for each entity's label."""
    if labels.width != 2:
        raise InputError(
            f"Labels are two columns, the id and the label, not {a_few(labels.columns)}. Select two."
        )
    labels = labels.fill_nan(None).drop_nulls().unique()
    if labels.to_series(0).is_duplicated().any():
        raise InputError(f"Some ids have more than one {labels.columns[1]!r}. Keep one label for each id.")
    rows, numbers = ids.rows(labels.to_series(0)), id_text(labels.to_series(1)).rank("dense").to_numpy()
    truth = np.full(len(ids), _NONE)
    truth[rows[rows >= 0]] = numbers[rows >= 0]
    return truth
