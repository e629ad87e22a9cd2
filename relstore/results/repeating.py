"""The command that solves the same tables with the same options."""

from __future__ import annotations

import shlex

from relstore.network.build import Inputs
from relstore.options.solve import Options


def repeating_line(inputs: Inputs, options: Options, *more: str) -> str:
    tables = list(inputs.tables)
    if inputs.links:
        tables.insert(-1, "--links")
    on_dask = ["--scheduler", "ADDRESS"] if inputs.network is None else []
    words = ["relstore", "solve", *tables, *inputs.column_flags, *on_dask, *options.as_flags(), *more]
    return f"To repeat it: {shlex.join(words)}"
