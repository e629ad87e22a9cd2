"""Files in the forms in which people save them give the table that was meant, or a clear error."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import random
import subprocess
import sys
import unicodedata

import polars as pl
import pytest
import xlsxwriter

from relstore.errors import InputError, OptionError
from relstore.ingest.formats import from_frame, read_files, table_name
from relstore.ingest.tidy import Layout, tidy

CLEAN = "object,setting,value\nJosé,chess club,1.5\n007,choir,2\nAnn,choir,-1200\n"
ROWS = [("José", "chess club", 1.5), ("007", "choir", 2.0), ("Ann", "choir", -1200.0)]
HEADER = ("object", "setting", "value")
FRAME = pl.DataFrame(ROWS, schema=HEADER, orient="row")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="t.csv"):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def table(*paths, encoding=None, sheet=None, **options):
    return tidy(read_files(paths, encoding=encoding, sheet=sheet), Layout(**options))


def workbook(sheets, corner=(0, 0)):
    with xlsxwriter.Workbook("t.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for down, row in enumerate(rows, corner[0]):
                for across, cell in enumerate(row, corner[1]):
                    if isinstance(cell, str) and cell.startswith("#"):
                        sheet.write_formula(down, across, "=1/0", None, cell)
                    else:
                        sheet.write(down, across, cell)
    return "t.xlsx"


FORMS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n,,\n",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("-1200", '"-1,200"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "space before quotes": CLEAN.replace(",chess club", ', "chess club"'),
    "spaces around quotes": CLEAN.replace(",chess club,", ', "chess club" ,'),
    "header case": CLEAN.replace("object,setting,value", "Object ,SETTING, Value"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "title": "Clubs, by member\n\n" + CLEAN,
    "padded title": "Clubs,,\n,,\n" + CLEAN,
    "export details": "# Exported: 2021\nRows:,3\n" + CLEAN,
    "group names": "Who,,How much\n" + CLEAN,
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "separator after data rows": CLEAN.replace("1.5", "1.5,"),
    "totals": CLEAN + "Total,,-1196.5\n",
    "totals twice named": CLEAN + "Total,All,-1196.5\n",
    "footnote": CLEAN + "\nSource: club records\n",
    "header repeated": CLEAN.replace("Ann", "object,setting,value\nAnn"),
    "R write.csv": '"","object","setting","value"\n"1","José","chess club",1.5\n"2","007","choir",2\n'
    '"3","Ann","choir",-1200\n"4","Ann","chess club",NA\n',
    "R write.table": "object\tsetting\tvalue\n1\tJosé\tchess club\t1.5\n"
    "2\t007\tchoir\t2\n3\tAnn\tchoir\t-1200\n",
    "UTF-16": CLEAN.encode("utf-16"),
    "double colons": CLEAN.replace(",", "::"),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_clean_table(form):
    assert table(saved(FORMS[form])).frame.rows() == ROWS


@pytest.mark.parametrize("writer", ["parquet", "ipc", "ipc_stream", "ndjson", "json", "excel"])
def test_formats_are_known_by_their_content(writer):
    buffer = io.BytesIO()
    getattr(FRAME.with_columns(pl.col("object") + " "), f"write_{writer}")(buffer)
    assert table(saved(buffer.getvalue(), "download")).frame.rows() == ROWS


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert table("-").frame.rows() == ROWS


@pytest.mark.parametrize("filler", [0, 50_000])
def test_ids_stay_as_typed_however_late_they_come(filler):
    ids = ["007", "7", "1.10", "1.1", "NA", "T"]
    lines = [f"{n + 100},x,1" for n in range(filler)] + [f"{name},x,1.5" for name in ids]
    last = table(saved("object,setting,value\n" + "\n".join(lines))).frame.tail(6)
    assert last.rows() == [(name, "x", 1.5) for name in ids]


def test_quotes_inside_cells():
    text = 'object,setting\n5" disk,"a, ""b"""\n"two\nlines",c\n'
    assert table(saved(text)).frame.rows() == [('5" disk', 'a, "b"', 1.0), ("two\nlines", "c", 1.0)]


def test_a_cell_that_could_be_rows_stays_a_cell_with_a_note():
    read = table(saved('id,address\nAnn,"1 High St\nLeeds, UK"\n'), attributes=True)
    assert read.frame.rows() == [("Ann", "1 High St\nLeeds, UK")]
    assert "row 2: a quoted cell has several lines" in " ".join(read.notes)
    assert table(saved('object,setting,value\na,"Intro,3\nb,Rain,1\nc,12",2\n')).frame.height == 3


def test_the_named_file_is_read_and_text_stays_text():
    saved("object,setting\nwrong,x\n", "g1.csv")
    name = saved('object,setting\n"O\'Neil""; drop table t; <script>",x\n', "g[1].csv")
    assert table(name).frame["object"].to_list() == ["O'Neil\"; drop table t; <script>"]


