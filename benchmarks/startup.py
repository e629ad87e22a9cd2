"""A small solve, beside the time that its dependencies take to import."""

from pathlib import Path

from benchmarks.measuring import PROGRAM, ROOT, command, duration, python, table

IMPORTS = "import click, duckdb, numpy, polars, scipy.sparse, scipy.sparse.csgraph, threadpoolctl, psutil"


def run(scratch: Path, data: Path | None) -> None:
    store, file = (
        scratch / "small.duckdb",
        (data / "senate109" if data else ROOT / "fixtures") / "votes.parquet",
    )
    command(store, "ingest", file)
    times = [(command(store, "solve"), python("-c", IMPORTS), python(PROGRAM, "--help")) for _ in range(9)]
    solve, imports, helping = (min(each).seconds for each in zip(*times, strict=True))
    row = [file.parent.name, duration(solve), duration(imports), f"{solve / imports:.2f}", duration(helping)]
    table(["Data", "`relstore solve`", "Importing its dependencies", "Ratio", "`relstore --help`"], [row])
