"""Wide sheets, links, attributes, and adding rows to a table."""

import polars as pl
import pytest

from relstore.errors import InputError, OptionError
from relstore.ingest.formats import from_frame
from relstore.ingest.tidy import Layout, appended, id_text, tidy

TIES = {("Ann", "chess", 1), ("Ann", "choir", 1), ("Bo", "chess", 1), ("Cy", "band", 1)}
SHEET = "name,chess,choir,band\nAnn,1,1,0\nBo,1,0,0\nCy,0,0,1\n"


def with_column(name, *cells, sheet=SHEET):
    return "".join(f"{line},{cell}\n" for line, cell in zip(sheet.splitlines(), (name, *cells), strict=True))


WIDE_FORMS = {
    "numbers": SHEET,
    "marks": SHEET.replace("1", "x").replace("0", ""),
    "dashes": SHEET.replace("1", "✓").replace("0", "-"),
    "empty corner": SHEET.removeprefix("name"),
    "title beside an offset table": "Clubs,,,,\n" + "".join(f",{line}\n" for line in SHEET[4:].splitlines()),
    "group names": ",Games,Music,\n" + SHEET,
    "row numbers": ",name,chess,choir,band\n0,Ann,1,1,0\n1,Bo,1,0,0\n2,Cy,0,0,1\n",
    "R write.table": SHEET.removeprefix("name,").replace(",", "\t"),
    "ids last": "chess,choir,band,name\n1,1,0,Ann\n1,0,0,Bo\n0,0,1,Cy\n",
    "remarks": with_column("Notes", "", "moved away", ""),
    "totals row": SHEET + "TOTAL,2,1,1\n",
    "totals under marks": SHEET.replace("1", "x").replace("0", "") + "Total members,2,1,1\n",
    "totals with no label": SHEET + ",2,1,1\n",
    "totals never calculated": SHEET + "Total,,,\n",
    "totals first": SHEET.replace("Ann", "Total,2,1,1\nAnn"),
    "totals column": with_column("Sum", 2, 1, 1),
    "totals both ways": with_column("Total", 2, 1, 1, 4, sheet=SHEET + "Total,2,1,1\n"),
    "totals with an empty corner": with_column("Total", 2, 1, 1, "", sheet=SHEET + "Total,2,1,1\n"),
}


@pytest.mark.parametrize("form", WIDE_FORMS)
def test_wide_forms(read, form):
    frame = read(WIDE_FORMS[form], wide=True).frame
    assert set(frame.filter(pl.col("value") != 0).rows()) == TIES
    assert (frame["object"].n_unique(), frame["setting"].n_unique()) == (3, 3)


def test_blank_rows_and_columns_with_a_name_stay_listed(read):
    table = read("name,chess,choir\nAnn,x,\nBo,,\n", wide=True, modes="person,club")
    assert sorted(table.frame.rows()) == [("Ann", "chess", 1), ("Ann", "choir", 0), ("Bo", "chess", 0)]
    assert table.modes == ("person", "club")


def test_wide_with_chosen_columns_and_codes(read):
    text = "name,state,v1,v2,age\nLee,UT,y,n,50\nLee,CA,?,y,70\n"
    table = read(text, wide=True, object="name,state", setting="v1,v2", recode=["y=1", "n=-1", "?=0"])
    frame = table.frame.with_columns(id_text(table.frame["object"]))
    assert frame.rows() == [
        ("Lee|UT", "v1", 1),
        ("Lee|CA", "v1", 0),
        ("Lee|UT", "v2", -1),
        ("Lee|CA", "v2", 1),
    ]


def test_a_wide_frame():
    frame = pl.DataFrame({"id": [7, 8], "a": [True, False], "b": [None, 0.5]})
    assert tidy(from_frame(frame), Layout(wide=True)).frame.rows() == [
        (7, "a", 1),
        (8, "a", 0),
        (8, "b", 0.5),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHEET.replace("Bo,1,0", "Bo,1,maybe"), "row 3, column 'choir': 'maybe'"),
        (with_column("party", "D", "R", "D"), "row 2, column 'party'.*--setting"),
        (SHEET + "Total,9,1,1\n", "row 5.*looks like totals"),
        (SHEET + ",9,1,1\n", "row 5, column 'name': the id is empty"),
        (SHEET + "Ann,1,0,0\n", "row 2 .*row 5"),
        (with_column("", "", "1", ""), "row 3.*no name"),
        (with_column("band", 1, 1, 1), "several columns called 'band'"),
        ("1,0,0,1\n0,1,1,0\n", "no header"),
    ],
)
def test_doubtful_wide_sheets_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, wide=True)


def test_a_last_row_that_adds_up_is_pointed_out(read):
    assert "'Everyone', though it is the sum" in "".join(read(SHEET + "Everyone,2,1,1\n", wide=True).notes)


