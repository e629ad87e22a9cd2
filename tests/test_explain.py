"""Each kind of part that `explain` gives, against the same sum written out on dense matrices."""

import literal
import numpy as np
import polars as pl
import pytest
from scipy import linalg
from test_contract import every_case, example, solved

import relstore


def dense_cells(matrix, options, a, b):
    """The content similarity of two objects, before any cap, as a cell for each pair of settings."""
    measure, rounds, kernel = options["measure"], options.get("rounds"), np.eye(matrix.shape[1])
    if measure == "auto":
        return (dense_ties if "overlap" in options else dense_answers)(matrix, options, a, b)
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


def dense_answers(matrix, options, a, b):
    """Round 1 on the answers less their settings' means."""
    rows = unit_rows(np.nan_to_num(matrix - np.nanmean(matrix, axis=0)))
    return np.diag(rows[a] * rows[b])


def dense_ties(matrix, options, a, b):
    """Round 2 of log TF-IDF with overlap and evidence. Only the example's large part is centred."""
    matrix = np.nan_to_num(matrix)
    tied, overlap = matrix != 0, options["overlap"]
    rows = unit_rows(np.sign(matrix) * np.log1p(abs(matrix)) * (1 + np.log(16 / (1 + tied.sum(axis=0)))))
    over_objects, over_settings = (
        linalg.block_diag(np.eye(large) - 1 / large, np.eye(small)) for large, small in ((12, 3), (9, 2))
    )
    basis = over_settings @ unit_rows(rows.T @ over_objects @ unit_rows(rows @ over_settings))
    left, right = (rows[row, :, None] * basis / (np.linalg.norm(rows[row] @ basis) or 1) for row in (a, b))
    credit = np.minimum(tied.sum(axis=1) / options["evidence"], 1)
    return np.sqrt(credit[a] * credit[b]) * (
        overlap * np.diag(rows[a] * rows[b]) + (1 - overlap) * left @ right.T
    )


def unit_rows(rows):
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def dense_content(matrix, options):
    if options["measure"] != "auto":
        return literal.content(matrix, options["measure"], options.get("rounds"), options.get("dimensions"))
    everyone = range(len(matrix))
    sums = np.array([[dense_cells(matrix, options, a, b).sum() for b in everyone] for a in everyone])
    return (
        np.where(literal.apart(np.nan_to_num(matrix))[0], np.minimum(sums, 0), sums)
        if "overlap" in options
        else sums
    )


def dense_totals(matrix, adjacency, options, a, b):
    cells, has_a, has_b = dense_cells(matrix, options, a, b), matrix[a] != 0, matrix[b] != 0
    if options["measure"] == "auto" and "overlap" not in options:
        has_a = has_b = np.ones(len(cells), bool)  # a zero is an answer too
    same, content = np.diag(cells), dense_content(matrix, options)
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


def test_a_long_list_of_ties_leaves_no_remainder():
    matrix, _ = literal.planted(3, 60, 400, 0.6, 0.2)
    parts = relstore.solve(literal.long(matrix), rounds=2).explain(0, 3)
    assert parts["kind"].to_list() == ["shared"] * 6 + ["similar"] * 6 + ["remainder"]
    assert abs(parts["contribution"][-1]) < 1e-5
