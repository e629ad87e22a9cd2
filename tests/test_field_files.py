"""Miniatures of the files that people keep. Each gives its rows by the obvious command, or the one suggested."""

import shlex
import shutil
from pathlib import Path

import duckdb
import polars as pl
import pytest
from click.testing import CliRunner

from relstore.cli import main

pytestmark = pytest.mark.usefixtures("ready_store")

FILES = Path(__file__).parent / "files"
CAFES = "Bo,thé,4.25 Renée,café,3 Zoë,café,1.5 Zoë,thé,2"
SQUARE = "10,11 10,12 11,13 12,13"
ANSWERS = ["Strongly agree=2", "Agree=1", "No, not really=-1", "Disagree=-2", "None=NA"]

# The command, the kind of table, and its rows. A value of 1 is left out.
CASES = [
    (
        "gephi-two-mode.csv",
        "relation",
        "Ann,chess Ann,go Bo,chess Bo,go Cy,band Cy,choir Di,band Di,choir Ed,chess Ed,choir Ed,go",
    ),
    ("gephi-directed.csv", "directed", "a,b b,a b,c,2"),
    ("u.data", "relation", "7,21,4 7,22,2 8,21,5 9,23"),
    ("list-cells.csv", "relation", "F1,Comedy F1,Drama F2,Drama F3,Comedy F3,Drama F3,War F4,War"),
    ("list-cells.csv --split none", "relation", "F1,Comedy|Drama F2,Drama F3,Comedy|Drama|War F4,War"),
    ("float-ids.csv", "relation", "1,71 2,71 2,72,3"),
    ("stray-quotes.tsv", "relation", ['u1,"Intro,3', "u2,Rain", 'u3,Remix 12",2', "u4,Rain,5"]),
    ("adjacency.csv", "links", "A,B,2 A,C"),
    ("adjacency.csv --links", "links", "A,B,2 A,C"),
    ("adjacency-no-row-labels.csv", "links", "a,b a,c"),
    ("adjacency-no-row-labels.csv --wide", "links", "a,b a,c"),
    ("nominations.csv", "directed", "1,2 1,3 2,3 3,1 3,4 4,1"),
    ("nominations.csv --links", "directed", "1,2 1,3 2,3 3,1 3,4 4,1"),
    ("first-row-spaces.txt --links", "links", SQUARE),
    ("snap-spaces.txt --links", "links", SQUARE),
    ("out.konect-spaces", "relation", "1,1 1,2 2,1 3,2"),
    ("ratings.dat", "relation", "7,21,4 7,22,2 8,21,5"),
    ("hetrec-quote.dat --attributes", "attributes", ["1,Plain Band", '2,"Odd Bob" Smith', "3,Last Band"]),
    ("baskets.csv", "relation", "1,jam 1,milk 1,tea 2,rice 3,jam 3,tea 4,jam 4,milk 4,rice 4,salt"),
    ("spaces.mtx", "relation", "1,1,2.5 2,2 3,1,4"),
    ("pajek.net", "relation", "Ann,chess Bo,chess Bo,choir"),
    ("graph.gml", "links", "1,2"),
    ("graph.graphml", "links", "a,b"),
    ("stata.dta", "relation", CAFES),
    ("spss.sav", "relation", CAFES),
    ("one-csv.zip", "relation", CAFES),
    ("unicode-text.txt", "relation", CAFES),
    ("likert-comma.csv --wide --recode Agree=1 --recode 'No, not really=-1'", "relation", "Ann,Q1 Bo,Q1,-1"),
    ("""likert-comma.csv --wide --recode 'Agree,"No, not really"=2'""", "relation", "Ann,Q1,2 Bo,Q1,2"),
    (
        "forms-comma-header.csv --wide --object Name --setting 'Rate [Price, overall],Rate [Taste]' "
        + " ".join(f"--recode '{rule}'" for rule in ANSWERS),
        "relation",
        [
            "Ann,Rate [Price, overall],2",
            "Ann,Rate [Taste],-2",
            "Bo,Rate [Price, overall],-1",
            "Bo,Rate [Taste]",
            "Cy,Rate [Price, overall]",
        ],
    ),
    (
        "forms-comma-header.csv",
        "relation",
        [
            "Ann,Rate [Price, overall]=Strongly agree",
            "Ann,Rate [Taste]=Disagree",
            "Bo,Rate [Price, overall]=No, not really",
            "Bo,Rate [Taste]=Agree",
            "Cy,Rate [Price, overall]=Agree",
            "Cy,Rate [Taste]=None",
        ],
    ),
    ("qualtrics.csv", "relation", "R_a,Q1 R_a,Q2,5 R_b,Q1,4 R_b,Q2,2"),
    (
        "categorical.csv",
        "relation",
        "p,colour=red p,size=big q,colour=red q,size=small r,colour=blue r,size=small",
    ),
    ("total-blank-year.csv --wide", "relation", "Ann,Chess Bo,Chess Bo,Choir"),
]


