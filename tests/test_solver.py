"""The solver against the literal equations."""

import literal
import numpy as np
import polars as pl
import pytest
from literal import B, long
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.linalg import block_diag

import relstore

MODES = ("object", "setting")


def random_table(kind, seed):
    random = np.random.default_rng(seed)
    shape = {"tall": (60, 7), "wide": (7, 60)}.get(kind, random.integers(8, 25, 2))
    matrix = (random.random(shape) < random.uniform(0.25, 0.6)) * 1.0
    if kind == "signed":
        return matrix * random.choice([-1, 1], shape)
    if kind == "valued":
        return matrix * random.lognormal(0, 1, shape)
    return (
        block_diag(matrix, random.random((4, 3)) < 0.7, np.ones((2, 2))) if kind == "disconnected" else matrix
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["binary", "signed", "valued", "tall", "wide", "disconnected"])
@pytest.mark.parametrize(("rounds", "tolerance"), [(None, 1e-3), (1, 1e-5), (2, 1e-5), (5, 1e-5)])
def test_random_tables_match_the_dense_equations(kind, seed, rounds, tolerance):
    matrix = random_table(kind, seed)
    result = relstore.solve(long(matrix), measure="generalized", rounds=rounds, clusters=1)
    assert result.converged and result.exact
    for mode, dense, apart in zip(
        MODES, literal.generalized(matrix, rounds), literal.apart(matrix), strict=True
    ):
        ours = result.matrix(mode)
        assert np.array_equal(np.isnan(np.diag(ours)), np.diag(dense) == 0)
        ours = np.nan_to_num(ours)
        assert_allclose(ours[~apart], dense[~apart], atol=tolerance)
        # Between parts the limit may still be drifting, so only a fixed round has one right value there.
        assert_allclose(ours[apart], np.minimum(dense if rounds else ours, 0)[apart], atol=tolerance)


@pytest.mark.parametrize("groups", [2, 5])
def test_a_thin_start_in_float32_reaches_the_same_limit(groups):
    matrix, _ = literal.planted(groups, 400, 200, inside=0.6, outside=0.2)
    result = relstore.solve(long(matrix), measure="generalized")
    assert result.rank < 16
    assert_allclose(result.matrix(), literal.generalized(matrix, 400)[0], atol=1e-3)


def test_the_width_grows_when_it_is_used_up():
    matrix = np.kron(np.eye(24), np.ones((6, 6))) + 0.1
    result = relstore.solve(long(matrix), measure="generalized")
    assert (result.rank, result.converged) == (23, True)
    assert_allclose(result.matrix(), literal.generalized(matrix)[0], atol=1e-3)


@pytest.mark.parametrize("matrix", [np.eye(5), np.eye(150), np.kron(np.eye(4), np.ones((40, 35)))])
def test_symmetric_tables_give_the_limit_from_the_identity(matrix):
    assert_allclose(
        relstore.solve(long(matrix), measure="generalized").matrix(),
        literal.content(matrix, "generalized"),
        atol=1e-3,
    )


def test_a_cut_start_is_not_exact_and_estimates_its_error():
    frame = long(literal.planted(4, 150, 120)[0])
    exact, cut = relstore.solve(frame, rounds=2), relstore.solve(frame, rounds=2, dimensions=10)
    gap = np.abs(exact.matrix() - cut.matrix()).max()
    assert (exact.exact, exact.error, cut.exact, cut.rank) == (True, 0, False, 10)
    assert gap / 2 < cut.error < gap * 2


@pytest.mark.parametrize("factor", [1e-30, 1e30, 1e-200, 1e200])
@pytest.mark.parametrize(
    "options",
    [
        {"measure": "generalized"},
        {"rounds": 2, "weighting": "tfidf"},
        {"measure": "pearson"},
        {"measure": "lsa"},
    ],
)
def test_the_scale_of_the_values_changes_nothing(factor, options):
    matrix = random_table("valued", 0)
    scaled, plain = (relstore.solve(long(matrix * each), **options).matrix() for each in (factor, 1))
    assert_allclose(scaled, plain, atol=1e-5)


def test_small_variation_on_a_large_mean_is_kept():
    matrix = 1e6 + literal.planted(3, 200, 120)[0]
    result = relstore.solve(long(matrix), rounds=2)
    assert_allclose(result.matrix(), literal.generalized(matrix, 2)[0], atol=1e-4)


