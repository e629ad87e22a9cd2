"""The report as its reader uses it. Browsers are slow, so each opens few pages, and a test does several things."""

import io
import re
import time

import numpy as np
import polars as pl
import pypdfium2
import pytest
from browsers import Chromium, Firefox, until

import relstore
from relstore.report import write_report

MARKUP = "</script><img src=x onerror=alert(1)><!--\"'\\$body"
NAMES = ["SNOWE, Olympia Jean", "Revere.Paul", "Søren Łukasz", "=1+1", MARKUP]
MAP = ".map canvas"


def votes(years=(2020,)):
    """Two camps of 12. Member 1000 changes camp in 2022."""
    random = np.random.default_rng(0)
    rows = [
        (
            year,
            member,
            f"{year}/{bill}",
            (-1) ** (member + bill + (member == 1000 and year >= 2022) + (random.random() < 0.1)),
        )
        for year in years
        for member in range(1000, 1024)
        for bill in range(24)
    ]
    return pl.DataFrame(rows, ["year", "member", "bill", "value"], orient="row")


@pytest.fixture(scope="module", params=[Chromium, Firefox])
def browser(request, tmp_path_factory):
    opened = request.param(tmp_path_factory.mktemp("browser"))
    yield opened
    opened.close()


@pytest.fixture(scope="module")
def result():
    return relstore.solve(votes(), object="member", setting="bill", value="value", method="average").assess(
        draws=19
    )


@pytest.fixture(scope="module")
def file(result, tmp_path_factory):
    facts = pl.DataFrame(
        {"id": range(1000, 1024), "name": NAMES + [None] * 19, "<u>party": ["<b>red</b>", "__proto__"] * 12}
    )
    file = tmp_path_factory.mktemp("report") / "page.html"
    write_report(result, file, attributes=facts, columns="<u>party")
    return file


@pytest.fixture
def page(browser, file):
    """The report with nothing chosen. It must log nothing, and request nothing but itself."""
    if browser.run("location.href").startswith(file.as_uri()):
        browser.run("void (location.hash = '')")
        browser.settle()
    else:
        browser.open(file)
    yield browser
    assert browser.trouble == []


def chromium_only(browser):
    if not isinstance(browser, Chromium):
        pytest.skip("Once is enough")


def search(page, text):
    box = "[...document.querySelectorAll('input')].find((each) => each.checkVisibility())"
    page.run(
        f"((box) => {{ box.focus(); box.value = {text!r}; box.dispatchEvent(new Event('input')); }})({box})"
    )
    return page.each(".matches li > span:first-child")


def selected(page):
    return page.each(".selection h3")


def test_the_search_takes_words_in_any_order_and_admits_a_missing_id(page):
    for typed, name in zip(("olympia snowe", "paul revere", "lukasz SOREN"), NAMES, strict=False):
        assert [match.startswith(name) for match in search(page, typed)] == [True]
    assert len(search(page, "101")) == 8
    assert "No member on this page has the id 101." in page.each(".results p")[0]
    page.type("Enter")
    assert selected(page) == []
    page.type("7", "Enter")
    assert selected(page) == ["1017"] and page.run("document.activeElement.type") == "search"


def test_one_selection_is_named_in_every_chart(page, result):
    assert page.each(".chart svg", "each.textContent.includes('Nearest to')") == [False] * len(
        page.each(".chart svg")
    )
    search(page, "snowe")
    page.type("Enter")
    alike = result.similar(1000).filter(pl.col("similarity") > 0)
    shown = [float(text) for text in page.each(".selection td:last-child")]
    np.testing.assert_allclose(shown, alike["similarity"], atol=6e-4)
    facts = dict(zip(page.each(".selection dt"), page.each(".selection dd"), strict=True))
    expected = result.entities().filter(id=1000).select("position", "position_low", "position_high").row(0)
    np.testing.assert_allclose(
        [float(x) for x in re.findall(r"-?\d\.\d+", facts["Position"].replace("−", "-"))],
        expected,
        atol=0.006,
    )
    assert facts["<u>party"] == "<b>red</b>"
    marks = "[...each.querySelectorAll('.role-mark text')].some((text) => text.textContent.includes('SNOWE'))"
    marked = dict(zip(page.each("figure:has(.chart) h3"), page.each(".chart", marks), strict=True))
    assert len(marked) >= 5 and all(
        is_marked or title.startswith("Why") for title, is_marked in marked.items()
    )
    assert page.each(".members .selected td:first-child") in ([], NAMES[:1])


def test_the_map_forgives_pointing_and_zooms(page):
    left, top, width, height = page.box(MAP)
    spots = ((left + width * x / 16, top + height / 2) for x in range(1, 16))
    spot = next(spot for spot in spots if page.mouse([spot]) or page.each(".tip strong"))
    (name,) = page.each(".tip strong")
    page.mouse([spot], down=True)
    page.settle()
    assert selected(page) == [name]

    def picture():
        page.settle()
        return page.run("document.querySelector('canvas').toDataURL()")

    time.sleep(0.35)  # straight after a scroll, the wheel scrolls on
    page.wheel(spot, -400)
    until(lambda: float(page.each(".map", "each.dataset.zoomed ?? 1")[0]) > 1.5, "the zoom")
    zoomed = picture()
    page.mouse([spot, (spot[0] + 30, spot[1]), (spot[0] + 60, spot[1] + 10)], down=True)
    assert picture() != zoomed and selected(page) == [name]
    page.click("[data-zoom=home]")
    assert page.each(".map", "each.dataset.zoomed") == ["1.00"]


