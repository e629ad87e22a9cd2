"""From a file to neighbours and clusters, beside the script that an analyst would write."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

import relstore
from benchmarks import planted
from benchmarks.measuring import Cost, command, python, table

GROUPS = 20
SIZES = ((1_000_000, 50_000, 10_000), (3_000_000, 150_000, 20_000))

SCRIPT = """
import sys, numpy as np, polars as pl
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

ties = pl.read_parquet(sys.argv[1])
ids = {name: ties[name].unique().sort() for name in ("object", "setting")}
codes = [ties[name].cast(pl.Enum(known)).to_physical().cast(pl.Int32).to_numpy() for name, known in ids.items()]
matrix = sparse.csr_array((ties["value"].cast(pl.Float32).to_numpy(), tuple(codes)))
vectors = normalize(TruncatedSVD(100, random_state=0).fit_transform(TfidfTransformer().fit_transform(matrix)))
labels = KMeans(int(sys.argv[3]), random_state=0).fit_predict(vectors)
nearest = NearestNeighbors(n_neighbors=10).fit(vectors).kneighbors(return_distance=False)
rows, objects = np.arange(len(vectors)).repeat(10), ids["object"]
found = {"id": objects.gather(rows), "cluster": labels[rows], "neighbor": objects.gather(nearest.ravel())}
pl.DataFrame(found).write_parquet(sys.argv[2])
"""


def same_label(neighbors: pl.DataFrame, labels: pl.DataFrame) -> float:
    both = neighbors.join(labels, on="id").join(labels, left_on="neighbor", right_on="id")
    return (both["label"] == both["label_right"]).mean()


def from_file(file: Path, store: Path) -> Cost:
    store.unlink(missing_ok=True)
    options = f"--rounds 2 --dimensions 100 --weighting tfidf --clusters {GROUPS}"
    return command(store, "ingest", file) + command(store, "solve", *options.split())


def rows(scratch: Path) -> Iterator[list[str]]:
    file, theirs, store = scratch / "analyst.parquet", scratch / "found.parquet", scratch / "analyst.duckdb"
    for ties, objects, settings in SIZES:
        planted.ties(ties, objects, settings, GROUPS, inside=0.4).write_parquet(file)
        turns = [(python("-c", SCRIPT, file, theirs, GROUPS), from_file(file, store)) for _ in range(3)]
        peer, ours = map(min, zip(*turns, strict=True))
        found = relstore.open(store).query("select id, neighbor from neighbors where mode = 'object'")
        shares = [
            same_label(each, planted.labels(objects, GROUPS)) for each in (found, pl.read_parquet(theirs))
        ]
        ratio = f"{peer.seconds / ours.seconds:.1f}×"
        yield [f"{objects:,}", f"{ties:,}", str(ours), str(peer), ratio, "{:.3f} / {:.3f}".format(*shares)]


def run(scratch: Path, data: Path | None) -> None:
    table(
        ["Objects", "Ties", "relstore", "scikit-learn", "Faster by", "Same-label neighbours"], rows(scratch)
    )
