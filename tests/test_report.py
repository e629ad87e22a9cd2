"""What the report's file holds. test_report_browser.py tries it in browsers."""

import base64
import gzip
import json
import re
from pathlib import Path

import polars as pl
import pytest
from literal import long, planted

import relstore
from relstore.report import write_report

pytestmark = pytest.mark.usefixtures("ready_store")


def data_of(name, file="page.html"):
    kind, text = re.search(
        f'id="{name}" type="application/(json|gzip)">(.*?)</script>', Path(file).read_text("utf-8")
    ).groups()
    return json.loads(text if kind == "json" else gzip.decompress(base64.b64decode(text)))


def text_of(tag, file="page.html"):
    """The words in the first element with this tag."""
    found = re.search(f"<{tag}[ >].*?</{tag}>", Path(file).read_text("utf-8"), re.DOTALL).group()
    return " ".join(re.sub("<[^>]*>", " ", found).split())


def ties_of(*pairs):
    return pl.DataFrame([tuple(pair) for pair in pairs], ["object", "setting"], orient="row")


FRIENDS = pl.DataFrame(
    {
        "source": ["Evelyn", "Laura", "Nora", "New", "Far"],
        "target": ["Laura", "Ruth", "Flora", "Nora", "Away"],
    }
)
RING = pl.DataFrame({"source": list("aabcddeg"), "target": list("bccdeffa")})
THIRD_MODE = {"a": "setting", "b": "idol"}
RUNS = {
    **{
        measure: lambda w, m=measure: relstore.solve(w, measure=m)
        for measure in ("pearson", "jaccard", "lsa")
    },
    **{
        hybrid: lambda w, h=hybrid: relstore.solve(w, links=FRIENDS, hybrid=h, rounds=2)
        for hybrid in ("combined", "smooth")
    },
    "ward": lambda w: relstore.solve(w, method="ward"),
    "one cluster": lambda w: relstore.solve(w, clusters=1, top=0),
    "not converged": lambda w: relstore.solve(w, max_rounds=2),
    "undirected": lambda w: relstore.solve(RING),
    "directed": lambda w: relstore.solve(RING, directed=True),
    "three modes": lambda w: relstore.solve(
        {"a": w, "b": FRIENDS.rename({"source": "object", "target": "idol"})}, setting=THIRD_MODE
    ),
    "two by two": lambda w: relstore.solve(ties_of("ax", "by"), method="average", measure="generalized"),
    "one object": lambda w: relstore.solve(ties_of("ax", "ay"), measure="cosine"),
    "one side undefined": lambda w: relstore.solve(
        ties_of("ax", "ay").with_columns(value=pl.Series([1, 2])), measure="pearson"
    ),
}


@pytest.mark.parametrize("kind", RUNS)
def test_every_kind_of_run_lists_its_groups(women, kind):
    result = RUNS[kind](women)
    write_report(result, "page.html")
    for place, mode in enumerate(result.modes):
        columns, clusters = data_of(f"roster-{place}")["columns"], result.clusters(mode).fill_null(0)
        assert list(zip(columns["id"], columns["cluster"], strict=True)) == clusters.rows()
        assert len(data_of(f"view-{place}")["map"]["x"]) == (clusters["cluster"] > 0).sum()
    assert ("not converged" in text_of("header")) == (kind == "not converged")


def test_the_page_opens_with_the_finding_in_the_users_words(women):
    ties = women.select(WomanID="object", event="setting")
    write_report(relstore.solve(ties, object="WomanID", setting="event", measure="generalized"), "page.html")
    opening = text_of("header")
    assert opening.startswith("18 women fall into 2 groups They are grouped by their ties to 14 events.")
    assert not re.search("mode|object|rank|collapsed", opening, re.IGNORECASE)


def test_opposites_are_no_neighbours(women):
    result = relstore.solve(women, measure="generalized")
    write_report(result, "page.html")
    ids, details = data_of("roster-0")["columns"]["id"], data_of("details-0")
    listed = [(ids[at], ids[other]) for at, near in enumerate(details["neighbors"]) for other in near]
    alike = result.neighbors().filter(pl.col("similarity") > 0)
    assert listed == alike.select("id", "neighbor").rows() and len(listed) < result.neighbors().height


def test_a_card_has_the_traits_and_typical_members_of_the_result(women):
    result = relstore.solve(women)
    write_report(result, "page.html")
    trait = result.cluster_traits().row(0, named=True)
    assert f"{trait['trait']} {trait['share_in']:.0%} {trait['share_out']:.0%}" in text_of("article")
    assert " ".join(result.typical_members().filter(cluster=1)["id"]) in text_of("article")


