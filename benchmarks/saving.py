"""What it costs to keep a run: one of a million objects, and a series of many small ones."""

from pathlib import Path

import polars as pl

import relstore
from benchmarks import planted
from benchmarks.measuring import duration, seconds, table

OBJECTS, SETTINGS, TIES = 1_000_000, 50_000, 12_000_000
PERIODS = 70


def run(scratch: Path, data: Path | None) -> None:
    result = relstore.solve(planted.niches(TIES, OBJECTS, SETTINGS))
    years = [planted.ties(5000, 150, 100, seed=0).with_columns(year=year) for year in range(PERIODS)]
    series = relstore.solve(pl.concat(years), time="year", per="time")
    rows = []
    for name, solved, results in (
        ("A million objects", result, [result]),
        (f"{PERIODS} periods", series, [*series.values()]),
    ):
        # The first save also finds the neighbours and the map, which are not storage's to time.
        relstore.open(scratch / f"{name} first.duckdb").save(solved)
        store = relstore.open(scratch / f"{name}.duckdb")
        time = seconds(lambda: store.save(solved))  # noqa: B023
        entities = sum(len(each.ids(mode)) for each in results for mode in each.modes)
        size = store.path.stat().st_size
        rows.append((name, duration(time), duration(time / len(results)), f"{size / entities:,.0f}"))
    table(("Default run", "Saving", "For each run", "Bytes for each entity, with its ties"), rows)
