"""Text that a spreadsheet would run as a formula, and the apostrophe with which exports stop that.

A cell gets one more apostrophe if, without those that it already starts with, it matches FORMULA and not
NUMBER. So taking one away gives back exactly the text that was exported.
"""

import polars as pl

# Both patterns mean the same to Polars and to DuckDB. A plain signed number is harmless, and is a common id.
FORMULA = r"^[\t-\r\p{Z}]*[=+\-@]|^[\t\r]"
NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def is_risky(text: pl.Expr) -> pl.Expr:
    bare = text.str.strip_chars_start("'")
    return bare.str.contains(FORMULA) & ~bare.str.contains(NUMBER)


def unescaped(column: pl.Series) -> pl.Series:
    """The column without those apostrophes. One that also holds a bare formula is no export, and stays."""
    has_apostrophe = column.str.starts_with("'")
    if not has_apostrophe.any():
        return column
    risky = pl.select(is_risky(pl.lit(column))).to_series()
    if (risky & ~has_apostrophe).any():
        return column
    return column.str.slice(1).zip_with(risky.fill_null(False), column)
