"""From a Parquet file to neighbours and groups on disk: relstore's two commands, beside the peer."""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

import relstore
from benchmarks import planted
from benchmarks.measuring import Cost, command, duration, python

HEADER = ["Table", "Who", "Cost", "Faster by", "Recall", "Same-label neighbours", "Bytes for each entity"]
SETTINGS = 50_000
_WRITE = """
import sys
from benchmarks import planted
planted.niches(*map(int, sys.argv[2:])).write_parquet(sys.argv[1])
"""


def niches_file(scratch: Path, objects: int) -> Path:
    """The planted table with 12 ties to an object. Another process makes it, and so gives the memory back."""
    file = scratch / f"niches{objects}.parquet"
    if not file.exists():
        python("-c", _WRITE, file, 12 * objects, objects, SETTINGS)
    return file


def race(
    name: str,
    file: Path,
    labels: pl.DataFrame | None,
    scratch: Path,
    solves: Sequence[str] = ("solve",),
    turns: int = 1,
) -> Iterator[list[str]]:
    """Rows under HEADER, from the best of some `turns`. The plain solve stays in `scratch`, as FILE.duckdb."""
    found, ingested = scratch / "found.parquet", scratch / "ingested.duckdb"

    def peer() -> tuple[float, str]:
        cost = python("-m", "benchmarks.peer", file, found, planted.GROUPS)
        told = json.loads(found.with_suffix(".json").read_text())
        return cost.seconds - told["uncounted"], told["search"]

    def ingest() -> Cost:
        ingested.unlink(missing_ok=True)
        return command(ingested, "ingest", file)

    seconds, search = min(peer() for _ in range(turns))
    share = _same_label(pl.read_parquet(found), labels)
    yield [name, f"The peer ({search})", duration(seconds), "", "0.95", share, ""]
    reading = min(ingest() for _ in range(turns))
    for solve in solves:
        store = scratch / f"{file.stem if solve == 'solve' else 'other'}.duckdb"
        cost = reading + min(command(shutil.copy(ingested, store), *solve.split()) for _ in range(turns))
        query = relstore.open(store).query
        yield [
            "",
            f"`ingest`, `{solve}`",
            str(cost),
            f"{seconds / cost.seconds:.1f}×",
            f"{query('select recall from runs').item():.3f}",
            _same_label(query("select id, neighbor from neighbors where mode = 'object'"), labels),
            f"{(store.stat().st_size - ingested.stat().st_size) / query('select count(*) from entities').item():,.0f}",
        ]


def _same_label(neighbors: pl.DataFrame, labels: pl.DataFrame | None) -> str:
    if labels is None:
        return ""
    both = neighbors.join(labels, on="id").join(labels, left_on="neighbor", right_on="id")
    return f"{(both['label'] == both['label_right']).mean():.3f}"
