"""Traits, typical members, the test against chance, stability and intervals."""

import json
from collections import Counter
from itertools import product

import numpy as np
import polars as pl
import pytest
from chance import frame_of, links_of, null_links, null_ties, null_votes, spatial_votes
from conftest import FIXTURES
from literal import planted
from polars.testing import assert_frame_equal
from scipy import sparse, stats

import relstore
from relstore.network.relation import Relation
from relstore.options import registry
from relstore.trust.nulls import null_model
from relstore.trust.significance import ChanceTest
from relstore.trust.tie_table import TieTable
from relstore.trust.trades import shuffled_links, shuffled_table

pytestmark = pytest.mark.usefixtures("ready_store")

rng = np.random.default_rng


def tie_table(cells, **kind):
    return TieTable(Relation("ties", "a", "b", sparse.csr_array(cells * 1.0)), ("a", "b"), **kind)


def undirected(cells):
    return tie_table(cells | cells.T, is_links=True, directed=False)


def null_choices(random):
    return np.hstack([np.eye(levels)[random.integers(levels, size=40)] for levels in (2, 2, 3, 2, 4, 2)])


def test_every_table_with_the_same_margins_is_equally_likely():
    start = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1]])
    tables = [np.reshape(cells, (3, 4)) for cells in product((0, 1), repeat=12)]
    alike = [t for t in tables if all((t.sum(axis) == start.sum(axis)).all() for axis in (0, 1))]
    random, seen = rng(0), Counter()
    for _ in range(600):
        seen[frozenset(zip(*shuffled_table(np.nonzero(start), start.shape, random), strict=True))] += 1
    assert set(seen) == {frozenset(zip(*np.nonzero(table), strict=True)) for table in alike}
    assert stats.chisquare(list(seen.values())).pvalue > 0.01


@pytest.mark.parametrize("directed", [False, True])
def test_rewiring_keeps_the_degrees_and_makes_no_loops_or_repeats(directed):
    before = null_links(rng(0)) | (null_links(rng(1)).T & directed)
    after = np.zeros(before.shape, int)
    np.add.at(after, shuffled_links(np.nonzero(before), len(before), directed, rng(2)), 1)
    if not directed:
        before, after = before | before.T, after + after.T
    assert after.max() == 1 and not after.diagonal().any() and (after & before).sum() < 0.4 * before.sum()
    assert (after.sum(0) == before.sum(0)).all() and (after.sum(1) == before.sum(1)).all()


def test_the_statistic_of_answers_is_the_first_principal_component():
    answers = rng(0).normal(size=(50, 12)) + rng(1).normal(size=(50, 1))
    model = null_model(tie_table(answers))
    assert model.leading_eigenvalue(model.observed) == pytest.approx(
        np.linalg.eigvalsh(np.corrcoef(answers.T))[-1]
    )


@pytest.mark.parametrize(
    "table",
    [
        lambda random: tie_table(null_ties(random, 30, 20)),
        lambda random: undirected(null_links(random, 30)),
        lambda random: tie_table(null_votes(random, 20, 30)),
        lambda random: tie_table(null_choices(random)),
        lambda random: tie_table(
            random.poisson(4 * np.outer(random.lognormal(size=20), np.arange(1, 13) / 6))
        ),
    ],
    ids=["ties", "links", "votes", "choices", "amounts"],
)
def test_noise_ranks_in_the_middle_of_its_random_tables(table):
    p_values = []
    for random in rng(0).spawn(40):
        test = ChanceTest([table(random)], random)
        p_values.append(test.significance([test.draw(random) for _ in range(4)]).p_value)
    assert 0.47 < np.mean(p_values) < 0.73  # 0.6, give or take three standard errors


def test_absences_written_as_zeros_are_no_pattern():
    votes = null_votes(rng(0), 60, 300)
    voters, motions = np.indices(votes.shape).reshape(2, -1)
    result = relstore.solve(
        pl.DataFrame({"object": voters, "setting": motions, "value": votes.ravel()}), clusters=3
    )
    assert all(result.verdict(mode)[0].startswith("No clear groups") for mode in result.modes)
    assert result.assess(draws=19).significance()["p_value"].item() > 0.05


def test_a_solve_warns_of_rewired_networks_and_not_of_the_real_one():
    clubs = np.arange(34) % 2
    links = np.triu(rng(0).random((34, 34)) < np.where(clubs[:, None] == clubs, 0.27, 0.02), 1)
    assert "No clear groups" not in repr(relstore.solve(links_of(links)))
    for random in rng(1).spawn(8):
        sources, targets = shuffled_links(np.nonzero(links), 34, False, random)
        assert "No clear groups" in repr(relstore.solve(pl.DataFrame({"source": sources, "target": targets})))


