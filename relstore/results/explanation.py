"""Why two entities are alike: their similarity as a sum over pairs of their ties."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from relstore._util.arrays import Array, row_dots, row_lengths
from relstore.errors import InputError
from relstore.network.build import Inputs
from relstore.results.frames import nullable, pair_column, reasons
from relstore.runs.run import Run

_MOST_TIES = 3000  # of each entity, among which similar pairs are sought


@dataclass(frozen=True)
class _Parts:
    """Parts of one kind. `a` and `b` number the mode's settings side by side, or entities for links."""

    kind: str
    a: Array
    b: Array
    contributions: Array


def explain(inputs: Inputs, run: Run, mode: str, rows: tuple[int, int], top: int) -> pl.DataFrame:
    space, content = run.spaces[mode], run.contents[mode]
    for row in rows:
        if not space.defined[row]:
            raise InputError(f"{inputs.ids[mode].text[row]!r} has no similarity ({reasons(run, mode)[row]}).")
    left, right = np.array(rows[:1]), np.array(rows[1:])
    share = space.content_weight
    settings, names = _setting_ids(inputs, run, mode), inputs.ids[mode].values
    if space is not content and settings.dtype != names.dtype:
        settings, names = _setting_ids(inputs, run, mode, as_text=True), inputs.ids[mode].text
    listed = []
    if share and content.defined[list(rows)].all():
        values = [_values(run, mode, row) for row in rows]
        for parts in _tie_parts(run, mode, rows, top):
            best = np.argsort(-np.abs(parts.contributions), kind="stable")[:top]
            a, b = parts.a[best], parts.b[best]
            listed.append(
                _frame(parts.kind, settings.gather(a), settings.gather(b), share * parts.contributions[best])
                .with_columns(a_value=values[0][a], b_value=values[1][b])
            )  # fmt: skip
    if share < 1:
        parts = _Parts("link", *space.link_terms(*rows))
        best = np.argsort(-np.abs(parts.contributions), kind="stable")[:top]
        listed.append(
            _frame(
                "link", names.gather(parts.a[best]), names.gather(parts.b[best]), parts.contributions[best]
            )
        )
    similarity, nobody = pair_column(space, left, right)[0], settings.clear(1)
    if run.smoothed and space is not content:
        listed.append(_frame("smoothing", nobody, nobody, similarity - content.pairs(left, right)))
    remainder = similarity - sum(frame["contribution"].sum() for frame in listed)
    return pl.concat([*listed, _frame("remainder", nobody, nobody, np.array([remainder]))])


def _frame(kind: str, a: pl.Series, b: pl.Series, contributions: Array) -> pl.DataFrame:
    unknown = nullable(np.zeros(len(a)), np.zeros(len(a), np.bool_))
    columns = {"a_setting": a, "b_setting": b, "a_value": unknown, "b_value": unknown}
    frame = pl.DataFrame({**columns, "contribution": contributions.astype(np.float64)})
    return frame.select(pl.lit(kind).alias("kind"), pl.all())


def _setting_ids(inputs: Inputs, run: Run, mode: str, as_text: bool = False) -> pl.Series:
    others = [relation.other(mode) for relation in run.network.touching(mode)]
    ids = [
        inputs.ids.get(other, inputs.ids[mode]).take(np.arange(run.network.sizes[other])) for other in others
    ]
    if len(ids) == 1:
        return ids[0].text if as_text else ids[0].values
    return pl.concat([f"{other}: " + each.text for other, each in zip(others, ids, strict=True)])


def _values(run: Run, mode: str, row: int) -> Array:
    return np.concatenate([r.rows_of(mode)[[row]].toarray()[0] for r in run.require_ties().touching(mode)])


def _tie_parts(run: Run, mode: str, rows: tuple[int, int], top: int) -> Iterator[_Parts]:
    a, b = (run.measure.terms(run.network, run.fit, mode, row) for row in rows)
    shared, in_a, in_b = np.intersect1d(a.columns, b.columns, return_indices=True)
    contributions = row_dots(a.vectors[in_a], b.vectors[in_b])
    contributions /= run.measure.divisor(len(a.columns), len(b.columns), len(shared))
    yield _Parts("shared", shared, shared, contributions)
    if run.measure.has_vectors:
        in_a, in_b = (np.argsort(-row_lengths(terms.vectors), kind="stable")[:_MOST_TIES] for terms in (a, b))
        products = a.vectors[in_a] @ b.vectors[in_b].T
        sizes = np.where(a.columns[in_a, None] == b.columns[in_b], -1, np.abs(products)).ravel()
        best = np.argpartition(-sizes, min(top, len(sizes)) - 1)[:top]
        first, second = np.unravel_index(np.sort(best[sizes[best] > 0]), products.shape)
        yield _Parts("similar", a.columns[in_a[first]], b.columns[in_b[second]], products[first, second])
