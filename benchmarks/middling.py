"""A tenth of the headline table, and the largest real ones, beside the peer. Each time is the best of two."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks import planted
from benchmarks.measuring import table
from benchmarks.race import HEADER, niches_file, race

OBJECTS = 100_000


def rows(scratch: Path, data: Path | None) -> Iterator[list[str]]:
    tables = {"100,000 objects": (niches_file(scratch, OBJECTS), planted.labels(OBJECTS, planted.NICHES))}
    if data:
        labels = pl.read_parquet(data / "newsgroups" / "labels.parquet")
        labels = labels.select("label", id=pl.col("object").cast(pl.String))
        tables["newsgroups"] = data / "newsgroups" / "words.parquet", labels
        tables["amazon_books_test"] = data / "amazon_books_test" / "reviews.parquet", None
    for name, (file, labels) in tables.items():
        yield from race(name, file, labels, scratch, turns=2)


def run(scratch: Path, data: Path | None) -> None:
    table(HEADER, rows(scratch, data))
