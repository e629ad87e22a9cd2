"""Tables of facts about entities, such as a party or a label."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from relstore.errors import InputError
from relstore.files import Source
from relstore.files.source import count, listed, shown
from relstore.files.text import id_text, name_key
from relstore.tables.columns import by_name, data_columns, find
from relstore.tables.ids import key
from relstore.tables.layout import Layout
from relstore.tables.table import Table
from relstore.tables.values import is_absent, read_numbers

# A leading zero or plus sign marks a code, such as a postcode, that a number would lose.
_CODE = r"^(\+|-?0\d)"


def attribute_table(source: Source, layout: Layout) -> Table:
    """The id column, then every other column."""
    mode = layout.mode or "object"
    columns = data_columns(source)
    ids = find(source, layout.id, "id") or by_name(source, "id") or by_name(source, mode) or (columns[0],)
    others = [source.frame[name] for name in columns if name not in ids or len(ids) > 1]
    if not others:
        raise InputError(f"{source.label} has no columns beside the id {listed(ids)}. Add the attributes.")
    seen = {"id"}
    for column in others:
        if name_key(column.name) in seen or column.name in source.repeated:
            raise InputError(
                f"{source.label}: the column {shown(column.name)} would share its name with another, since "
                "case does not count and the ids are stored as 'id'. Rename it."
            )
        seen.add(name_key(column.name))
    if source.from_file:
        others = [_typed(column, layout.decimal or ("," if source.semicolons else ".")) for column in others]
    frame = pl.DataFrame([key(source, ids).alias("id"), *others])
    frame, merged = one_row_per_id(frame, layout.duplicates, source.locate)
    read = f"Read {count(len(others), 'attribute')} of {count(frame.height, 'id')} from {source.label}"
    notes = (f"{read} (id = {listed(ids)}).", *source.notes, *merged)
    return Table("attributes", frame, (mode,), False, notes, replace(layout, attributes=True, id=ids))


def _typed(column: pl.Series, decimal: str) -> pl.Series:
    """Text as numbers, if all of it is numbers and no two spellings become one."""
    if column.dtype != pl.String:
        return column
    text = column.set(is_absent(column), None)
    if not text.count() or text.str.contains(_CODE).any():
        return column
    numbers = text.cast(pl.Int64, strict=False)
    if numbers.count() < text.count():
        if text.str.contains(r"^-?\d{16,}$").any():
            return column
        has_comma = text.str.contains(",", literal=True).any()
        numbers = (
            read_numbers(text, ",") if has_comma and decimal == "," else text.cast(pl.Float64, strict=False)
        )
    exact = numbers.count() == text.count() and numbers.is_finite().all()
    return numbers if exact and numbers.n_unique() == text.n_unique() else column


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
                f"The id {shown(clashing[0])} has different attributes at {locate(first)} and at "
                f"{locate(second)}. Name the id column with --id, or keep the later row with --duplicates last."
            )
    result = frame.unique("id", keep="last", maintain_order=True)
    return result, [f"Merged {count(frame.height - result.height, 'repeated row')}."]