def follow(command):
    """Run an ingest, and then the first command that each refusal suggests. Returns what was said last."""
    words = ["ingest", *shlex.split(command), "--name", "t"]
    for _ in range(2):
        outcome = CliRunner().invoke(main, words, catch_exceptions=False)
        if outcome.exit_code == 0:
            return outcome.output
        suggested = [line for line in outcome.output.splitlines() if line.startswith("  relstore ingest")]
        assert suggested, outcome.output
        words = shlex.split(suggested[0])[1:]
    raise AssertionError(outcome.output)


def stored():
    with duckdb.connect("relstore.duckdb", read_only=True) as connection:
        ((kind, directed),) = connection.sql("select kind, directed from _relstore_tables").fetchall()
        rows = connection.sql("from t order by all").fetchall()
    lines = [
        ",".join(f"{cell:g}" if isinstance(cell, float) else cell for cell in row if cell != 1.0)
        for row in rows
    ]
    return "directed" if directed else kind, lines


@pytest.mark.parametrize(("command", "kind", "rows"), CASES, ids=[case[0][:50] for case in CASES])
def test_each_file_gives_its_rows(command, kind, rows):
    shutil.copy(FILES / command.split()[0], ".")
    follow(command)
    assert stored() == (kind, rows.split() if isinstance(rows, str) else rows)


@pytest.mark.parametrize(
    ("text", "options", "kind", "rows"),
    [
        ("Ann,chess\nBo,chess\n", "", "relation", "Ann,chess Bo,chess"),
        ("Ann,chess,2\nBo,go,3\n", "", "relation", "Ann,chess,2 Bo,go,3"),
        ("Ann chess\nBo chess\n", "--no-header", "relation", "Ann,chess Bo,chess"),
        ("# Nodes: 3, edges: 2\n# From\tTo\n1 2\n2  3 \n", "--links", "links", "1,2 2,3"),
        ("% sym\n1\t2\n2\t3\n", "--links", "links", "1,2 2,3"),
        ("tea,milk,jam\nrice\nmilk,tea\n", "", "relation", "1,jam 1,milk 1,tea 2,rice 3,milk 3,tea"),
        ("Item1,Item2,Item3\ntea,tea,NA\njam,,\n", "--lists", "relation", "1,tea 2,jam"),
        ("Ann,tea,jam\nBo\n", "--lists --object 1", "relation", "Ann,jam Ann,tea Bo,jam,0"),
        (
            "id,likes\na,tea; jam\nb,tea\n",
            "--levels --split ';'",
            "relation",
            "a,likes=jam a,likes=tea b,likes=tea",
        ),
        (",a,b,c\na,0,1,0\nb,2,0,0\nc,0,1,0\n", "--links --wide", "directed", "a,b b,a,2 c,b"),
        (",a,b,c\na,9,1,0\nb,,9,0\nc,,,9\n", "--links --wide", "links", "a,b a,c,0"),
        ("name,A.B,X7\nA-b,0,2\n7,2,0\n", "--links --wide", "links", "7,A-b,2"),
        ("object,1,2\na,yea,nay\nb,nay,nay\n", "", "relation", "a,1=yea a,2=nay b,1=nay b,2=nay"),
        ("0 1 1\n1 0 0\n1 0 0\n", "", "links", "1,2 1,3"),
        ("1,0\n1,2\n", "--wide", "relation", "1,1 1,2,0 2,1 2,2,2"),
        ("id,Q1\nWho,Tea?\na,2\n", "--wide --header-rows 2", "relation", "a,Q1,2"),
        ("*Vertices 3\n*Arcs\n1 2 5\n3 2\n*Edges\n", "", "directed", "1,2,5 3,2"),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 1\n", "", "links", "1,2 1,3"),
    ],
)
def test_their_kin(text, options, kind, rows):
    Path("t.txt").write_text(text)
    follow(f"t.txt {options}")
    assert stored() == (kind, rows.split())


def test_a_folder_of_parquet_files_with_its_partitions():
    for year in (2020, 2021):
        Path(f"ties/year={year}").mkdir(parents=True)
        pl.DataFrame({"object": ["a"], "setting": [year % 2]}).write_parquet(f"ties/year={year}/0.parquet")
    Path("ties/_SUCCESS").touch()
    follow("ties/ --where 'year > 2020'")
    assert stored() == ("relation", ["a,1"])


def test_a_first_row_is_never_taken_for_a_header_silently():
    Path("t.csv").write_text("Ann,chess\nBo,go\n")
    assert "--no-header" in follow("t.csv")


def test_a_sheet_with_a_column_that_is_no_setting(cli):
    sheet = Path(__file__).parent.parent / "fixtures" / "club_sheet.csv"
    assert "no total for the column 'Year'" in cli("ingest", sheet, "--wide", code=1).output
    assert "18 objects, 12 settings" in follow(f"{shlex.quote(str(sheet))} --wide")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ((FILES / "ucinet.dl").read_bytes(), "UCINET DL.*Export it"),
        (b'<?xml version="1.0"?>\n<gexf>', "GEXF.*Export it"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "xls.*Save it"),
        (b"RDX3\nX\n", "R data.*write.csv"),
    ],
)
def test_a_format_that_is_not_read_is_named(store, content, named):
    Path("t").write_bytes(content)
    with pytest.raises(Exception, match=named):
        store.ingest("t")
