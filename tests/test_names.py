"""`similar` and `explain` by name."""

import json

import polars as pl
import pytest

import relstore

TITLES = {
    "E1": "Toy Story (1995)",
    "E2": "Toy Story 2 (1999)",
    "E3": "Amélie",
    "E4": "Hamlet (1948)",
    "E5": "Hamlet (1996)",
    "E6": "Apollo 13",
    "E7": "E8",
    "gone": "Story of a film that nobody saw",
}


@pytest.fixture
def result(store, women):
    store.ingest(women, name="seen", modes="viewer,film")
    titles = pl.DataFrame({"id": TITLES.keys(), "title": TITLES.values()})
    store.ingest(titles, name="films", attributes=True, mode="film")
    return store.solve(measure="cosine")


def test_a_name_finds_its_entity_in_any_mode(result, store):
    names = {"toy story": "E1", "2 story": "E2", "AMELIE": "E3", "hamlet, 1996": "E5", "E8": "E8"}
    for name, id in names.items():
        assert result.similar(name, mode="film").equals(result.similar(id, mode="film"))
    assert store.result().explain("amelie", "apollo").equals(result.explain("E3", "E6", "film"))
    for unknown in ("13", "nobody saw", "%"):
        with pytest.raises(relstore.InputError, match="has no viewer"):
            result.similar(unknown)


@pytest.mark.parametrize("top", [3, 13])
def test_the_command_says_whom_it_found_and_counts_ties(result, cli, women, top):
    shown = cli("similar", "toy story", "--top", top, "--format", "json")
    assert "'Toy Story (1995)' (id 'E1'), with 3 ties" in shown.stderr
    rows = json.loads(shown.stdout)
    assert len(rows) > 2
    assert [row["ties"] for row in rows] == [women.filter(setting=row["neighbor"]).height for row in rows]


def test_an_ambiguous_name_is_listed(result, cli):
    message = cli("explain", "hamlet", "amelie", code=1).stderr
    assert "'Hamlet (1996)' (id 'E5'), 'Hamlet (1948)' (id 'E4')" in message
