"""Average linkage on 20,000 objects of a default run, beside fastcluster with its distance matrix."""

import time
import tracemalloc
from pathlib import Path

import fastcluster
import numpy as np
from scipy.cluster.hierarchy import fcluster
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

import relstore
from benchmarks import planted
from benchmarks.measuring import duration, seconds, table


def run(scratch: Path, data: Path | None) -> None:
    result = relstore.solve(planted.ties(200_000, 20_200, 2000), top=0, measure="generalized")
    vectors = result.embeddings()["vector"].to_numpy().astype(np.float64)

    def ours() -> np.ndarray:
        return result.cluster(method="average", clusters=8, mode="object").run.clusterings["object"].tree

    start = time.perf_counter()
    reference = fastcluster.linkage(pdist(vectors, "cosine"), "average", preserve_input=False)
    peer, own = time.perf_counter() - start, seconds(ours, 3)
    tracemalloc.start()
    tree = ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    same = min(
        adjusted_rand_score(*(fcluster(each, k, "maxclust") for each in (tree, reference)))
        for k in (8, 100, 5000)
    )
    matrix = 4 * len(vectors) ** 2 / 1e6
    costs = f"{duration(own)}, {peak / 1e6:,.0f} MB", f"{duration(peer)}, {matrix:,.0f} MB"
    row = [
        f"{len(vectors):,}",
        *costs,
        f"{peer / own:.1f}×",
        f"{np.abs(tree[:, 2] - reference[:, 2]).max():.0e}",
        f"{same:.3f}",
    ]
    table(
        [
            "Objects",
            "relstore",
            "fastcluster",
            "Faster by",
            "Largest gap in heights",
            "Adjusted Rand of cuts",
        ],
        [row],
    )
