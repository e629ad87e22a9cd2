"""Features that meet: following, series, links and placing, on small and degenerate tables."""

import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import relstore

pytestmark = pytest.mark.usefixtures("ready_store")


def links_among(count, seed):
    pairs = np.argwhere(np.random.default_rng(seed).random((count, count)) < 0.2)
    return pl.DataFrame(pairs, ["source", "target"]).filter(pl.col("source") != pl.col("target"))


@pytest.mark.parametrize("options", [{}, {"directed": True, "roles": True}])
@pytest.mark.parametrize("tables", [1, 2])
def test_nodes_placed_with_their_own_links_are_where_they_were(tables, options):
    links = {f"links{seed}": links_among(20, seed) for seed in range(tables)}
    result = relstore.solve(links, **options)
    both = result.place(links).join(result.embeddings(), on="id")
    assert both.height > 15
    np.testing.assert_allclose(both["vector"].to_numpy(), both["vector_right"].to_numpy(), atol=1e-4)


def test_a_new_node_is_listed_even_if_only_another_new_one_links_to_it():
    placed = relstore.solve(links_among(20, 0)).place(pl.DataFrame({"source": [1, 50], "target": [50, 51]}))
    assert placed.select("id", "ties", "unknown_settings").rows() == [(50, 1, 1), (51, 0, 1)]


@pytest.mark.filterwarnings("error")
def test_following_survives_a_table_without_groups(women):
    everyone = women.select("object").unique().join(women.select("setting").unique(), how="cross")
    alike = relstore.solve(everyone, measure="jaccard", follow=relstore.solve(women))
    assert alike.cluster_summary()["size"].to_list() == [18]
    nobody = relstore.solve(everyone)
    assert relstore.solve(women, follow=nobody).clusters().equals(relstore.solve(women).clusters())


def test_a_period_without_links_is_solved_and_a_series_can_be_followed(store, women):
    store.ingest(women.join(pl.DataFrame({"year": [1, 2]}), how="cross"), name="events", time="year")
    friends = pl.DataFrame({"source": ["Evelyn", "Nora"], "target": ["Laura", "Sylvia"], "year": 1})
    store.ingest(friends, name="friends", time="year")
    series = store.solve("events", links="friends", per="time")
    assert series.periods == ["1", "2"]
    assert "Links: 0 links" in repr(series.latest)
    assert relstore.solve(women, follow=series).clusters().equals(series.latest.clusters())


def test_repeating_a_run_keeps_its_name_and_its_carried_numbers(store, cli, women):
    store.ingest(women, name="women")
    store.solve(clusters=3)
    said = cli("solve", "--where", "object not in ('Evelyn', 'Laura')", "--follow", "default", "--name", "b")
    before = store.query("from clusters order by all")
    cli(*shlex.split(said.stderr.partition("To repeat it: relstore")[2].splitlines()[0]))
    assert store.query("from clusters order by all").equals(before)


def test_those_who_all_answer_alike_are_not_said_to_have_equal_values():
    result = relstore.solve(np.array([[1, -1, 1]] * 4))
    assert all("mean answer" in reason for reason in result.entities()["reason"])


def test_a_cut_through_equals_is_not_passed_off_as_groups():
    own = pl.DataFrame({"object": [*range(30)] * 2, "setting": [*range(30), *[-1] * 30]})
    assert "No clear groups" in relstore.solve(own).verdict()[0]
    teams = pl.DataFrame({"object": range(30), "setting": [number // 5 for number in range(30)]})
    assert not relstore.solve(teams).verdict()


def test_appended_rows_are_read_as_the_table_was_and_raw_codes_are_refused(store, cli):
    Path("votes.csv").write_text("who,bill,code,day\na,x,1,2024-01-01\nb,x,6,2024-01-01\nc,x,9,2024-01-01\n")
    Path("more.csv").write_text("day,code,bill,who\n2024-02-01,6,y,a\n")
    columns = {"object": "who", "setting": "bill", "value": "code", "time": "day"}
    store.ingest("votes.csv", recode=["1=1", "6=-1", "9=NA"], **columns)
    append = ("ingest", "more.csv", "--name", "votes", "--append")
    rules = cli(*append, code=2).stderr.partition("Add: ")[2]
    cli(*append, *shlex.split(rules))
    added = store.query("select object, value, time::text from votes where setting = 'y'")
    assert added.rows() == [("a", -1, "2024-02-01")]


def test_commands_say_which_period_they_took_and_why_an_export_is_empty(store, cli, women):
    store.ingest(women.join(pl.DataFrame({"year": [1, 2]}), how="cross"), name="events", time="year")
    store.solve(per="time")
    assert "'default/2', the last period" in cli("describe").stderr
    assert "last period" not in cli("describe", "--run", "default/2").stderr
    said = cli("export", "trajectories", "t.csv").stderr
    assert "last period" not in said and "no rows" not in said
    assert "filled by assess" in cli("export", "significance", "s.csv").stderr


def test_objects_with_one_setting_of_their_own_and_one_in_common_are_stored(store):
    own = pl.DataFrame({"object": [*range(2400)] * 2, "setting": [*range(2400), *[-1] * 2400]})
    store.save(relstore.solve(own, measure="generalized", clusters=1, top=0))
    assert store.query("select count(*) from clusters where mode = 'object'").item() == 2400
