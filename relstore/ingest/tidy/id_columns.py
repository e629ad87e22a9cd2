"""Build id columns, and check them."""

import polars as pl

from relstore._util.messages import counted
from relstore.errors import InputError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import any_cell, id_text, without_point_zero
from relstore.ingest.formats.source import quoted
from relstore.ingest.tidy.layout import Layout

# From here on, a float cannot hold every whole number.
_EXACT_BELOW = {"Float64": 2**53, "Float32": 2**24, "Float16": 2**11}
_SPREADSHEET_ROWS = 2**20  # it is spreadsheets that write 1.23457E+15, and none is longer
_FORMULA_ERRORS = ["#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"]


def key(source: Source, names: tuple[str, ...]) -> tuple[Source, pl.Series]:
    """The ids in one column, or in several as a Struct; and the source, with any note on them."""
    columns = []
    for name in names:
        ids = source.frame.get_column(name)
        _refuse_empty(source, ids)
        _refuse_damaged(source, ids)
        whole = without_point_zero(ids) if source.from_file else ids
        if whole is not ids:
            example = ids.filter(ids != whole)[0]
            source = source.noting(
                f"Read the ids in {quoted(name)} as whole numbers: {example} is {example[:-2]}."
            )
        columns.append(whole)
    return source, columns[0] if len(columns) == 1 else pl.DataFrame(columns).to_struct()


def _refuse_empty(source: Source, ids: pl.Series) -> None:
    empty = _empty(ids, source.from_file)
    if empty is not None and empty.any():
        rows = empty.arg_true()
        others = f" (and in {counted(len(rows) - 1, 'more row')})" if len(rows) > 1 else ""
        raise InputError(
            f"{source.locate(rows[0], ids.name)}: the id is empty{others}. Fill it in, or leave such "
            "rows out with --where. If the row holds units or totals, delete it."
        )


def times_of(source: Source, layout: Layout) -> list[pl.Series]:
    """The column `time`, if the table has times. None may be empty."""
    if not layout.time:
        return []
    times = source.frame.get_column(layout.time[0])
    if times.has_nulls():
        raise InputError(
            f"{source.locate(times.is_null().arg_true()[0], times.name)}: the time is empty. Fill it in, or "
            'leave such rows out with --where "time is not null".'
        )
    return [times.alias("time")]


def _refuse_damaged(source: Source, ids: pl.Series) -> None:
    """Ids that have lost digits on their way here may each stand for several entities."""

    def refuse(damaged: pl.Series, problem: str) -> None:
        if damaged.any():
            row = damaged.arg_true()[0]
            raise InputError(f"{source.locate(row, ids.name)}: {quoted(ids[row])} {problem}")

    rounded = "has lost its last digits, so that different ids may have become one. Keep the ids as text."
    if ids.dtype.is_float():
        refuse(ids.abs() >= _EXACT_BELOW[str(ids.dtype)], rounded)
    elif ids.dtype == pl.String and source.from_file:
        if any_cell(ids, pl.first().str.starts_with("#")):
            refuse(ids.is_in(_FORMULA_ERRORS), "is a failed formula. Correct it.")
        if ids.head(_SPREADSHEET_ROWS).str.contains("+1", literal=True).any():
            refuse(ids.str.contains(r"^\d[.,]\d+[eE]\+1\d$"), rounded)


def _empty(ids: pl.Series, cleaned: bool) -> pl.Series | None:
    if ids.dtype.is_nested() or ids.dtype == pl.Object:
        if isinstance(ids.dtype, pl.Struct):
            masks = [mask for field in ids.struct.unnest() if (mask := _empty(field, False)) is not None]
            return next((mask for mask in masks if mask.any()), None)
        return id_text(ids).is_null()
    if ids.dtype.is_float():
        return ids.is_nan().fill_null(True)
    if ids.dtype in (pl.String, pl.Categorical, pl.Enum) and not cleaned:
        return (ids.cast(pl.String) == "").fill_null(True)
    return ids.is_null() if ids.has_nulls() else None


def lookalike_note(distinct: pl.Series, noun: str) -> list[str]:
    """Point out ids that differ only in case, spacing or a final period. They stay apart."""
    if distinct.dtype != pl.String:
        return []
    plain = distinct.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\s\p{Cf}\x00]+|\.0?$", "")
    alike = plain.is_duplicated()
    if not alike.any():
        return []
    first, second = distinct.filter(plain == plain.filter(alike)[0]).head(2)
    others = plain.filter(alike).n_unique() - 1
    more = f" (so were {counted(others, 'more set')})" if others else ""
    return [
        f"The {noun}s {quoted(first)} and {quoted(second)} differ only in case, spacing or punctuation, and "
        f"were kept apart{more}."
    ]
