"""Why two entities are alike: the parts of their similarity, as a frame."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from relstore._util.arrays import Array
from relstore.errors import InputError
from relstore.network.build import Inputs
from relstore.results.frames import pair_column, reasons
from relstore.runs.contributions import Contributions, contributions
from relstore.runs.run import Run


def explain(inputs: Inputs, run: Run, mode: str, rows: tuple[int, int], top: int) -> pl.DataFrame:
    """For each kind, its `top` largest parts and one row for all its others. Rounding is the `remainder`."""
    space = run.spaces[mode]
    for row in rows:
        if not space.defined[row]:
            raise InputError(f"{inputs.ids[mode].text[row]!r} has no similarity ({reasons(run, mode)[row]}).")
    kinds = contributions(run, mode, *rows, top)
    similarity = pair_column(space, np.array(rows[:1]), np.array(rows[1:]))[0]
    kinds.append(Contributions("remainder", similarity - sum(kind.total for kind in kinds)))
    settings, entities = _setting_ids(inputs, run, mode), inputs.ids[mode].values
    if space is not run.contents[mode] and settings.dtype != entities.dtype:  # they share a column
        settings, entities = _setting_ids(inputs, run, mode, as_text=True), inputs.ids[mode].text
    schema: dict[str, Any] = {"kind": pl.String, "a_setting": settings.dtype, "b_setting": settings.dtype}
    schema |= dict.fromkeys(["a_value", "b_value", "contribution"], pl.Float64)
    schema |= {"parts": pl.Int64, "kind_total": pl.Float64}

    def frames_of(kind: Contributions) -> Iterator[pl.DataFrame]:
        if len(kind.amounts):
            ids = entities if kind.kind == "link" else settings
            listed = {"a_setting": ids.gather(kind.a), "b_setting": ids.gather(kind.b)}
            frame = pl.DataFrame({**listed, "contribution": kind.amounts, "parts": 1})
            if kind.kind != "link":
                a_values, b_values = (_values(run, mode, row) for row in rows)
                frame = frame.with_columns(a_value=a_values[kind.a], b_value=b_values[kind.b])
            yield frame
        if others := kind.count - len(kind.amounts):
            yield pl.DataFrame({"contribution": [kind.total - kind.amounts.sum()], "parts": [others]})

    frames = [
        frame.with_columns(kind=pl.lit(kind.kind), kind_total=kind.total)
        for kind in kinds
        for frame in frames_of(kind)
    ]
    return pl.concat([pl.DataFrame(schema=schema), *frames], how="diagonal_relaxed")


def _setting_ids(inputs: Inputs, run: Run, mode: str, as_text: bool = False) -> pl.Series:
    """What the mode is tied to, side by side. With several relations, each id says its mode."""
    others = [relation.other(mode) for relation in run.outline.touching(mode)]
    ids = [
        inputs.ids.get(other, inputs.ids[mode]).take(np.arange(run.outline.sizes[other])) for other in others
    ]
    if len(ids) == 1:
        return ids[0].text if as_text else ids[0].values
    return pl.concat([f"{other}: " + each.text for other, each in zip(others, ids, strict=True)])


def _values(run: Run, mode: str, row: int) -> Array:
    return np.concatenate([r.rows_of(mode)[[row]].toarray()[0] for r in run.require_ties().touching(mode)])
