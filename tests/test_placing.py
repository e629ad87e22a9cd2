"""Placing either mode, from Python and from the command line."""

import json

import numpy as np
import polars as pl
import pytest
from conftest import FIXTURES

import relstore


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"measure": "generalized"},
        {"rounds": 2, "weighting": "tfidf"},
        {"measure": "lsa"},
        {"measure": "cosine"},
    ],
)
@pytest.mark.parametrize("file", ["southern_women.csv", "votes.parquet"])
def test_a_setting_placed_with_its_own_ties_is_where_it_was(file, options):
    ties = pl.read_csv(FIXTURES / file) if file.endswith("csv") else pl.read_parquet(FIXTURES / file)
    result = relstore.solve(ties, **options)
    placed = result.place(ties, mode="setting")
    assert placed.select("id", "cluster").equals(result.clusters("setting"))
    nearest = result.neighbors("setting").filter(rank=1)["similarity"]
    np.testing.assert_allclose(placed["similarities"].list.first(), nearest, atol=2e-3)


def test_the_command_reads_a_file_as_its_table_was_read(cli, store, women):
    women.select(woman="object", event="setting").write_csv("women.csv")
    cli("ingest", "women.csv", "--object", "woman", "--setting", "event", "--modes", "woman,event")
    cli("solve")
    pl.DataFrame(
        {"woman": ["new"] * 3 + ["Nora", "Sylvia", "Helen"], "event": ["E1", "E2", "E3"] + ["E15"] * 3}
    ).write_csv("new.csv")
    for mode, id, like in (("woman", "new", "Laura"), ("event", "E15", "E12")):
        rows = json.loads(cli("place", "new.csv", "--mode", mode, "--format", "json").stdout)
        expected = store.result().clusters(mode).filter(id=like)["cluster"].item()
        assert [row["cluster"] for row in rows if row["id"] == id] == [expected]
    assert "No cluster for 3 of 4" in cli("place", "new.csv").output
