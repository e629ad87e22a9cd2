"""Kovács, section 4: the simulations. Also his claim that the number of groups is an output."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from scipy.stats import spearmanr

import relstore
from benchmarks.reproduce.figures import histogram, pairs, panels, ring_map
from benchmarks.reproduce.kovacs_data import MEASURES
from benchmarks.reproduce.study import Study, beside, scores
from relstore import simulate
from relstore.clusters.agreement import agreement

_NOISE_AND_MISSING = [(0.1, 0.0), (0.35, 0.0), (0.0, 0.7), (0.3, 0.7)]


def parties(study: Study) -> None:
    figure, axes = panels(2, len(_NOISE_AND_MISSING), 3, 2.5)
    rows = []
    for column, (noise, missing) in zip(axes.T, _NOISE_AND_MISSING, strict=True):
        draws = [simulate.parties(noise=noise, missing=missing, seed=seed) for seed in study.draws(40)]
        row: dict[str, Any] = {"noise": noise, "missing": missing, "draws": len(draws)}
        for panel, (measure, title) in zip(column, MEASURES.items(), strict=True):
            results = [relstore.solve(draw.ties, measure=measure, clusters=2) for draw in draws]
            histogram(panel, results[0], f"{title}\n{noise:.0%} noise, {missing:.0%} missing")
            for method in ("kmeans", "average"):
                rand = [
                    scores(result.cluster(clusters=2, method=method), draw.labels)["adjusted_rand"]
                    for result, draw in zip(results, draws, strict=True)
                ]
                row[f"{title}, {method}"] = _mean_and_perfect(rand)
        row["knowing the party lines"] = _mean_and_perfect(
            [_by_party_line(draw, seed) for seed, draw in enumerate(draws)]
        )
        rows.append(row)
    study.table("parties", "Two parties: mean adjusted Rand index (perfect draws)", rows)
    study.figure("kovacs_6", figure)


def _mean_and_perfect(rand: list[float]) -> str:
    return f"{np.mean(rand):.2f} ({np.isclose(rand, 1).sum()})"


def _by_party_line(draw: simulate.Simulation, seed: int) -> float:
    """A ceiling: each member goes to the party whose true line they followed more often."""
    lines = simulate.parties(noise=0, seed=seed).ties["value"].to_numpy().reshape(draw.truth.height, -1)
    leaning = draw.ties["value"].to_numpy().reshape(lines.shape) @ lines[0].astype(float)
    return agreement(draw.truth["party"].to_numpy(), leaning > 0)["adjusted_rand"]


def loyalty(study: Study) -> None:
    found: dict[str, list[tuple[float, float]]] = {}
    for seed in study.draws(40):
        draw = simulate.parties(noise=0, loyalty=0.7, seed=seed)
        for measure, title in MEASURES.items():
            result = relstore.solve(draw.ties, measure=measure, clusters=2)
            members = beside(result, draw.truth)
            red = (members["party"] == "Red").to_numpy()
            loyalties = members["loyalty"].to_numpy()[red]
            readings = {f"{title}: mean similarity to own party": result.matrix()[red][:, red].mean(axis=1)}
            if measure == "generalized":
                readings[f"{title}: position"] = np.abs(members["position"].to_numpy()[red])
            for name, values in readings.items():
                # Differences below the accuracy of the limit are no order at all.
                order = spearmanr(values, loyalties).statistic if np.ptp(values) > 1e-3 else 0
                found.setdefault(name, []).append((order, np.ptp(values)))
    rows = [
        {"reading": name, **dict(zip(("rank correlation", "range"), np.mean(draws, axis=0), strict=True))}
        for name, draws in found.items()
    ]
    study.table("loyalty", "Loyalty from 0.7 to 1: how well it is recovered inside a party", rows)


def ring(study: Study) -> None:
    rows = []
    for chance in (1 / 3, 1 / 5):
        draws = [simulate.ring(chance=chance, seed=seed) for seed in study.draws(20)]
        ties = np.mean([2 * draw.ties.height / draw.truth.height for draw in draws])
        row = {"chance": chance, "ties each": ties}
        rows.append(row | {MEASURES[m]: np.mean([_closeness(draw, m) for draw in draws]) for m in MEASURES})
    study.table("ring", "Ring of 100: rank correlation of similarity with true closeness", rows)

    draw = simulate.ring()
    figure, axes = panels(1, 3, 3.4)
    angles = 2 * np.pi * draw.truth["place"].to_numpy() / draw.truth.height
    ring_map(axes[0], np.cos(angles), np.sin(angles), draw.truth["place"], "True places")
    for panel, (measure, title) in zip(axes[1:], MEASURES.items(), strict=True):
        nodes = beside(relstore.solve(draw.ties, measure=measure), draw.truth)
        ring_map(panel, nodes["x"], nodes["y"], nodes["place"], title)
    study.figure("kovacs_7", figure)


def _closeness(draw: simulate.Simulation, measure: str) -> float:
    result = relstore.solve(draw.ties, measure=measure, clusters=2, top=0)
    places = beside(result, draw.truth)["place"].to_numpy()
    apart = pairs(np.abs(places[:, None] - places))
    return spearmanr(pairs(result.matrix()), -np.minimum(apart, draw.truth.height - apart)).statistic


def groups(study: Study) -> None:
    cases: list[tuple[str, int | None, list[pl.DataFrame]]] = []
    for folder, name, count in (("senate109", "votes", 2), ("classic3", "words", 3)):
        if frames := study.read(folder, name):
            cases.append((folder, count, frames))
    for count in (3, 6, 10):
        draws = [simulate.documents(classes=count, members=30, seed=seed) for seed in study.draws(5)]
        cases.append(("simulated documents", count, [draw.ties for draw in draws]))
    for members, issues in ((20, 100), (150, 300)):
        draws = [simulate.parties(members=members, issues=issues, noise=0.5, seed=s) for s in study.draws(5)]
        cases.append((f"coin flips, {2 * members} × {issues}", None, [draw.ties for draw in draws]))
    rows = []
    for name, planted, tables in cases:
        summaries = [relstore.solve(ties, top=0, measure="generalized").cluster_summary() for ties in tables]
        silhouette = np.mean([np.average(each["silhouette"], weights=each["size"]) for each in summaries])
        found = ", ".join(str(each.height) for each in summaries)
        rows.append({"data": name, "true groups": planted, "found": found, "silhouette": silhouette})
    study.table("groups", "The number of groups, left to the solve", rows)
