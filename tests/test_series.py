"""Series and --follow, against planted histories."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import relstore
from relstore.series.periods import periods_of
from relstore.storage import saving

pytestmark = pytest.mark.usefixtures("ready_store")

ISSUES = 60


def votes(parties_by_year, noise=0.15, seed=0):
    """Each party has its own line on each issue. A member of party None follows any party's, by the toss of a coin."""
    random, frames = np.random.default_rng(seed), []
    for year, parties in parties_by_year.items():
        lines = random.choice([-1, 1], (4, ISSUES))
        lines[1] = -lines[0]
        for member, party in parties.items():
            line = lines[random.integers(2, size=ISSUES) if party is None else party, np.arange(ISSUES)]
            cast = line * random.choice([1, -1], ISSUES, p=[1 - noise, noise])
            issues = [f"{year}-{number}" for number in range(ISSUES)]
            frames.append(pl.DataFrame({"object": member, "setting": issues, "value": cast, "year": year}))
    return pl.concat(frames)


def chamber(*sizes):
    return {f"m{number}": int(party) for number, party in enumerate(np.repeat(range(len(sizes)), sizes))}


def numbers(series, id):
    return series.trajectories().filter(id=id)["cluster"].to_list()


@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_switchers_move_in_their_year(seed):
    # The switch makes the smaller party the larger, so numbering by size would swap them.
    before, switched = chamber(21, 19) | {"fence": None}, {"m0": 1, "m1": 1, "m2": 1}
    history = {year: before if year < 2003 else before | switched for year in range(2000, 2006)}
    series = relstore.solve(votes(history, seed=seed), time="year", per="year")
    paths = series.trajectories()
    assert sorted(paths.filter("moved").select("period", "id").rows()) == [("2003", id) for id in switched]
    assert len(set(numbers(series, "m10"))) == len(set(numbers(series, "m30"))) == 1
    assert paths.filter(id="m10")["position"].sign().n_unique() == 1
    assert len({result.entities().filter(id="m10")["x"].item() > 0 for result in series.values()}) == 1


def test_a_split_and_a_merge_are_followed_and_move_nobody():
    whole = chamber(30, 20)
    split = whole | {f"m{number}": 2 for number in range(12)}
    series = relstore.solve(
        votes({1: whole, 2: split, 3: split, 4: whole, 5: split}), time="year", per="time"
    )
    assert numbers(series, "m20") == [1] * 5 and numbers(series, "m40") == [2] * 5
    assert numbers(series, "m0") == [1, 3, 3, 1, 3]
    assert not series.trajectories()["moved"].any()


def test_entities_enter_and_leave_and_an_ended_group_leaves_a_gap(store):
    first = chamber(20, 16, 12)
    second = {id: party for id, party in first.items() if party != 1} | {"new": 2}
    store.ingest(votes({1: first, 2: second, 3: second | {"m0": 2}}), name="votes", time="year")
    store.solve(per="time", name="s")
    result = store.result("s/2")
    assert result.cluster_summary()["cluster"].to_list() == [1, 3]
    assert set(result.blocks()["object_cluster"]) == {1, 3}
    assert result.place(votes({2: {"late": 2}}).drop("year"))["cluster"].null_count() == 0
    assert numbers(store.series("s"), "new") == [3, 3]
    assert store.query("select period, id from trajectories where moved").rows() == [("3", "m0")]
    store.cluster("s/2", clusters=3, mode="object")
    assert store.result("s/2").cluster_summary()["cluster"].to_list() == [1, 3, 4]


def test_the_commands_store_export_and_drop_a_series(cli, store):
    ties = votes(dict.fromkeys((2001, 2002, 2003), chamber(6, 5)))
    thin = ties.filter(year=2003).head(20).with_columns(year=pl.lit(2004, ties["year"].dtype))
    pl.concat([ties, thin]).write_csv("votes.csv")
    cli("ingest", "votes.csv", "--time", "year")
    said = cli("solve", "--per", "year", "--anchor", "m8").output
    assert "3 periods" in said and "Skipped 1 period" in said and "2004" in said
    runs = store.query("select run, series, period from runs order by run").rows()
    assert runs == [(f"default/{year}", "default", str(year)) for year in (2001, 2002, 2003)]
    assert store.query("select min(position) from trajectories where id = 'm8'").item() > 0
    cli("export", "trajectories", "paths.parquet")
    assert pl.read_parquet("paths.parquet")["period"].n_unique() == 3
    # A period's options repeat it.
    period = store.result("default/2002")
    again = store.solve(name="again", **period.options.as_dict())
    np.testing.assert_allclose(again.matrix(), period.matrix(), atol=1e-5)
    cli("solve", "--per", "year", "--where", "time < 2003")
    assert store.query("select count(*) from runs where series = 'default'").item() == 2
    cli("drop", "default")
    assert store.query("select run from runs")["run"].to_list() == ["again"]


