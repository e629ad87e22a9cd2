"""Reading and appending never change, merge or lose data silently, and no file can fill the memory."""

import bz2
import datetime
import gzip
import io
import lzma
import random
import zipfile
from collections import defaultdict
from pathlib import Path

import duckdb
import polars as pl
import pytest
import xlsxwriter

from relstore.errors import InputError, OptionError, StoreError, TooLargeError

pytestmark = pytest.mark.usefixtures("ready_store")

HEADER = "object,setting,value\n"


def saved(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def rows(store, table="t"):
    return store.query(f"from {table} order by all").rows()


def run_sql(store, sql):
    with duckdb.connect(store.path) as connection:
        connection.execute(sql)


def test_rows_that_were_added_are_not_added_again(store):
    first, second = saved("1.csv", HEADER + "a,x,1\nb,x,1\n"), saved("2.csv", HEADER + "a,x,2\nc,x,1\n")
    adding = {"name": "t", "append": True, "duplicates": "sum"}
    store.ingest(first, name="t")
    for again in (
        first,
        second,
        second,
        first,
        saved("resaved.csv", "object;setting;value\nc;x;1\na;x;2,0\n"),
    ):
        notes = store.ingest(again, **adding)
    assert "--force" in notes[-1]
    assert rows(store) == [("a", "x", 3), ("b", "x", 1), ("c", "x", 1)]
    with pytest.raises(InputError, match="'2.csv' were added"):
        store.ingest([second, saved("3.csv", HEADER + "d,x,1\n")], **adding)
    store.ingest(second, force=True, **adding)
    assert rows(store)[0] == ("a", "x", 5)


@pytest.mark.parametrize("ends", [("object", "setting"), ("source", "target")])
def test_appended_means_are_those_of_all_the_rows(store, ends):
    rng, seen = random.Random(0), defaultdict(list)
    for _ in range(4):
        batch = [(rng.choice([9, 10]), rng.choice([8, 11]), rng.randrange(9)) for _ in range(5)]
        frame = pl.DataFrame(batch, schema=[*ends, "value"], orient="row")
        store.ingest(frame, name="t", append=True, duplicates="mean", links=ends[0] == "source")
        for first, second, value in batch:
            seen[frozenset((str(first), str(second)))].append(value)
    means = {pair: sum(values) / len(values) for pair, values in seen.items()}
    assert {frozenset(row[:2]): row[2] for row in rows(store)} == pytest.approx(means)


def test_a_table_of_store_format_1_refuses_what_it_cannot_know(store):
    store.ingest(saved("t.csv", HEADER + "a,x,1\na,x,1\na,x,1\n"), duplicates="mean")
    run_sql(store, "update _relstore_tables set digests = null, counts = null")
    with pytest.raises(InputError, match="--replace"):
        store.ingest(saved("1.csv", HEADER + "a,x,5\nb,x,1\n"), name="t", append=True, duplicates="mean")
    with pytest.raises(InputError, match="--force"):
        store.ingest(saved("2.csv", HEADER + "a,x,5\n"), name="t", append=True, duplicates="sum")
    store.ingest("t.csv", duplicates="mean", replace=True)
    store.ingest("1.csv", name="t", append=True, duplicates="mean")
    assert rows(store) == [("a", "x", 2), ("b", "x", 1)]


def test_a_condition_has_one_meaning_whatever_else_it_holds(store):
    store.ingest(pl.DataFrame({"object": range(1, 31)}).with_columns(setting=pl.col("object") % 3), name="t")
    for first, count in [("object > '5'", 4), ("object::bigint > 5", 25)]:
        for more in ("", " and object <> '(with milk)'", " and object in (select object from t)"):
            assert store.solve(where=first + more, measure="cosine").clusters().height == count
    with pytest.raises(OptionError, match="object::bigint > 5"):
        store.solve(where="object > 5")


def test_a_condition_tells_long_ids_apart(store):
    text = HEADER + "12345678901234567890,x,1\n12345678901234567891,x,1\n"
    store.ingest(saved("t.csv", text), where="object <> 12345678901234567890")
    assert rows(store) == [("12345678901234567891", "x", 1)]


def test_an_export_reads_back_exactly(store):
    ids = ["@ann", "'@ann", "=1+1", "-x", "-5", "'tis", "'-5", "+44 20", 'say "hi"', "a\nb"]
    store.ingest(pl.DataFrame({"object": ids, "setting": "=x"}), name="t")
    store.export("t", "out.csv")
    assert not pl.read_csv("out.csv")["object"].str.contains(r"^[=@+]|^-x").any()
    store.ingest("out.csv")
    assert rows(store, "out") == rows(store)


@pytest.mark.parametrize("form", ["{}\n{}\n{}\n{}\n", "[{},{},{},{}]"])
def test_numbers_in_json_keep_their_spelling(store, form):
    ids = ["1.1", "1.10", "9007199254740992", "9007199254740993"]
    store.ingest(saved("t.json", form.format(*(f'{{"object": {id}, "setting": "x"}}' for id in ids))))
    assert [row[0] for row in rows(store)] == ids


@pytest.mark.parametrize(
    "ids", [pl.Series([2.0**53]), pl.Series([2.0**24], dtype=pl.Float32), pl.Series(["1.23457E+15"])]
)
def test_ids_that_have_lost_digits_are_refused(store, ids):
    pl.DataFrame({"object": ids, "setting": "x"}).write_parquet("t.parquet")
    with pytest.raises(InputError, match="row 1.*lost its last digits"):
        store.ingest("t.parquet")


@pytest.mark.parametrize(("first", "second"), [("17850", "17850.0"), ("17850.0", "17850")])
def test_appended_ids_that_were_floats_are_the_stored_ones(store, first, second):
    store.ingest(pl.DataFrame({"object": [first, "guest"], "setting": "x"}), name="t")
    store.ingest(saved("1.csv", f"{HEADER}{second},y,1\n"), name="t", append=True)
    store.ingest(pl.DataFrame({"object": [second], "setting": "z"}), name="t", append=True)
    assert [row[0] for row in rows(store)] == [first] * 3 + ["guest"]


def test_appended_ids_that_lost_their_zeros_are_refused(store):
    store.ingest(saved("t.csv", HEADER + "007,x,1\n008,x,1\n"))
    with pytest.raises(InputError, match="'7' does from '007'.*--force"):
        store.ingest(saved("1.csv", HEADER + "7,y,1\n8,y,1\n"), name="t", append=True)
    store.ingest("1.csv", name="t", append=True, force=True)
    assert len(rows(store)) == 4


def test_rare_column_types_are_stored_whole(store):
    columns = {
        "id": pl.Series([2**100], dtype=pl.Int128),
        "nothing": [None],
        "huge": pl.Series([2**127 - 1], dtype=pl.Int128),
        "half": pl.Series([1.5], dtype=pl.Float16),
        "inside": [[None]],
    }
    store.ingest(pl.DataFrame(columns), name="t", attributes=True, where="half > 1 and id > 5")
    assert rows(store) == [(str(2**100), None, str(2**127 - 1), 1.5, [None])]


@pytest.mark.parametrize("kind", ["bignum", "uhugeint", "hugeint"])
def test_huge_ids_of_duckdb_keep_their_digits(store, kind):
    huge = 2**128 - 1 if kind != "hugeint" else 2**127 - 1
    ties = f"(values ('{huge}', 1), ('1', 1), ('1', 2), ('2', 3)) t(id, setting)"
    sql = f"select id::{kind} as object, setting from {ties}"
    store.ingest(duckdb.sql(sql), name="t")
    run_sql(store, f"create table own as {sql}")
    for table in ("t", "own"):
        ids = store.solve(table, measure="cosine").clusters()["id"]
        assert set(ids.cast(pl.String)) == {"1", "2", str(huge)}


def test_a_column_added_by_sql_is_not_lost(store, women):
    store.ingest(women, name="t")
    run_sql(store, "alter table t add column note varchar")
    with pytest.raises(StoreError, match="gained the column 'note'"):
        store.ingest(women.with_columns(setting=pl.lit("new")).unique(), name="t", append=True)
    assert store.solve(where="note is null").clusters().height == 18
    run_sql(store, "alter table t rename setting to event")
    with pytest.raises(StoreError, match="lost the column 'setting'"):
        store.solve()


def test_merged_cells_and_times_of_day(store):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "hh:mm"})
        sheet.merge_range("A1:C1", "Attendance")
        sheet.write_row("A2", ["name", "early"])
        sheet.write_datetime("C2", datetime.time(9, 30), clock)
        sheet.write_column("A3", ["Ann", "Bo", "Cy"])
        sheet.merge_range("B3:C3", "x")
        sheet.merge_range("C4:C5", "x")
        sheet.merge_range("A6:C6", "Source: the register")
    store.ingest("t.xlsx", wide=True)
    assert rows(store) == [
        ("Ann", "09:30:00", 1),
        ("Ann", "early", 1),
        ("Bo", "09:30:00", 1),
        ("Cy", "09:30:00", 1),
    ]