@pytest.mark.parametrize("rounds", [1, 2, None])
@pytest.mark.parametrize("shape", ["star", "triangle", "chain"])
def test_several_modes_match_the_dense_formula(shape, rounds):
    pairs = {"star": ["ab", "ac", "ad"], "triangle": ["ab", "ac", "bc"], "chain": ["ab", "cb", "cd"]}[shape]
    sizes = {"a": 9, "b": 12, "c": 15, "d": 6}
    relations = [
        (a, b, literal.planted(3, sizes[a], sizes[b], 0.9, 0.2, seed)[0], seed + 1.0)
        for seed, (a, b) in enumerate(pairs)
    ]
    frames = {a + b: long(matrix).rename({"object": a, "setting": b}) for a, b, matrix, _ in relations}
    result = relstore.solve(
        frames, measure="generalized", rounds=rounds, weights={a + b: weight for a, b, _, weight in relations}
    )
    for mode, dense in literal.several_modes(relations, rounds or 2000).items():
        assert_allclose(np.nan_to_num(result.matrix(mode)), dense, atol=1e-5 if rounds else 1e-3)
    assert result.explain(0, 1, top=1000)["contribution"][-1] == pytest.approx(0, abs=1e-5)
    placed = result.place({name: frame for name, frame in frames.items() if name[0] == "a"})
    assert_allclose(placed["vector"].to_numpy(), result.embeddings()["vector"].to_numpy(), atol=1e-5)


def test_two_relations_do_not_share_their_default_settings():
    first, second = random_table("tall", 0), random_table("tall", 1)
    result = relstore.solve({"clubs": long(first), "votes": long(second)}, rounds=2)
    dense = literal.several_modes([("o", "c", first, 1), ("o", "v", second, 1)], 2)
    assert result.modes == ("object", "clubs_setting", "votes_setting")
    assert_allclose(np.nan_to_num(result.matrix()), dense["o"], atol=1e-5)


@pytest.mark.parametrize("directed", [False, True])
def test_a_link_table_is_a_square_relation(directed):
    random = np.random.default_rng(1)
    adjacency = (random.random((20, 20)) < 0.3) * random.integers(1, 5, (20, 20)) * (1 - np.eye(20))
    if not directed:
        adjacency = np.triu(adjacency) + np.triu(adjacency).T
    result = relstore.solve(literal.link_frame(adjacency), directed=directed, measure="generalized")
    assert result.modes == (("source", "target") if directed else ("object",))
    for mode, dense in zip(result.modes, literal.generalized(adjacency), strict=False):
        assert_allclose(result.matrix(mode), dense, atol=1e-3)


def test_weightings_match_their_definitions():
    from sklearn.feature_extraction.text import TfidfTransformer

    counts = np.random.default_rng(0).poisson(0.8, (20, 12)) * 1.0
    expected = {
        "binary": counts > 0,
        "log": np.log1p(counts),
        "tfidf": TfidfTransformer().fit_transform(counts).toarray(),
    }
    for weighting, matrix in expected.items():
        result = relstore.solve(long(counts), weighting=weighting, rounds=2)
        assert_allclose(result.matrix(), literal.generalized(matrix, 2)[0], atol=1e-5)


@pytest.mark.parametrize("shape", [(300, 200), (40, 300)])
def test_lsa_agrees_with_scikit_learn(shape):
    from sklearn.decomposition import TruncatedSVD
    from sklearn.metrics.pairwise import cosine_similarity

    matrix = literal.planted(4, *shape)[0]
    result = relstore.solve(long(matrix), measure="lsa", dimensions=12)
    for mode, rows in zip(MODES, (matrix, matrix.T), strict=True):
        reference = cosine_similarity(TruncatedSVD(12, algorithm="arpack").fit_transform(rows))
        assert_allclose(result.matrix(mode), reference, atol=1e-4)


def test_min_ties_holds_for_everyone_who_is_left():
    frame = long(literal.planted(2, 60, 40, 0.2, 0.02)[0])
    result = relstore.solve(frame, min_ties=3, measure="generalized")
    kept = frame.filter(
        pl.col("object").is_in(result.ids().implode()),
        pl.col("setting").is_in(result.ids("setting").implode()),
    )
    assert len(result.ids()) < 60 and all(result.entities(mode)["ties"].min() >= 3 for mode in MODES)
    assert_frame_equal(result.similarities(), relstore.solve(kept, measure="generalized").similarities())


def test_position_keeps_the_order_inside_a_camp():
    random = np.random.default_rng(0)
    loyalty, side = np.tile(np.linspace(0.7, 1, 20), 2), np.repeat([1, -1], 20)
    votes = np.outer(side, random.choice([-1, 1], 600)) * np.where(
        random.random((40, 600)) < loyalty[:, None], 1, -1
    )
    result = relstore.solve(long(votes), measure="generalized")
    position = result.entities()["position"].to_numpy()
    assert np.abs(result.matrix()).min() > 0.99
    assert np.corrcoef(np.abs(position), loyalty)[0, 1] > 0.95
    assert abs(np.sign(position) @ side) == 40


def test_the_map_is_classical_scaling():
    result = relstore.solve(long(random_table("binary", 2)), rounds=2)
    centring = np.eye(len(result.ids())) - 1 / len(result.ids())
    values, axes = np.linalg.eigh(-centring @ ((1 - result.matrix()) / 2) ** 2 @ centring / 2)
    expected = (axes * np.sqrt(np.abs(values)))[:, :-3:-1]
    assert_allclose(np.abs(result.entities().select("x", "y").to_numpy()), np.abs(expected), atol=1e-4)