def test_a_failed_series_leaves_the_old_one_whole(store, monkeypatch):
    store.ingest(votes(dict.fromkeys((1, 2, 3), chamber(6, 5))), name="votes", time="year")
    store.solve(per="time")
    before, save = store.query("from runs"), saving._add_run

    def failing(rows, result, run_id):
        if result.period == "3":
            raise KeyboardInterrupt
        save(rows, result, run_id)

    monkeypatch.setattr(saving, "_add_run", failing)
    with pytest.raises(KeyboardInterrupt):
        store.solve(per="time", top=3)
    assert store.query("from runs").equals(before)


@pytest.mark.parametrize("anchor", ["m0", "m9"])
def test_an_anchor_is_positive_in_a_single_run(anchor):
    result = relstore.solve(votes({1: chamber(6, 5)}).drop("year"), anchor=anchor)
    assert result.entities().filter(id=anchor)["position"].item() > 0


def test_follow_keeps_the_numbers_and_counts_the_moves(cli, store):
    old = chamber(21, 19)
    store.ingest(votes({1: old}), name="votes", time="year")
    assert "starts" in cli("solve", "--follow", "default").output
    before = store.result()
    later = old | {"m0": 1, "m1": 1, "new": 1}
    store.ingest(votes(dict.fromkeys(range(2, 12), later)), name="votes", time="year", append=True)
    said = cli("solve", "--follow", "default").output
    assert "38 of 40 objects kept their group's number, and 2 moved" in said and "New: 1" in said
    after, fresh = store.result(), store.solve(name="fresh")
    assert after.clusters().filter(id="m10")["cluster"].item() == 1
    assert fresh.clusters().filter(id="m10")["cluster"].item() == 2
    signs = [result.entities().filter(id="m10")["position"].sign().item() for result in (before, after)]
    assert signs[0] == signs[1]
    np.testing.assert_allclose(after.matrix(), fresh.matrix(), atol=1e-5)


@pytest.mark.parametrize(
    ("per", "names"),
    [
        ("year", ["2024", "2025"]),
        ("quarter", ["2024-Q4", "2025-Q1", "2025-Q2"]),
        ("month", ["2024-12", "2025-01", "2025-04"]),
        ("week", ["2024-W52", "2025-W01", "2025-W14"]),
        ("day", ["2024-12-29", "2024-12-30", "2025-01-05", "2025-04-01"]),
    ],
)
def test_periods_follow_the_calendar(per, names):
    days = [date(2024, 12, 29), date(2024, 12, 30), date(2025, 1, 5), date(2025, 4, 1)]
    for times in (days, [datetime(day.year, day.month, day.day, 23, 59) for day in days]):
        assert [period.name for period in periods_of(pl.Series(times), per, 1)] == names


def test_a_window_reaches_back_by_the_calendar():
    spans = [
        (period.first, period.last) for period in periods_of(pl.Series([1990, 1991, 1992, 1994]), "year", 2)
    ]
    assert spans == [(1990, 1990), (1990, 1991), (1991, 1992), (1994, 1994)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per": "year"}, "needs times"),
        ({"time": "year", "per": "month"}, "needs dates"),
        ({"time": "year", "window": 2}, "only to --per"),
        ({"time": "year", "anchor": "m99"}, "no entity"),
        ({"time": "year", "anchor": "m0", "measure": "cosine"}, "gives none"),
    ],
)
def test_options_that_cannot_work_say_why(options, message):
    with pytest.raises(relstore.OptionError, match=message):
        relstore.solve(votes({1: chamber(3, 3)}), **options)


def test_follow_never_gives_a_new_group_the_number_of_one_that_ended(store):
    old = chamber(20, 16, 12)
    without_third = {id: party for id, party in old.items() if party < 2}
    for parties in (old, without_third, without_third | {f"new{number}": 3 for number in range(12)}):
        store.ingest(votes({1: parties}).drop("year"), name="votes", replace=True)
        result = store.solve(follow="default")
    assert result.cluster_summary()["cluster"].to_list() == [1, 2, 4]
