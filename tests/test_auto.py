"""--measure auto: what it chooses, and each of the options that it chooses among."""

import json
import shlex

import literal
import numpy as np
import polars as pl
import pytest
from conftest import FIXTURES
from literal import long, planted
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.linalg import block_diag
from scipy.stats import spearmanr

import relstore


def cells(matrix, given=None):
    """Only the `given` cells, or those that are not 0."""
    return long(matrix).filter(pl.Series(np.ravel(np.not_equal(matrix, 0) if given is None else given)))


def opinions(people=120, items=30, seed=0):
    """Three camps' leanings on a scale around 0."""
    random = np.random.default_rng(seed)
    return random.normal(size=(3, items))[np.arange(people) % 3] + random.normal(size=(people, items))


def catalogue(seed=0):
    """Customers who buy hits and rare products, in bundles that are too many for 64 dimensions."""
    random = np.random.default_rng(seed)
    bought = random.random((900, 150)) < 0.6 / np.arange(2, 152)
    return np.repeat(bought, 3, axis=1) & (random.random((900, 450)) < 0.8)


def tables():
    random = np.random.default_rng(1)
    leaning, kept = opinions(), random.random((120, 30))
    scale, member = np.clip(np.rint(3 + leaning), 1, 5), planted(3, 120, 30, 0.4)[0]
    sizes = np.exp(random.normal(size=(120, 1)))
    return {
        "votes": (long(np.sign(leaning)), "unknown", "none", 1),
        "votes with gaps": (cells(np.sign(leaning), kept < 0.4), "unknown", "none", 2),
        "votes of 0 and 1": (long(leaning > 0), "unknown", "none", 1),
        "votes of 0 and 1 with gaps": (cells(leaning > 0, kept < 0.6), "unknown", "none", 2),
        "a scale": (long(scale), "unknown", "none", 1),
        "a scale with gaps": (cells(scale, kept < 0.5), "unknown", "none", 2),
        "measurements": (long((leaning + 20) * 1.3 ** np.arange(30)), "unknown", "standard", 1),
        "memberships": (cells(member), "zero", "logtfidf", 2),
        "memberships with their zeros": (long(member), "zero", "logtfidf", 2),
        "ratings": (cells(member * scale), "zero", "logtfidf", 2),
        "dense counts": (long(random.poisson(20 * sizes * np.exp(leaning / 2))), "zero", "logtfidf", 2),
        "steady counts": (
            long(random.poisson(100 * sizes**0.4 * np.exp(leaning / 4))),
            "zero",
            "logtfidf",
            2,
        ),
        "sliders with gaps": (cells(np.rint(50 + 10 * leaning), kept < 0.6), "unknown", "none", 2),
        "measurements in one unit": (long(leaning + 20), "unknown", "none", 1),
        "purchases with refunds": (
            cells(member * random.integers(-3, 40, member.shape)),
            "zero",
            "logtfidf",
            2,
        ),
    }


TABLES = tables()


@pytest.mark.parametrize("kind", TABLES)
def test_each_kind_of_table_is_read_as_what_it_is(kind):
    ties, *expected = TABLES[kind]
    result = relstore.solve(ties, clusters=3, top=0)
    assert [result.options.absent, result.options.weighting, result.options.rounds] == expected
    assert result.evaluate(pl.DataFrame({"id": range(120), "camp": np.arange(120) % 3}))["accuracy"][0] > 0.8


@pytest.mark.parametrize(
    "ties", [TABLES["votes of 0 and 1 with gaps"][0], cells(catalogue())], ids=["votes", "shop"]
)
def test_the_summary_and_the_parameters_repeat_the_run(ties, store, cli):
    store.ingest(ties, name="my ties")
    command = cli("solve").stderr.partition("To repeat it: relstore")[2].splitlines()[0]
    cli(*shlex.split(command), "--name", "again")
    parameters = json.loads(store.query("select parameters from runs where run = 'default'").item())
    first = store.result("default")
    assert first.options.measure == "generalized"
    for again in (store.result("again"), relstore.solve(ties, **parameters)):
        assert again.options == first.options
        for mode in first.modes:
            assert_frame_equal(again.clusters(mode), first.clusters(mode))
            assert_frame_equal(again.neighbors(mode), first.neighbors(mode))


