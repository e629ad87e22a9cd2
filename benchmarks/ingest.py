"""Time and peak memory of `relstore ingest` on simulated CSV files, beside DuckDB's own load of them."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (1_000_000, 10_000_000)
REPEATS = 3

_INGEST = "from relstore.cli import main; main()"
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


def measure(code: str, *arguments: object) -> tuple[float, float]:
    """Wall seconds and peak resident megabytes of a fresh Python process, imports included."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def run(scratch: Path) -> None:
    """Print the best of a few runs at each size, as a Markdown table."""
    print("| Rows | CSV MB | ingest s | ingest peak MB | DuckDB s | DuckDB peak MB | Time ratio |")
    print("|---:|---:|---:|---:|---:|---:|---:|")
    file, store = scratch / "ties.csv", scratch / "ingest.duckdb"
    for rows in SIZES:
        measure(_SIMULATE, file, rows)
        ours, theirs = [], []
        for _ in range(REPEATS):
            ours.append(measure(_INGEST, "ingest", file, "--db", store, "--quiet"))
            store.unlink()
            theirs.append(measure(_DUCKDB_LOAD, file, store))
            store.unlink()
        (seconds, peak), (duck_seconds, duck_peak) = min(ours), min(theirs)
        print(
            f"| {rows:,} | {file.stat().st_size / 2**20:,.0f} | {seconds:.2f} | {peak:,.0f} "
            f"| {duck_seconds:.2f} | {duck_peak:,.0f} | {seconds / duck_seconds:.2f} |"
        )
        file.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder))
