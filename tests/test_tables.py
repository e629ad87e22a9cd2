"""Long tables: columns, values, repeats, conditions and ids."""

import datetime
import random
from collections import defaultdict
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from relstore.errors import InputError, OptionError
from relstore.ingest.formats import from_frame
from relstore.ingest.tidy import Layout, id_text, tidy
from relstore.ingest.tidy.where import matching_rows


def of(rows, **options):
    frame = pl.DataFrame(rows, schema=["object", "setting", "value"], orient="row")
    return tidy(from_frame(frame), Layout(**options))


def with_values(cells, separator=","):
    rows = [("object", "setting", "value"), *((f"o{n}", "x", f'"{cell}"') for n, cell in enumerate(cells))]
    return "\n".join(separator.join(row) for row in rows)


def test_a_repeated_pair_is_refused_with_both_rows(read):
    with pytest.raises(InputError, match=r"\('a', 'x'\).* 2 at .*row 2 .* 3 at .*row 4.*--duplicates"):
        read("object,setting,value\na,x,2\nb,x,1\na,x,3\n")


@pytest.mark.parametrize(("rule", "value"), [("sum", 5), ("mean", 2.5), ("max", 3), ("last", 2)])
def test_duplicate_rules(rule, value):
    rows = [("a", "x", 3), ("b", "x", 1), ("a", "x", 2), ("a", "x", None)]
    assert of(rows, duplicates=rule).frame.rows() == [("a", "x", value), ("b", "x", 1)]


@pytest.mark.parametrize("name", [int, lambda n: n - 20, lambda n: n << 57, str, float, lambda n: {"a": n}])
def test_sums_match_a_dictionary_for_any_id_type(name):
    rng = random.Random(0)
    draws = [(rng.randrange(40), rng.randrange(40), rng.randrange(9)) for _ in range(1000)]
    sums = defaultdict(int)
    for first, second, value in draws:
        sums[first, second] += value
    table = of([(name(a), name(b), value) for a, b, value in draws], duplicates="sum")
    assert table.frame.rows() == [(name(a), name(b), value) for (a, b), value in sums.items()]


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt64, pl.Float32, pl.Categorical, pl.Enum(["1", "2"])])
def test_frame_ids_keep_their_dtype(dtype):
    frame = pl.DataFrame({"object": ["1", "2"], "setting": [" x", "x"]}).cast({"object": dtype})
    table = tidy(from_frame(frame.lazy()), Layout())
    assert table.frame.equals(frame.with_columns(value=1.0))
    assert table.frame.schema["object"] == dtype


@pytest.mark.parametrize("empty", [[None, "a"], ["", "a"], [float("nan"), 1.0]])
def test_frame_ids_cannot_be_empty(empty):
    with pytest.raises(InputError, match="the frame, row 0, column 'object': the id is empty"):
        of([(name, "x", 1) for name in empty])


def test_absent_cells_are_counted_and_their_entities_stay_listed(read):
    table = read("object,setting,value\na,x,1\na,y,0\nb,x,\nb,y,NA\nc,x,NaN\nc,y,2\na,z,null\n")
    assert sorted(table.frame.rows()) == [
        ("a", "x", 1),
        ("a", "y", 0),
        ("a", "z", 0),
        ("b", "x", 0),
        ("c", "y", 2),
    ]
    assert "Skipped 4 rows with no value." in table.notes
    assert of([("a", "x", 1.0), ("a", "y", 2.0), ("b", "x", 3.0), ("b", "y", float("nan"))]).frame.height == 3


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1e-30", "1E+30", "+2"], ",", [1e-30, 1e30, 2]),
        (["1,234", "2"], ";", [1.234, 2]),
        (["1,234", "2,5"], ",", [1.234, 2.5]),
        (["1,234", "2.5"], ",", [1234, 2.5]),
        (["1.234", "2,5"], ";", [1234, 2.5]),
        (["1.234", "0.125"], ";", [1.234, 0.125]),
        (["1.234", "x"], ",", [1.234, 1]),
        (["1\xa0234,5", "1.234.567"], ";", [1234.5, 1234567]),
        (["TRUE", "false", "Yes"], ",", [1, 0, 1]),
        (["(2.25)", "1,200.5-", "3"], ",", [-2.25, -1200.5, 3]),
    ],
)
def test_numbers_as_people_write_them(read, cells, separator, values):
    assert read(with_values(cells, separator)).frame["value"].to_list() == values


