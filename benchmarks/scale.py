"""A million objects through plain `ingest` and `solve`, beside TruncatedSVD alone."""

from pathlib import Path

import numpy as np
from sklearn.decomposition import TruncatedSVD

import relstore
from benchmarks.measuring import Cost, command, duration, python, seconds, table

OBJECTS, SETTINGS = 1_000_000, 50_000
_WRITE = "import sys; from benchmarks import planted; planted.ties(*map(int, sys.argv[2:])).write_parquet(sys.argv[1])"


def solve(store: Path, times: int = 1) -> tuple[Cost, Cost]:
    file = store.with_name("ties.parquet")
    python("-c", _WRITE, file, 10 * OBJECTS * times, OBJECTS * times, SETTINGS)
    store.unlink(missing_ok=True)
    return command(store, "ingest", file), command(store, "solve")


def solved_store(scratch: Path) -> Path:
    store = scratch / "million.duckdb"
    if not store.exists():
        solve(store)
    return store


def run(scratch: Path, data: Path | None) -> None:
    store = scratch / "million.duckdb"
    ingest, solving = solve(store)
    page = scratch / "million.html"
    report = command(store, "report", page)
    result = relstore.open(store).result()
    matrix = result.run.ties.relations[0].matrix.astype(np.float32)
    peer = seconds(lambda: TruncatedSVD(100).fit_transform(matrix))
    medoids = seconds(lambda: result.cluster(method="kmedoids", clusters=8, mode="object"))
    both, recall = ingest + solving, result.run.neighbors("object").recall
    table(
        ["Step", "Cost", ""],
        [
            ["`ingest`", ingest, ""],
            ["`solve`", solving, f"{result.rounds} rounds, rank {result.rank}, recall {recall:.3f}"],
            ["Both", both, f"{both.seconds / peer:.2f} of the peer's time"],
            ["`TruncatedSVD(100)` on the ready-made float32 matrix", duration(peer), ""],
            ["`report`", report, f"a page of {page.stat().st_size / 1e6:.1f} MB"],
            ["k-medoids on the objects, in Python", duration(medoids), ""],
        ],
    )
