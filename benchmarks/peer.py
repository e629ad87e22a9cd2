"""python -m benchmarks.peer TIES.parquet FOUND.parquet GROUPS: the strongest pipeline that we can build from
Polars, scikit-learn and Faiss. It is told the number of groups, and does only the objects.

It tries each of Faiss's searches, tuned to the recall, and counts only the fastest. Beside the neighbours it
leaves FOUND.json, with that search and the seconds that were spent on tuning and on the others.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import faiss
import numpy as np
import polars as pl
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

DIMENSIONS, TOP, RECALL = 80, 10, 0.95
BATCH = 20_000
DOT = faiss.METRIC_INNER_PRODUCT


class Beaten(Exception):
    """A search has already taken longer than the best one did."""


class Clock:
    def __init__(self, limit: float) -> None:
        self.seconds, self.limit = 0.0, limit

    def timed(self, work: Callable, *arguments: object) -> object:
        start = time.perf_counter()
        outcome = work(*arguments)
        self.seconds += time.perf_counter() - start
        if self.seconds > self.limit:
            raise Beaten
        return outcome


def inverted_file(vectors: np.ndarray, clock: Clock) -> tuple[faiss.Index, str | None]:
    cells = int(2 * len(vectors) ** 0.5)
    index = faiss.index_factory(vectors.shape[1], f"IVF{cells},Flat", DOT)
    index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = 40, 1
    clock.timed(index.train, vectors)
    return index, "nprobe"


def hnsw(vectors: np.ndarray, clock: Clock) -> tuple[faiss.Index, str | None]:
    return faiss.IndexHNSWFlat(vectors.shape[1], 16, DOT), "efSearch"


def flat(vectors: np.ndarray, clock: Clock) -> tuple[faiss.Index, str | None]:
    return faiss.IndexFlatIP(vectors.shape[1]), None


def fastest_search(vectors: np.ndarray) -> tuple[str, float, np.ndarray]:
    sample = vectors[np.random.default_rng(0).choice(len(vectors), 1000, replace=False)]
    last = faiss.knn(sample, vectors, TOP + 1, DOT)[0][:, -1:]
    batches = [vectors[start : start + BATCH] for start in range(0, len(vectors), BATCH)]
    best = ("", np.inf, np.empty(0))
    for make in (inverted_file, hnsw, flat):
        clock, name = Clock(best[1]), make.__name__.replace("_", " ")
        try:
            index, knob = make(vectors, clock)
            for batch in batches:
                clock.timed(index.add, batch)
            for value in np.unique(np.geomspace(1, 2000, 60).astype(int)).tolist() if knob else ():
                faiss.ParameterSpace().set_index_parameter(index, knob, value)
                if np.mean(index.search(sample, TOP + 1)[0][:, 1:] >= last - 1e-6) >= RECALL:
                    name += f", {knob} {value}"
                    break
            found = [clock.timed(index.search, batch, TOP + 1)[1][:, 1:] for batch in batches]
            best = (name, clock.seconds, np.concatenate(found))
        except Beaten:
            pass
    return best


def main(source: str, target: str, groups: str) -> None:
    ties = pl.read_parquet(source).with_columns(pl.col("object", "setting").cast(pl.String))
    ids = {name: ties[name].unique().sort() for name in ("object", "setting")}
    codes = [ties[name].cast(pl.Enum(ids[name])).to_physical().cast(pl.Int32).to_numpy() for name in ids]
    matrix = sparse.csr_array((ties["value"].cast(pl.Float32).to_numpy(), tuple(codes)))
    weighted = TfidfTransformer().fit_transform(matrix)
    vectors = np.ascontiguousarray(
        normalize(TruncatedSVD(DIMENSIONS, random_state=0).fit_transform(weighted))
    )
    labels = KMeans(int(groups), random_state=0).fit_predict(vectors)
    start = time.perf_counter()
    search, seconds, nearest = fastest_search(vectors)
    uncounted = time.perf_counter() - start - seconds
    rows, objects = np.arange(len(vectors)).repeat(TOP), ids["object"]
    found = {"id": objects.gather(rows), "cluster": labels[rows], "neighbor": objects.gather(nearest.ravel())}
    pl.DataFrame(found).write_parquet(target)
    Path(target).with_suffix(".json").write_text(json.dumps({"search": search, "uncounted": uncounted}))


if __name__ == "__main__":
    main(*sys.argv[1:])
