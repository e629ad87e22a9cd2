"""The same table gives the same result in whatever form Python holds it."""

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse

import relstore
from relstore.errors import InputError
from relstore.ingest.formats import as_polars, from_frame
from relstore.ingest.tidy import Layout, tidy

MATRIX = np.array([[2, 1, 0, 0], [1, 3, 0, 0], [0, 1, 1, 0], [0, 0, 4, 1], [0, 0, 1, 2]])
TIES = [(int(row), int(column), float(MATRIX[row, column])) for row, column in np.argwhere(MATRIX)]
LONG = pl.DataFrame(TIES, schema=["object", "setting", "value"], orient="row")
FRIENDS = nx.Graph([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)])


def bipartite():
    graph = nx.Graph()
    graph.add_nodes_from("0123", bipartite=1)
    graph.add_nodes_from(["o0", "o1", "o2", "o3", "o4"], bipartite=0)
    graph.add_weighted_edges_from((f"o{row}", str(column), value) for row, column, value in TIES)
    return graph


RELATIONS = {
    "pandas": lambda: LONG.to_pandas(),
    "pandas, shuffled": lambda: LONG.to_pandas().sample(frac=1, random_state=0),
    "pandas with nullable types": lambda: LONG.to_pandas().convert_dtypes().astype({"setting": "category"}),
    "pandas with an index": lambda: LONG.to_pandas().set_index(["object", "setting"]),
    "a pandas series": lambda: (
        LONG.to_pandas()
        .rename(columns=str.upper)
        .groupby(["OBJECT", "SETTING"])["VALUE"]
        .sum()
        .rename_axis(["a", "b"])
        .rename("n")
    ),
    "a pandas pivot": lambda: LONG.to_pandas().pivot(index="object", columns="setting", values="value"),
    "a bare pandas matrix": lambda: pd.DataFrame(MATRIX),
    "PyArrow": lambda: LONG.to_arrow(),
    "DuckDB": lambda: duckdb.sql(f"from (values {str(TIES)[1:-1]}) t(object, setting, value)"),
    "NumPy": lambda: MATRIX,
    "SciPy array": lambda: sparse.coo_array(MATRIX),
    "SciPy matrix": lambda: sparse.csc_matrix(MATRIX),
    "NetworkX": bipartite,
}
LINKS = {
    "pandas": lambda: nx.to_pandas_edgelist(FRIENDS),
    "pandas adjacency": lambda: nx.to_pandas_adjacency(FRIENDS),
    "named adjacency": lambda: nx.to_pandas_adjacency(nx.relabel_nodes(FRIENDS, str)),
    "NumPy": lambda: nx.to_numpy_array(FRIENDS),
    "SciPy": lambda: nx.to_scipy_sparse_array(FRIENDS),
    "NetworkX": lambda: FRIENDS,
}


def pairs(result):
    ids = pl.col("a", "b").cast(pl.String).str.strip_prefix("o")
    return result.similarities().with_columns(ids).sort("a", "b")


@pytest.fixture(scope="module")
def expected():
    links = pl.DataFrame(list(FRIENDS.edges), schema=["source", "target"], orient="row")
    solves = {"relation": (LONG, None), "links": (links, None), "hybrid": (LONG, links)}
    return {name: pairs(relstore.solve(ties, links=more, rounds=2)) for name, (ties, more) in solves.items()}


@pytest.mark.parametrize("route", RELATIONS)
def test_a_relation_by_every_route(route, expected, store, ready_store):
    assert_frame_equal(
        pairs(relstore.solve(RELATIONS[route](), rounds=2)), expected["relation"], abs_tol=1e-5
    )
    store.ingest(RELATIONS[route](), name="t")
    rows = store.query(
        "select ltrim(object, 'o')::int, setting::int, value from t where value <> 0 order by all"
    )
    assert rows.rows() == TIES


@pytest.mark.parametrize("route", LINKS)
def test_links_by_every_route(route, expected):
    assert_frame_equal(
        pairs(relstore.solve(LINKS[route](), links=True, rounds=2)), expected["links"], abs_tol=1e-5
    )
    hybrid = relstore.solve(LONG, links=LINKS[route](), rounds=2)
    assert_frame_equal(pairs(hybrid), expected["hybrid"], abs_tol=1e-5)


def test_other_calls_take_other_frames():
    result = relstore.solve(MATRIX, rounds=2, clusters=2)
    placed = result.place(LONG).select("cluster", "neighbors")
    for new in (LONG.to_pandas(), MATRIX, sparse.csr_array(MATRIX)):
        assert_frame_equal(result.place(new).select("cluster", "neighbors"), placed)
    labels = ["x", "x", "y", "y", "y"]
    scores = result.evaluate(pl.DataFrame({"id": range(5), "label": labels}))
    for given in (pd.Series(labels), np.array(labels), pd.DataFrame({"id": range(5), "label": labels})):
        assert_frame_equal(result.evaluate(given), scores)


def test_entities_without_ties_stay_listed():
    graph = nx.DiGraph([("a", "b"), ("b", "a")])
    graph.add_node("alone")
    table = tidy(from_frame(graph), Layout())
    assert table.directed and table.placeholders == 1 and "alone" in table.frame["source"]
    frame = tidy(from_frame(sparse.csr_array([[1, 0, 0], [0, 0, 0]])), Layout()).frame
    assert (set(frame["object"]), set(frame["setting"]), frame["value"].sum()) == ({0, 1}, {0, 1, 2}, 1)


def test_python_ids_of_mixed_types_stay_apart():
    ids = [9007199254740993, 9007199254740992, 1.5, "x", (1, "a|b"), 10**30]
    texts = ["9007199254740993", "9007199254740992", "1.5", "x", "1|a\\|b", str(10**30)]
    assert as_polars(pd.DataFrame({"id": pd.Series(ids, dtype=object)}))["id"].to_list() == texts
    with pytest.raises(InputError, match="spelled alike"):
        from_frame(nx.Graph([(1, "1")]))


def test_a_matrix_of_links_must_be_square_and_say_its_direction():
    with pytest.raises(InputError, match="no square matrix"):
        relstore.solve(MATRIX, links=True)
    with pytest.raises(InputError, match="directed=True"):
        relstore.solve(np.array([[0, 1, 0], [2, 0, 1], [0, 0, 0]]), links=True)


def test_pandas_times_categories_and_missing_values():
    days = pd.to_datetime(["2025-04-03 01:00", "2025-04-04 01:00"])
    frame = pd.DataFrame({"object": pd.Categorical(["a", "a"]), "setting": "x", "value": pd.array([2, None])})
    for times in (days, days.tz_localize("UTC").tz_convert("Asia/Tokyo")):
        table = tidy(from_frame(frame.assign(day=times)), Layout(time="day"))
        assert table.frame.rows() == [("a", "x", 2, days[0])]
