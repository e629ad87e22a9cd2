"""The text form of ids, and the little cleaning that text from files gets."""

import unicodedata

import polars as pl

from relstore.errors import InputError

PolarsDataType = pl.DataType | pl.datatypes.DataTypeClass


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
    suspects = cells.lazy().filter(cell.str.contains(r"^\s|\s$|^$|[^\x00-\u02ff]")).unique().collect()
    stripped = cell.str.strip_chars()
    cleaned = suspects.select(pl.when(stripped != "").then(stripped.str.normalize("NFC")))
    if not cleaned.equals(suspects):
        cells = cells.select(cell.replace(suspects.to_series(), cleaned.to_series()))
    return cells.to_series().alias(column.name)
