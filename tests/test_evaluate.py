"""`evaluate` without labels."""

import json

import literal
import numpy as np
import polars as pl
import pytest
from scipy import sparse

import relstore
from relstore.runs.hidden_ties import hide


def ties_of(matrix):
    return literal.long(matrix).filter(pl.col("value") != 0)


def nearest(rows):
    """Each row's cosine with its 50 nearest others, and 0 elsewhere."""
    similarities = literal.content(rows, "cosine") - np.eye(len(rows))
    return similarities * (similarities >= np.sort(similarities)[:, [-50]])


def test_the_scores_are_those_of_the_dense_method():
    pattern, _ = literal.planted(4, 120, 200, 0.4, 0.05)
    matrix = pattern * np.random.default_rng(0).uniform(1, 5, pattern.shape)
    seen, hidden = (half.toarray() for half in hide(sparse.csr_array(matrix)))
    assert np.array_equal(seen + hidden, matrix) and not (seen * hidden).any()
    assert np.array_equal((hidden > 0).sum(axis=1), np.rint(pattern.sum(axis=1) / 5))
    has, means = (seen > 0) * 1.0, seen.sum(axis=0) / (seen > 0).sum(axis=0)

    def recall(scores):
        guesses = np.argsort(-scores * (1 - has))[:, :20]
        return np.mean(np.take_along_axis(hidden > 0, guesses, 1).sum(axis=1) / (hidden > 0).sum(axis=1))

    votes = {"object": lambda cells: nearest(seen) @ cells, "setting": lambda cells: cells @ nearest(seen.T)}
    for row in relstore.solve(ties_of(matrix), measure="cosine").evaluate().rows(named=True):
        vote = votes.pop(row["mode"])
        guessed = means + vote((seen - means) * has) / (vote(has) + 1)
        assert row["hidden"] == np.count_nonzero(hidden)
        assert row["recall"] == pytest.approx(recall(vote(has)), abs=2e-3)
        assert row["popularity_recall"] == pytest.approx(recall(has.sum(axis=0)), abs=0.02)
        assert row["value_error"] == pytest.approx(
            np.sqrt(np.mean((guessed - hidden)[hidden > 0] ** 2)), 1e-3
        )
        assert row["recall"] > 2 * row["popularity_recall"]
    assert not votes


def test_nothing_can_be_predicted_in_noise():
    """A solve that saw the hidden ties would find them again."""
    noise = np.random.default_rng(0).random((300, 300)) < 0.04
    links = literal.link_frame(np.triu(noise, 1) * 1.0)
    for table in (ties_of(noise), links):
        assert relstore.solve(table, measure="cosine").evaluate()["recall"].max() < 1.5 * 20 / 300


def test_an_undirected_link_is_hidden_at_both_ends():
    links = np.triu(np.random.default_rng(0).random((40, 40)) < 0.3, 1) * 1.0
    seen, hidden = (half.toarray() for half in hide(sparse.csr_array(links + links.T), undirected=True))
    assert np.array_equal(hidden, hidden.T) and np.array_equal(seen + hidden, links + links.T)
    assert 0.1 < hidden.sum() / (2 * links.sum()) < 0.3


def test_the_command_scores_every_run_and_votes_by_their_values(store, cli):
    store.ingest(literal.long(2 * literal.planted(2, 40, 60, 0.9, 0.1)[0] - 1), name="votes")
    store.solve()
    store.solve(measure="pearson", name="pearson")
    rows = json.loads(cli("evaluate", "--mode", "object", "--format", "json").stdout)
    assert sorted(row["run"] for row in rows) == ["default", "pearson"]
    assert all(row["recall"] is None and row["value_error"] < 0.8 * row["mean_value_error"] for row in rows)


def test_a_table_with_nothing_to_hide_is_refused():
    with pytest.raises(relstore.InputError, match="enough ties"):
        relstore.solve(ties_of(literal.B)).evaluate()


def test_labels_may_come_from_pandas(store):
    pandas = pytest.importorskip("pandas")
    matrix, labels = literal.planted(2, 30, 40, 0.7, 0.05)
    store.ingest(ties_of(matrix), name="ties")
    result = store.solve(clusters=2)
    for given in (pandas.DataFrame({"id": range(30), "group": labels}), pandas.Series(labels)):
        assert (
            result.evaluate(given)["adjusted_rand"].item()
            == store.evaluate(given)["adjusted_rand"].item()
            == 1
        )
