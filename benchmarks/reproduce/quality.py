"""What relstore adds to the papers, scored against labels that no solve sees."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

import relstore
from benchmarks.reproduce.study import Study, scores

_ACM = {"author": "paper_author", "subject": "paper_subject", "term": "paper_term"}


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


def _means(study: Study, ties: Any, labels: pl.DataFrame, **options: Any) -> dict[str, Any]:
    """Each seed is a whole solve, with as many clusters as there are labels."""
    labels = labels.select("object", "label")
    count, found = labels["label"].n_unique(), []
    for seed in study.draws(5):
        result = relstore.solve(ties, clusters=count, top=0, seed=seed, **options)
        found.append(scores(result, labels))
    nmi = [each["nmi"] for each in found]
    return {
        "clusters": count,
        "scored": found[0]["labelled"],
        "accuracy": np.mean([each["accuracy"] for each in found]),
        "NMI": np.mean(nmi),
        "lowest NMI": min(nmi),
    }
