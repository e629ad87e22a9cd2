"""Commands to suggest when the options do not say how to read a table. Nothing here decides what is stored."""

import shlex
from collections.abc import Iterator
from typing import Any

import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text, without_point_zero
from relstore.ingest.formats.grid import are_numbered, is_number
from relstore.ingest.formats.source import command_words
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.values import holds_words

Options = dict[str, Any]
Reading = tuple[str, Options]  # when it is the right one, and the options that ask for it

SAMPLE_ROWS = 1000  # enough to tell what a column holds
_MOST_ANSWERS = 30  # a column with more different words holds names, not answers
_DATE = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"


def refusal(problem: str, source: Source, layout: Layout, *readings: Reading) -> InputError:
    """An error that ends in a whole command for each way to read the table, the likeliest first."""
    lines = [f"{when}:\n  {_command(source, layout, options)}" for when, options in readings]
    return InputError("\n".join([problem, *lines]))


def _command(source: Source, layout: Layout, options: Options) -> str:
    if not source.command:
        plain = {
            name: value[0] if isinstance(value, tuple) and len(value) == 1 else value
            for name, value in options.items()
        }
        return ", ".join(f"{name}={value!r}" for name, value in plain.items() if value)
    words = [
        *source.command,
        *command_words((vars(layout) if "ingest" in source.command[:2] else {}) | options),
    ]
    return " ".join(shlex.quote(word) if word.isprintable() else repr(word) for word in words)


def unclear_columns(
    source: Source, layout: Layout, roles: tuple[str, ...], chosen: list[tuple[str, ...]], spare: list[str]
) -> InputError:
    """For a table in which it is unclear which columns hold the two ids."""
    problem = (
        f"{source.label}: cannot tell which columns hold the {roles[0]} and the {roles[1]}. "
        f"The columns are {a_few(source.frame.columns, 30)}."
    )
    left = iter(spare)
    guess = {role: names or next(left, None) for role, names in zip(roles, chosen, strict=True)}
    if not guess[roles[1]]:
        spaced = source.header_rows is not None and source.frame.to_series().str.contains(" ").all()
        readings = [("With spaces between the cells", {"separator": "space"})] if spaced else []
        return refusal(f"{problem} Two id columns are needed.", source, layout, *readings)
    if isinstance(value := guess[roles[2]], str) and holds_words(
        source.frame.get_column(value).head(SAMPLE_ROWS)
    ):
        guess[roles[2]] = None
    long: Reading = ("With one row per tie, name the columns, as in", guess)
    if any(chosen):
        return refusal(problem, source, layout, long)
    sample = source.frame.head(SAMPLE_ROWS)[:, spare]
    likely = list(_likely_readings(source, sample, layout))
    wide: list[Reading] = (
        []
        if layout.kind == "links"
        else [("With one row per object and one column per setting", {"wide": True})]
    )
    first, *others = sample
    is_wide = (
        not first.is_duplicated().any() and not any(map(holds_words, others)) and source.header_rows != 0
    )
    return refusal(problem, source, layout, *likely, *([*wide, long] if is_wide else [long, *wide]))


def _likely_readings(source: Source, sample: pl.DataFrame, layout: Layout) -> Iterator[Reading]:
    first, *others = sample
    if layout.kind != "relation" and is_adjacency(source):
        yield "For a square matrix of links", {"links": True, "wide": True}
    elif layout.kind != "relation" and _are_nominations(sample):
        yield (
            "If each row names others",
            {"links": True, "lists": True, "source": first.name, "directed": True},
        )
    elif layout.kind != "links" and source.header_rows and _are_lists(sample):
        yield "If each row is a list, such as a basket", {"lists": True}
    elif source.header_rows and not source.header_is_given and looks_like_data(source, sample.columns):
        columns = (
            {} if sample.width <= 3 and not holds_words(sample[:, -1]) else {"object": "1", "setting": "2"}
        )
        if layout.kind == "links" and columns:
            columns = {"source": "1", "target": "2"}
        yield "If the first row is data, not a header", {"no_header": True, **columns}
    elif layout.kind != "links":
        # An online form starts each row with the time at which it was sent.
        first, *others = [column for column in sample if not id_text(column).str.contains(_DATE).all()] or [
            first
        ]
        has_answers = all(holds_words(column) and column.n_unique() <= _MOST_ANSWERS for column in others)
        if others and has_answers and not first.is_duplicated().any():
            named = {"object": first.name, "setting": tuple(column.name for column in others)}
            yield (
                "If the cells are answers, such as red or agree",
                {"wide": True, "levels": True} | (named if len(others) + 1 < sample.width else {}),
            )


def is_adjacency(source: Source) -> bool:
    """Whether the table is square, with the names of its columns down its side, or with no ids at all."""
    frame = source.frame
    if frame.width == frame.height + 1:
        return set(id_text(frame.to_series(0))) == set(frame.columns[1:])
    if frame.width != frame.height or any(map(holds_words, frame.head(SAMPLE_ROWS)[:, :2])):
        return False
    diagonal = {frame[place, place] for place in range(frame.height)}
    return len(diagonal) == 1 and frame.to_series(0).is_duplicated().any()


def _are_nominations(sample: pl.DataFrame) -> bool:
    """Whether each row names some of the other rows, each at most once."""
    rows = [
        [cell for cell in row if cell]
        for row in pl.DataFrame([without_point_zero(id_text(column)) for column in sample]).rows()
    ]
    ids, named = {row[0] for row in rows if row}, {cell for row in rows for cell in row[1:]}
    all_differ = all(len(set(row)) == len(row) for row in rows)
    return (
        are_numbered(sample.columns[1:])
        and len(ids) == len(rows)
        and all_differ
        and 2 * len(named & ids) > len(named)
    )


def _are_lists(sample: pl.DataFrame) -> bool:
    """Whether rows end at different places, with the same items in different columns."""
    first, second = (set(id_text(column).drop_nulls()) for column in sample[:, :2])
    return (
        sample[:, -1].has_nulls()
        and bool(first & (second | set(sample.columns)))
        and holds_words(sample[:, 0])
    )


def looks_like_data(source: Source, names: list[str]) -> bool:
    """Whether these column names are more likely a first row: one is a number, or recurs as a cell."""
    columns = [source.frame.get_column(name) for name in names]
    if (
        0 < sum(map(is_number, names)) <= 2
        and not is_number(names[1])
        or (len(names) == 2 and any(map(is_number, names)))
    ):
        return True
    return any(column.is_in(names).any() for column in columns if column.dtype == pl.String)


def refuse_cells_of_lists(source: Source, layout: Layout, owner: pl.Series, cells: pl.Series) -> None:
    """Refuse settings such as Comedy|Drama, where each object has one and their items recur in other company."""
    if cells.dtype != pl.String or owner.head(SAMPLE_ROWS).is_duplicated().any():
        return
    distinct = cells.head(SAMPLE_ROWS).unique()
    for mark in "|;,":
        lists = distinct.str.split(mark)
        items = lists.explode().str.strip_chars()
        if lists.list.len().n_unique() > 1 and items.is_duplicated().sum() > len(items) / 2:
            example = distinct.filter(lists.list.len() > 1).min()
            raise refusal(
                f"{source.label}: the column {cells.name!r} seems to hold lists, such as {example!r}.",
                source,
                layout,
                ("For a tie to each item", {"split": mark}),
                ("To take each cell as one id", {"split": "none"}),
            )
