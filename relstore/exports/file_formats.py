"""Write frames so that users' text stays text."""

from __future__ import annotations

from pathlib import Path

import polars as pl

# What a spreadsheet would run. A plain signed number is harmless, and is a common id.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\uFFFE\uFFFF]"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def _as_text(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(risky).then("'" + text).otherwise(text)


def spreadsheet_safe(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Cells and headers that look like formulas get an apostrophe before them."""
    schema = rows.collect_schema()
    headers = pl.select(_as_text(pl.lit(pl.Series(schema.names(), dtype=pl.String)))).to_series()
    textual = (pl.String, pl.Categorical, pl.Enum)
    return rows.select(
        (_as_text(pl.nth(place).cast(pl.String)) if dtype in textual else pl.nth(place)).alias(header)
        for place, (dtype, header) in enumerate(zip(schema.dtypes(), headers, strict=True))
    )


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
            for part in frame.iter_slices(500_000):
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