@pytest.mark.parametrize(
    ("cells", "separator"), [(["1,234"], ","), (["1.234"], ";"), (["1.234", "2,5"], ",")]
)
def test_a_doubtful_mark_needs_the_decimal_option(read, cells, separator):
    with pytest.raises(InputError, match="row 2.*--decimal"):
        read(with_values(cells, separator))
    mark = cells[0][1]
    assert read(with_values(cells[:1], separator), decimal=mark).frame["value"][0] == 1.234
    assert read(with_values(cells[:1], separator), decimal=",.".replace(mark, "")).frame["value"][0] == 1234


@pytest.mark.parametrize("cells", [["1.5", "2,5"], ["1e999"], ["12 34"], ["1,23,4"], ["NA"], ["(2)"], ["2-"]])
def test_other_values_are_refused(read, cells):
    with pytest.raises(InputError, match="value"):
        read(with_values(cells))


@pytest.mark.parametrize("recode", [["1,2=1", "6=-1", "9=NA"], {1: 1, 2: 1, "6": -1, 9: None}])
def test_recode(read, recode):
    table = read("object,setting,value\na,x,1.0\na,y,6\nb,x,9\nb,y,2\nb,z,1\na,z,\n", recode=recode)
    assert table.frame["value"].to_list() == [1, -1, 1, 1]
    assert of([("a", "x", 6), ("b", "x", 2)], recode=recode).frame["value"].to_list() == [-1, 1]


def test_unmapped_codes_are_listed(read):
    with pytest.raises(InputError, match="row 3.*codes '-', '7'"):
        read(with_values(["yea", "7", "-", "7"]), recode="yea=1")


def test_keys_of_several_columns_and_the_resolved_layout(read):
    table = read("Term,Roll,Who,Vote\n1,11,a,1\n11,1,a,2\n", object="who", setting="term, roll", value="vote")
    assert id_text(table.frame["setting"]).to_list() == ["1|11", "11|1"]
    assert (table.layout.object, table.layout.setting) == (("Who",), ("Term", "Roll"))
    later = pl.DataFrame({"Vote": [3], "Who": ["b"], "Roll": [2], "Term": [1]})
    assert tidy(from_frame(later), table.layout).frame.rows() == [("b", {"Term": 1, "Roll": 2}, 3)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("person,club\nAnn,chess\n", {}),
        ("club,person\nchess,Ann\n", {"object": "person"}),
        ("setting,object,year\nchess,Ann,2020\n", {}),
        ('"","person","club"\n"1","Ann","chess"\n', {}),
        ('"last, first",club,n\nAnn,chess,7\n', {"object": "last, first", "setting": ["club"]}),
        ("Members,,\n,,\nperson,club,year\nAnn,chess,2020\n", {"object": "person", "setting": "club"}),
    ],
)
def test_choice_of_columns(read, text, options):
    assert read(text, **options).frame.rows() == [("Ann", "chess", 1)]


def test_ambiguous_columns_are_listed_with_a_command(read):
    with pytest.raises(InputError) as error:
        read("first name,club,years\nAnn,chess,3\n")
    assert "t.csv --object 'first name' --setting club --value years" in str(error.value)
    assert "t.csv --wide" in str(error.value)
    with pytest.raises(InputError, match=r"no column 'who' \(--object\).*'person', 'club'"):
        read("person,club\nAnn,chess\n", object="who")


def test_margins_are_skipped_but_a_firm_called_total_is_not(read):
    text = "object,setting,value\nBP,oil,1\nEni,oil,2\nEni,gas,4\nTotal,oil,3\nTotal,gas,{}\n"
    assert set(read(text.format(4)).frame["object"]) == {"BP", "Eni"}
    table = read(text.format(9))
    assert set(table.frame["object"]) == {"BP", "Eni", "Total"}
    assert any("Kept the object 'Total'" in note for note in table.notes)


def test_ids_that_look_alike_stay_apart_with_a_note(read):
    table = read("object,setting\nAnn,x\nANN,y\n")
    assert table.frame["object"].to_list() == ["Ann", "ANN"]
    assert "'Ann' and 'ANN'" in table.notes[-1]