def test_the_keyboard_reaches_dots_and_keeps_its_place(page):
    page.run("document.querySelector('canvas').focus()")
    page.type("ArrowRight")
    first = selected(page)
    page.type("ArrowDown")
    assert len(first) == 1 and selected(page) not in ([], first)
    neighbor = page.each(".selection button")[0]
    page.run("document.querySelector('.selection button').focus()")
    page.type("Enter")
    assert selected(page) == [neighbor] == [page.run("document.activeElement.textContent")]


def test_back_restores_the_menu_and_the_charts_together(page, file):
    def coloring():
        return (
            page.each(".coloring", "each.value"),
            page.each(".legend li"),
            page.each(".role-legend text")[:2],
        )

    by_group = coloring()
    page.run("document.querySelector('.coloring').focus()")
    page.type("ArrowDown")
    by_party = coloring()
    assert by_party == (["<u>party"], ["<b>red</b>", "__proto__"], ["<b>red</b>", "__proto__"])
    page.visit("about:blank")
    for expected in (by_party, by_group):
        page.back()
        until(lambda expected=expected: page.each(".coloring", "each.value") == expected[0], "the menu")
        page.settle()
        assert coloring() == expected


def test_members_are_sorted_and_downloaded(page, result):
    number = result.clusters().filter(id=1003)["cluster"].item()
    page.click(f"[data-list='{number}']")
    page.click(".members th:nth-child(5) button")
    positions = [float(text.replace("−", "-")) for text in page.each(".members td:nth-child(5)")]
    assert len(positions) == 12 and positions == sorted(positions, reverse=True)
    name, content = page.saved_file("[data-download]")
    members = pl.read_csv(io.BytesIO(content))
    assert name == f"members in group {number}.csv"
    assert sorted(members["id"]) == result.clusters().filter(cluster=number)["id"].to_list()
    assert set(members["name"].drop_nulls()) == {"Revere.Paul", "'=1+1"}


def test_a_saved_chart_has_its_title_and_only_the_readers_selection(page):
    name, content = page.saved_file(".explorer [data-save=svg]")
    picture = content.decode()
    assert (
        name.endswith(".svg")
        and "Members that are alike lie close together</text>" in picture
        and "t-SNE" in picture
    )
    assert picture.count('opacity="0.95"') == 24 and 'stroke-width="2.2"' not in picture
    search(page, "snowe")
    page.type("Enter")
    picture = page.saved_file("figure:has(.chart) [data-save=svg]")[1].decode()
    assert ">Position</text>" in picture and picture.count('stroke-width="2.2"') == 1
    assert page.saved_file(".explorer [data-save=png]")[1].startswith(b"\x89PNG")


def test_markup_stays_text(page):
    search(page, "onerror")
    page.type("Enter")
    assert selected(page) == [MARKUP] and page.run("document.querySelectorAll('img, b, u').length") == 0


@pytest.mark.parametrize(("width", "landscape"), [(500, False), (900, False), (1600, True)])
def test_printing_clips_nothing(page, width, landscape):
    page.resize(width)
    redrawn = "Math.abs(each.firstChild.width.baseVal.value - each.clientWidth) < 2"
    until(lambda: all(page.each(".chart", redrawn)), "the charts to fit")
    assert page.run("document.documentElement.scrollWidth <= innerWidth")
    labels = page.each(".chart text", "getComputedStyle(each).opacity > 0 ? each.textContent : ''")
    labels += page.each(".members th, .crossing td")
    printed = ""
    for sheet in pypdfium2.PdfDocument(page.pdf(landscape)):
        text = sheet.get_textpage()
        printed += text.get_text_bounded(left=20, right=sheet.get_width() - 20)
        assert max(text.get_charbox(at)[2] for at in range(text.count_chars())) < sheet.get_width() - 20
    page.resize(1280)
    printed = "".join(printed.split())
    assert [label for label in labels if "".join(label.split()) not in printed] == []


def test_a_large_page_on_a_phone_says_what_it_lacks(browser, store, monkeypatch, tmp_path):
    chromium_only(browser)
    objects = np.repeat(np.arange(3000), 4)
    settings = np.random.default_rng(0).integers(0, 10, len(objects)) + objects % 3 * 8
    store.ingest(pl.DataFrame({"object": objects * 7919, "setting": settings}).unique(), name="ties")
    store.solve(measure="lsa", dimensions=5, clusters=3)
    for module, name, value in (
        ("sections", "POINTS", 200),
        ("packing", "_PLAIN_UP_TO", 0),
        ("page", "_MOST_BYTES", 0),
    ):
        monkeypatch.setattr(f"relstore.report.{module}.{name}", value)
    store.report("large.html")
    browser.open(tmp_path / "large.html", width=360)
    assert browser.run("document.documentElement.scrollWidth") == 360
    search(browser, "500")
    said = browser.each(".results p")[0]
    assert re.search(r"id 500\. This page lists \d+ of the 3,000 objects", said)
    assert "relstore similar 500 --run default --mode object --db relstore.duckdb" in said
    browser.type("Escape")
    browser.click(".traits button")
    assert browser.each("h1")[0].startswith("26 settings") and len(selected(browser)) == 1
    assert browser.trouble == []


def test_a_series_shows_who_moved_and_marks_the_selection(browser, tmp_path):
    chromium_only(browser)
    series = relstore.solve(
        votes(range(2020, 2024)), object="member", setting="bill", value="value", time="year", per="year"
    )
    write_report(series, "series.html")
    browser.open(tmp_path / "series.html", "id=1005")
    assert browser.each("h1") == ["24 members fall into 2 groups in 2023"]
    assert browser.each(".moves td:first-child, .moves td:last-child") == ["2022", "1000"]
    assert browser.each("section:has(.moves) .chart", "each.textContent.includes('1005')") == [True, True]
    assert browser.trouble == []
