"""relstore.solve on frames, and the `rel` expressions."""

import pickle
import subprocess
import sys
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from literal import B, long, planted
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal, assert_series_equal

import relstore
from relstore.network import numbering

pytestmark = pytest.mark.usefixtures("ready_store")

IDS = [
    pl.Series([-3, 7, 10, 2**40]),
    pl.Series([1, 2, 30, 200], dtype=pl.UInt8),
    pl.Series([" a", "007", "7", "é"]),
    pl.Series(list("abcd"), dtype=pl.Categorical),
    pl.Series(list("abcd"), dtype=pl.Enum(list("dcbaz"))),
    pl.Series([1.0, 2.5, 3.0, 4.0]),
    pl.Series([date(2020, 1, day) for day in range(1, 5)]),
    pl.Series([datetime(2020, 1, 1) + timedelta(seconds=step / 2) for step in range(4)]),
    pl.DataFrame({"year": [1, 1, 2, 2], "seat": list("abab")}).to_struct(),
]


@pytest.fixture(params=["native", "by batch"])
def either_lookup(request, monkeypatch):
    if request.param == "by batch":
        monkeypatch.setattr("relstore.results.lookups._NATIVE_BYTES", 0)


@pytest.mark.parametrize("ids", IDS, ids=lambda ids: str(ids.dtype)[:8])
def test_ids_come_back_as_they_came(ids, store, either_lookup):
    frame = long(B).select(who=pl.lit(ids).gather("object"), club="setting", visits="value")
    columns = {"object": "who", "setting": "club", "value": "visits"}
    if ids.dtype == pl.Struct:
        frame, columns["object"] = frame.unnest("who"), ["year", "seat"]
    solved = relstore.solve(frame.lazy(), measure="generalized", **columns)
    store.save(solved, "saved")
    store.ingest(frame, name="visits", **columns)
    store.solve(measure="generalized")
    for result in (solved, store.result("saved"), store.result()):
        assert_series_equal(result.ids(), ids, check_names=False)
        assert result.neighbors()["neighbor"].dtype == ids.dtype
        assert result.similarity(ids[0], ids[1]) == pytest.approx(0.839634, abs=1e-4)
        looked_up = ids.alias("who").to_frame().select(pl.col("who").rel.neighbors(result, 1).list.first())
        assert_series_equal(looked_up["who"], ids.gather([1, 0, 3, 2]), check_names=False)
        assert_series_equal(result.place(frame)["id"], ids, check_names=False)


def test_ids_whose_hashes_clash_stay_apart(monkeypatch):
    real = pl.Series.hash
    monkeypatch.setattr(
        pl.Series,
        "hash",
        lambda self, seed: real(self, seed) // (2**60 if seed == 0 else 1) * (2**60 if seed == 0 else 1),
    )
    column = pl.Series(np.random.default_rng(0).integers(200, size=2000)).cast(pl.String) + "x"
    found, (codes,) = numbering.number_ids([column])
    assert len(found) == 200 and found.text.gather(codes).equals(column)
    assert found.rows(column.append(pl.Series(["absent", None]))).tolist() == [*codes, -1, -1]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("measure", ["generalized", "cosine"])
def test_lookups_match_the_frames_and_unknown_ids_give_null(women, engine, measure, either_lookup):
    result = relstore.solve(women, measure=measure)
    name = pl.col("name")
    asked = pl.LazyFrame({"name": ["Nora", "Nobody", None, "Evelyn"]})
    found = asked.select(
        cluster=name.rel.cluster(result),
        near=name.rel.neighbors(result, 3),
        far=name.rel.neighbors(result, 17).list.len(),
        position=name.rel.position(result),
        to_laura=name.rel.similarity(pl.lit("Laura"), result),
    ).collect(engine=engine)
    assert found.row(1) == found.row(2) == (None,) * 5
    assert found.row(0) == (
        result.clusters().filter(id="Nora")["cluster"].item(),
        result.neighbors().filter(id="Nora")["neighbor"].head(3).to_list(),
        17,
        result.entities().filter(id="Nora")["position"].item(),
        pytest.approx(result.similarity("Nora", "Laura"), abs=1e-6),
    )


