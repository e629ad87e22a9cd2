"""Write frames so that users' text stays text."""

from __future__ import annotations

from pathlib import Path

import duckdb
import polars as pl

from relstore._util.duckdb_rows import as_text, columns_of_type, portable
from relstore.ingest.formats.formulas import FORMULA, NUMBER, is_risky
from relstore.storage.connection import Rows, quote

SEPARATORS = {".csv": ",", ".tsv": "\t"}
_ROWS_PER_WRITE = 500_000  # bounds the memory that their text takes
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\uFFFE\uFFFF]"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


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


def write_graphml(nodes: pl.DataFrame, edges: pl.DataFrame, path: Path) -> None:
    """`nodes` has id and any attributes; `edges` has source, target and any attributes."""
    elements = (("node", nodes, ["id"]), ("edge", edges, ["source", "target"]))
    with path.open("wb") as file:
        file.write(
            b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        )
        for tag, frame, keys in elements:
            for name, dtype in frame.drop(keys).schema.items():
                kind = "int" if dtype.is_integer() else "double" if dtype.is_float() else "string"
                file.write(f'<key id="{name}" for="{tag}" attr.name="{name}" attr.type="{kind}"/>\n'.encode())
        file.write(b'<graph edgedefault="directed">\n')
        for tag, frame, keys in elements:
            opening = [pl.format(f' {key}="{{}}"', _xml(key)) for key in keys]
            data = [
                pl.format(f'<data key="{name}">{{}}</data>', _xml(name)) for name in frame.drop(keys).columns
            ]
            line = pl.concat_str(
                pl.lit(f"<{tag}"), *opening, pl.lit(">"), *data, pl.lit(f"</{tag}>"), ignore_nulls=True
            )
            for part in frame.iter_slices(_ROWS_PER_WRITE):
                part.select(line).write_csv(file, include_header=False, quote_style="never")
        file.write(b"</graph>\n</graphml>\n")


def _xml(column: str) -> pl.Expr:
    # XML has no way to write most control characters, so they become their Unicode pictures.
    pictures = {chr(code): chr(0x2400 + code) for code in range(32)}
    return (
        pl.col(column)
        .cast(pl.String)
        .str.replace_many(pictures | _ESCAPES)
        .str.replace_all(_NOT_IN_XML, "\ufffd")
    )
