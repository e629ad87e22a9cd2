"""What relstore adds to the papers, scored against labels that no solve sees."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

import relstore
from benchmarks.reproduce.study import Study, scores

_ROUND_2: dict[str, Any] = {"rounds": 2, "weighting": "tfidf"}
_RIVALS: dict[str, dict[str, Any]] = {
    "TF-IDF cosine": {"measure": "cosine", "weighting": "tfidf"},
    "LSA": {"measure": "lsa", "dimensions": 100},
    "TF-IDF LSA": {"measure": "lsa", "dimensions": 100, "weighting": "tfidf"},
    "round 2, TF-IDF": _ROUND_2,
    "limit": {"measure": "generalized"},
}
_ACM = {"author": "paper_author", "subject": "paper_subject", "term": "paper_term"}


def neighbors(study: Study) -> None:
    rows = []
    for folder in ("cora", "citeseer", "acm", "blogcatalog"):
        if frames := study.read(folder, _ACM["term"] if folder == "acm" else "words", "labels"):
            ties, labels = frames
            row = {"data": folder}
            for name, options in _RIVALS.items():
                row[name] = scores(relstore.solve(ties, clusters=1, **options), labels)[
                    "same_label_neighbors"
                ]
            rows.append(row)
    study.table("neighbors", "Share of the 10 nearest neighbours with the same label", rows)


def networks(study: Study) -> None:
    rows = []
    if frames := study.read("acm", "labels", *_ACM.values()):
        labels, *tables = frames
        relations = {mode: table.rename({"setting": mode}) for mode, table in zip(_ACM, tables, strict=True)}
        columns = {"setting": {mode: mode for mode in _ACM}}
        rows.append(
            {"data": "acm, three relations, limit"}
            | _means(study, relations, labels, measure="generalized", **columns)
        )
        rows.append(
            {"data": "acm, terms alone, limit"} | _means(study, tables[-1], labels, measure="generalized")
        )
    for folder in ("football", "polblogs"):
        if frames := study.read(folder, "links", "labels"):
            links, labels = frames
            rows.append({"data": f"{folder}, round 2"} | _means(study, links, labels, rounds=2))
    study.table("networks", "Several modes and one mode: k-means, mean over seeds", rows)


def smooth(study: Study) -> None:
    rows = []
    for folder in ("cora", "citeseer", "blogcatalog", "webkb_wisconsin"):
        if frames := study.read(folder, "words", "links", "labels"):
            words, links, labels = frames
            for hybrid in (None, "smooth"):
                means = _means(
                    study, words, labels, links=links if hybrid else None, hybrid=hybrid, **_ROUND_2
                )
                rows.append({"data": folder, "links": hybrid or "none"} | means)
    study.table("smooth", "Round 2 with TF-IDF, without links and smoothed: k-means, mean over seeds", rows)


def _means(study: Study, ties: Any, labels: pl.DataFrame, **options: Any) -> dict[str, Any]:
    """Each seed is a whole solve, with as many clusters as there are labels."""
    labels = labels.select("object", "label")
    count, found, hops = labels["label"].n_unique(), [], set()
    for seed in study.draws(5):
        result = relstore.solve(ties, clusters=count, top=0, seed=seed, **options)
        found.append(scores(result, labels))
        hops.add(result.hops)
    nmi = [each["nmi"] for each in found]
    return {
        "clusters": count,
        "scored": found[0]["labelled"],
        "accuracy": np.mean([each["accuracy"] for each in found]),
        "NMI": np.mean(nmi),
        "lowest NMI": min(nmi),
    } | ({} if None in hops else {"hops": ", ".join(map(str, sorted(hops, key=lambda depth: depth or 0)))})
