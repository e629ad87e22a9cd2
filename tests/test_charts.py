import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from literal import long, planted
from scipy.cluster import hierarchy
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import relstore
from relstore import charts
from relstore.charts.tsne import exact_repulsion, grid_repulsion


@pytest.fixture
def result(women):
    return relstore.solve(women, measure="generalized", method="average")


def wide(ties, result):
    table = ties.pivot("setting", index="object", values="value").fill_null(0)
    table = result.ids().alias("object").to_frame().join(table, "object", maintain_order="left")
    return table.select(result.ids("setting").to_list()).to_numpy()


def texts(chart):
    chart.save("chart.svg")
    return [
        text
        for node in ElementTree.parse("chart.svg").iter("{http://www.w3.org/2000/svg}text")
        for text in node.itertext()
    ]


def parameter(chart, name):
    return next(each["value"] for each in chart.spec["params"] if each["name"] == name)


def test_the_map_and_positions_are_those_of_the_entities(result):
    entities = result.entities()
    dots = pl.DataFrame(charts.map(result, layout="scaling").spec["datasets"]["dots"])
    assert dots["name"].to_list() == entities["id"].to_list()
    np.testing.assert_allclose(dots.select("x", "y"), entities.select("x", "y"), atol=1e-4)
    assert (dots["color"] + 1).to_list() == result.clusters()["cluster"].to_list()
    dots = pl.DataFrame(charts.positions(result).spec["datasets"]["dots"])
    np.testing.assert_allclose(dots["x"], entities["position"], atol=1e-3)


def test_the_histograms_count_each_pair_once(women, result):
    bars = pl.DataFrame(charts.distribution(result).spec["data"]["values"])
    expected = {
        "Generalized similarity": result.matrix(),
        "Pearson correlation": np.corrcoef(wide(women, result)),
    }
    for name, matrix in expected.items():
        pairs = matrix[np.triu_indices(18, 1)].round(5)
        counts = np.histogram(pairs, np.linspace(-1, 1, 21).round(5))[0]
        np.testing.assert_allclose(bars.filter(measure=name)["share"], counts / 153, atol=1e-4)


def test_the_table_holds_every_tie_in_order_of_cluster(women, result):
    chart = charts.table(result)
    rows, columns = parameter(chart, "rowTips"), parameter(chart, "columnTips")
    cells = {(rows[cell["y"]], columns[cell["x"]]) for cell in chart.spec["layer"][0]["data"]["values"]}
    assert cells == set(women.select("object", "setting").rows())
    clusters = dict(result.clusters().rows())
    assert [clusters[row] for row in rows] == sorted(clusters.values())


def test_a_large_table_is_drawn_as_means_and_says_so():
    ties = pl.DataFrame(
        [(row, column, 3.0) for row in range(400) for column in range(6) if row % 2 == column % 2],
        ["object", "setting", "value"],
        orient="row",
    )
    chart = charts.table(relstore.solve(ties, clusters=2))
    cells = chart.spec["layer"][0]["data"]["values"]
    assert (len(cells), {cell["value"] for cell in cells}) == (80 * 3, {3})
    assert "Each row is the mean of about 5 objects." in texts(chart)


def test_blocks_show_their_means(women, result):
    rows, columns = (result.clusters(mode)["cluster"].to_numpy() for mode in result.modes)
    mean = wide(women, result)[rows == 1][:, columns == 2].mean()
    assert f"{mean:.2g}" in texts(charts.blocks(result))


def test_heavy_blocks_lie_on_the_diagonal():
    # The largest group of objects has the smallest group of settings.
    pairs = [
        (f"{g}{row}", f"{g}{column}") for g in range(3) for row in range(6 - g) for column in range(2 + g)
    ]
    result = relstore.solve(
        pl.DataFrame(pairs, ["object", "setting"], orient="row"), measure="cosine", clusters=3
    )
    chart = charts.blocks(result)
    assert [(c["x"], c["y"]) for c in chart.spec["data"]["values"] if c["value"]] == [(0, 0), (1, 1), (2, 2)]
    assert parameter(chart, "columnNumbers") == [3, 2, 1]
    assert "".join(name[0] for name in parameter(charts.table(result), "columnTips")) == "001112222"


def test_the_dendrogram_has_scipys_heights(result):
    tree = hierarchy.linkage(pdist(np.array(result.embeddings()["vector"].to_list()), "cosine"), "average")
    for leaves in (18, 5):
        chart = charts.dendrogram(result, leaves=leaves)
        heights = [line["x"] for line in chart.spec["data"]["values"] if line["y"] != line["y2"]]
        np.testing.assert_allclose(sorted(heights), tree[1 - leaves :, 2], atol=1e-5)
        assert len(parameter(chart, "leaves")) == leaves
    assert "last 4 of 17" in chart.note


def test_attributes_give_colours_and_names_whatever_the_type_of_id():
    ties = pl.DataFrame({"object": [1, 1, 2, 2, 3, 3], "setting": list("abbccd")})
    facts = pl.DataFrame({"id": [3, 1], "who": ["Cy", "Ann"], "a.b['c']": ['<b>"x\\', "constructor"]})
    chart = charts.map(relstore.solve(ties), color="a.b['c']", attributes=facts, names="who")
    categories = parameter(chart, "categories")
    found = [(dot["name"], categories[dot["color"]]) for dot in chart.spec["datasets"]["dots"]]
    assert found == [("Ann", "constructor"), ("2", "unknown"), ("Cy", '<b>"x\\')]
    assert {"a.b['c']", '<b>"x\\', "constructor", "Ann"} <= set(texts(chart))


