"""Signs that a table is not laid out as the options say, and the commands to suggest instead."""

import shlex
from typing import Any

import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text, without_point_zero
from relstore.ingest.formats.grid import are_numbered, is_number
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.values import holds_words
from relstore.options.layout import layout_flags

Options = dict[str, Any]
Reading = tuple[str, Options]  # when it is the right one, and the options that ask for it

SAMPLE_ROWS = 1000  # enough to tell what a column holds
_MOST_ANSWERS = 30  # a column with more different words holds names, not answers
_ROWS_TO_JUDGE = 20  # fewer may agree by chance
_DATE = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
_LISTS: Reading = ("If each row is a list, such as a basket", {"lists": True})
_WIDE: Reading = ("With one row per object and one column per setting", {"wide": True})


def refusal(problem: str, source: Source, layout: Layout, *readings: Reading) -> InputError:
    """An error that ends in a whole command for each way to read the table, the likeliest first."""
    lines = [f"{when}:\n  {_command(source, layout, options)}" for when, options in readings]
    return InputError("\n".join([problem, *lines]))


def _command(source: Source, layout: Layout, options: Options) -> str:
    """A command line for files, and keywords for a frame."""
    if not source.command:
        return ", ".join(f"{name}={value!r}" for name, value in options.items() if value)
    given = vars(layout) if source.command[1] == "ingest" else {}  # `place` takes its layout from the run
    words = [*source.command, *layout_flags(given | options)]
    return " ".join(shlex.quote(word) if word.isprintable() else repr(word) for word in words)


def long_row_refusal(source: Source, layout: Layout) -> InputError:
    problem = f"{source.long_row} Put quotes around a cell that holds the separator, or name the column in the header."
    lengths = source.frame.head(SAMPLE_ROWS).select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    if lengths.n_unique() > 2:  # a stray separator makes just two
        return refusal(problem, source, layout, _LISTS)
    return InputError(f"{problem} Rows that are lists of any length need --lists.")


def unclear_columns(
    source: Source, layout: Layout, roles: tuple[str, ...], chosen: list[tuple[str, ...]], spare: list[str]
) -> InputError:
    """For a table in which it is unclear which columns hold the two ids."""
    problem = (
        f"{source.label}: cannot tell which columns hold the {roles[0]} and the {roles[1]}. "
        f"The columns are {a_few(source.frame.columns, 30)}."
    )
    sample = source.frame.head(SAMPLE_ROWS)[:, [*chosen[0], *spare]]
    left = iter(sorted(spare, key=lambda name: _is_constant(source.frame.get_column(name))))
    first, second = (",".join(names) or next(left, None) for names in chosen[:2])
    if not first or not second:
        is_text = source.header_rows is not None
        is_spaced = is_text and source.frame.to_series().str.contains(" ").all()
        spaces = [("With spaces between the cells", {"separator": "space"})] if is_spaced else []
        return refusal(f"{problem} Two id columns are needed.", source, layout, *spaces)
    value = ",".join(chosen[2]) or next((name for name in left if not holds_words(sample[name])), None)
    columns = dict(zip(roles, (first, second, value), strict=True))
    readings: list[Reading] = [("With one row per tie, name the columns, as in", columns)]
    if len(chosen[0]) > 1 or any(chosen[1:]):
        return refusal(problem, source, layout, *readings)
    if layout.kind != "links":
        readings.insert(0 if source.header_rows != 0 and _is_wide(sample) else 1, _WIDE)
    likely = _special_reading(source, sample, layout, columns)
    return refusal(problem, source, layout, *likely, *readings)