def test_groups_are_counted_against_an_attribute_whose_colours_match_theirs(women):
    result = relstore.solve(women, clusters=2)
    sides = result.clusters().select("id", side=pl.when(cluster=2).then(pl.lit("a")).otherwise(pl.lit("b")))
    sides[sides["side"].index_of("a"), "side"] = "b"
    write_report(result, "page.html", attributes=sides, columns="side")
    first, second = result.cluster_summary()["size"]
    assert (
        text_of("table")
        == f"side 1 2 All b {first} 1 {first + 1} a · {second - 1} {second - 1} All {first} {second} 18"
    )
    by_group, by_side = data_of("view-0")["colorings"]
    assert by_side["colors"] == by_group["colors"][::-1]


def test_an_undefined_entity_is_listed_with_its_reason(women):
    absent = pl.DataFrame({"object": ["Zed"], "setting": ["E1"], "value": [0]})
    write_report(relstore.solve(pl.concat([women, absent]), measure="generalized"), "page.html")
    assert data_of("roster-0")["columns"]["reason"][-1].startswith("no ties")
    assert "Not drawn: 1 object" in text_of("figcaption")


def test_a_large_run_keeps_to_its_budget_and_lists_members_first(monkeypatch):
    matrix, _ = planted(3, 4000, 30, inside=0.5, outside=0.05)
    result = relstore.solve(long(matrix), measure="lsa", dimensions=5, clusters=25)
    monkeypatch.setattr("relstore.report.sections.POINTS", 500)
    monkeypatch.setattr("relstore.report.packing._PLAIN_UP_TO", 0)
    write_report(result, "page.html")
    budget = Path("page.html").stat().st_size - 100_000
    monkeypatch.setattr("relstore.report.page._MOST_BYTES", budget)
    write_report(result, "page.html")
    assert Path("page.html").stat().st_size < budget + 2000  # the frame of the page is not counted
    assert re.search(r"A random sample of \d+ of", text_of("figcaption")) and "5 smaller groups" in text_of(
        "aside"
    )
    ids, details = data_of("roster-0")["columns"]["id"], data_of("details-0")
    assert len(ids) == len(result.ids()) > len(details["places"]) > 500
    for at in (0, -1):
        expected = result.similar(ids[details["places"][at]])["neighbor"].cast(pl.String).to_list()
        assert [ids[other] for other in details["neighbors"][at]] == expected


def test_names_and_attributes_come_from_several_tables(cli, store, women):
    store.ingest(women, name="women")
    store.ingest(
        pl.DataFrame({"id": ["Nora", "Ruth"], "name": ["N. F.", None], "age": [1, 2]}),
        name="a",
        attributes=True,
    )
    store.ingest(pl.DataFrame({"id": ["Nora", "Myra"], "age": [3, 4]}), name="b", attributes=True)
    store.solve()
    assert "'a.age', 'b.age'" in cli("report", "page.html", "--attributes", "age", code=2).output
    store.report("page.html", attributes="a.age,b.age")
    roster = data_of("roster-0")
    nora = roster["columns"]["id"].index("Nora")
    assert [(each["title"], each["values"][nora]) for each in roster["attributes"]] == [
        ("age", 1),
        ("age (b)", 3),
    ]
    assert list(filter(None, roster["columns"]["name"])) == [roster["columns"]["name"][nora]] == ["N. F."]


def test_a_stored_series_shows_its_last_period_and_one_period_only_itself(store, women):
    store.ingest(pl.concat(women.with_columns(year=year) for year in (1999, 2000)), name="women", time="year")
    store.solve(per="year", name="years")
    store.report("page.html", run="years")
    assert text_of("h1").endswith("in 2000") and data_of("view-0")["periods"] == ["1999", "2000"]
    assert data_of("details-0")["history"]["x"] == [[0, 1]] * 18
    store.report("page.html", run="years/1999")
    assert text_of("h1").endswith("in 1999") and data_of("view-0")["periods"] is None


def test_a_report_replaces_only_a_page(cli, store, women):
    store.ingest(women, name="women")
    store.solve()
    Path("ties.csv").write_text("mine")
    assert ".html" in cli("report", "ties.csv", code=2).output
    assert Path("ties.csv").read_text() == "mine"
    assert "Could not write" in cli("report", "missing/page.html", code=1).output
    cli("report", "page.html", "--run", "other", code=1)
    assert not Path("page.html").exists()


def test_the_demo_shows_the_groups_and_spares_other_files(cli):
    Path("relstore-demo.html").write_text("mine")
    for _ in range(2):
        outcome = cli("demo")
        assert "Brenda, Charlotte, Eleanor, Evelyn" in outcome.stdout
        assert "relstore-demo-2.html" in outcome.stderr
    assert Path("relstore-demo.html").read_text() == "mine"
    assert "Evelyn" in data_of("roster-0", "relstore-demo-2.html")["columns"]["id"]
    assert text_of("h1", "relstore-demo-2.html") == "18 women fall into 2 groups"
