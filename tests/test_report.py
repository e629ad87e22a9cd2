import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import relstore
from relstore.charts.entities import Entities
from relstore.report import sections, write_report
from relstore.report.profiles import contrasts, typical_members

MARKUP = "</script><img src=x onerror=alert(1)><!--\"'\\$body"


@pytest.fixture(scope="module")
def browser():
    missing = pytest.fail if os.environ.get("RELSTORE_REQUIRE_BROWSER") == "1" else pytest.skip
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        missing("Chromium is not on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a report. Afterwards, it must have logged nothing and requested nothing but itself."""
    context, trouble = browser.new_context(offline=True), []
    context.set_default_timeout(20_000)

    def opened(file, width=1280):
        page, address = context.new_page(), Path(file).resolve().as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield opened
    context.close()
    assert trouble == []


def data_of(file):
    return json.loads(re.search('type="application/json">(.*?)</script>', Path(file).read_text("utf-8"))[1])


def ties_of(*pairs):
    return pl.DataFrame([tuple(pair) for pair in pairs], ["object", "setting"], orient="row")


def test_the_search_shows_an_entitys_neighbours(cli, store, women, visit):
    store.ingest(women, name="women")
    result = store.solve()
    cli("report", "women.html")
    section = visit("women.html").locator("[data-mode='0']")
    section.locator("input").fill("nor")
    expected = result.similar("Nora")
    assert section.locator(".found h4").inner_text() == "Nora"
    assert section.locator(".found button").all_inner_texts() == expected["neighbor"].to_list()
    shown = [float(text) for text in section.locator(".found td:last-child").all_inner_texts()]
    np.testing.assert_allclose(shown, expected["similarity"], atol=6e-4)
    section.locator(".found button").first.click()
    assert section.locator(".found h4").inner_text() == expected["neighbor"][0]
    section.locator("input").fill("nobody")
    assert section.locator(".found").inner_text() == "Nothing matches."


def test_markup_stays_text(store, women, visit):
    ties = women.with_columns(
        pl.col("object").replace("Pearl", MARKUP), pl.col("setting").replace("E5", MARKUP)
    )
    store.ingest(ties, name="women", modes=("<i>who", "<i>what"))
    sides = ties.select("object").unique().with_columns(pl.col("object").eq(MARKUP).alias("<u>side"))
    sides = sides.with_columns(pl.col("<u>side").replace_strict({True: "<b>odd</b>", False: "__proto__"}))
    store.ingest(sides, name="sides", attributes=True)
    store.solve(name="<s>run", method="average")
    store.report("page.html", attributes="<u>side")
    page = visit("page.html")
    section = page.locator("[data-mode='0']")
    section.locator("select").select_option(label="<u>side")
    chart = section.locator(".chart").first
    chart.locator(".role-legend").get_by_text("<b>odd</b>").wait_for()
    assert chart.locator(".role-legend text").all_text_contents() == ["<b>odd</b>", "__proto__", "<u>side"]
    point = chart.locator(".layer_0_marks path[fill='#e69f00']")
    point.hover()
    assert page.locator("#vg-tooltip-element").inner_text() == f"{MARKUP} · <u>side: <b>odd</b>"
    point.click()
    assert section.locator(".found h4").inner_text() == MARKUP
    assert page.title() == "women: run <s>run"
    assert page.locator("td", has_text=MARKUP).count()
    assert page.locator("img, b, i, u, s").count() == 0


def test_a_chart_can_be_saved_from_the_page(women, visit):
    write_report(relstore.solve(women), "page.html")
    page = visit("page.html")
    with page.expect_download() as download:
        page.get_by_role("button", name="PNG").first.click()
    assert Path(download.value.path()).read_bytes().startswith(b"\x89PNG")


FRIENDS = pl.DataFrame(
    {
        "source": ["Evelyn", "Laura", "Nora", "New", "Far"],
        "target": ["Laura", "Ruth", "Flora", "Nora", "Away"],
    }
)
RING = pl.DataFrame({"source": list("aabcddeg"), "target": list("bccdeffa")})
# Each case gives the number of charts: map, similarities, positions and dendrogram by mode, and two by relation.
RUNS = {
    **{m: (lambda w, m=m: relstore.solve(w, measure=m), 6) for m in ("pearson", "cosine", "jaccard", "lsa")},
    **{
        hybrid: (lambda w, hybrid=hybrid: relstore.solve(w, links=FRIENDS, hybrid=hybrid, rounds=2), 8)
        for hybrid in ("combined", "context", "smooth")
    },
    "ward": (lambda w: relstore.solve(w, method="ward"), 10),
    "blockmodel": (lambda w: relstore.solve(w, method="blockmodel"), 8),
    "one cluster": (lambda w: relstore.solve(w, clusters=1, top=0), 8),
    "not converged": (lambda w: relstore.solve(w, max_rounds=2), 8),
    "undirected": (lambda w: relstore.solve(RING), 5),
    "directed": (lambda w: relstore.solve(RING, directed=True), 8),
    "three modes": (
        lambda w: relstore.solve(
            {"a": w, "b": FRIENDS.rename({"source": "object", "target": "idol"})},
            setting={"a": "setting", "b": "idol"},
        ),
        13,
    ),
    "two by two": (lambda w: relstore.solve(ties_of("ax", "by"), method="average"), 10),
    "one object": (lambda w: relstore.solve(ties_of("ax", "ay"), measure="cosine"), 5),
    "one side undefined": (
        lambda w: relstore.solve(
            ties_of("ax", "ay").with_columns(value=pl.Series([1, 2])), measure="pearson"
        ),
        2,
    ),
}


@pytest.mark.parametrize("kind", RUNS)
def test_every_kind_of_run_has_its_charts(women, kind):
    solve, count = RUNS[kind]
    result = solve(women)
    write_report(result, "page.html")
    assert len(data_of("page.html")["charts"]) == count
    assert ("Not converged" in Path("page.html").read_text("utf-8")) == (kind == "not converged")


@pytest.mark.parametrize("kind", RUNS)
def test_every_kind_of_run_draws_on_a_phone(women, visit, kind):
    solve, count = RUNS[kind]
    write_report(solve(women), "page.html")
    page = visit("page.html", width=360)
    assert page.locator(".chart svg").count() == count
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_undefined_entity_is_found_with_its_reason(women, visit):
    absent = pl.DataFrame({"object": ["Zed"], "setting": ["E1"], "value": [0]})
    write_report(relstore.solve(pl.concat([women, absent])), "page.html")
    section = visit("page.html").locator("[data-mode='0']")
    section.locator("input").fill("Zed")
    assert "no ties" in section.locator(".found").inner_text()
    assert "Not drawn: 1 object" in section.locator("figcaption").first.inner_text()


def test_a_large_run_is_sampled_and_says_so(monkeypatch):
    random, objects = np.random.default_rng(0), np.repeat(np.arange(6000), 4)
    ties = pl.DataFrame(
        {"object": objects, "setting": random.integers(0, 10, len(objects)) + objects % 3 * 8}
    )
    result = relstore.solve(ties.unique(), measure="lsa", dimensions=5, clusters=25)
    monkeypatch.setattr(sections, "_SEARCH_BYTES", 300_000)
    write_report(result, "page.html")
    page, known = Path("page.html").read_text("utf-8"), data_of("page.html")["modes"][0]
    assert re.search(r"A random sample of [34],\d+ of 6,000 objects", page)
    assert f"The search covers a sample of {len(known['rows']):,} of 6,000" in page
    assert "the 20 largest of 25 clusters" in page
    assert len(json.dumps(known | {"colorings": []}, separators=",:")) < 300_000
    for at in (0, len(known["rows"]) - 1):
        expected = result.similar(int(known["ids"][at]))["neighbor"].to_list()
        assert [int(known["ids"][other]) for other in known["neighbors"][at]] == expected


def test_typical_members_and_distinctive_settings(women):
    result = relstore.solve(women, rounds=2, clusters=2)
    entities, matrix, settings = Entities.of(result, None), result.matrix(), result.ids("setting")
    clusters = result.clusters()
    table = women.pivot("setting", index="object", values="value").fill_null(0)
    table = clusters.join(table, left_on="id", right_on="object", maintain_order="left")[settings.to_list()]
    profiles = zip(typical_members(entities), contrasts(entities, result.run.ties.relations[0]), strict=True)
    for cluster, (members, contrast) in enumerate(profiles, 1):
        inside = (clusters["cluster"] == cluster).to_numpy()
        means = matrix[:, inside].mean(axis=1)
        np.testing.assert_allclose(means[members], np.sort(means[inside])[::-1][:5], atol=1e-4)
        gaps = table.to_numpy()[inside].mean(axis=0) - table.to_numpy()[~inside].mean(axis=0)
        np.testing.assert_allclose(contrast.inside - contrast.outside, np.sort(gaps)[::-1][:5])
        np.testing.assert_allclose(gaps[contrast.columns], np.sort(gaps)[::-1][:5])


def test_names_and_colours_come_from_every_attribute_table(store, women):
    store.ingest(women, name="women")
    store.ingest(
        pl.DataFrame({"id": ["Nora", "Ruth"], "name": ["N. F.", None], "age": [1, 2]}),
        name="a",
        attributes=True,
    )
    store.ingest(pl.DataFrame({"id": ["Nora", "Myra"], "age": [3, 4]}), name="b", attributes=True)
    store.solve()
    store.report("page.html", attributes="a.age,b.age")
    known = data_of("page.html")["modes"][0]
    assert [each["title"] for each in known["colorings"]] == ["Cluster", "age", "age (b)"]
    assert {id: name for id, name in zip(known["ids"], known["names"], strict=True) if name} == {
        "Nora": "N. F."
    }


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
    assert "Evelyn" in data_of("relstore-demo-2.html")["modes"][0]["ids"]
