"""The graph of neighbours, for Gephi and igraph."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from relstore._util.messages import counted
from relstore.storage import queries
from relstore.storage.connection import Connection, fetch

_ROWS_PER_WRITE = 500_000  # bounds the memory that their text takes
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\uFFFE\uFFFF]"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def write_neighbors(connection: Connection, run: str, mode: str, path: Path) -> str:
    """Returns what it wrote, in words."""
    chosen = [run, mode]
    nodes = fetch(
        connection,
        'select id, cluster, ties, "position", x, y from entities join clusters using (run, mode, id) '
        "where run = ? and mode = ? order by id",
        chosen,
    )
    names = queries.names_of(connection, run, mode, nodes["id"].to_list(), shared=True)
    nodes = nodes.with_columns(label=pl.col("id").replace(names))
    edges = fetch(
        connection,
        "select id as source, neighbor as target, similarity as weight, rank from neighbors where run = ? and mode = ?",
        chosen,
    )
    # Methods for graphs take an edge as a sign of likeness, and refuse weights below 0.
    alike = edges.filter(pl.col("weight") > 0)
    _write(nodes, alike, path)
    wrote = f"{counted(nodes.height, 'node')} and {counted(alike.height, 'edge')}"
    left_out = counted(edges.height - alike.height, "neighbour")
    return wrote if alike.height == edges.height else f"{wrote} (without {left_out} of similarity 0 or less)"


def _write(nodes: pl.DataFrame, edges: pl.DataFrame, path: Path) -> None:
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
