"""`relstore ingest` on simulated files, beside DuckDB's own load of them; and on files made to fill the memory."""

import gzip
import resource
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import xlsxwriter

from benchmarks.measuring import PROGRAM, command, duration, python, table

FILES = (("csv", 1_000_000), ("csv", 10_000_000), ("parquet", 12_000_000))
MEMORY_CAP = 2 * 2**30
REPEATS = 3

_DUCKDB_LOAD = """
import sys, duckdb
with duckdb.connect(sys.argv[2]) as connection:
    connection.execute("set enable_progress_bar = false")
    connection.execute("create table ties as from read_" + sys.argv[3] + "(?)", [sys.argv[1]])
"""
# Ten distinct settings out of 10,007 for each object, in shuffled order, with text ids.
_SIMULATE = """
import sys, numpy as np, polars as pl
rows, rng = int(sys.argv[2]), np.random.default_rng(0)
order = rng.permutation(rows)
first = rng.integers(10_007, size=rows // 10 + 1)
cells = {"object": order // 10, "setting": (first[order // 10] + order % 10 * 997) % 10_007}
ties = pl.DataFrame(cells).select(
    object=pl.format("user{}", "object"),
    setting=pl.format("item{}", "setting"),
    value=rng.integers(1, 6, size=rows),
)
(ties.write_csv if sys.argv[1].endswith("csv") else ties.write_parquet)(sys.argv[1])
"""


def rows(scratch: Path) -> Iterator[list[object]]:
    for kind, size in FILES:
        file, store = scratch / f"ties.{kind}", scratch / "ingest.duckdb"
        python("-c", _SIMULATE, file, size)
        ours, theirs = [], []
        for _ in range(REPEATS):
            ours.append(command(store, "ingest", file))
            store.unlink()
            theirs.append(python("-c", _DUCKDB_LOAD, file, store, kind))
            store.unlink()
        yield [f"{size:,}, {kind}", min(ours), min(theirs), f"{min(ours).seconds / min(theirs).seconds:.2f}"]


def refusals(scratch: Path) -> Iterator[list[object]]:
    files = {"30 GB of text, gzipped": scratch / "endless.csv.gz"}
    files["30 GB of text, gzipped"].write_bytes(gzip.compress(b"aaaa,bbbb,1\n" * 8_000_000, 6) * 313)
    for cell in ("XFD1048576", "Z1048576"):
        files[f"A sheet with a space in {cell}"] = scratch / f"{cell}.xlsx"
        with xlsxwriter.Workbook(scratch / f"{cell}.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row("A1", ["object", "setting"])
            sheet.write(cell, " ")
    for name, file in files.items():
        start = time.perf_counter()
        done = subprocess.run(
            [PROGRAM, "ingest", file, "--db", scratch / "refused.duckdb"],
            capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )
        outcome = "refused" if done.stderr.startswith(b"Error:") else f"exit code {done.returncode}"
        yield [name, outcome, duration(time.perf_counter() - start)]


def run(scratch: Path, data: Path | None) -> None:
    table(["Rows", "`relstore ingest`", "DuckDB's own load into a table", "Ratio"], rows(scratch))
    table(["Under a cap of 2 GB", "Outcome", "Time"], refusals(scratch))