@pytest.mark.parametrize(
    ("path", "name"),
    [("a/votes.csv", "votes"), ("x.csv.GZ", "x"), ("v1.2.tsv", "v1.2"), ("g[1].csv", "g[1]")],
)
def test_table_name(path, name):
    assert table_name(path) == name


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
def test_other_encodings_need_the_option(encoding):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        table(path)
    assert table(path, encoding=encoding).frame.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv is empty"),
        (",,\n,,\n", "t.csv is empty"),
        ("object,setting\n", "no rows"),
        (CLEAN + "Bo,choir,1,5\n", "t.csv, row 5: more cells"),
        ("person,club\nSmith, Jo,chess\nAnn,choir\n", "t.csv, row 2: more cells"),
        (CLEAN + '"Bo,choir,1\nCy,choir,1\n', "t.csv, row 5: a quoted cell"),
        (CLEAN + "Bo,choir,inf\n", "t.csv, row 5, column 'value': 'inf'"),
        ("Title\n\n" + CLEAN + "\nBo,choir,abc\n", "t.csv, row 8, column 'value': 'abc'"),
        (CLEAN + " ,choir,1\n", "t.csv, row 5, column 'object': the id is empty"),
        ("object,setting,setting\na,x,y\n", "several columns called 'setting'"),
        ("Ann,chess\nBob,chess\n", "no header"),
        ("a b\nc d\n", "Two id columns are needed"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged gzip"),
        (b"PAR1\x15cut short", "not valid Parquet"),
        (b"PK\x03\x04cut short", "no readable workbook"),
        ('{"object": "a"}\n{"object"\n', "not valid JSON Lines"),
    ],
)
def test_bad_files_are_refused_with_the_place(content, message):
    with pytest.raises(InputError, match=message):
        table(saved(content))


def test_a_long_row_is_found_far_down():
    lines = [f"o{n},x,1" for n in range(500)] + ["Smith, Jo,x,1"]
    with pytest.raises(InputError, match="row 502: more cells"):
        table(saved("object,setting,value\n" + "\n".join(lines)))


def test_paths_and_reading_options_are_checked():
    path = saved(CLEAN)
    with pytest.raises(InputError, match="Cannot read missing.csv"):
        table("missing.csv")
    with pytest.raises(InputError, match="named twice"):
        table(path, f"./{path}")
    with pytest.raises(OptionError, match="unknown"):
        table(path, encoding="klingon")
    with pytest.raises(OptionError, match="no sheets"):
        table(path, sheet="Data")
    with pytest.raises(OptionError, match="--name"):
        table_name("-")
    with pytest.raises(InputError, match="Polars"):
        from_frame([1, 2])


def test_a_list_of_numbers_needs_no_header():
    assert table(saved("1,2\n2,3\n")).frame.rows() == [("1", "2", 1.0), ("2", "3", 1.0)]
    assert table(saved("1\t2\t0.5\n2\t3\t4\n"), links=True).frame.rows() == [("1", "2", 0.5), ("2", "3", 4.0)]


def test_standard_names_among_the_data_are_ids():
    text = "word,near\ncause,effect\nlight,dark\nsource,target\n"
    assert table(saved(text)).frame["object"].to_list() == ["cause", "light", "source"]


def test_several_files_are_matched_by_column_name():
    pl.DataFrame({"Value": [0.25], "Setting": ["band"], "Object": [7.0]}).write_parquet("b.parquet")
    assert table(saved(CLEAN), "b.parquet").frame.rows() == [*ROWS, ("7", "band", 0.25)]
    with pytest.raises(InputError, match="c.csv, row 4, column 'value'"):
        table(saved(CLEAN + "\n\n"), saved("object,setting,value\n\nq,x,1\nr,x,?\n", "c.csv"))
    with pytest.raises(InputError, match="same columns"):
        table(saved(CLEAN), saved("object,setting\nq,x\n", "c.csv"))


def test_workbook_cells_keep_their_digits_and_spelling():
    rows = [(n, "x", 1) for n in range(1500)]
    rows += [("007", datetime.date(2020, 1, 2), 0.1234567890123), ("NA", "x", 1e-30), (1.5, "x", 1e30)]
    last = table(workbook({"Data": [("Report",), (), HEADER, *rows]}, corner=(2, 1))).frame.tail(4)
    assert last.rows() == [
        ("1499", "x", 1.0),
        ("007", "2020-01-02", 0.1234567890123),
        ("NA", "x", 1e-30),
        ("1.5", "x", 1e30),
    ]


@pytest.mark.parametrize(("row", "column"), [(("a", "x", "#DIV/0!"), "value"), (("#REF!", "x", 1), "object")])
def test_a_failed_formula_is_not_a_blank(row, column):
    with pytest.raises(InputError, match=f"row 7, column '{column}': '#"):
        table(workbook({"Data": [HEADER, *ROWS, row]}, corner=(2, 27)))


def test_choice_of_sheet():
    notes = [("Made by", "us"), ("Year", 2020)]
    assert table(workbook({"Notes": notes, "Data": [HEADER, *ROWS], "Empty": []})).frame.rows() == ROWS
    path = workbook({"2019": [HEADER, ROWS[0]], "2020": [HEADER, ROWS[1]]})
    assert table(path, sheet="2020").frame.rows() == [ROWS[1]]
    with pytest.raises(InputError, match="'2019', '2020'.*--sheet"):
        table(path)
    with pytest.raises(InputError, match="no sheet '2021'"):
        table(path, sheet="2021")
    with pytest.raises(InputError, match="is empty"):
        table(workbook({"Empty": []}))


def test_tidying_a_frame_loads_no_heavy_library():
    code = (
        "import sys, polars as pl; from relstore.ingest import formats as files, tidy as tables;"
        "tables.tidy(files.from_frame(pl.DataFrame({'object': [1], 'setting': [2]})), tables.Layout());"
        "print(sorted({'duckdb', 'scipy', 'fastexcel'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_whatever_a_csv_writer_writes_is_read_back(separator, quoting):
    rng = random.Random(0)
    pieces = ["a", "é", '"', ",", ";", "\t", "\n", " ", "|", "::", "'", "#"]
    for _ in range(15):
        ids = [f"x{''.join(rng.choices(pieces, k=rng.randrange(4)))}{n}" for n in range(12)]
        rows = [(first, second, 1.5) for first, second in zip(ids[:6], ids[6:], strict=True)]
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerows([HEADER, *rows])
        assert table(saved(text.getvalue()), split="none").frame.rows() == rows