def test_given_options_stay_and_a_named_measure_chooses_nothing(women):
    options = relstore.solve(women, weighting="none", evidence=0, dimensions=5, method="ward").options
    assert (options.weighting, options.evidence, options.dimensions, options.method) == ("none", 0, 5, "ward")
    assert relstore.solve(women, measure="auto", rounds=3).options.weighting == "logtfidf"
    for named in ({"measure": "generalized"}, {"rounds": 2}, {"max_rounds": 500}):
        options = relstore.solve(women, **named).options
        assert (options.weighting, options.evidence, options.method) == ("none", None, "kmeans")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--overlap film=0.5", "the modes here are"),
        ("--overlap 0.5 --overlap setting=0.2", "MODE=NUMBER"),
        ("--overlap 1", "between 0 and 0.99"),
        ("--evidence 3 --measure cosine", "--measure auto or --rounds"),
    ],
)
def test_bad_options_are_explained(flags, message, women, store, cli):
    store.ingest(women, name="women")
    assert message in cli("solve", *flags.split(), code=2).stderr


def test_evidence_overlap_and_log_tfidf_follow_their_formulas():
    counts = planted(3, 40, 25, 0.4, 0.1)[0] * np.random.default_rng(0).integers(1, 9, (40, 25))
    result = relstore.solve(
        cells(counts), rounds=2, weighting="logtfidf", evidence=8, overlap={"setting": 0.6}
    )
    weighted = np.log1p(counts) * (1 + np.log(41 / (1 + (counts > 0).sum(axis=0))))
    weighted /= np.linalg.norm(weighted, axis=1, keepdims=True)
    rounds = literal.generalized(weighted, 2)
    for mode, rows, round_2, share in zip(
        result.modes, (weighted, weighted.T), rounds, (0, 0.6), strict=True
    ):
        credit = np.sqrt(np.minimum((rows > 0).sum(axis=1) / 8, 1))
        blend = share * literal.content(rows, "cosine") + (1 - share) * round_2
        assert_allclose(result.matrix(mode), np.outer(credit, credit) * blend, atol=1e-5)


@pytest.mark.parametrize("rounds", [1, 2, None])
@pytest.mark.parametrize("shape", [(30, 12), (12, 30)])
def test_unknown_cells_are_the_papers_rounds_on_settings_and_their_mirror_images(rounds, shape):
    answers, given = np.rint(opinions(*shape)), np.random.default_rng(0).random(shape) < 0.8
    result = relstore.solve(cells(answers, given), measure="generalized", rounds=rounds, absent="unknown")
    deviations = (answers - answers.mean(axis=0, where=given)) * given
    objects, settings = literal.generalized(np.hstack([deviations, -deviations]), rounds)
    assert_allclose(result.matrix(), objects, atol=1e-5 if rounds else 1e-3)
    assert_allclose(result.matrix("setting"), settings[: shape[1], : shape[1]], atol=1e-5 if rounds else 1e-3)


@pytest.mark.parametrize(("shape", "share"), [((40, 20), 1), ((150, 130), 0.9), ((130, 200), 0.5)])
def test_recoding_votes_changes_no_voter(shape, share):
    random = np.random.default_rng(2)
    votes, given = np.sign(opinions(*shape) + 0.7), random.random(shape) < share
    recoded = votes * random.choice([-1, 1], shape[1])
    first, *others = (relstore.solve(cells(each, given)) for each in (votes, recoded, recoded > 0))
    for other in others:
        assert_allclose(other.matrix(), first.matrix(), atol=1e-3)
        assert_allclose(other.entities()["position"], first.entities()["position"], atol=1e-3)


def test_a_complete_sheet_of_votes_may_have_few_ones():
    random = np.random.default_rng(0)
    yeas = np.linspace(-1, 1, 40)[:, None] + random.normal(0, 0.3, (40, 60)) > random.uniform(-0.8, 0.8, 60)
    rare = yeas ^ (yeas.mean(axis=0) > 0.5)
    assert rare.mean() < 0.35
    assert_allclose(relstore.solve(long(rare)).matrix(), relstore.solve(long(yeas)).matrix(), atol=1e-3)