def test_intervals_cover_true_positions_and_widen_as_votes_go_missing():
    ideals, widths = np.linspace(-1, 1, 60), []
    for missing in (0, 0.6):
        votes = frame_of(spatial_votes(rng(1), ideals, 150, missing))
        entities = relstore.solve(votes, clusters=2).assess(draws=30).entities().sort("id")
        low, position, high = entities.select("position_low", "position", "position_high").to_numpy().T
        truth = np.polyval(np.polyfit(ideals, position, 1), ideals)
        assert np.mean((low <= truth) & (truth <= high)) > 0.85
        widths.append(np.mean(high - low))
    assert 1.2 * widths[0] < widths[1] < 0.7


def test_members_between_two_parties_are_less_stable():
    ideals = np.repeat([-1.0, 1.0, 0.0], [25, 25, 6])
    result = relstore.solve(frame_of(spatial_votes(rng(0), ideals, 80, 0.1)), clusters=2).assess(draws=30)
    stability = result.entities().sort("id")["stability"]
    assert stability[:50].min() == 1 and stability[50:].mean() < 0.95


def test_a_group_that_was_cut_in_two_does_not_hold_together():
    result = relstore.solve(frame_of(planted(2, 80, 60, 0.6, 0.05)[0]), clusters=5).assess(draws=19)
    assert result.significance()["p_value"].item() == 0.05
    assert result.cluster_summary()["stability"].min() < 0.6 and "not hold together" in result.verdict()[1]
    whole = result.cluster(clusters=2).assess(draws=19)
    assert whole.cluster_summary()["stability"].to_list() == [1, 1] and "19 draws" in whole.verdict()[-1]


@pytest.mark.parametrize(
    "options",
    [
        *({"measure": measure} for measure in registry.MEASURES),
        *({"method": method} for method in registry.METHODS),
        *({"hybrid": hybrid} for hybrid in ("combined", "context", "smooth")),
    ],
    ids=str,
)
def test_every_measure_method_and_hybrid_can_be_assessed(options):
    cells, labels = planted(2, 24, 16, 0.8, 0.05)
    links = links_of(np.triu((labels[:, None] == labels) & (rng(0).random((24, 24)) < 0.5), 1))
    result = relstore.solve(
        frame_of(cells), links=links if "hybrid" in options else None, clusters=2, **options
    )
    assessed = result.assess(draws=19)
    assert assessed.significance()["p_value"].item() == 0.05
    assert assessed.cluster_summary()["stability"].min() > 0.85
    assert assessed.entities()["position_low"].count() == result.entities()["position"].count()
    assert result.significance().is_empty() and result.entities()["stability"].count() == 0


def test_of_several_relations_the_one_with_the_pattern_is_named():
    tables = {
        "noise": frame_of(null_ties(rng(0), 30, 20)),
        "clubs": frame_of(planted(2, 30, 16, 0.8, 0.05)[0]),
    }
    tables = {name: table.rename({"setting": name}) for name, table in tables.items()}
    result = relstore.solve(tables, setting={name: name for name in tables}, clusters=2).assess(draws=19)
    assert result.significance().select("relation", "p_value").row(0) == ("clubs", 0.05)
    assert set(result.cluster_traits().filter(rank=1)["trait_mode"]) == {"clubs"}


@pytest.mark.parametrize(
    "cells", [[[1, 0]], [[1, 0], [0, 1]], [[1], [2], [-1]], [[1, 1], [1, 1]], np.eye(5)], ids=str
)
def test_a_tiny_table_is_not_significant(cells):
    result = relstore.solve(frame_of(np.array(cells)), measure="cosine").assess(draws=19)
    assert result.significance()["p_value"].item() > 0.05


def test_groups_of_objects_with_one_tie_each_are_not_called_noise():
    result = relstore.solve(frame_of(np.repeat(np.eye(4), 6, axis=0)))
    assert result.verdict() == [] and "cannot be tested" in result.assess(draws=19).verdict()[0]


def test_a_network_can_be_assessed_by_senders_receivers_or_roles():
    clubs = np.arange(30) % 2
    links = links_of(rng(0).random((30, 30)) < np.where(clubs[:, None] == clubs, 0.5, 0.02))
    for options in ({}, {"roles": True}):
        result = relstore.solve(links, directed=True, clusters=2, **options)
        assessed = result.assess(draws=19, mode=result.modes[-1])
        assert assessed.significance(result.modes[-1]).select("null_model", "p_value").row(0) == (
            "degrees",
            0.05,
        )
        assert assessed.cluster_summary(result.modes[-1])["stability"].min() > 0.9
        assert result.cluster_traits().filter(rank=1)["share_out"].max() == 0
        assert [each.directed for each in result.run.tie_tables()] == [True]


def test_several_link_tables_are_each_resampled_as_what_they_are(store):
    clubs = np.arange(30) % 2
    chances = np.where(clubs[:, None] == clubs, 0.5, 0.02)
    store.ingest(links_of(rng(0).random((30, 30)) < chances), name="advice", links=True, directed=True)
    store.ingest(links_of(np.triu(rng(1).random((30, 30)) < chances, 1)), name="friends", links=True)
    store.solve("advice", "friends", clusters=2)
    result = store.assess(draws=19)
    assert {each.relation.name: each.directed for each in result.run.tie_tables()} == {
        "advice": True,
        "friends": False,
    }
    assert (
        result.cluster_summary()["stability"].min() > 0.9 and result.significance()["p_value"].item() == 0.05
    )
    assert not result.cluster_traits().select("cluster", "trait").is_duplicated().any()