def test_repeated_and_reciprocal_links_are_one_link(read):
    text = "Source,Target\na,b\nb,a\na,b\na,a\n"
    table = read(text)
    assert (table.kind, table.modes, table.directed) == ("links", ("object",), False)
    assert table.frame.rows() == [("a", "b", 1)]
    assert "Dropped 1 self-link." in table.notes
    assert read(text, directed=True).frame.rows() == [("a", "b", 1), ("b", "a", 1)]
    assert read(text, duplicates="sum").frame.rows() == [("a", "b", 3)]


def test_links_with_conflicting_weights(read):
    text, options = "from,to,n\nb,a,2\na,b,3\n", {"source": "from", "target": "to", "weight": "n"}
    with pytest.raises(InputError, match=r"\('a', 'b'\).*--duplicates"):
        read(text, **options)
    table = read(text, duplicates="max", mode="paper", **options)
    assert (table.frame.rows(), table.modes) == ([("a", "b", 3)], ("paper",))


@pytest.mark.parametrize(
    ("source", "target", "dtype"),
    [
        (pl.Int8, pl.Int64, pl.Int64),
        (pl.Int64, pl.String, pl.String),
        (pl.Float64, pl.Int64, pl.String),
        (pl.Categorical, pl.Categorical, pl.Categorical),
    ],
)
def test_both_ends_of_links_share_one_id_space(source, target, dtype):
    frame = pl.DataFrame({"source": ["2", "1", "3"], "target": ["1", "2", "3"]})
    links = tidy(from_frame(frame.cast({"source": source, "target": target})), Layout()).frame
    assert links.dtypes == [dtype, dtype, pl.Float64]
    assert links.cast(pl.String).rows() == [("1", "2", "1.0")]


def test_links_between_keys(read):
    links = read("a,b,c,d\nx,2,x,1\nx,1,x,2\nx,1,x,1\n", source="a,b", target="c,d").frame
    assert [id_text(links[end]).to_list() for end in ("source", "target")] == [["x|1"], ["x|2"]]


def test_attributes_are_numbers_only_where_nothing_is_lost(read):
    text = "name,age,score,zip,version,party\n007,30,1.50,02134,1.1,NA\n7,NA,2,10001,1.10,D\n"
    table = read(text, attributes=True, mode="agent")
    assert (table.kind, table.modes, table.frame.columns[0]) == ("attributes", ("agent",), "id")
    assert table.frame.rows() == [
        ("007", 30, 1.5, "02134", "1.1", None),
        ("7", None, 2, "10001", "1.10", "D"),
    ]


def test_na_is_a_code_among_two_letter_codes(read):
    table = read("id,country,town\na,NA,NA\nb,ZA,Durban\n", attributes=True)
    assert table.frame.rows() == [("a", "NA", None), ("b", "ZA", "Durban")]


def test_attributes_have_one_row_for_each_id(read):
    text = "party,who\nD,a\nR,b\nD,a\n"
    assert sorted(read(text, id="who").frame.rows()) == [("a", "D"), ("b", "R")]
    with pytest.raises(InputError, match="'b'.*row 3 .*row 5.*--duplicates last"):
        read(text + "I,b\n", id="who")
    assert sorted(read(text + "I,b\n", id="who", duplicates="last").frame.rows()) == [("a", "D"), ("b", "I")]


def test_attributes_beside_another_column_called_id(read):
    assert read("ID,name,party\n1,Ann,D\n", id="name").frame.to_dicts() == [
        {"id": "Ann", "ID_2": 1, "party": "D"}
    ]


def test_appending_follows_the_duplicate_rules(read):
    stored = read("object,setting,value\n1,x,2\n2,x,1\n")
    added = tidy(from_frame(pl.DataFrame({"object": [1, 3], "setting": "x", "value": 3})), Layout())
    with pytest.raises(InputError, match="stored table.*added rows.*--duplicates"):
        appended(stored, added, None)
    assert appended(stored, added, "sum").frame.rows() == [("1", "x", 5), ("2", "x", 1), ("3", "x", 3)]


@pytest.mark.parametrize("rule", [None, "last", "mean"])
def test_an_absent_cell_never_replaces_a_stored_value(read, rule):
    stored, added = read("object,setting,value\na,x,2\n"), read("object,setting,value\na,x,\nb,x,1\nc,x,\n")
    assert appended(stored, added, rule).frame.rows() == [("a", "x", 2), ("b", "x", 1), ("c", "x", 0)]


def test_appending_links_and_attributes(read):
    stored = read("source,target\n9,10\n")
    added = tidy(from_frame(pl.DataFrame({"source": [9, 9], "target": [10, 11]})), Layout())
    assert appended(stored, added, None).frame.rows() == [("10", "9", 1), ("11", "9", 1)]
    first, second = read("id,zip\na,10001\n", attributes=True), read("id,ZIP,n\nb,02134,1\n", attributes=True)
    assert appended(first, second, None).frame.rows() == [("a", "10001", None), ("b", "02134", 1)]
    for other in (first, read("source,target\n1,2\n", directed=True), read("source,target\n1,2\n", mode="m")):
        with pytest.raises(OptionError):
            appended(stored, other, None)
