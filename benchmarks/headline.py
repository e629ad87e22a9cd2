"""A million objects in 20 groups of 10 niches each, beside the peer."""

from pathlib import Path

from benchmarks import planted
from benchmarks.measuring import command, table
from benchmarks.race import HEADER, niches_file, race

OBJECTS = 1_000_000


def solved_store(scratch: Path) -> Path:
    file = niches_file(scratch, OBJECTS)
    store = file.with_suffix(".duckdb")
    if not store.exists():
        command(store, "ingest", file)
        command(store, "solve")
    return store


def run(scratch: Path, data: Path | None) -> None:
    file, niches = niches_file(scratch, OBJECTS), planted.labels(OBJECTS, planted.NICHES)
    table(HEADER, race("1M objects", file, niches, scratch, ["solve", "solve --measure generalized"]))
