"""The text form of ids, and the little cleaning that text from files gets."""

import unicodedata
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Integral
from typing import Any

import polars as pl

from relstore.errors import InputError

PolarsDataType = pl.DataType | pl.datatypes.DataTypeClass
_WHOLE = r"^-?\d+(\.0)?$"


def id_text_expr(expr: pl.Expr, dtype: PolarsDataType) -> pl.Expr:
    """The text under which ids of `dtype` are stored. Null stays null.

    Whole floats are written as integers. The fields of a key are joined by `|`; a `|` or backslash
    inside a field gets a backslash before it, so distinct keys have distinct texts.
    """
    if isinstance(dtype, pl.Struct):
        # Polars would take a field called * for a pattern.
        plain = expr.struct.rename_fields([str(place) for place in range(len(dtype.fields))]).struct
        fields = [_escaped(plain.field(str(place)), field.dtype) for place, field in enumerate(dtype.fields)]
        return pl.concat_str(fields, separator="|")
    if isinstance(dtype, pl.List | pl.Array):
        items = expr.arr.to_list() if isinstance(dtype, pl.Array) else expr
        return items.list.eval(_escaped(pl.element(), dtype.inner)).list.join("|", ignore_nulls=False)
    if dtype.is_float():
        expr = expr.cast(pl.Float32) if dtype == pl.Float16 else expr
        whole = pl.when(expr == expr.floor()).then(expr.cast(pl.Int128, strict=False).cast(pl.String))
        return whole.fill_null(expr.cast(pl.String))
    if dtype == pl.Datetime:
        # Dropping an all-zero fraction makes the text the same for every time unit.
        return expr.dt.to_string(
            "%Y-%m-%d %H:%M:%S%.f" + ("%:z" if getattr(dtype, "time_zone", None) else "")
        )
    if dtype == pl.Time:
        return expr.dt.to_string("%H:%M:%S%.f")
    if dtype == pl.Duration:
        return expr.dt.to_string("iso")
    if dtype == pl.Binary:
        return expr.bin.encode("hex")
    if dtype == pl.Object:
        raise InputError("Python objects cannot be ids. Convert the column to text or numbers.")
    return expr.cast(pl.String)


def id_text(ids: pl.Series) -> pl.Series:
    """`id_text_expr` applied to a series."""
    if ids.dtype == pl.String:
        return ids
    return (
        ids.alias("id").to_frame().select(id_text_expr(pl.col("id"), ids.dtype)).to_series().alias(ids.name)
    )


def column_from(name: str, cells: list[Any]) -> pl.Series:
    """Python values as a column. Those of mixed types become text, since a common type could merge ids."""
    types = set(map(type, cells)) - {type(None)}
    if types and all(issubclass(each, Integral) and each is not bool for each in types):
        whole = pl.Series(name, [None if cell is None else str(cell) for cell in cells])
        numbers = whole.cast(pl.Int64, strict=False)
        return numbers if numbers.count() == whole.count() else whole
    if len(types) <= 1 and all(
        issubclass(each, str | bytes | bool | float | Decimal | date | time | timedelta) for each in types
    ):
        return pl.Series(name, cells)
    if types <= {list, set}:
        return pl.Series(
            name, [None if cell is None else list(map(_as_text, cell)) for cell in cells], pl.List(pl.String)
        )
    return pl.Series(name, list(map(_as_text, cells)), pl.String)


def _as_text(cell: Any) -> str | None:
    """`id_text_expr` for one Python value."""
    if isinstance(cell, tuple | list | dict):
        fields = [_as_text(part) for part in (cell.values() if isinstance(cell, dict) else cell)]
        return "|".join(str(text).replace("\\", "\\\\").replace("|", "\\|") for text in fields)
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return None if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


def any_cell(column: pl.Series, test: pl.Expr) -> bool:
    """Whether `test`, written for `pl.first()`, holds for a cell. Unlike a series' own methods, it uses all cores."""
    return column.to_frame().lazy().select(test.any()).collect().item()


def without_point_zero(ids: pl.Series) -> pl.Series:
    """`71` for `71.0`, if all the ids are whole numbers. A program that held them as floats wrote them so."""
    if ids.dtype != pl.String or not ids.head(1).str.contains(_WHOLE).all():  # one name settles it
        return ids
    are_floats = any_cell(ids, pl.first().str.ends_with(".0")) and ids.str.contains(_WHOLE).all()
    return ids.str.strip_suffix(".0") if are_floats else ids


def _escaped(expr: pl.Expr, dtype: PolarsDataType) -> pl.Expr:
    text = id_text_expr(expr, dtype)
    return text if dtype.is_numeric() else text.str.replace_many(["\\", "|"], ["\\\\", "\\|"])


def clean_name(name: str) -> str:
    """One cell without its surrounding spaces, in Unicode form NFC."""
    return unicodedata.normalize("NFC", name.strip())


def name_key(name: str) -> str:
    """What is left of a column name when case and surrounding spaces do not count."""
    return clean_name(name).casefold()


def clean_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Strip the text cells, put their accents in one Unicode form, and make empty ones null."""
    textual = (pl.String, pl.Categorical, pl.Enum)
    return pl.DataFrame([_cleaned(column) if column.dtype in textual else column for column in frame])


def _cleaned(column: pl.Series) -> pl.Series:
    cell = pl.col("cell")
    cells = column.cast(pl.String).alias("cell").to_frame()
    # Looking is much cheaper than rewriting, and most columns need nothing. Text below U+0300 is always NFC.
    stripped, size = cell.str.strip_chars(), cell.str.len_bytes()
    is_not_plain = (stripped.str.len_chars() != size) | (size == 0)
    suspects = cells.lazy().filter(is_not_plain).collect()
    suspects = suspects.filter(cell.str.contains(r"^\s|\s$|^$|[^\x00-\u02ff]")).unique()
    cleaned = suspects.select(pl.when(stripped != "").then(stripped.str.normalize("NFC")))
    if not cleaned.equals(suspects):
        cells = cells.select(cell.replace(suspects.to_series(), cleaned.to_series()))
    return cells.to_series().alias(column.name)
