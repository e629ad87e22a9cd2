"""A report leaves the user's hands, so it holds only what was asked for."""

from pathlib import Path

import polars as pl
import pytest

import relstore
from relstore.report import write_report

PRIVATE = ("salary", "98765", "diagnosis", "gout")


@pytest.fixture
def staff(women):
    ids = women["object"].unique().sort()
    return pl.DataFrame(
        {
            "id": ids,
            "name": "Mrs " + ids,
            "salary": [98765 + at for at in range(18)],
            "diagnosis": ["gout", "none"] * 9,
            "team": ["the tigers", "the owls", "the owls"] * 6,
        }
    )


def held(*texts):
    page = Path("page.html").read_text("utf-8")
    return [text for text in texts if text in page]


def test_a_plain_report_holds_only_names_and_says_so(cli, store, women, staff, tmp_path):
    store.ingest(women, name="women")
    store.ingest(staff, name="staff", attributes=True)
    store.solve(where="object not in ('Flora', 'the whistleblower')")
    said = cli("report", "page.html", "--db", store.path.absolute()).stderr
    assert held("Mrs Nora", "the tigers", "whistleblower", "Flora", tmp_path.name, *PRIVATE) == ["Mrs Nora"]
    assert "names (from 'name')" in said and "no other attributes" in said
    said = cli("report", "page.html", "--attributes", "TEAM").stderr
    assert held("the tigers", *PRIVATE) == ["the tigers"] and "'team'" in said
    assert "Did you mean 'team'" in cli("report", "page.html", "--attributes", "teem", code=2).output


def test_a_frame_of_attributes_gives_only_what_is_asked_for(women, staff):
    result = relstore.solve(women)
    write_report(result, "page.html", attributes=staff, columns="team")
    assert held("Mrs Nora", "the tigers", *PRIVATE) == ["Mrs Nora", "the tigers"]
    spec = str(relstore.charts.map(result, attributes=staff, color="team").spec)
    assert "the tigers" in spec and not any(text in spec for text in PRIVATE)


def test_only_a_column_that_surely_holds_names_is_shared(store, women, staff):
    store.ingest(women, name="women", modes="member,event")
    store.solve()
    notes = {"description": "note on " + pl.col("id"), "DiagnosisName": "illness of " + pl.col("id")}
    facts = staff.select("id", title="team", **notes)
    store.ingest(facts, name="facts", attributes=True)
    store.export("neighbors", "network.graphml")
    assert "note on" not in Path("network.graphml").read_text("utf-8")
    store.ingest(staff.select("id", member_name="name"), name="more", attributes=True)
    store.report("page.html")
    assert held("note on", "illness of", "the tigers", "Mrs Nora") == ["Mrs Nora"]
    store.report("page.html", names="description")
    assert held("note on", "Mrs Nora") == ["note on"]
    store.report("page.html", names="id")
    assert held("note on", "Mrs Nora") == []


def test_the_page_carries_the_licence_of_its_chart_library(women):
    write_report(relstore.solve(women), "page.html")
    assert len(held("University of Washington Interactive Data Lab", "Redistribution and use in source")) == 2
