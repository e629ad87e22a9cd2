"""The groups of the plain command against known labels, and the time that they take."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.preprocessing import normalize

import relstore
from benchmarks.measuring import duration, seconds, table
from relstore._util.arrays import unit_rows
from relstore.clusters.grouping import group_modes
from relstore.similarity.spaces.vectors import Vectors

SEEDS = (0, 1, 2)
TABLES = {
    "cora": "words",
    "citeseer": "words",
    "acm": "paper_term",
    "blogcatalog": "words",
    "classic3": "words",
    "webkb_wisconsin": "words",
    "newsgroups": "words",
    "house_votes_84": "votes",
    "senate109": "votes",
    "groceries": "baskets",
}
NETWORKS = dict.fromkeys(("karate", "lawyers", "football", "polblogs"), "links")


def labelled(data: Path, name: str, file: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The ties, and a frame of id and label."""
    ties = pl.read_parquet(data / name / f"{file}.parquet")
    if name == "senate109":
        return ties, pl.read_parquet(data / name / "senators.parquet").select(id="object", label="party")
    return ties, pl.read_parquet(data / name / "labels.parquet").select("label", id="object")


def scored(clusters: pl.DataFrame, labels: pl.DataFrame, score=adjusted_mutual_info_score) -> float:
    """Entities without a cluster count as one more."""
    both = clusters.join(labels, on="id")
    return score(both["label"].rank("dense"), both["cluster"].fill_null(0))


def ours(ties: pl.DataFrame, labels: pl.DataFrame, **options: object) -> tuple[float, str]:
    """The mean score, and the numbers of groups."""
    found = [relstore.solve(ties, seed=seed, **options).clusters() for seed in SEEDS]
    counts = sorted({clusters["cluster"].max() for clusters in found})
    return np.mean([scored(clusters, labels) for clusters in found]), ", ".join(map(str, counts))


def lsa_and_kmeans(ties: pl.DataFrame, labels: pl.DataFrame) -> float:
    """On log TF-IDF rows, and told the number of groups."""
    if "source" in ties.columns:
        ends = ties.select(object="source", setting="target"), ties.select(object="target", setting="source")
        ties = pl.concat(ends).unique().with_columns(value=1)
    ids, rows = np.unique(ties["object"], return_inverse=True)
    values = ties["value"].to_numpy().astype(float)
    columns = np.unique(ties["setting"], return_inverse=True)[1]
    logs = sparse.csr_array((np.sign(values) * np.log1p(abs(values)), (rows, columns)))
    weighted = TfidfTransformer().fit_transform(logs)
    scores = []
    for seed in SEEDS:
        vectors = TruncatedSVD(min(100, min(logs.shape) - 1), random_state=seed).fit_transform(weighted)
        clusters = KMeans(labels["label"].n_unique(), n_init=10, random_state=seed).fit_predict(
            normalize(vectors)
        )
        scores.append(scored(pl.DataFrame({"id": ids.tolist(), "cluster": clusters}), labels))
    return np.mean(scores)


def rows(data: Path, files: dict[str, str]) -> Iterator[list[object]]:
    scores = []
    for name, file in files.items():
        ties, labels = labelled(data, name, file)
        true = labels["label"].n_unique()
        found = [
            ours(ties, labels, **options)
            for options in ({}, {"method": "leiden"}, {"measure": "generalized"})
        ]
        told = [ours(ties, labels, clusters=true)[0], lsa_and_kmeans(ties, labels)]
        scores.append([score for score, _ in found] + told)
        yield [
            name,
            true,
            *(f"{score:.2f} ({counts})" for score, counts in found),
            *(f"{s:.2f}" for s in told),
        ]
    yield ["Mean", "", *(f"{mean:.3f}" for mean in np.mean(scores, axis=0))]


def blocs(data: Path) -> Iterator[list[object]]:
    votes, labels = labelled(data, "un_votes", "votes")
    votes = votes.filter(pl.col("year").is_between(1975, 1984)).drop("year")
    for clusters in (None, 3):
        found = [relstore.solve(votes, clusters=clusters, seed=seed).clusters() for seed in SEEDS]
        index = np.mean([scored(each, labels, adjusted_rand_score) for each in found])
        yield [f"`--clusters {clusters}`" if clusters else "No options", f"{index:.2f}"]


def times(data: Path | None) -> Iterator[list[object]]:
    for name in ("senate109", "newsgroups") if data else ():
        result = relstore.solve(labelled(data, name, TABLES[name])[0])
        yield [name, duration(seconds(result.cluster, 3))]
    random = np.random.default_rng(0)
    for groups in (20, 200):
        centres = random.standard_normal((groups, 64), np.float32)
        spaces = {
            mode: Vectors(
                unit_rows(centres[np.arange(size) % groups] + random.standard_normal((size, 64), np.float32))
            )
            for mode, size in (("object", 1_000_000), ("setting", 50_000))
        }
        # Of one part, the method needs neither the ties nor the neighbours.
        work = partial(group_modes, spaces, list(spaces), None, "density", None, 0, lambda mode, top: None)
        yield [f"1M and 50,000 vectors in {groups} groups", duration(seconds(work))]


def run(scratch: Path, data: Path | None) -> None:
    if data:
        columns = [
            "No options",
            "`--method leiden`",
            "`--measure generalized`",
            "Told",
            "LSA + k-means, told",
        ]
        table(["Table, by adjusted mutual information", "True", *columns], rows(data, TABLES))
        table(["Network", "True", *columns], rows(data, NETWORKS))
        table(["un_votes, 1975-84", "Adjusted Rand index"], blocs(data))
    table(["Counting and clustering both modes", "Time"], times(data))
