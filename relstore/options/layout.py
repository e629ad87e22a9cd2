"""The options that say how to read a file, what its columns mean, and how to store it."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict

from relstore.options.declaration import (
    Choice,
    Flag,
    Kind,
    Option,
    Repeated,
    Text,
    Whole,
    declared_in,
    flag_words,
)

# In a solve of several tables, a dict gives each its own columns.
Columns = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None


def _columns(help: str, metavar: str = "COLS", *, on_dask: bool = False) -> Option:
    return Option(Kind(), help, metavar, on_dask=on_dask)


def _flag(help: str) -> Option:
    return Option(Flag(), help, on_dask=False)


class RelationKeywords(TypedDict, total=False):
    """Any of these makes the table a relation."""

    object: Annotated[Columns, _columns("Column of object ids, or several joined by commas.", on_dask=True)]
    setting: Annotated[
        Columns, _columns("Column of setting ids; with --wide, the columns to read.", on_dask=True)
    ]
    value: Annotated[Columns, _columns("Column of values. Without one, each is 1.", "COL", on_dask=True)]
    modes: Annotated[
        Columns, Option(Kind(), "What the objects and settings are, such as senator,bill.", "A,B")
    ]


class LinkKeywords(TypedDict, total=False):
    """Any of these makes the table one of links."""

    source: Annotated[Columns, _columns("Column of the ids that links start from.")]
    target: Annotated[Columns, _columns("Column of the ids that links go to.")]
    weight: Annotated[Columns, _columns("Column of link weights. Without one, each is 1.", "COL")]
    directed: Annotated[bool, _flag("A link from a to b is not a link from b to a.")]


class LayoutKeywords(RelationKeywords, LinkKeywords, total=False):
    """What the columns of a table of ties mean. A solve takes these too, for tables that were not ingested."""

    wide: Annotated[bool, _flag("One row per object, one column per setting; with --links, per object.")]
    levels: Annotated[bool, _flag("A wide sheet whose answers become settings, such as colour=red.")]
    lists: Annotated[bool, _flag("Each row is a list of settings, after its object if --object names one.")]
    split: Annotated[
        str | None,
        Option(Text(), "Make a tie of each item between these marks in a cell.", "CHAR", on_dask=False),
    ]
    recode: Annotated[
        str | Sequence[str] | Mapping[Any, Any] | None,
        Option(Repeated(), "Map codes to a number or NA. Repeatable.", "CODES=VALUE"),
    ]
    duplicates: Annotated[
        str | Mapping[str, str] | None,
        Option(Choice(("sum", "mean", "max", "last")), "How to merge the values of a repeated pair."),
    ]
    time: Annotated[Columns, _columns("Column of times: numbers, dates or timestamps.", "COL")]
    time_format: Annotated[
        str | None,
        Option(
            Text(), "Order of dates (dmy, mdy, ymd), excel, or a pattern like %Y%m%d.", "FORM", on_dask=False
        ),
    ]
    mode: Annotated[
        str | None, Option(Text(), "The mode of the links' or attributes' ids.", "MODE", on_dask=False)
    ]
    decimal: Annotated[str | None, Option(Choice((".", ",")), "Decimal mark, where 1,234 is ambiguous.")]


class TableKeywords(LayoutKeywords, total=False):
    """The keys of a `Layout`."""

    links: Annotated[bool, _flag("The rows are links between objects.")]
    attributes: Annotated[bool, _flag("The rows are facts about entities, such as labels.")]
    id: Annotated[Columns, _columns("Column of the ids that the attributes describe.")]
    where: Annotated[
        str | None, Option(Text(), "Keep the rows that meet this condition on the file's columns.", "SQL")
    ]


class FileKeywords(TypedDict, total=False):
    """How to get at the cells of a file."""

    separator: Annotated[
        str | None,
        Option(Text(), "What stands between cells, such as :: or space. Default: from the file.", "TEXT"),
    ]
    no_header: Annotated[
        bool | None, _flag("The first row is data. The columns are called 1, 2, 3 and so on.")
    ]
    header_rows: Annotated[
        int | None, Option(Whole(0), "The header has N rows, and the first names the columns.", "N")
    ]
    encoding: Annotated[str | None, Option(Text(), "Encoding of text files, if not UTF-8.", "NAME")]
    sheet: Annotated[str | None, Option(Text(), "Sheet to read, where a workbook has several.", "NAME")]


class IngestKeywords(FileKeywords, TableKeywords, total=False):
    name: Annotated[str | None, Option(Text(), "Name of the table. Default: the first file's stem.", "TABLE")]
    append: Annotated[bool, _flag("Add the rows to a table of that name.")]
    force: Annotated[bool, _flag("Append even rows that were appended before, or ids that look respelled.")]
    replace: Annotated[bool, _flag("Replace a table of that name.")]


LAYOUT_OPTIONS = declared_in(LayoutKeywords)
TABLE_OPTIONS = declared_in(TableKeywords)
FILE_OPTIONS = declared_in(FileKeywords)
INGEST_OPTIONS = declared_in(IngestKeywords)
# The options that only one kind of table has.
OPTIONS_OF_KIND = {
    "relation": tuple(declared_in(RelationKeywords)),
    "links": ("links", *declared_in(LinkKeywords)),
    "attributes": ("attributes", "id"),
}


def layout_flags(options: Mapping[str, Any]) -> list[str]:
    """Those of these options that were given, as the command line takes them.

    >>> layout_flags({"no_header": True, "object": ("a", "b"), "sheet": None})
    ['--no-header', '--object', 'a,b']
    """
    given = {name: value for name, value in options.items() if value}
    for name, value in given.items():
        if isinstance(value, list | tuple) and name != "recode":  # which is repeated instead
            given[name] = ",".join(map(str, value))
    return flag_words(given)