def test_lookups_work_in_filters_groups_and_empty_frames(women, either_lookup):
    result = relstore.solve(women)
    cluster = pl.col("object").rel.cluster(result)
    assert women.filter(cluster == 1)["object"].n_unique() == 9
    assert women.group_by("object").agg(n=cluster.n_unique())["n"].max() == 1
    assert women.select(cluster.over("setting")).equals(women.select(cluster))
    assert women.clear().select(cluster, pl.col("object").rel.similarity("object", result)).shape == (0, 2)
    vectors = women.select(pl.col("setting").rel.vector(result, mode="setting"))["setting"]
    assert vectors.dtype == pl.Array(pl.Float32, result.rank) and not vectors.has_nulls()


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_lookups_inside_many_groups_match_those_made_beforehand(engine, either_lookup):
    """With a copy of the result for each group, this would need tens of gigabytes."""
    random = np.random.default_rng(0)
    ties = pl.DataFrame(
        {"object": np.arange(240_000) // 4, "setting": random.integers(12, size=240_000)}
    ).unique()
    result, name = relstore.solve(ties, rounds=2, clusters=2), pl.col("item")
    visits = pl.LazyFrame({"basket": np.arange(90_000) // 3, "item": random.integers(60_100, size=90_000)})
    grouped = visits.group_by("basket").agg(
        step=name.rel.similarity(name.shift(), result).mean(),
        cluster=name.rel.cluster(result).max(),
        total=name.rel.vector(result).arr.sum().sum(),
    )
    beforehand = visits.collect().select(
        "basket",
        step=name.rel.similarity(name.shift().over("basket"), result),
        cluster=name.rel.cluster(result),
        total=name.rel.vector(result).arr.sum(),
    )
    assert beforehand["cluster"].has_nulls()
    expected = beforehand.group_by("basket").agg(pl.mean("step"), pl.max("cluster"), pl.sum("total"))
    assert_frame_equal(grouped.collect(engine=engine), expected, check_row_order=False, abs_tol=1e-5)


@pytest.mark.parametrize("measure", ["generalized", "cosine"])
def test_a_single_id_gives_a_single_value(women, measure, either_lookup):
    result, name = relstore.solve(women, measure=measure), pl.col("object")
    ruth = result.clusters().filter(id="Ruth")["cluster"].item()
    assert set(women.with_columns(c=pl.lit("Ruth").rel.cluster(result))["c"]) == {ruth}
    ends = {"c": name.first().rel.cluster(result), "s": name.first().rel.similarity(name.last(), result)}
    grouped = women.group_by("setting").agg(**ends)
    assert grouped.dtypes[1:] == [pl.Int32, pl.Float64]
    spread = women.select("setting", **{key: value.over("setting") for key, value in ends.items()})
    assert_frame_equal(spread.unique(), grouped, check_row_order=False)


def test_new_rows_need_no_value_column_and_may_name_a_new_node_second(women):
    rows = women.filter(object="Nora").with_columns(object=pl.lit("new"))
    wide = women.pivot("setting", index="object", values="value")
    for result in (relstore.solve(women), relstore.solve(wide, wide=True)):
        assert result.place(rows.drop("value"))["neighbors"][0][0] == "Nora"
    network = relstore.solve(women.select(source="object", target="setting"), links=True, rounds=2)
    placed = network.place(rows.select(source="setting", target="object"))
    assert placed.select("id", pl.col("neighbors").list.first()).rows() == [("new", "Nora")]


def test_lookups_with_vectors_are_native(women):
    result = relstore.solve(women)
    plan = (
        women.lazy()
        .select(pl.col("object").rel.similarity("object", result), pl.col("object").rel.cluster(result))
        .explain()
    )
    assert "python" not in plan.lower()


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_solving_inside_an_expression_goes_group_by_group(engine):
    parts = [
        long(planted(2, 20, 15, 0.8, 0.1, seed)[0][::step]).with_columns(congress=seed)
        for seed, step in ((1, 1), (2, -1))
    ]
    votes = pl.concat(parts).sample(fraction=1, shuffle=True, seed=0).lazy()
    rel = pl.struct("object", "setting", "value").rel
    found = votes.with_columns(
        cluster=rel.cluster(clusters=2).over("congress"),
        position=rel.position(rounds=2).over("congress"),
        near=rel.neighbors(top=2).over("congress"),
        topic=rel.cluster(mode="setting", clusters=2).over("congress"),
        width=rel.vector(rounds=2, dimensions=3).list.len().over("congress"),
    ).collect(engine=engine)
    for part in parts:
        own, result = found.filter(congress=part["congress"][0]), relstore.solve(part, clusters=2)
        expected = own.with_columns(
            cluster=pl.col("object").rel.cluster(result),
            position=pl.col("object").rel.position(relstore.solve(part, rounds=2)),
            near=pl.col("object").rel.neighbors(result, 2),
            topic=pl.col("setting").rel.cluster(result, mode="setting"),
            width=pl.lit(3, pl.UInt32),
        )
        assert_frame_equal(own, expected)
    grouped = votes.group_by("congress").agg(rel.cluster(clusters=2).n_unique()).collect(engine=engine)
    assert grouped["object"].to_list() == [2, 2]


def test_the_namespace_is_there_whichever_is_imported_first():
    for imports in ("import relstore, polars as pl", "import polars as pl, relstore"):
        subprocess.run([sys.executable, "-c", f"{imports}; pl.col('a').rel"], check=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rounds": 2, "weighting": "tfidf"},
        {"measure": "cosine"},
        {"measure": "jaccard", "method": "kmedoids"},
        {"measure": "lsa", "dimensions": 5},
    ],
)
def test_new_objects_land_in_their_group(options):
    matrix, labels = planted(3, 120, 45, 0.7, 0.05)
    result = relstore.solve(long(matrix[:90]), clusters=3, **options)
    strangers = pl.DataFrame({"object": [90, 90, 500], "setting": [900, 901, 900], "value": 1.0})
    placed = result.place(
        pl.concat([long(matrix, settings=range(45)).filter(pl.col("object") >= 90), strangers])
    )
    assert placed["cluster"].to_list() == [*result.clusters()["cluster"].gather(labels[90:]), None]
    assert placed["unknown_settings"].to_list() == [2, *[0] * 29, 1]
    assert (np.array(placed["neighbors"].head(30).to_list()) % 3 == labels[90:, None]).mean() > 0.98


def test_explain_names_the_similar_clubs_of_chess_players():
    rows = ["1000", "0100", "1100", "1100", "0011", "0011", "0010", "0110"]
    result = relstore.solve(
        long([list(map(int, row)) for row in rows], settings=["north", "south", "golf", "polo"]),
        measure="generalized",
    )
    parts = result.explain(0, 1)
    assert parts.row(0)[:5] == ("similar", "north", "south", 1, 1)
    assert_allclose(parts["contribution"], [0.868866, 0], atol=1e-4)


def test_a_result_can_be_pickled_after_use(women):
    result = relstore.solve(women)
    before = women.select(pl.col("object").rel.neighbors(result))
    assert_frame_equal(
        women.select(pl.col("object").rel.neighbors(pickle.loads(pickle.dumps(result)))), before
    )


def test_a_result_prints_and_escapes():
    result = relstore.solve(long([*B, [0] * 4], ["<b>a", "b", "c", "d", "<i>\x1b"]))
    assert "5 objects, 4 settings, 7 ties" in repr(result) and "\x1b" not in repr(result)
    assert "<i>" not in result._repr_html_() and "<b>a" not in result._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"round": 2}, "Did you mean 'rounds'"),
        ({"rounds": 0}, "from 1 to"),
        ({"rounds": 1.5}, "whole number"),
        ({"measure": "cos"}, "one of"),
        ({"measure": "cosine", "rounds": 2}, "only to --measure generalized"),
        ({"measure": "cosine", "dimensions": 5}, "--rounds, or --measure lsa"),
        ({"hybrid": "smooth"}, "--links"),
        ({"weights": {"other": 2}}, "not being solved"),
        ({"min_ties": 9}, "leaves nothing"),
        ({"object": "who"}, "no column"),
        ({"links": pl.DataFrame({"source": ["x"], "target": ["y"]})}, "same ids"),
        ({"links": pl.DataFrame({"source": [0], "target": [1], "weight": [-1]})}, "negative"),
        ({"links": pl.DataFrame({"source": [0], "target": [1]}), "content_weight": 2}, "between 0 and 1"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(relstore.RelstoreError, match=message):
        relstore.solve(long(B), **options)


def test_the_summary_says_what_was_assumed_and_skipped(women):
    assert "every value is 1. Not used: 'vote'" in str(relstore.solve(women.rename({"value": "vote"})))
    assert "Columns" not in str(relstore.solve(women.drop("value")))
    links = pl.DataFrame({"source": ["Evelyn", "Nora"], "target": ["Laura", "Nora"]})
    assert "In 'links': Dropped 1 self-link." in relstore.solve(women, links=links).summary()


def test_a_repeated_pair_in_a_frame_is_refused_with_its_rows(women):
    with pytest.raises(relstore.RelstoreError, match=r"\('Evelyn', 'E1'\).*row 0 .*row 89.*--duplicates"):
        relstore.solve(pl.concat([women, women.head(1)]).lazy())


def test_a_rule_for_repeats_reaches_the_links_only_if_theirs_disagree(women):
    def similarities(weights, **options):
        ends = {"source": ["Evelyn", "Evelyn", "Laura"], "target": ["Nora", "Laura", "Evelyn"]}
        links = pl.DataFrame(ends).head(len(weights)).with_columns(weight=pl.Series(weights))
        return relstore.solve(women, links=links, rounds=2, **options).matrix()

    assert_allclose(similarities([1, 1, 1], duplicates="sum"), similarities([1, 1]))
    assert_allclose(similarities([1, 1, 2], duplicates="sum"), similarities([1, 3]))


def test_a_float32_id_is_found_again(women):
    result = relstore.solve(women.with_columns(pl.col("object").rank("dense").cast(pl.Float32) / 10))
    assert result.similarity(result.ids()[0], 0.1) == 1


@pytest.mark.parametrize("options", [{"where": {"ties": "value > 0"}}, {"weights": [2]}])
def test_an_option_of_the_wrong_type_is_refused(women, options):
    with pytest.raises(relstore.RelstoreError, match="must be"):
        relstore.solve(women, **options)


@pytest.mark.parametrize("method", ["cluster", "position", "vector", "neighbors"])
def test_a_group_with_nothing_to_solve_is_null(women, method):
    groups = {
        "whole": women,
        "zeros": women.with_columns(value=pl.col("value") * 0),
        "blanks": women.with_columns(value=pl.lit(None, pl.Int64)),
        "small": women.filter(pl.col("object").is_in(["Evelyn", "Laura"])),
    }
    rows = pl.concat(frame.with_columns(group=pl.lit(name)) for name, frame in groups.items())
    answer = getattr(pl.struct("object", "setting", "value").rel, method)(clusters=3).over("group")
    answered = rows.select("group", answer=answer).drop_nulls()
    assert answered["group"].to_list() == ["whole"] * women.height