@pytest.mark.parametrize("chosen", [False, True])
def test_sparse_ratings_are_answers_unless_the_choice_of_items_says_more(chosen):
    stars, tastes = np.clip(np.rint(3 + opinions(300, 200)), 1, 5), np.arange(300) % 3
    chances = np.where(tastes[:, None] == np.arange(200) % 3, 0.35, 0.05) if chosen else 0.15
    result = relstore.solve(cells(stars, np.random.default_rng(1).random(stars.shape) < chances), top=0)
    assert result.options.absent == ("zero" if chosen else "unknown")
    assert result.evaluate(pl.DataFrame({"id": range(300), "taste": tastes}))["accuracy"][0] > 0.9


@pytest.mark.parametrize(("groups", "dimensions"), [(10, 64), (1000, 112)])
def test_the_width_grows_with_the_number_of_groups(groups, dimensions):
    random, objects = np.random.default_rng(0), np.repeat(np.arange(20_000), 12)
    own = objects % groups + groups * random.integers(5000 // groups, size=len(objects))
    settings = np.where(random.random(len(own)) < 0.5, own, random.integers(5000, size=len(own)))
    ties = pl.DataFrame({"object": objects, "setting": settings}).unique()
    result = relstore.solve(ties, clusters=1, top=0)
    assert result.options.dimensions == dimensions
    assert_frame_equal(relstore.solve(ties, **result.options.as_dict()).embeddings(), result.embeddings())
    assert relstore.solve(ties, clusters=1, top=0, dimensions=64).options.dimensions == 64


def test_a_split_questionnaire_does_not_become_the_groups():
    answers = np.clip(np.rint(3 + opinions(180)), 1, 5)
    form = np.arange(180) // 3 % 3
    result = relstore.solve(cells(answers, form[:, None] != np.arange(30) % 3))
    for labels, index in ((form, 0), (np.arange(180) % 3, 1)):
        scores = result.evaluate(pl.DataFrame({"id": range(180), "label": labels}))
        assert scores["adjusted_rand"][0] == pytest.approx(index, abs=0.1)


def test_a_zero_is_an_answer_and_a_blank_is_none():
    votes = long(opinions() > 0).with_columns(value=pl.when(pl.col("object") > 0).then("value"))
    result = relstore.solve(votes)
    assert result.entities()["ties"].to_list() == [0] + [30] * 119
    placed = result.place(votes.filter(object=1))
    assert placed["ties"].to_list() == [30]
    assert_allclose(placed["vector"][0], result.embeddings()["vector"][1], atol=1e-5)


def test_position_orders_voters_and_one_vote_is_not_extreme():
    random = np.random.default_rng(0)
    ideal = np.linspace(-1, 1, 30)
    yea = (ideal[:, None] + random.normal(0, 0.15, (30, 200)) > random.uniform(-1, 1, 200)) * 2 - 1
    given = np.ones(yea.shape, bool)
    given[0] = np.arange(200) == np.abs(yea.sum(axis=0) - 24).argmin()
    positions = (
        relstore.solve(cells(yea * random.choice([-1, 1], 200), given)).entities()["position"].to_numpy()
    )
    assert abs(spearmanr(positions[1:], ideal[1:]).statistic) > 0.98
    assert abs(positions[0]) < 0.5 * abs(positions).max()


def test_overlap_is_chosen_where_it_helps_and_single_ties_crowd_no_list():
    bought = np.hstack([catalogue(), np.eye(900, dtype=bool)])
    result = relstore.solve(cells(bought))
    assert result.options.overlap["setting"] == 0.9
    near = result.neighbors("setting").filter(pl.col("id") < 60)
    assert (
        near["neighbor"] >= 450
    ).mean() < 0.2  # though they are two in three, and only two others are alike
    best = near.filter(pl.col("rank") <= 2)
    assert (best["id"] // 3 == best["neighbor"] // 3).all()


def test_overlap_is_left_out_where_shared_ties_are_luck():
    random = np.random.default_rng(0)
    activity = np.minimum(random.lognormal(0, 1.2, (1500, 1)) / 30, 1)
    ties = planted(6, 1500, 600, 0.5, 0.03)[0] * (random.random((1500, 600)) < activity)
    assert relstore.solve(cells(ties), top=0).options.overlap is None


@pytest.mark.parametrize("sizes", [(30, 20), (30, 60)])
def test_each_large_part_is_solved_as_if_alone(sizes):
    first, second = planted(2, *sizes, seed=1)[0], planted(3, 24, 18, 0.9, 0.1)[0]
    result = relstore.solve(long(block_diag(first, second, np.ones((3, 2)))), rounds=2, parts="apart")
    alone = [literal.generalized(part, 2)[0] for part in (first, second)]
    assert_allclose(result.matrix(), block_diag(*alone, np.ones((3, 3))), atol=1e-5)


def test_two_chambers_of_two_parties_give_four_groups():
    yeas = pl.read_parquet(FIXTURES / "votes.parquet").filter(value=1)
    result = relstore.solve(pl.concat([yeas, yeas.with_columns(pl.col("object", "setting") + " bis")]))
    assert result.similarity("Red 01", "Blue 01") < -0.9
    assert result.cluster_summary()["size"].to_list() == [20] * 4


@pytest.mark.parametrize("signed", [False, True])
def test_a_small_chamber_keeps_its_camps_and_its_own_axis_beside_a_large_one(signed):
    camps = [planted(groups, *shape, 0.8, 0.1) for groups, shape in ((4, (600, 300)), (2, (24, 30)))]
    votes = [2 * yeas - 1 if signed else yeas for yeas, _ in camps]
    crumb = [[1, -1], [-1, 1]] if signed else np.ones((2, 2))
    result = relstore.solve(cells(block_diag(*votes, crumb)), top=0)
    assert not result.exact and result.entities()["reason"].is_null().all()
    positions = result.entities()["position"].to_numpy()[600:624] * (2 * camps[1][1] - 1)
    assert abs(np.sign(positions).sum()) == 24 and abs(positions).mean() > 0.2


def test_small_parts_beside_a_large_one_keep_their_similarities():
    large, labels = planted(4, 300, 200)
    result = relstore.solve(cells(block_diag(large, *[np.ones((6, 2))] * 80)), top=0)
    similarities = result.matrix()
    assert not result.exact and not np.isnan(similarities).any()
    assert similarities[:300, :300][labels[:, None] != labels].max() < 0.3
    assert np.ptp(similarities[300:306, 300:306]) < 1e-5 < similarities[300, 301]


@pytest.mark.parametrize("inside", [0.1, 0.02])
def test_links_are_used_only_where_they_join_alike_objects(inside):
    content, labels = planted(3, 240, 60, 0.2, 0.07)
    chances = np.where(labels[:, None] == labels, inside, 0.02 * (inside < 0.05) + 0.003)
    adjacency = np.triu(np.random.default_rng(1).random(chances.shape) < chances, 1)
    result = relstore.solve(cells(content), links=literal.link_frame(adjacency), clusters=3)
    assert result.options.hybrid == "smooth" and (result.hops > 0) == (inside > 0.05)
    if not result.hops:
        assert_allclose(result.matrix(), relstore.solve(cells(content)).matrix(), atol=1e-5)


@pytest.mark.parametrize("kind", ["memberships", "a scale"])
def test_an_object_is_placed_from_a_relation_that_names_it_second(kind):
    ties = TABLES[kind][0]
    frames = {"has": ties, "of": ties.select(maker=pl.col("setting") + 100, object="object", value="value")}
    result = relstore.solve(frames, object={"of": "maker"}, setting={"of": "object"})
    placed = result.place({name: frame.filter(pl.col("object") < 5) for name, frame in frames.items()})
    assert_allclose(placed["vector"].to_numpy(), result.embeddings()["vector"].head(5).to_numpy(), atol=1e-5)
