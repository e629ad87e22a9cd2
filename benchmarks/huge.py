"""The headline table at 10 million ties and at 100 million, with ten times the objects."""

from pathlib import Path

from benchmarks.measuring import Cost, command, table
from benchmarks.race import niches_file

OBJECTS = (833_334, 8_333_334)


def costs(scratch: Path, objects: int) -> tuple[Cost, Cost, Cost]:
    file, store = niches_file(scratch, objects), scratch / "huge.duckdb"
    ingest, solve = command(store, "ingest", file), command(store, "solve")
    file.unlink()
    store.unlink()
    return ingest, solve, ingest + solve


def run(scratch: Path, data: Path | None) -> None:
    steps = zip(("`ingest`", "`solve`", "Both"), *(costs(scratch, size) for size in OBJECTS), strict=True)
    rows = ([step, small, large, f"{large.seconds / small.seconds:.1f}×"] for step, small, large in steps)
    table(["Step", "10M ties", "100M ties", "Growth"], rows)
