"""The plain command on real tables: its neighbours, its positions and its use of links. `groups` has its clusters."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

import relstore
from benchmarks.groups import SEEDS, TABLES, labelled
from benchmarks.measuring import table

RIVALS = (
    {"measure": "cosine", "weighting": "tfidf"},
    {"measure": "lsa", "weighting": "tfidf"},
    {"measure": "generalized"},
)
CATALOGUES = {"movielens": "ratings", "retail_customers": "purchases"}
LINKED = ("cora", "citeseer", "blogcatalog", "webkb_wisconsin")
HIDDEN, NEIGHBORS, GUESSES = 0.2, 50, 20


def same_label(data: Path, files: Mapping[str, str]) -> Iterator[list[object]]:
    def share(ties: pl.DataFrame, labels: pl.DataFrame, **options: object) -> float:
        return relstore.solve(ties, clusters=1, **options).evaluate(labels.select("id", "label"))[
            "same_label_neighbors"
        ][0]

    for name, file in files.items():
        ties, labels = labelled(data, name, file)
        ours = np.mean([share(ties, labels, seed=seed) for seed in SEEDS])
        yield [name, *(f"{each:.3f}" for each in (ours, *(share(ties, labels, **rival) for rival in RIVALS)))]


def recall(seen: pl.DataFrame, hidden: pl.DataFrame, **options: object) -> float:
    """Each object's unseen settings are scored by the summed similarity of the neighbours of those that it has."""
    near = relstore.solve(seen, top=NEIGHBORS, clusters=1, **options).neighbors("setting")
    shape = tuple(pl.concat([seen, hidden]).select("object", "setting").max().row(0) + np.array(1))
    had, wanted = (
        sparse.csr_array((np.ones(ties.height), (ties["object"], ties["setting"])), shape)
        for ties in (seen, hidden)
    )
    weights = sparse.csr_array((near["similarity"], (near["id"], near["neighbor"])), (shape[1],) * 2)
    scores = np.where(had.toarray(), -np.inf, (had @ weights).toarray())
    hits = np.take_along_axis(wanted.toarray(), np.argpartition(-scores, GUESSES)[:, :GUESSES], 1).sum(axis=1)
    counts = wanted.sum(axis=1)
    return float(np.mean(hits[counts > 0] / counts[counts > 0]))


def similar_items(data: Path, files: Mapping[str, str]) -> Iterator[list[object]]:
    for name, file in files.items():
        ties = pl.read_parquet(data / name / f"{file}.parquet")
        ties = ties.group_by("object", "setting").agg(pl.sum("value")).sort("object", "setting")
        ties = ties.with_columns(pl.col("object", "setting").rank("dense") - 1)
        found = []
        for seed in SEEDS:
            is_hidden = (
                pl.int_range(pl.len()).shuffle(seed).over("object")
                < (HIDDEN * pl.len().over("object")).round()
            )
            is_hidden = ties.select(is_hidden).to_series()
            halves = ties.filter(~is_hidden), ties.filter(is_hidden)
            rivals = {"measure": "cosine", "weighting": "binary"}, {"measure": "generalized"}
            found.append([recall(*halves, seed=seed, **options) for options in ({}, *rivals)])
        yield [name, *(f"{mean:.3f}" for mean in np.mean(found, axis=0))]


def rank_correlation(votes: pl.DataFrame, truth: pl.DataFrame, **options: object) -> float:
    """`truth` has an id and a number. Which end is positive means nothing."""
    both = relstore.solve(votes, top=0, **options).entities().join(truth, left_on="id", right_on="object")
    return abs(spearmanr(both["position"], both[truth.columns[1]]).statistic)


def largest_change_by_recoding(votes: pl.DataFrame, **options: object) -> float:
    turned = pl.when(pl.col("setting").hash(0) % 2 == 0).then(-pl.col("value")).otherwise("value")
    before, after = (
        relstore.solve(each, top=0, **options).matrix() for each in (votes, votes.with_columns(value=turned))
    )
    return float(np.nanmax(np.abs(before - after)))


def split_questionnaire(answers: pl.DataFrame, **options: object) -> float:
    """The odd ones of the first 400 people are not asked the items that end in 5."""
    skipped = (pl.col("object") % 2 == 1) & pl.col("setting").str.ends_with("5")
    clusters = relstore.solve(answers.filter(pl.col("object") < 400, ~skipped), top=0, **options).clusters()
    return adjusted_rand_score(clusters["id"] % 2, clusters["cluster"].fill_null(0))


def answers(data: Path) -> Iterator[list[object]]:
    def read(name: str) -> pl.DataFrame:
        return pl.read_parquet(data / f"{name}.parquet")

    court, justices = read("rehnquist/votes"), read("rehnquist/labels")
    terms = court.partition_by("term", include_key=False)
    senate, senates = read("senate109/votes"), read("senate101_110/votes")
    nominate = read("senate101_110/senators").select("object", "nominate_dim1").drop_nulls()
    by_name = read("senate109/senators").join(nominate, left_on="icpsr", right_on="object")
    nations = read("un_votes/votes").filter(pl.col("year").is_between(1975, 1984)).drop("year")
    checks = {
        "rehnquist: rank correlation of `position` with left and right, in the worst term": lambda **options: (
            min(rank_correlation(votes, justices, **options) for votes in terms)
        ),
        "senate109: the same with DW-NOMINATE": partial(
            rank_correlation, senate, by_name.select(nominate.columns)
        ),
        "senate101_110: the same": partial(rank_correlation, senates, nominate),
        "un_votes, 1975-84: largest change in a similarity when half the votes are recoded": partial(
            largest_change_by_recoding, nations
        ),
        "senate101_110: the same change": partial(largest_change_by_recoding, senates),
        "bfi: adjusted Rand index of the groups with the halves of a split questionnaire": partial(
            split_questionnaire, read("bfi/answers")
        ),
    }
    for name, check in checks.items():
        ours = np.mean([check(seed=seed) for seed in SEEDS])
        yield [name, f"{ours:.3f}", f"{check(measure='generalized'):.3f}"]


def with_links(data: Path) -> Iterator[list[object]]:
    for name in LINKED:
        ties, labels = labelled(data, name, "words")
        links, row = pl.read_parquet(data / name / "links.parquet"), [name]
        for used in (None, links):
            count = labels["label"].n_unique()
            results = [relstore.solve(ties, links=used, clusters=count, top=0, seed=seed) for seed in SEEDS]
            scores = pl.concat(result.evaluate(labels.select("id", "label")) for result in results)
            row.append(f"{scores['accuracy'].mean():.3f} / {scores['nmi'].mean():.3f}")
        yield [*row, ", ".join(map(str, sorted({result.hops for result in results})))]


def run(scratch: Path, data: Path | None) -> None:
    if not data:
        return
    ours, limit = "No options", "`--measure generalized`"
    table(
        ["Same-label share of 10 neighbours", ours, "TF-IDF cosine", "TF-IDF LSA", limit],
        same_label(data, TABLES),
    )
    table([f"Recall at {GUESSES}", ours, "Cosine of binary columns", limit], similar_items(data, CATALOGUES))
    table(["Votes and surveys", ours, limit], answers(data))
    table(["Accuracy / NMI with `--clusters K`", "Without links", "With `--links`", "Hops"], with_links(data))
