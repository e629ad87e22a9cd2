"""The limit, beside the paper's dense loop run to the same 1e-3."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

import relstore
from benchmarks import planted
from benchmarks.measuring import command, duration, seconds, table
from relstore._util.progress import silent
from relstore.network.network import Network
from relstore.network.relation import Relation
from relstore.similarity.solver.limit import MAX_ROUNDS, solve_limit
from relstore.similarity.solver.shards import ThreadedShards

REAL = {"senate101_110": "votes.parquet", "cora": "words.parquet"}
TIMED_ROUNDS = 4


def dense_loop(matrix: np.ndarray, rounds: int) -> None:
    def scale(gram: np.ndarray) -> np.ndarray:
        lengths = np.sqrt(np.maximum(np.diag(gram), 1e-300))
        gram /= lengths
        gram /= lengths[:, None]
        return gram

    rows, columns = matrix - matrix.mean(axis=1, keepdims=True), matrix - matrix.mean(axis=0)
    settings = np.eye(matrix.shape[1])
    for _ in range(rounds):
        settings = scale(columns.T @ scale(rows @ settings @ rows.T) @ columns)


def plain_rounds(matrix: sparse.csr_array) -> Iterator[np.ndarray]:
    """A sample of the dense loop's own O in each round, from exact float64 factors, which is quicker."""

    def unit(rows: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return rows / np.where(lengths > 1e-9, lengths, np.inf)

    settings = np.eye(matrix.shape[1])
    for number in range(100_000):
        objects = unit(matrix @ (settings - settings.mean(axis=0)))
        if number % 20 == 0:
            left, sizes, _ = np.linalg.svd(objects, full_matrices=False)
            objects = (left * sizes)[:, sizes > 1e-8 * sizes[0]]
        settings = unit(matrix.T @ (objects - objects.mean(axis=0)))
        yield objects[:300] @ objects[:300].T


def compare(name: str, frame: pl.DataFrame) -> list[str]:
    def whole() -> relstore.Result:
        result = relstore.solve(frame, measure="generalized")
        for mode in result.modes:
            result.neighbors(mode), result.clusters(mode)
        return result

    def solver() -> None:
        network = Network((Relation("ties", "object", "setting", matrix),))
        solve_limit(network, seed=0, max_rounds=MAX_ROUNDS, shards=ThreadedShards, progress=silent)

    result = whole()
    matrix, ours = result.run.network.relations[0].matrix, np.nan_to_num(result.matrix()[:300, :300])
    everything, alone = seconds(whole, 9), seconds(solver, 9)
    history = []
    for sample in plain_rounds(matrix):
        history.append(sample.astype(np.float32))
        if len(history) > 20 and np.abs(history[-1] - history[-21]).max() < 1e-6:
            break
    rounds = next(n for n, sample in enumerate(history, 1) if np.abs(sample - history[-1]).max() < 1e-3)
    full = matrix.toarray()
    dense = seconds(lambda: dense_loop(full, TIMED_ROUNDS), 2) * rounds / TIMED_ROUNDS
    ratios = [f"{duration(time)}, {dense / time:,.0f}×" for time in (everything, alone)]
    return [name, f"{duration(dense)} ({rounds} rounds)", *ratios, f"{np.abs(ours - history[-1]).max():.0e}"]


def run(scratch: Path, data: Path | None) -> None:
    frames = {name: pl.read_parquet(data / name / file) for name, file in REAL.items()} if data else {}
    frames["planted, 3,000 × 1,500"] = planted.ties(60_000, 3000, 1500)
    header = ["Data", "Dense loop", "`relstore.solve`", "Solver alone", "Gap to the limit"]
    table(header, (compare(name, frame) for name, frame in frames.items()))
    if data:
        store = scratch / "amazon.duckdb"
        command(store, "ingest", data / "amazon_books_test" / "reviews.parquet")
        print(f"The limit of amazon_books_test: {command(store, 'solve', '--measure=generalized')}\n")
