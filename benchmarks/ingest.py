"""`relstore ingest` on simulated CSV files, beside DuckDB's own load of them."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import command, python, table

SIZES = (1_000_000, 10_000_000)
REPEATS = 3

_DUCKDB_LOAD = """
import sys, duckdb
with duckdb.connect(sys.argv[2]) as connection:
    connection.execute("set enable_progress_bar = false")
    connection.execute("create table ties as from read_csv(?)", [sys.argv[1]])
"""
# Ten distinct settings out of 10,007 for each object, in shuffled order, with text ids.
_SIMULATE = """
import sys, numpy as np, polars as pl
rows, rng = int(sys.argv[2]), np.random.default_rng(0)
order = rng.permutation(rows)
first = rng.integers(10_007, size=rows // 10 + 1)
cells = {"object": order // 10, "setting": (first[order // 10] + order % 10 * 997) % 10_007}
pl.DataFrame(cells).select(
    object=pl.format("user{}", "object"),
    setting=pl.format("item{}", "setting"),
    value=rng.integers(1, 6, size=rows),
).write_csv(sys.argv[1])
"""


def rows(scratch: Path) -> Iterator[list[object]]:
    file, store = scratch / "ties.csv", scratch / "ingest.duckdb"
    for size in SIZES:
        python("-c", _SIMULATE, file, size)
        ours, theirs = [], []
        for _ in range(REPEATS):
            ours.append(command(store, "ingest", file))
            store.unlink()
            theirs.append(python("-c", _DUCKDB_LOAD, file, store))
            store.unlink()
        yield [f"{size:,}", min(ours), min(theirs), f"{min(ours).seconds / min(theirs).seconds:.2f}"]


def run(scratch: Path, data: Path | None) -> None:
    table(["Rows of CSV", "`relstore ingest`", "DuckDB's `read_csv` into a table", "Ratio"], rows(scratch))
