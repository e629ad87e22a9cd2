"""Small inputs that break similar tools. Those about files are in the ingest tests."""

import numpy as np
import polars as pl
import pytest
from literal import B, long, planted
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import relstore
from relstore.options.registry import METHODS


def ties(text):
    return pl.DataFrame(
        [pair.split("-") for pair in text.split()], schema=["object", "setting"], orient="row"
    )


def links(text):
    return ties(text).rename({"object": "source", "setting": "target"})


def test_a_setting_that_everyone_attends():
    result = relstore.solve(long(np.column_stack([B, np.ones(4)])), measure="generalized")
    assert_allclose(result.matrix()[0], [1, 0.836795, -0.635963, -0.787320], atol=1e-4)
    assert result.similarity(0, 4, "setting") is None
    assert "no variation" in result.entities("setting")["reason"][4]
    assert result.clusters("setting")["cluster"][4] is None


def test_an_object_whose_only_value_is_zero():
    frame = pl.concat(
        [long(B, "abcd").filter(value=1), pl.DataFrame({"object": "e", "setting": 0, "value": 0.0})],
        how="vertical_relaxed",
    )
    result = relstore.solve(frame, measure="generalized")
    assert_allclose(result.matrix()[0], [1, 0.855278, -0.610147, -0.855278, np.nan], atol=1e-4)
    assert "no ties" in result.entities().filter(id="e")["reason"].item()


@pytest.mark.parametrize(
    "options",
    [
        {"measure": "generalized"},
        {"rounds": 1},
        {"measure": "pearson"},
        {"measure": "generalized", "weighting": "log"},
    ],
)
def test_constant_rows_are_not_made_of_rounding_error(options):
    result = relstore.solve(long([[0.1] * 3, [0.7] * 3, [1, 2, 4], [3, 1, 0], [0, 5, 1]]), **options)
    assert np.isnan(result.matrix()[:2]).all() and not np.isnan(result.matrix()[2:, 2:]).any()


@pytest.mark.parametrize(
    "options",
    [{"measure": "generalized"}, {"rounds": 2, "dimensions": 5}, {"measure": "jaccard", "method": "average"}],
)
def test_the_order_of_rows_changes_nothing(options):
    frame = long(planted(3, 200, 150)[0]).with_columns(pl.col("object").cast(pl.String))
    first, second = (
        relstore.solve(frame.sample(fraction=1, shuffle=True, seed=seed), **options) for seed in (1, 2)
    )
    for name in ("similarities", "clusters", "entities", "neighbors"):
        assert_frame_equal(getattr(first, name)(), getattr(second, name)(), check_exact=True)


def test_objects_and_settings_are_two_id_spaces():
    result = relstore.solve(
        pl.DataFrame({"object": [1, 2, 3, 4], "setting": [2, 3, 4, 5]}), measure="generalized"
    )
    assert (result.ids().to_list(), result.ids("setting").to_list()) == ([1, 2, 3, 4], [2, 3, 4, 5])


def test_two_separate_pairs():
    result = relstore.solve(ties("a-x b-x c-y d-y"), measure="generalized")
    assert (result.similarity("a", "b"), result.similarity("a", "c")) == (1, -1)
    assert result.clusters()["cluster"].to_list() == [1, 1, 2, 2]


def test_no_chain_of_ties_means_no_likeness(store):
    result = relstore.solve(ties("a-1 b-1 b-2 c-2 c-3 d-3 d-4 e-p f-q"), measure="generalized")
    store.save(result)
    assert result.similarity("e", "f") == 0
    assert store.query("select similarity from similarities where a = 'e' and b = 'f'").item() == 0
    assert not {"e", "f"} & {*result.neighbors()["id"], *result.neighbors()["neighbor"]}


@pytest.mark.parametrize("method", METHODS)
def test_identical_rows_stay_within_one_and_together(method):
    result = relstore.solve(long([[1, 1, 4], [1, 1, 4], [4, 1, 1]]), method=method, measure="generalized")
    assert np.abs(result.matrix()).max() <= 1
    assert result.clusters()["cluster"].to_list() == [1, 1, 2]


@pytest.mark.parametrize("measure", ["generalized", "cosine"])
def test_fewer_objects_than_top(measure):
    neighbors = relstore.solve(long(B), top=10, measure=measure).neighbors()
    assert neighbors["rank"].to_list() == [1, 2, 3] * 4
    assert (neighbors["id"] != neighbors["neighbor"]).all()


def test_stopping_short_is_recorded_and_said(store, cli, women):
    store.ingest(women, name="women")
    assert "not converged" in cli("solve", "--max-rounds", 3, "--quiet").stderr
    assert store.query("select converged, exact, error > 1e-3 from runs").row(0) == (False, False, True)


def test_a_link_to_an_id_without_ties():
    result = relstore.solve(long(B, "abcd"), links=links("a-b a-ghost"), measure="cosine")
    assert result.ids().to_list() == [*"abcd", "ghost"]
    assert result.entities().filter(id="ghost").select("ties", "reason").row(0) == (0, None)
    assert result.similarity("ghost", "b") == pytest.approx(0.5**0.5 / 4)
    assert "1 id in 'links' had no ties" in repr(result) and "'ghost'" in repr(result)


def test_repeated_reciprocal_and_self_links_are_one_link():
    messy, clean = (
        relstore.solve(long(B, "abcd"), links=links(text), measure="generalized")
        for text in ("a-b b-a a-b a-a", "a-b")
    )
    assert_frame_equal(messy.similarities(), clean.similarities())
    assert "1 link, covering 2 of 4 objects" in repr(messy)


def test_chess_players_in_different_clubs():
    members = long(
        [list(map(int, row)) for row in ["1000", "0100", "1100", "1100", "0011", "0011", "0010", "0110"]]
    )
    found = [
        relstore.solve(members, **options).similarity(0, 1)
        for options in ({"measure": "pearson"}, {"rounds": 2}, {"measure": "generalized"})
    ]
    assert_allclose(found, [-0.333333, 0.633961, 0.868866], atol=1e-4)


def test_context_and_combined_by_hand():
    content = long([[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1], [0, 1, 1, 0]], "abcd")
    expected = {"context": [0.3536, 0.75, 0.75, 0.375], "combined": [0.6768, 0.7286, 0.375, 0.4375]}
    for hybrid, row in expected.items():
        result = relstore.solve(content, links=links("a-b a-c"), measure="cosine", hybrid=hybrid)
        assert_allclose(result.matrix()[0], row, atol=1e-4)