def _special_reading(source: Source, sample: pl.DataFrame, layout: Layout, columns: Options) -> list[Reading]:
    """The layout that the cells point to, if it is neither a plain long table nor a wide sheet."""
    may_be_links, may_be_relation = layout.kind != "relation", layout.kind != "links"
    if may_be_links and is_adjacency(source):
        return [("For a square matrix of links", {"links": True, "wide": True})]
    if may_be_links and _are_nominations(sample):
        options = {"links": True, "lists": True, "source": sample.columns[0], "directed": True}
        return [("If each row names others", options)]
    if may_be_relation and source.header_rows and _are_lists(sample):
        return [_LISTS]
    if source.header_rows and not source.header_is_given and looks_like_data(source, sample.columns):
        numbered = {role: str(source.frame.columns.index(name) + 1) for role, name in columns.items() if name}
        return [("If the first row is data, not a header", {"no_header": True, **numbered})]
    # An online form starts each row with the time at which it was sent.
    undated = [column for column in sample if not id_text(column).str.contains(_DATE).all()]
    if may_be_relation and _are_answers(undated):
        options = {"wide": True, "levels": True}
        if len(undated) < sample.width:
            options |= {"object": undated[0].name, "setting": [column.name for column in undated[1:]]}
        return [("If the cells are answers, such as red or agree", options)]
    return []


def _is_constant(column: pl.Series) -> bool:
    """Such a column, like the chamber in a file of Senate votes, tells no entities apart."""
    texts = id_text(column.gather_every(len(column) // SAMPLE_ROWS + 1))
    return len(texts) >= _ROWS_TO_JUDGE and texts.n_unique() == 1


def _is_wide(sample: pl.DataFrame) -> bool:
    first, *others = sample
    return not first.is_duplicated().any() and not any(map(holds_words, others))


def _are_answers(columns: list[pl.Series]) -> bool:
    """Whether a column of ids is followed by columns that each hold a few words."""
    if len(columns) < 2 or columns[0].is_duplicated().any():
        return False
    return all(holds_words(column) and column.n_unique() <= _MOST_ANSWERS for column in columns[1:])


def is_adjacency(source: Source) -> bool:
    """Whether the table is square, with the names of its columns down its side, or with no ids at all."""
    frame = source.frame
    if frame.width == frame.height + 1:
        return set(id_text(frame.to_series(0))) == set(frame.columns[1:])
    if frame.width != frame.height or any(map(holds_words, frame.head(SAMPLE_ROWS)[:, :2])):
        return False
    diagonal = {str(frame[place, place]) for place in range(frame.height)}
    return len(diagonal) == 1 and frame.to_series(0).is_duplicated().any()


def _are_nominations(sample: pl.DataFrame) -> bool:
    """Whether each row names some of the other rows, each at most once."""
    texts = pl.DataFrame([without_point_zero(id_text(column)) for column in sample])
    rows = [list(filter(None, row)) for row in texts.rows()]
    ids, named = set(texts.to_series()), {cell for row in rows for cell in row[1:]}
    all_differ = len(ids) == len(rows) and all(len(set(row)) == len(row) for row in rows)
    return are_numbered(sample.columns[1:]) and all_differ and len(named & ids) > len(named) / 2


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
    numbers = sum(map(is_number, names))
    # A wide sheet may well have years for the names of its settings, but then more than a few, from the second on.
    if numbers and (len(names) == 2 or (numbers <= 2 and not is_number(names[1]))):
        return True
    columns = [source.frame.get_column(name) for name in names]
    return any(column.is_in(names).any() for column in columns if column.dtype == pl.String)


def refuse_cells_of_lists(source: Source, layout: Layout, owner: pl.Series, cells: pl.Series) -> None:
    """Refuse settings such as Comedy|Drama, where each object has one and their items recur in other company."""
    if cells.dtype != pl.String or owner.head(SAMPLE_ROWS).is_duplicated().any():
        return
    distinct = cells.head(SAMPLE_ROWS).unique()
    for mark in "|;,":
        lists = distinct.str.split(mark)
        items = lists.explode().str.strip_chars()
        items_recur = lists.list.len().n_unique() > 1 and items.is_duplicated().sum() > len(items) / 2
        if items_recur and not owner.is_duplicated().any():
            example = distinct.filter(lists.list.len() > 1).min()
            raise refusal(
                f"{source.label}: the column {cells.name!r} seems to hold lists, such as {example!r}.",
                source,
                layout,
                ("For a tie to each item", {"split": mark}),
                ("To take each cell as one id", {"split": "none"}),
            )