def test_a_large_map_from_landmarks_keeps_groups_together():
    matrix, labels = literal.planted(3, 1500, 60)
    points = relstore.solve(long(matrix), top=0, measure="generalized").entities().select("x", "y").to_numpy()
    centres = np.array([points[labels == group].mean(axis=0) for group in range(3)])
    assert np.mean(np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1) == labels) > 0.98


@pytest.mark.parametrize(
    "matrix", [[[1]], [[1, 0]], [[1], [2]], [[1, 1], [1, 1]], [[1, 0], [1, 0]], [[1, 0], [0, 1]]]
)
@pytest.mark.parametrize(
    "options",
    [
        {"measure": "generalized"},
        {"rounds": 2},
        {"measure": "pearson"},
        {"measure": "jaccard"},
        {"measure": "lsa"},
    ],
)
def test_degenerate_tables_solve_and_store(matrix, options, store):
    result = relstore.solve(long(matrix), **options)
    store.save(result)
    assert_allclose(store.result().matrix(), result.matrix())
    undefined = store.query("select count(*) from entities where reason is not null").item()
    assert undefined == store.query("select count(*) from clusters where cluster is null").item()
    assert store.query("select count(*) from similarities where isnan(similarity)").item() == 0
    assert "Run 'default'" in repr(result)


def test_b_has_its_known_limit():
    assert_allclose(
        relstore.solve(long(B), measure="generalized").matrix()[0],
        [1, 0.839634, -0.637732, -0.839634],
        atol=1e-4,
    )


def test_opposite_values_in_two_relations_still_join_their_entities():
    likes = pl.DataFrame({"person": ["a", "a", "b", "c"], "film": ["x", "y", "y", "z"], "value": 1})
    result = relstore.solve({"likes": likes, "costs": likes.with_columns(value=-1)}, measure="generalized")
    assert result.entities()["component"].to_list() == [1, 1, 2]


def test_a_product_in_strips_changes_nothing(monkeypatch):
    frame = long(literal.planted(3, 200, 150, 0.1, 0.02)[0])
    whole = relstore.solve(frame, rounds=2).matrix()
    monkeypatch.setattr("relstore.similarity.solver.operations._CACHE_BYTES", 110_000)
    assert_allclose(relstore.solve(frame, rounds=2).matrix(), whole, atol=1e-6)


def test_a_wide_round_on_many_entities_is_cut_unless_its_width_is_asked_for(monkeypatch):
    monkeypatch.setattr("relstore.similarity.solver.rounds._EXACT_NUMBERS", 100_000)
    frame = long(literal.planted(3, 300, 280)[0])
    cut, whole = (relstore.solve(frame, rounds=2, dimensions=each, clusters=1) for each in (None, 280))
    assert (cut.rank, cut.exact, whole.exact) == (80, False, True)


@pytest.mark.parametrize("filled", [0.5, 0.1], ids=["dense", "sparse"])
def test_parts_that_are_centred_apart_are_solved_as_if_alone(filled):
    tables = [literal.planted(2, 60 + 9 * seed, 50, 1.5 * filled, filled / 2, seed)[0] for seed in range(2)]
    tables = [table[table.any(axis=1)][:, table.any(axis=0)] for table in tables]
    frame = long(block_diag(*tables, np.eye(3)))
    matrix = relstore.solve(frame, measure="generalized", rounds=2, parts="apart", clusters=1).matrix()
    first = 0
    for table in tables:
        own = slice(first, first + len(table))
        assert_allclose(matrix[own, own], literal.generalized(table, 2)[0], atol=1e-5)
        first = own.stop


def test_a_long_ring_reaches_its_limit_in_strides():
    own = np.arange(600)
    ring = pl.DataFrame({"object": np.tile(own, 2), "setting": np.append(own, (own + 1) % 600)})
    result = relstore.solve(ring, measure="generalized", clusters=1)
    assert result.converged and result.rounds < 50
    assert_allclose(result.matrix(), np.cos(2 * np.pi * (own[:, None] - own) / 600), atol=1e-3)


@pytest.mark.parametrize("shape", ["chain", "tree"])
def test_strides_reach_the_limit_of_the_plain_rounds(shape, monkeypatch):
    monkeypatch.setattr("relstore.similarity.solver.limit._CHEAP_EXACT_WIDTH", 0)
    monkeypatch.setattr("relstore.similarity.solver.limit._SLOW_FROM_ROUND", 3)
    random, own = np.random.default_rng(0), np.arange(30)
    matrix = np.eye(30, 31, 1) * random.uniform(1, 2, (30, 1))
    matrix[own, own if shape == "chain" else random.integers(own + 1)] = 1
    result = relstore.solve(long(matrix), measure="generalized", clusters=1)
    assert result.rounds < 50
    assert_allclose(result.matrix(), literal.generalized(matrix, 8000)[0], atol=1e-3)


def test_a_limit_of_full_rank_is_kept_whole():
    matrix = np.hstack([np.eye(300), np.ones((300, 1))])
    result = relstore.solve(long(matrix), measure="generalized", clusters=1)
    assert result.exact
    assert_allclose(result.matrix(), literal.generalized(matrix, 5)[0], atol=1e-3)
