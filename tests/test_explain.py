"""Each kind of part that `explain` gives, against the same sum written out on dense matrices."""

import literal
import numpy as np
import polars as pl
import pytest
from test_contract import every_case, example, solved

import relstore


def dense_cells(matrix, options, a, b):
    """The content similarity of two objects, before any cap, as a cell for each pair of settings."""
    measure, rounds, kernel = options["measure"], options.get("rounds"), np.eye(matrix.shape[1])
    if measure == "jaccard":
        tied = matrix != 0
        return np.diag(tied[a] & tied[b]) / np.sum(tied[a] | tied[b])
    if measure == "pearson":
        matrix = matrix - matrix.mean(axis=1, keepdims=True)
    if measure == "lsa":
        axes = np.linalg.svd(matrix)[2][: options["dimensions"]]
        kernel = axes.T @ axes
    if measure == "generalized":
        centring = kernel - 1 / len(kernel)
        settings = kernel if rounds == 1 else literal.generalized(matrix, rounds and rounds - 1)[1]
        kernel = centring @ settings @ centring
    lengths = np.sqrt(np.diag(matrix @ kernel @ matrix.T).clip(0))
    return np.outer(matrix[a], matrix[b]) * kernel / (lengths[a] * lengths[b])


def dense_totals(matrix, adjacency, options, a, b):
    cells, has_a, has_b = dense_cells(matrix, options, a, b), matrix[a] != 0, matrix[b] != 0
    same = np.diag(cells)
    content = literal.content(matrix, options["measure"], options.get("rounds"), options.get("dimensions"))
    totals = {
        "shared": same[has_a & has_b].sum(),
        "unshared": same[has_a ^ has_b].sum(),
        "absent": same[~has_a & ~has_b].sum(),
        "similar": cells.sum() - same.sum(),
        "disconnected": content[a, b] - cells.sum(),
    }
    if options.get("hybrid") in ("context", "combined"):
        share = options.get("content_weight", 0)
        totals = {kind: share * total for kind, total in totals.items()}
        totals["link"] = (1 - share) * literal.hybrid(np.pad(content, (0, 1)), adjacency, 0)[a, b]
    return totals


@every_case
def test_each_kind_has_the_total_of_the_dense_sum(options):
    result, (matrix, adjacency) = solved(options), example(options)
    tolerance = 2e-3 if result.options.is_limit else 1e-5
    for a, b in [(0, 1), (2, 2), (3, 14), (5, 13)]:
        if result.similarity(a, b) is None:
            continue
        expected = dense_totals(matrix, adjacency, options, a, b)
        if options.get("hybrid") == "smooth":
            expected["smoothing"] = result.similarity(a, b) - sum(expected.values())
        parts = result.explain(a, b, top=2)
        for kind in {*expected, *parts["kind"]}:
            own = parts.filter(kind=kind)
            assert own["contribution"].sum() == pytest.approx(expected.get(kind, 0), abs=tolerance), kind
            assert np.allclose(own["kind_total"], own["contribution"].sum())
    assert abs(result.explain(0, 5, "setting", top=1).filter(kind="remainder")["contribution"].item()) < 1e-5


@pytest.mark.parametrize("options", [{"measure": "generalized", "rounds": 2}, {"measure": "pearson"}])
def test_the_listed_parts_are_the_largest_cells(options):
    matrix, _ = example(options)
    cells, parts = dense_cells(matrix, options, 0, 1), solved(options).explain(0, 1, top=3)
    for a, b, a_value, b_value, contribution in parts.drop_nulls().select(pl.nth(1, 2, 3, 4, 5)).rows():
        assert (a_value, b_value, contribution) == pytest.approx(
            (matrix[0, a], matrix[1, b], cells[a, b]), abs=1e-5
        )
    if options["measure"] == "generalized":
        similar = parts.filter(kind="similar")
        largest = np.sort(np.abs(cells - np.diag(np.diag(cells))).ravel())[::-1][:3]
        assert np.allclose(similar["contribution"].abs()[:3], largest, atol=1e-5)
        assert similar["parts"].sum() == np.count_nonzero(cells) - np.count_nonzero(np.diag(cells))


@pytest.mark.parametrize("answers", [False, True])
def test_the_default_adds_up_with_its_overlap_and_evidence(answers):
    random = np.random.default_rng(0)
    if answers:
        ties = literal.long(random.integers(-1, 2, (40, 30))).sample(fraction=0.7, seed=0)
        result = relstore.solve(ties)
        assert result.options.absent == "unknown"
    else:
        hits = random.random((100, 80)) < 1 / np.arange(1, 81) ** 0.7
        result = relstore.solve(literal.long(hits), overlap=0.9)
        assert result.options.evidence
    for mode in result.modes:
        for a, b in [(0, 1), (2, 2), (3, 29)]:
            totals = dict(result.explain(a, b, mode).select("kind", "kind_total").rows())
            assert abs(totals["remainder"]) < 1e-5


def test_a_long_list_of_ties_leaves_no_remainder():
    matrix, _ = literal.planted(3, 60, 400, 0.6, 0.2)
    parts = relstore.solve(literal.long(matrix), rounds=2).explain(0, 3)
    assert parts["kind"].to_list() == ["shared"] * 6 + ["similar"] * 6 + ["remainder"]
    assert abs(parts["contribution"][-1]) < 1e-5
