"""Tables of facts about entities, such as a party or a label."""

from collections.abc import Callable

import polars as pl

from relstore._util.messages import a_few, counted
from relstore.errors import InputError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text, name_key
from relstore.ingest.formats.source import quoted
from relstore.ingest.tidy.advice import looks_like_data, refusal
from relstore.ingest.tidy.columns import by_name, data_columns, find, noting_header
from relstore.ingest.tidy.id_columns import key
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.table import Table
from relstore.ingest.tidy.values import are_codes, as_numbers, is_absent

_MISSING_TEXT = ["NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "\\N"]


def attribute_table(source: Source, layout: Layout) -> Table:
    """The id column, then every other column."""
    mode = layout.mode or "object"
    columns = data_columns(source)
    ids = find(source, layout.id, "id") or by_name(source, "id") or by_name(source, mode)
    if not ids and source.header_rows and not source.header_is_given:
        if len(columns) == 2 and looks_like_data(source, columns):
            raise refusal(
                f"{source.label} seems to have no header: its first row ({a_few(columns)}) looks like data.",
                source,
                layout,
                ("If it is data", {"no_header": True}),
                ("If it is the header", {"id": columns[0]}),
            )
        source = noting_header(source)
    ids = ids or (columns[0],)
    others = [source.frame.get_column(name) for name in columns if name not in ids or len(ids) > 1]
    if not others:
        raise InputError(f"{source.label} has no columns beside the id {a_few(ids)}. Add the attributes.")
    if any(column.dtype == pl.Object for column in others):
        raise InputError(f"{source.label} has a column of Python objects. Convert it to text or numbers.")
    others, renamed = _distinctly_named(others)
    if source.from_file:
        others = [_typed(column, layout.decimal or source.usual_decimal) for column in others]
    source, entities = key(source, ids)
    frame = pl.DataFrame([entities.alias("id"), *others])
    frame, merged = one_row_per_id(frame, layout.duplicates, source.locate)
    read = f"Read {counted(len(others), 'attribute')} of {counted(frame.height, 'id')} from {source.label}"
    notes = (f"{read} (id = {a_few(ids)}).", *source.notes, *renamed, *merged)
    return Table("attributes", frame, (mode,), False, notes, layout.replace(attributes=True, id=ids))


def _distinctly_named(columns: list[pl.Series]) -> tuple[list[pl.Series], list[str]]:
    """SQL ignores the case of column names, and the name `id` is taken."""
    taken, named, notes = {"id"}, [], []
    for column in columns:
        name, number = column.name, 1
        while name_key(name) in taken:
            number += 1
            name = f"{column.name}_{number}"
        if name != column.name:
            notes.append(
                f"The column {quoted(column.name)} is stored as {quoted(name)}, as its name is taken."
            )
        taken.add(name_key(name))
        named.append(column.alias(name))
    return named, notes


def _typed(column: pl.Series, decimal: str) -> pl.Series:
    if column.dtype != pl.String:
        return column
    text = column.set(is_absent(column), None)
    numbers = None if are_codes(text) else as_numbers(text, decimal)
    if numbers is not None and numbers.n_unique() == text.n_unique():  # 1.10 and 1.1 may be two versions
        return numbers
    # Among codes of two capitals, NA is Namibia or North America. "null" and "nan" may be words.
    if text.str.contains("^[A-Z]{2}$").all() and text.count():
        return column
    return column.set(column.is_in(_MISSING_TEXT).fill_null(False), None)


def one_row_per_id(
    frame: pl.DataFrame, rule: str | None, locate: Callable[[int], str]
) -> tuple[pl.DataFrame, list[str]]:
    """Identical rows count once. Rows that disagree are refused, unless the last is to win."""
    if frame["id"].n_unique() == frame.height:
        return frame, []
    if rule is None:
        rows = frame.select(pl.struct(pl.all()).is_first_distinct()).to_series().arg_true()
        ids = id_text(frame["id"]).gather(rows)
        clashing = ids.filter(ids.is_duplicated())
        if len(clashing):
            first, second = rows.filter(ids == clashing[0]).head(2)
            raise InputError(
                f"The id {quoted(clashing[0])} has different attributes at {locate(first)} and at "
                f"{locate(second)}. Name the id column with --id, or keep the later row with "
                "--duplicates last."
            )
    result = frame.unique("id", keep="last", maintain_order=True)
    return result, [f"Merged {counted(frame.height - result.height, 'repeated row')}."]
