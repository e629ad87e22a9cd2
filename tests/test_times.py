"""Tables with a time: reading it, appending to it, and merging over it."""

from datetime import date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relstore
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import from_frame
from relstore.ingest.tidy import Layout, merge_over_time, tidy

DAYS = [date(2025, 4, 3), date(2024, 12, 25)]
MOMENTS = [datetime(2025, 4, 3, 0, 30), datetime(2024, 12, 25, 14, 5, 9)]


def with_times(cells):
    return "object,setting,when\n" + "".join(f'a,x,"{cell}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        (["1989", "1990.0"], [1989, 1990]),
        (["0.5", "-2"], [0.5, -2]),
        (["2025-04-03", "2024-12-25"], DAYS),
        (["2025-04-03 00:00:00", "2024/12/25"], DAYS),
        (["03/04/2025", "25/12/2024"], DAYS),
        (["4/3/25", "12/25/24"], DAYS),
        (["03.04.2025"], DAYS[:1]),
        (["3rd April 2025", "Wed, Dec. 25, 2024"], DAYS),
        (["03-Apr-25", "25dec2024"], DAYS),
        (["01/01/2025"], [date(2025, 1, 1)]),
        (["2025-04", "Dec 2024", "11/2024"], [date(2025, 4, 1), date(2024, 12, 1), date(2024, 11, 1)]),
        (["2025Q2", "Q4 2024"], [date(2025, 4, 1), date(2024, 10, 1)]),
        (["2025-04-03T00:30:00", "2024-12-25T14:05:09"], MOMENTS),
        (["4/3/2025 12:30 AM", "12/25/2024 2:05:09 p.m."], MOMENTS),
        (["2025-04-02T19:30-05:00", "2024-12-25T14:05:09.000Z"], MOMENTS),
    ],
)
def test_times_as_people_write_them(read, cells, times):
    assert read(with_times(cells), time="when").frame["time"].to_list() == times


@pytest.mark.parametrize(
    ("cell", "form", "time"),
    [
        ("03/04/2025", "dmy", DAYS[0]),
        ("04/03/2025", "mdy", DAYS[0]),
        ("25/04/03", "ymd", DAYS[0]),
        ("45750", "excel", DAYS[0]),
        ("20250403", "%Y%m%d", DAYS[0]),
        ("1743640200", "%s", MOMENTS[0]),
    ],
)
def test_a_given_form(read, cell, form, time):
    assert read(with_times([cell]), time="when", time_format=form).frame["time"].item() == time


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2025", "03/04/2025"], "row 3.*2025-04-03 or 2025-03-04.*--time-format dmy.*mdy"),
        (["25/12/2024", "12/25/2024"], "different orders"),
        (["2025-04-03", "2025-02-30"], "row 3.*no date"),
        (["2025-04-03", "1999"], "row 3.*no date"),
        (["2025-04-03 25:00"], "no time of day"),
        (["2025-04-03", ""], "row 3.*the time is empty"),
    ],
)
def test_doubtful_times_are_refused(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(with_times(cells), time="when")


def test_a_pair_recurs_only_at_another_time(read):
    with pytest.raises(InputError, match="at the time 1999.*--duplicates"):
        read(with_times([1999, 2000, 1999]), time="when")
    table = read(with_times([1999, 2000, 1999]), time="when", duplicates="sum")
    assert table.frame.rows() == [("a", "x", 2, 1999), ("a", "x", 1, 2000)]


@pytest.mark.parametrize("where", ["time >= '2025-01-01'", 'year("when") = 2025'])
def test_where_sees_the_time(read, where):
    table = read(with_times(["03/04/2025", "25/12/2024", ""]), time="when", where=where)
    assert table.frame["time"].to_list() == DAYS[:1]


def test_links_and_wide_sheets_have_times_too(read):
    links = read("source,target,year\nb,a,1\na,b,1\na,b,2\n", time="year")
    assert links.frame.rows() == [("a", "b", 1, 1), ("a", "b", 1, 2)]
    assert merge_over_time(links).frame.rows() == [("a", "b", 2)]
    sheet = read("year,name,x\n1,a,5\n2,a,6\n", wide=True, time="year")
    assert sheet.frame.rows() == [("a", "x", 5, 1), ("a", "x", 6, 2)]


@pytest.mark.parametrize(
    ("values", "given", "merged", "rule"),
    [
        ([2, 3, 1], None, 6, "sum"),
        ([1, 1, 1], None, 3, "sum"),
        ([1, 1, -1, 1], None, 0.5, "mean"),
        ([4, 5] * 20 + [1, 3], None, 184 / 42, "mean"),
        ([2, 3, 1], "last", 2, "last"),
    ],
)
def test_amounts_add_up_and_answers_stay_on_their_scale(values, given, merged, rule):
    frame = pl.DataFrame({"object": "a", "setting": "x", "value": values, "day": range(len(values), 0, -1)})
    table = merge_over_time(tidy(from_frame(frame), Layout(time="day", duplicates=given)))
    assert table.frame.rows() == [("a", "x", pytest.approx(merged))]
    assert f"by {rule}" in table.notes[-1]


def test_a_store_appends_filters_and_merges_over_time(store, women):
    first, second = women.with_columns(day=DAYS[1]), women.head(30).with_columns(day=MOMENTS[0])
    store.ingest(first, name="t", time="day")
    store.ingest(second, name="t", time="day", append=True)
    assert store.query("select count(*), count(distinct time) from t").row(0) == (119, 2)
    both = pl.concat([women, women.head(30)])
    for options, same in [
        ({}, relstore.solve(both, duplicates="sum", rounds=2)),
        ({"duplicates": "max"}, relstore.solve(women, rounds=2)),
        ({"where": "year(time) = 2024"}, relstore.solve(women, rounds=2)),
    ]:
        assert_frame_equal(store.solve(rounds=2, **options).similarities(), same.similarities())
    assert "by sum" in " ".join(store.solve(rounds=2).summary())
    with pytest.raises(InputError, match="Numbers and dates"):
        store.ingest(women.with_columns(day=7), name="t", time="day", append=True)
    with pytest.raises(OptionError, match="--time"):
        store.ingest(women, name="t", append=True)
