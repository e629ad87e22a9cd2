"""A run against labels that it never saw."""

from __future__ import annotations

import numpy as np
import polars as pl

from relstore._util.messages import a_few
from relstore.clusters.agreement import agreement
from relstore.errors import InputError
from relstore.ingest.tidy import id_text
from relstore.network.numbering import Ids
from relstore.runs.run import Run


def evaluate(ids: Ids, run: Run, mode: str, labels: pl.DataFrame) -> pl.DataFrame:
    """Only entities with both a label and a cluster are scored."""
    if labels.width != 2:
        raise InputError(
            f"Labels are two columns, the id and the label, not {a_few(labels.columns)}. Select two."
        )
    labels = labels.fill_nan(None).drop_nulls().unique()
    if labels.to_series(0).is_duplicated().any():
        raise InputError(f"Some ids have more than one {labels.columns[1]!r}. Keep one label for each id.")
    rows = ids.rows(labels.to_series(0))
    truth = np.full(len(ids) + 1, -1)  # the last place takes unknown ids, and then stands for "no neighbour"
    truth[rows] = id_text(labels.to_series(1)).rank("dense").to_numpy()
    truth[-1] = -1
    clustering = run.clusterings[mode]
    scored = np.flatnonzero((truth[:-1] >= 0) & (clustering.labels >= 0))
    if not len(scored):
        raise InputError(
            f"No labelled id is a clustered id of mode {mode!r}, such as {a_few(ids.text.head(3).to_list())}. "
            "Check the id column, or pass --mode."
        )
    near = truth[run.neighbors(mode).found.entities[scored]]
    same = (near == truth[scored, None])[near >= 0]
    scores = agreement(truth[scored], clustering.labels[scored])
    row = {"method": clustering.method, "clusters": clustering.count, "labelled": len(scored), **scores}
    share = pl.lit(float(same.mean()) if len(same) else None, pl.Float64)
    return pl.DataFrame([row]).with_columns(same_label_neighbors=share)
