"""Stored runs, scored side by side."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from relstore._util.progress import Progress
from relstore.errors import InputError, OptionError
from relstore.storage import catalog, queries, schema
from relstore.storage.loading import load

_DESCRIPTION = {"run": pl.String, "measure": pl.String, "rounds": pl.Int32, "hybrid": pl.String}


def evaluate(
    path: Path, labels: Any, runs: Sequence[str], mode: str | None, progress: Progress
) -> pl.DataFrame:
    """`labels` is TABLE.COLUMN, a frame, or None. Without `runs`, those that cannot be scored are left out."""
    labelled_mode = "object"
    with schema.reading(path) as connection:
        if isinstance(labels, str):
            labels, labelled_mode = queries.label_column(connection, labels)
        names = [catalog.run_named(connection, run) for run in runs] or catalog.run_names(connection)
        names = names or [catalog.run_named(connection, None)]  # which explains that there are none
    rows, failures = [], []
    for name in names:
        with schema.reading(path) as connection:
            result = load(connection, path, name)
        # Attributes of the mode `object` describe a run's first mode, whatever its name.
        own_mode = labelled_mode if labelled_mode != "object" or labelled_mode in result.modes else None
        try:
            scores = result.evaluate(labels, mode if labels is None else mode or own_mode, progress=progress)
        except (InputError, OptionError) as error:
            if runs:
                raise
            failures.append(error)
            continue
        described = name, result.options.measure, result.options.rounds, result.options.hybrid
        rows.append(pl.DataFrame([described] * scores.height, _DESCRIPTION, orient="row").hstack(scores))
    if not rows:
        raise failures[0]
    return pl.concat(rows)