def test_an_entity_without_a_number_is_still_drawn(result):
    facts = pl.DataFrame({"id": result.ids(), "age": [None, float("nan"), *map(float, range(16))]})
    charts.map(result, color="age", attributes=facts).save("map.svg")
    marks = next(g for g in ElementTree.parse("map.svg").iter() if "layer_0_marks" in g.get("class", ""))
    assert len(marks) == 18
    assert [mark.get("fill") for mark in marks].count("#a9afb6") == 2


@pytest.mark.parametrize("id", ["a\x00\x1b\uffff", "😀" * 200, "a" + "😀" * 200, "<&]]>"])
def test_any_id_can_be_saved(women, id):
    result = relstore.solve(women.with_columns(pl.col("object").replace("Ruth", id)))
    assert any(text.startswith(id[0]) for text in texts(charts.positions(result)))


def test_files_and_notebooks(result, tmp_path):
    chart = charts.positions(result)
    for name, start in (("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<svg")):
        chart.save(name)
        assert (tmp_path / name).read_bytes().startswith(start)
    bundle = json.loads(json.dumps(chart._repr_mimebundle_(), allow_nan=False))
    assert "Evelyn" in bundle["image/svg+xml"]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda r: charts.map(r).save("map.jpg"), r"\.svg, \.png or \.pdf"),
        (lambda r: charts.map(r).save("missing/map.svg"), "Could not write"),
        (lambda r: charts.map(r, color="party"), "attributes="),
        (lambda r: charts.map(r, color="tie", attributes=r.entities()), "Did you mean 'ties'"),
        (lambda r: charts.map(r, attributes=r.entities("setting")), "None of the attributes' ids"),
        (lambda r: charts.map(r, "event"), "no mode 'event'"),
        (lambda r: charts.table(r, "votes"), "no relation 'votes'"),
        (charts.dendrogram, "--method average"),
        (charts.positions, "--measure generalized"),
    ],
)
def test_mistakes_name_their_fix(women, draw, message):
    with pytest.raises(relstore.RelstoreError, match=message):
        draw(relstore.solve(women, measure="cosine"))


@pytest.mark.parametrize(("groups", "size"), [(2, 12), (2, 18), (5, 40), (20, 240), (20, 900)])
def test_the_map_keeps_groups_apart_and_hides_no_dot(groups, size):
    matrix, labels = planted(groups, size, 300, inside=0.6, outside=0.02)
    dots = pl.DataFrame(
        charts.map(relstore.solve(long(matrix), rounds=2, clusters=2)).spec["datasets"]["dots"]
    )
    labels, places = labels[dots["name"].cast(pl.Int64)], dots.select("x", "y").to_numpy()
    gaps, nearest = KDTree(places).query(places, 4)
    assert (labels[nearest[:, 1:]] == labels[:, None]).mean() > 0.85
    assert gaps[:, 1].min() > 0.003


@pytest.mark.parametrize(("spread", "error"), [(0.1, 0.01), (3, 0.2), (20, 0.35)])
def test_the_grid_gives_the_repulsion_of_all_pairs(spread, error):
    """The grid blurs what lies within one cell, which counts for more as points are sparser."""
    points = (np.random.default_rng(0).normal(0, spread, (500, 2)) @ [1, 1j]).astype(np.complex64)
    exact = exact_repulsion(points)
    assert np.linalg.norm(grid_repulsion(points) - exact) < error * np.linalg.norm(exact)


def test_a_saved_chart_has_a_title_axis_titles_and_its_note(women):
    absent = pl.DataFrame({"object": ["Zed"], "setting": ["E1"], "value": [0]})
    result = relstore.solve(pl.concat([women, absent]), modes="woman,event", measure="generalized")
    expected = {"Where each woman stands", "Position", "Not drawn: 1 woman without similarities."}
    assert expected <= set(texts(charts.positions(result)))


def test_numbers_are_coloured_by_ranges(result):
    facts = pl.DataFrame({"id": result.ids(), "age": np.arange(18) + 0.5})
    assert parameter(charts.map(result, color="age", attributes=facts), "categories")[::4] == [
        "0.5 to 3.5",
        "15.5 to 17.5",
    ]


def test_the_charts_of_a_series_follow_the_one_who_moved():
    sides = {2020: [1, 1, 1, 1, -1, -1, -1], 2021: [1, 1, 1, -1, -1, -1, -1]}
    rows = [
        (year, who, f"{year}/{bill}", side * (-1) ** bill)
        for year in sides
        for who, side in zip("abcdefg", sides[year], strict=True)
        for bill in range(8)
    ]
    series = relstore.solve(
        pl.DataFrame(rows, ["year", "object", "setting", "value"], orient="row"), time="year", per="year"
    )
    ribbons = charts.flows(series).spec["layer"][0]["data"]["values"]
    assert {(each["cluster"], each["to"], round(each["y2"] - each["y"])) for each in ribbons} == {
        (1, 1, 3),
        (1, 2, 1),
        (2, 2, 3),
    }
    chart = charts.trajectories(series)
    path = [step["y"] for step in chart.spec["layer"][1]["data"]["values"]]
    np.testing.assert_allclose(path, series.trajectories().filter(id="d")["position"], atol=1e-4)
    assert {"d", "2020", "2021"} <= set(texts(chart)) and "2021" in texts(charts.flows(series))
    assert "a" in texts(charts.trajectories(series, highlight="a"))
    with pytest.raises(relstore.RelstoreError, match="no position for the object 'z'"):
        charts.trajectories(series, highlight=["z"])