@pytest.mark.parametrize("stray", ["XFD1048576", "Z1048576"])
def test_a_stray_cell_far_from_the_table_is_refused(store, stray):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["object", "setting"])
        sheet.write_row("A2", ["a", "x"])
        sheet.write(stray, " ")
    with pytest.raises(TooLargeError, match="row 1,048,576.*Delete the stray"):
        store.ingest("t.xlsx")


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", data)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_a_file_that_expands_without_end_is_refused(store, pack, monkeypatch):
    monkeypatch.setattr("relstore.ingest.formats.containers.ALWAYS_UNPACKED", 10_000)
    Path("t").write_bytes(pack(b"a,b\n" * 50_000))
    with pytest.raises(TooLargeError, match="expands more than 200 times"):
        store.ingest("t")


@pytest.mark.parametrize(
    "text",
    [
        "%%MatrixMarket matrix coordinate real general\n900000000000 2 1\n1 1 1\n",
        "*Vertices 900000000000\n*Edges\n1 2\n",
        "a," * 300_000 + "\n1\n",
    ],
    ids=["Matrix Market", "Pajek", "CSV"],
)
def test_a_declared_size_is_checked_first(store, text):
    with pytest.raises(TooLargeError):
        store.ingest(saved("t", text))


@pytest.mark.parametrize(
    ("writer", "rows", "length"),
    [("parquet", 100, 1_000_000), *((w, 2_000_000, 1) for w in ("parquet", "ipc", "ipc_stream"))],
)
def test_a_compressed_table_is_measured_before_it_is_read(store, monkeypatch, writer, rows, length):
    frame = pl.select(object=pl.int_range(rows).cast(pl.String).str.pad_end(length), setting=1)
    getattr(frame, f"write_{writer}")("t", compression="zstd")
    monkeypatch.setattr("relstore._util.memory.available_memory", lambda: 70e6)
    with pytest.raises(TooLargeError, match="memory"):
        store.ingest("t")
