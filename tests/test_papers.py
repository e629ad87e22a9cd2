"""The findings of both papers that need no outside data. docs/papers.md has the full figures."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

import relstore
from relstore import simulate

EVELYNS = {"Evelyn", "Laura", "Theresa", "Brenda", "Charlotte", "Frances", "Eleanor", "Ruth"}
NORAS = {"Verne", "Myra", "Katherine", "Sylvia", "Nora", "Helen", "Olivia", "Flora"}


@pytest.mark.parametrize(
    ("method", "published"),
    [
        ("kmeans", [EVELYNS | {"Pearl"}, NORAS | {"Dorothy"}]),
        ("kmeans", [EVELYNS, NORAS, {"Pearl", "Dorothy"}]),
        ("ward", [EVELYNS, NORAS, {"Pearl", "Dorothy"}]),
        ("average", [EVELYNS | {"Pearl"}, NORAS, {"Dorothy"}]),
        ("kmedoids", [EVELYNS | {"Pearl"}, NORAS, {"Dorothy"}]),
    ],
)
def test_the_groups_of_the_southern_women(women, method, published):
    found = relstore.solve(women, clusters=len(published), method=method, measure="generalized").clusters()
    assert {frozenset(ids) for ids in found.group_by("cluster").agg("id")["id"]} == set(
        map(frozenset, published)
    )


def recovery(measure, **model):
    """The adjusted Rand index of each draw."""
    found = []
    for seed in range(20):
        ties = simulate.parties(seed=seed, **model).ties
        rows = relstore.solve(ties, measure=measure, clusters=2, method="average").clusters()
        found.append(adjusted_rand_score(rows["id"].str.starts_with("Red"), rows["cluster"]))
    return np.array(found)


def test_two_parties_survive_35_percent_noise():
    generalized, pearson = (recovery(measure, noise=0.35) for measure in ("generalized", "pearson"))
    assert np.mean(generalized == 1) >= 0.85 and generalized.mean() > 0.98
    assert pearson.mean() < 0.95


def test_two_parties_mostly_survive_missing_votes_and_noise():
    generalized, pearson = (recovery(m, noise=0.3, missing=0.7) for m in ("generalized", "pearson"))
    assert generalized.mean() > max(0.8, pearson.mean() + 0.15)
    assert 0.15 <= np.mean(generalized == 1) <= 0.6


def test_the_limit_erases_loyalty_and_position_restores_it():
    draw = simulate.parties(noise=0, loyalty=0.7)
    result = relstore.solve(draw.ties, measure="generalized")
    assert np.abs(result.matrix()).min() > 0.99
    members = result.entities().join(draw.truth, on="id")
    assert spearmanr(members["position"].abs(), members["loyalty"]).statistic > 0.8


def test_the_limit_recovers_the_ring_and_pearson_does_not():
    def closeness(measure, seed):
        result = relstore.solve(simulate.ring(seed=seed).ties, measure=measure, clusters=2)
        places = result.ids().str.slice(5).cast(int).to_numpy()
        a, b = np.triu_indices(len(places), 1)
        return spearmanr(result.matrix()[a, b], np.cos(2 * np.pi * (places[a] - places[b]) / 100)).statistic

    assert np.mean([closeness("generalized", seed) for seed in range(5)]) > 0.8
    assert np.mean([closeness("pearson", seed) for seed in range(5)]) < 0.55


@pytest.mark.parametrize("classes", [3, 6, 10])
def test_the_number_of_planted_groups_is_found(classes):
    ties = simulate.documents(classes=classes, members=30, words=40, content_noise=0.4).ties
    assert relstore.solve(ties, measure="generalized").cluster_summary().height == classes


def test_coin_flips_have_a_low_silhouette():
    ties = simulate.parties(members=75, issues=150, noise=0.5).ties
    assert relstore.solve(ties, measure="generalized").cluster_summary()["silhouette"].max() < 0.25


def f_measures(**noise):
    """Content, context and combined, with cosines and average linkage."""
    draw = simulate.documents(**noise)
    hybrids = [{}, *({"links": draw.links, "hybrid": hybrid} for hybrid in ("context", "combined"))]
    options = {"measure": "cosine", "method": "average", "clusters": 10, "top": 0}
    return [relstore.solve(draw.ties, **options, **h).evaluate(draw.labels)["f_measure"][0] for h in hybrids]


def test_context_wins_when_content_is_noisy_and_links_are_clean():
    assert f_measures(content_noise=0.6, link_noise=0) == pytest.approx([0.61, 0.93, 0.68], abs=0.07)


def test_only_context_suffers_when_links_are_noisy():
    content, context, combined = f_measures(content_noise=0.3, link_noise=0.6)
    assert min(content, combined) > 0.99 and context < 0.95


def test_under_kmeans_context_withstands_both_noises():
    draw = simulate.documents(classes=5, members=60, content_noise=0.7, link_noise=0.3)
    result = relstore.solve(draw.ties, links=draw.links, measure="cosine", hybrid="context", clusters=5)
    assert result.evaluate(draw.labels)["f_measure"][0] > 0.95


def test_the_reproduction_draws_its_figures_and_skips_absent_data(tmp_path):
    pytest.importorskip("matplotlib")
    chosen = [f"--only={name}" for name in ("women", "senate", "grid")]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.reproduce", tmp_path, "--data", tmp_path, "--quick", *chosen],
        cwd=Path(__file__).parent.parent,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0 and "Skipped senate109" in done.stderr, done.stderr
    assert "| Doreian | 3 | kmeans |" in done.stdout
    figures = {path.stem for path in tmp_path.glob("*.png")}
    assert figures == {"kovacs_2", "witsenburg_8_2", "witsenburg_8_3", "witsenburg_8_4"}
    clean = pl.read_csv(tmp_path / "grid.csv").filter(p_A=0, p_G=0)
    assert clean.select("content", "context", "combined").rows() == [(1, 1, 1)] * 3