@pytest.mark.parametrize(
    "options",
    [
        {"links": True, "object": "a"},
        {"links": True, "attributes": True},
        {"wide": True, "value": "v"},
        {"wide": True, "mode": "m"},
        {"attributes": True, "duplicates": "sum"},
        {"attributes": True, "recode": "1=2"},
        {"duplicates": "first"},
        {"modes": "one"},
        {"modes": ("a", "a")},
        {"recode": "1,2"},
        {"recode": "1=inf"},
        {"recode": ["1=1", "1=2"]},
        {"decimal": ";"},
    ],
)
def test_options_that_make_no_sense(options):
    with pytest.raises(OptionError, match="--"):
        Layout(**options)


TEXT = pl.DataFrame(
    {
        "id": ["007", "7", "8"],
        "Congress": ["99", "109", "110"],
        "chamber": ["Senate", "House", None],
        "the score": ["1.5", "NA", "10"],
        "mixed": ["7", "abc", "99910"],
    }
)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("congress >= 109", [1, 2]),
        ("congress <> 109", [0, 2]),
        ("congress between 100 and 109 or chamber = 'Senate'", [0, 1]),
        ("congress % 2 = 0", [2]),
        ("congress > id::int", [0, 1, 2]),
        ("id = '007'", [0]),
        ("id in ('7', '8') and congress < 110", [1]),
        ("id = 7", [0, 1]),
        ("id like '0%'", [0]),
        ("length(id) = 3", [0]),
        ("id::varchar = '007'", [0]),
        ("id <> '007' and id::int < 8", [1]),
        ("chamber is null", [2]),
        ('"the score" > 2', [2]),
        ('"the score" is not null', [0, 2]),
        ("mixed <> '99910'", [0, 1]),
        ("id <> mixed", [0, 1, 2]),
        ("congress >= '109'", [1, 2]),
        ("congress > 100 -- recent", [1, 2]),
        ('coalesce("the score", 0) < 1', [1]),
        ("true", [0, 1, 2]),
    ],
)
def test_where_compares_as_a_reader_expects(where, kept):
    assert matching_rows(TEXT, where, ".").arg_true().to_list() == kept


@pytest.mark.parametrize(
    "where", ["party = 'D'", "congress >", "congress", "chamber > 3", "mixed <> 7", "true; select 1"]
)
def test_bad_conditions_name_the_option(where):
    with pytest.raises(OptionError, match="--where"):
        matching_rows(TEXT, where, ".")


def test_where_runs_before_checks_and_keeps_row_numbers(read):
    text = "object,setting,value,year\n,x,1,1999\na,x,1,2000\nb,x,?,2001\n"
    assert read(text, where="year = 2000").frame.rows() == [("a", "x", 1)]
    with pytest.raises(InputError, match="row 4"):
        read(text, where="year >= 2000")
    with pytest.raises(InputError, match="No row"):
        read(text, where="year > 3000")


@pytest.mark.parametrize(
    ("ids", "texts"),
    [
        ([7.0, 1.5, -0.0, 1e15, None], ["7", "1.5", "0", "1000000000000000", None]),
        ([True], ["true"]),
        ([Decimal("1.10")], ["1.10"]),
        ([datetime.date(2020, 1, 2)], ["2020-01-02"]),
        ([datetime.datetime(2020, 1, 2, 3, 4)], ["2020-01-02 03:04:00"]),
        ([b"\xff"], ["ff"]),
        ([[1, 2]], ["1|2"]),
        ([{"congress": 109, "roll": 1.0}], ["109|1"]),
    ],
)
def test_id_text(ids, texts):
    assert id_text(pl.Series(ids)).to_list() == texts


def test_distinct_keys_have_distinct_texts():
    pieces = ["", "a", "|", "\\", "a|", "|a", "\\|", "a\\", "||"]
    keys = pl.Series([{"a": first, "b": second} for first in pieces for second in pieces])
    assert id_text(keys).n_unique() == len(keys)


def test_merging_leaves_the_callers_frame_alone():
    values = np.array([2.0, 3.0])
    frame = pl.DataFrame({"object": "a", "setting": "x", "value": values})
    assert tidy(from_frame(frame), Layout(duplicates="sum")).frame.rows() == [("a", "x", 5)]
    assert frame["value"].to_list() == values.tolist() == [2, 3]


def test_where_keeps_the_spelling_of_ids(read):
    text = "object,setting,value,zip\n1.10,x,2,02134\n1.1,x,2.0,10001\n3,x,2.4,10002\n"
    for where, kept in [("object = '1.10'", ["1.10"]), ("zip like '02%'", ["1.10"]), ("value > 2", ["3"])]:
        assert read(text, where=where).frame["object"].to_list() == kept
