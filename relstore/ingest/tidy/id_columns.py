"""Build id columns, and check them."""

import polars as pl

from relstore._util.messages import counted
from relstore.errors import InputError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text
from relstore.ingest.formats.source import shown
from relstore.ingest.tidy.layout import Layout

_FORMULA_ERRORS = ["#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"]


def key(source: Source, names: tuple[str, ...]) -> pl.Series:
    """The ids in one column, or in several as a Struct. None may be empty."""
    columns = [source.frame.get_column(name) for name in names]
    for column in columns:
        empty = _empty(column, source.from_file)
        if empty is not None and empty.any():
            rows = empty.arg_true()
            others = f" (and in {counted(len(rows) - 1, 'more row')})" if len(rows) > 1 else ""
            raise InputError(
                f"{source.locate(rows[0], column.name)}: the id is empty{others}. Fill it in, or leave such "
                "rows out with --where. If the row holds units or totals, delete it."
            )
        if source.from_file and column.dtype == pl.String:
            _refuse_failed_formulas(source, column.name)
    return columns[0] if len(columns) == 1 else pl.DataFrame(columns).to_struct()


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


def _refuse_failed_formulas(source: Source, name: str) -> None:
    ids = source.frame.get_column(name)
    if ids.str.starts_with("#").any() and len(rows := ids.is_in(_FORMULA_ERRORS).arg_true()):
        raise InputError(
            f"{source.locate(rows[0], name)}: {shown(ids[rows[0]])} is a failed formula. Correct it."
        )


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
    plain = distinct.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\s\p{Cf}\x00]+|\.$", "")
    alike = plain.is_duplicated()
    if not alike.any():
        return []
    first, second = distinct.filter(plain == plain.filter(alike)[0]).head(2)
    others = plain.filter(alike).n_unique() - 1
    more = f" (so were {counted(others, 'more set')})" if others else ""
    return [
        f"The {noun}s {shown(first)} and {shown(second)} differ only in case, spacing or punctuation, and "
        f"were kept apart{more}."
    ]