def test_an_assessment_repeats_from_its_seed(women):
    result = relstore.solve(women)
    first, again, other = (result.assess(draws=19, seed=seed).entities() for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_the_store_keeps_an_assessment_until_its_mode_is_regrouped(store, women):
    store.ingest(women, name="women")
    store.solve()
    store.assess(draws=19, mode="setting")
    assessed, loaded = store.assess(draws=19), store.result()
    for view, mode in product(
        ("significance", "entities", "cluster_summary", "cluster_traits"), loaded.modes
    ):
        frame = getattr(assessed, view)(mode)
        stored = store.query(f"from {view} where mode = ?", [mode]).select(frame.columns)
        for other in (stored, getattr(loaded, view)(mode)):
            assert_frame_equal(frame, other, check_row_order=False, abs_tol=1e-6)
    assert loaded.verdict() == assessed.verdict()
    store.cluster(clusters=3, mode="object")
    assert store.query("select mode from significance")["mode"].to_list() == ["setting"]
    for view in ("entities", "cluster_summary"):
        assert store.query(f"select distinct mode from {view} where stability >= 0").item() == "setting"
    assert store.query("select max(cluster) from cluster_traits where mode = 'object'").item() == 3


def test_an_assessment_does_not_undo_a_regrouping_made_meanwhile(store, women):
    store.ingest(women, name="women")
    store.solve(clusters=2)
    with pytest.raises(relstore.RelstoreError, match="Try again"):
        store.assess(draws=19, progress=lambda step, done: done == 1 and store.cluster(clusters=3))
    assert store.result().cluster_summary().height == 3 and store.query("from significance").is_empty()


def test_traits_give_true_shares_and_means_and_ignore_a_bulk_buyer():
    cells = planted(3, 150, 60, 0.4, 0.05)[0] * rng(0).integers(1, 9, (150, 60))
    cells = np.column_stack([cells, np.eye(150)[0] * 1e6])
    result = relstore.solve(frame_of(cells), clusters=3, weighting="binary")
    labels, traits = result.clusters().sort("id")["cluster"].to_numpy(), result.cluster_traits()
    assert traits.height == 30 and "60" not in traits["trait"] and traits["share_in"].min() > 0.3
    for trait in traits.iter_rows(named=True):
        column, inside = cells[:, int(trait["trait"])], labels == trait["cluster"]
        for side, values in (("in", column[inside]), ("out", column[~inside])):
            assert trait[f"share_{side}"] == pytest.approx(np.mean(values > 0))
            assert trait[f"mean_{side}"] == pytest.approx(values.mean())


def test_the_traits_of_voters_are_the_votes_that_divide_them_however_they_are_coded():
    parties = np.repeat([1, -1], 15)
    votes = np.where(rng(0).random((30, 20)) < 0.3, -1, 1) * parties[:, None]
    votes[:, 7], votes[:, 3] = -parties, 1
    for coded in (votes, -votes):
        traits = relstore.solve(frame_of(coded), clusters=2).cluster_traits()
        assert traits.filter(rank=1)["trait"].to_list() == ["7", "7"] and "3" not in traits["trait"]


@pytest.mark.parametrize("measure", ["auto", "generalized"])
def test_a_diligent_moderate_is_not_typical(measure):
    ideals = np.repeat([0.3, 1.2, -1.2], [1, 20, 20])
    votes = spatial_votes(rng(0), ideals, 200, 0)
    votes[1:] *= rng(1).random((40, 200)) < 0.9
    result = relstore.solve(frame_of(votes), clusters=2, measure=measure)
    typical = result.typical_members(top=21).filter(cluster=1)
    assert typical["rank"].to_list() == list(range(1, 22)) and typical["id"][-1] == 0


def test_the_commands_name_traits_and_give_a_verdict(cli):
    cli(
        "ingest",
        FIXTURES / "shop_purchases.csv",
        "--object",
        "customer",
        "--setting",
        "sku",
        "--duplicates",
        "max",
    )
    cli("ingest", FIXTURES / "shop_products.csv", "--attributes", "--id", "sku", "--mode", "setting")
    cli("solve", "--clusters", 3)
    rows = json.loads(cli("describe", 2, "--format", "json").stdout)
    text = cli("describe", 2).stdout
    assert {row["cluster"] for row in rows} == {2} and rows[0]["name"] in text and "Cluster 1" not in text
    assert "differ by more than chance" in cli("assess", "--draws", 19).stdout
    assert "stability" in cli("describe").stdout
    assert "has 3 clusters" in cli("describe", 4, code=2).stderr
    assert "--draws" in cli("assess", "--draws", 3, code=2).stderr
