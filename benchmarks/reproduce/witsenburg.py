"""Witsenburg, chapter 8: content, context and combined similarity under three clusterings."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import click
import numpy as np
import polars as pl

import relstore
from benchmarks.reproduce.figures import noise_grid
from benchmarks.reproduce.study import Study, scores
from relstore import simulate

_SIMILARITIES = ("content", "context", "combined")
_METHODS = {"average": "Average linkage", "kmeans": "k-means", "kmedoids": "k-medoids"}


class Linked(NamedTuple):
    ties: pl.DataFrame
    links: pl.DataFrame
    labels: pl.DataFrame


def f_measures(
    data: simulate.Simulation | Linked, similarity: str, methods: Sequence[str], seeds: Sequence[int] = (0,)
) -> list[float]:
    """F for each method, with cosine content and as many clusters as there are classes."""
    linked: dict[str, Any] = {} if similarity == "content" else {"links": data.links, "hybrid": similarity}
    # One cluster is the cheapest start: the result is grouped anew for each method.
    result = relstore.solve(data.ties, measure="cosine", clusters=1, top=0, **linked)
    count = data.labels.to_series(1).n_unique()

    def f_measure(method: str, seed: int) -> float:
        grouped = result.cluster(clusters=count, method=method, mode="object", seed=seed)
        return scores(grouped, data.labels)["f_measure"]

    return [float(np.mean([f_measure(method, seed) for seed in seeds])) for method in methods]


def documents(study: Study) -> None:
    rows = []
    for p_a, p_g in ((0.2, 0.1), (0.3, 0.6), (0.6, 0.0)):
        draws = [simulate.documents(content_noise=p_a, link_noise=p_g, seed=s) for s in study.draws(3)]
        means = {s: np.mean([f_measures(draw, s, ["average"]) for draw in draws]) for s in _SIMILARITIES}
        rows.append({"p_A": p_a, "p_G": p_g, **means})
    study.table("documents", "Simulated documents: F with average linkage", rows)


def grid(study: Study) -> None:
    levels = np.linspace(0, 1, 3 if study.quick else 11).round(1).tolist()
    size = {"members": 20, "words": 20} if study.quick else {}
    rows, found = [], {}
    for p_a, p_g in product(levels, levels):
        data = simulate.documents(content_noise=p_a, link_noise=p_g, **size)
        if p_g == 0:  # the words are drawn before the links, so content is the same for every p_G
            click.echo(f"Grid: p_A = {p_a}", err=True)
            found["content"] = f_measures(data, "content", list(_METHODS))
        found |= {hybrid: f_measures(data, hybrid, list(_METHODS)) for hybrid in _SIMILARITIES[1:]}
        for at, method in enumerate(_METHODS):
            rows.append({"method": method, "p_A": p_a, "p_G": p_g, **{s: found[s][at] for s in found}})
    study.table("grid", "The whole grid", rows, show=False)
    _summarize(study, pl.DataFrame(rows))


def _summarize(study: Study, cells: pl.DataFrame) -> None:
    for number, (method, title) in enumerate(_METHODS.items(), 2):
        study.figure(f"witsenburg_8_{number}", noise_grid(cells.filter(method=method), title))
    p_a, p_g = pl.col("p_A"), pl.col("p_G")
    regions = {
        "p_A ≤ 0.3, p_G ≥ 0.7": (p_a <= 0.3) & (p_g >= 0.7),
        "p_A ≥ 0.5, p_G = 0": (p_a >= 0.5) & (p_g == 0),
        "p_A ≥ 0.5, p_G 0.1 to 0.5": (p_a >= 0.5) & p_g.is_between(0.1, 0.5),
        "whole grid": pl.lit(True),
    }
    means = [
        {"method": method, "region": name}
        | cells.filter(inside, method=method).select(_SIMILARITIES).mean().row(0, named=True)
        for method, (name, inside) in product(_METHODS, regions.items())
    ]
    study.table("grid_regions", "The noise grid: mean F by region", means)


def cora(study: Study) -> None:
    if not (frames := study.read("cora", "words", "links", "labels")):
        return
    found = {s: f_measures(Linked(*frames), s, list(_METHODS), study.draws(5)) for s in _SIMILARITIES}
    rows = [{"method": method, **{s: found[s][at] for s in found}} for at, method in enumerate(_METHODS)]
    study.table("cora", "Cora: F with cosine content", rows)
