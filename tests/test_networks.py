"""Several link tables together, and the roles of a directed network."""

import literal
import numpy as np
import polars as pl
import pytest

import relstore


def links(chances, roles, seed=0, directed=True):
    drawn = np.random.default_rng(seed).random((len(roles),) * 2) < np.array(chances)[np.ix_(roles, roles)]
    np.fill_diagonal(drawn, False)
    sources, targets = np.nonzero(drawn if directed else np.triu(drawn))
    return pl.DataFrame({"source": sources, "target": targets})


def same_groups(result, truth):
    return (
        len(set(zip(result.clusters()["cluster"], truth, strict=True)))
        == len(set(truth))
        == result.cluster_summary().height
    )


def test_roles_need_both_directions():
    # Roles 0 and 1 point to the same nodes. Only who points to them tells them apart.
    roles = np.arange(120) % 4
    chances = [[0, 0, 0.5, 0], [0, 0, 0.5, 0], [0.5, 0, 0, 0.5], [0, 0.5, 0, 0.5]]
    both = relstore.solve(links(chances, roles), directed=True, roles=True)
    assert both.modes == ("object",) and same_groups(both, roles)
    assert not same_groups(relstore.solve(links(chances, roles), directed=True), roles)
    new = pl.DataFrame(
        [("new", str(n)) for n in range(2, 60, 4)] + [(str(n), "new") for n in range(3, 60, 4)],
        ["source", "target"],
        orient="row",
    )
    assert both.place(new).select("id", "cluster").rows() == [("new", both.clusters()["cluster"][1])]


def test_round_one_of_roles_is_the_mean_of_both_correlations():
    frame = links([[0.5]], np.zeros(15, int))
    matrix = np.zeros((15, 15))
    matrix[frame["source"], frame["target"]] = 1
    result = relstore.solve(frame, directed=True, roles=True, rounds=1)
    np.testing.assert_allclose(result.matrix(), (np.corrcoef(matrix) + np.corrcoef(matrix.T)) / 2, atol=1e-5)


def test_two_link_tables_find_what_neither_shows_alone(cli, store):
    groups = np.arange(120) % 4
    halves = [[0.4, 0.02], [0.02, 0.4]]
    store.ingest(links(halves, groups % 2, 1, directed=False), name="friends")
    store.ingest(links(halves, groups // 2, 2), name="advice", directed=True)
    cli("solve", "friends", "advice")
    assert same_groups(store.result(), groups)
    sql = store.query("select a, b, similarity from similarities")
    np.testing.assert_allclose(
        literal.square(sql, store.result().ids().to_list()), store.result().matrix(), atol=1e-5
    )
    assert abs(store.result().explain(0, 4)["contribution"].sum() - store.result().similarity(0, 4)) < 1e-5


def test_roles_are_refused_without_direction(women):
    with pytest.raises(relstore.OptionError, match="needs a directed network"):
        relstore.solve(women, roles=True)
