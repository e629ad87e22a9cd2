"""The report: how well its map keeps neighbours, and its size and time for a million objects."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import KDTree

import relstore
from benchmarks.headline import OBJECTS
from benchmarks.measuring import command, table
from benchmarks.race import niches_file

_NEAREST = 10


def same_label_on_maps(folder: Path) -> dict[str, float]:
    """For each layout, the share of a dot's nearest dots that have its label."""
    result = relstore.solve(pl.read_parquet(folder / "words.parquet"))
    truth = dict(pl.read_parquet(folder / "labels.parquet").cast(pl.String).rows())
    shares = {}
    for layout in ("neighbors", "scaling"):
        dots = pl.DataFrame(relstore.charts.map(result, layout=layout).spec["datasets"]["dots"])
        labels, places = np.array([truth[id] for id in dots["name"]]), dots.select("x", "y").to_numpy()
        nearest = KDTree(places).query(places, _NEAREST + 1)[1][:, 1:]
        shares[layout] = float((labels[nearest] == labels[:, None]).mean())
    return shares


def run(scratch: Path, data: Path | None) -> None:
    if data:
        shares = same_label_on_maps(data / "newsgroups")
        rows = ([layout, f"{share:.0%}"] for layout, share in shares.items())
        table(["Map of newsgroups", "Ten nearest with the same label"], rows)
    store, page = scratch / "report.duckdb", scratch / "report.html"
    command(store, "ingest", niches_file(scratch, OBJECTS))
    solving = command(store, "solve")
    report = command(store, "report", page)
    size = f"a page of {page.stat().st_size / 1e6:.1f} MB"
    table(["A million objects", "Cost", ""], [["`solve`", solving, ""], ["`report`", report, size]])
