"""From checked tables to a result. Frames, stores and the command line all come through here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, overload

import polars as pl

from relstore._util.progress import Progress, silent
from relstore.api.request import Request
from relstore.distributed.coverage import refuse
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Frame, from_frame
from relstore.ingest.tidy import Layout, Table, tidy
from relstore.network.build import build_inputs
from relstore.options.declaration import flag_words
from relstore.options.solve import SolveKeywords
from relstore.results.repeating import repeating_line
from relstore.results.result import Result
from relstore.series.series import Series
from relstore.series.succession import Linked, solve_inputs, solve_periods


@overload
def solve(
    ties: Frame | Sequence[Frame] | Mapping[str, Frame] | str | os.PathLike[str],
    *,
    links: Frame | None = ...,
    per: None = ...,
    follow: Result | Series | None = ...,
    progress: Progress = ...,
    **keywords: Unpack[SolveKeywords],
) -> Result: ...


@overload
def solve(
    ties: Frame | Sequence[Frame] | Mapping[str, Frame] | str | os.PathLike[str],
    *,
    links: Frame | None = ...,
    per: str,
    window: int | None = ...,
    progress: Progress = ...,
    **keywords: Unpack[SolveKeywords],
) -> Series: ...


def solve(
    ties: Frame | Sequence[Frame] | Mapping[str, Frame] | str | os.PathLike[str],
    *,
    links: Frame | None = None,
    progress: Progress = silent,
    **keywords: Any,
) -> Result | Series:
    """Similarities, neighbours and clusters of a relation, a link table, or several relations. No store is needed.

    Args:
        ties: A Polars, pandas, PyArrow or DuckDB table, a NumPy or SciPy matrix, or a NetworkX graph; or a list or
            dict of those. With `scheduler`, an address or a Dask client, it may be a Parquet folder.
        links: Links among the objects, which the keywords `source`, `target`, `weight` and `directed` then describe.
            True says that `ties` itself holds links, as a square matrix may.
        progress: Is called with the name of each step, and the share of it that is done.
        keywords: The options of `relstore solve`, and those of `relstore ingest` that describe columns.
            With `per`, the answer is a `Series`.

    >>> clubs = pl.DataFrame({"person": list("aabbccdd"), "club": list("wxwxyzyz")})
    >>> solve(clubs, object="person", setting="club").clusters().rows()
    [('a', 1), ('b', 1), ('c', 2), ('d', 2)]
    """
    if isinstance(links, bool):
        keywords, links = keywords | {"links": links}, None
    request = Request.of(keywords, has_links=links is not None)
    frames = _by_name(ties)
    if request.scheduler is not None:
        if len(frames) > 1:
            refuse("several relations")
        from relstore.distributed.solve import solve_data

        ((name, data),) = frames.items()
        columns = request.layout_for(name, [name])
        if not isinstance(data, str | os.PathLike | pl.LazyFrame):
            data, columns = _in_rows(data, columns)
        return solve_data(name, data, columns, request.options, request.scheduler, progress)
    return solve_checked(*_read_frames(frames, links, request), request, "default", progress)


def _read_frames(
    frames: Mapping[str, Frame], links: Frame | None, request: Request
) -> tuple[dict[str, Table], tuple[str, Table] | None]:
    """The checked tables of a solve, and its links. Any `time` columns are still there."""
    tables = {}
    for name, frame in frames.items():
        layout = {**request.layout_for(name, list(frames)), "where": request.options.where}
        source = from_frame(frame, "the frame" if len(frames) == 1 else f"the frame {name!r}")
        tables[name] = tidy(source, Layout(**layout))
        if len(frames) > 1 and "modes" not in layout:
            tables[name] = _modes_from_columns(tables[name])
    linked = None
    if links is not None:
        linked = (
            "links",
            tidy(from_frame(links, "the links"), Layout(**request.link_layout), rule_is_shared=True),
        )
    return tables, linked


def _in_rows(data: Frame, columns: dict[str, Any]) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Dask takes one row for each tie, so a frame that has a layout of its own is brought into that form here."""
    source = from_frame(data)
    if not source.implied:
        return source.frame, columns
    table = tidy(source, Layout(**columns))
    return table.frame, {"modes": table.modes} if table.kind == "relation" else {}


def solve_checked(
    tables: dict[str, Table],
    linked: Linked,
    request: Request,
    name: str,
    progress: Progress,
    notes: Sequence[str] = (),
    origin: tuple[Path, dict[str, Any]] | None = None,
) -> Result | Series:
    """A run, or with `per` a series. `tables` is emptied as soon as a run's matrices can stand for it."""
    if request.per:
        series = solve_periods(tables, linked, request.options, name, request.per, request.window, progress)
        results = [
            replace(each, inputs=replace(each.inputs, column_flags=request.column_flags()), origin=origin)
            for each in series.values()
        ]
        spans = flag_words({"per": request.per} | ({"window": request.window} if request.window > 1 else {}))
        spans += [] if name == "default" else ["--name", name]
        again = repeating_line(
            results[0].inputs, results[0].options.replace(where=request.options.where), *spans
        )
        return Series(name, results, (*series.notes, *notes, again))
    if not isinstance(request.follow, Result | None):
        raise OptionError(
            f"follow= takes an earlier result, not {type(request.follow).__name__}. Names need a store."
        )
    inputs = build_inputs(tables, linked, request.options)
    tables.clear()
    inputs = replace(inputs, notes=(*inputs.notes, *notes), column_flags=request.column_flags())
    return replace(solve_inputs(inputs, request.options, name, progress, request.follow), origin=origin)


def _by_name(ties: object) -> dict[str, Frame]:
    if isinstance(ties, list | tuple):
        ties = {f"relation{number}": frame for number, frame in enumerate(ties, 1)}
    frames: dict[str, Any] = dict(ties) if isinstance(ties, Mapping) else {"ties": ties}
    if not frames:
        raise InputError("There is nothing to solve. Pass at least one frame.")
    return frames


def _modes_from_columns(table: Table) -> Table:
    """Among several frames, columns of the same name hold the same entities."""
    if table.kind != "relation" or table.layout.wide:
        return table
    columns = (table.layout.object or "object", table.layout.setting or "setting")
    return replace(
        table, modes=tuple(names if isinstance(names, str) else ",".join(names) for names in columns)
    )
