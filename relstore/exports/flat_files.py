"""Write rows as Parquet, CSV or TSV, so that users' text stays text."""

from __future__ import annotations

from pathlib import Path

import duckdb
import polars as pl

from relstore._util.duckdb_rows import as_text, columns_of_type, portable
from relstore.ingest.formats.formulas import FORMULA, NUMBER, is_risky
from relstore.storage.connection import Rows, quote

SEPARATORS = {".csv": ",", ".tsv": "\t"}


def _as_text(text: pl.Expr) -> pl.Expr:
    return pl.when(is_risky(text)).then("'" + text).otherwise(text)


def _safe_headers(names: list[str]) -> pl.Series:
    return pl.select(_as_text(pl.lit(pl.Series(names, dtype=pl.String)))).to_series()


def spreadsheet_safe(rows: pl.DataFrame) -> pl.DataFrame:
    """Cells and headers that look like formulas get an apostrophe before them."""
    textual = (pl.String, pl.Categorical, pl.Enum)
    return rows.select(
        (_as_text(pl.nth(place).cast(pl.String)) if dtype in textual else pl.nth(place)).alias(header)
        for place, (dtype, header) in enumerate(zip(rows.dtypes, _safe_headers(rows.columns), strict=True))
    )


def write_rows(rows: Rows, path: Path) -> None:
    """Stream rows of any number into a Parquet, CSV or TSV file."""
    try:
        _copy(rows, path)
    except duckdb.IOException as error:
        if path.name not in str(error):
            raise
        raise OSError(str(error).rpartition(": ")[2]) from error  # it is the file that failed, not the store


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    """The same for a frame, which may have more columns than SQL handles well."""
    if path.suffix == ".parquet":
        frame.write_parquet(path)
    else:
        spreadsheet_safe(frame).write_csv(path, separator=SEPARATORS[path.suffix])


def _copy(rows: Rows, path: Path) -> None:
    if path.suffix == ".parquet":
        portable(_sums_as_decimals(rows)).write_parquet(str(path), compression="zstd")
        return
    rows = portable(as_text(rows, columns_of_type(rows, r"\]$|^STRUCT|^MAP"), "to_json({})::varchar"))
    textual = columns_of_type(rows, "^(VARCHAR|ENUM|BLOB)")
    columns = (
        f"{_escaped(quote(name)) if name in textual else quote(name)} as {quote(header)}"
        for name, header in zip(rows.columns, _safe_headers(rows.columns), strict=True)
    )
    rows.select(", ".join(columns)).write_csv(str(path), sep=SEPARATORS[path.suffix], header=True)


def _escaped(column: str) -> str:
    """What `spreadsheet_safe` does to a cell, in SQL."""
    text = f"{column}::varchar"
    bare = f"ltrim({text}, '''')"
    risky = f"regexp_matches({bare}, '{FORMULA}') and not regexp_matches({bare}, '{NUMBER}')"
    return f"case when {risky} then '''' || {text} else {text} end"


def _sums_as_decimals(rows: Rows) -> Rows:
    """A sum of integers is a HUGEINT. Parquet has none, but its decimals hold all but the very largest."""
    fitting = [
        name
        for name in columns_of_type(rows, "^HUGEINT$")
        if not len(rows.filter(f"{quote(name)} not between -1e37 and 1e37"))
    ]
    return as_text(rows, fitting, "{}::decimal(38)")
