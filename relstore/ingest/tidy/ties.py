"""Relations and link tables: two ids and a value in each row."""

from dataclasses import replace

import polars as pl

from relstore._util.messages import a_few, counted
from relstore.errors import InputError, NothingToCompareError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.tidy import links
from relstore.ingest.tidy.advice import is_adjacency, refuse_cells_of_lists
from relstore.ingest.tidy.columns import LINK_ROLES, RELATION_ROLES, Roles, noting_columns, pair_columns
from relstore.ingest.tidy.id_columns import key, lookalike_note, times_of
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.lists import list_cells
from relstore.ingest.tidy.repeats import merge_repeats, repeat_counts
from relstore.ingest.tidy.table import Table, TableKind
from relstore.ingest.tidy.totals import without_total_entities, without_total_lines
from relstore.ingest.tidy.values import column_values
from relstore.ingest.tidy.wide import wide_cells

# Above this many rows, counting and comparing the distinct ids would be a large part of an ingest.
_SURVEY_ROWS = 250_000


def relation_table(source: Source, layout: Layout) -> Table:
    if layout.mode:
        raise OptionError("--mode is for --links and --attributes. A relation takes --modes A,B.")
    if layout.wide and source.from_file and is_adjacency(source) and source.frame.width > source.frame.height:
        source = source.noting(
            "Rows and columns have the same names. If they are the same entities, add --links."
        )
    cells, layout = _cells(source, layout, RELATION_ROLES)
    return _table("relation", cells, layout, layout.mode_pair())


def link_table(source: Source, layout: Layout, rule_is_shared: bool) -> Table:
    source, given = links.with_stated_direction(source, layout.replace(links=True))
    cells, layout = _cells(source, given, LINK_ROLES)
    if source.is_matrix or (layout.wide and not layout.levels):
        cells = links.links_of_matrix(source, cells, given)
    cells = links.without_self_links(replace(cells, frame=links.one_id_type(cells.frame)))
    cells = replace(cells, frame=links.smaller_id_first(cells.frame, layout.directed))
    if (
        rule_is_shared
        and layout.duplicates
        and not layout.time
        and links.repeats_agree(cells.frame.drop_nulls())
    ):
        layout = layout.replace(duplicates=None)
    return _table("links", cells, layout, (layout.mode or "object",))


def _cells(source: Source, layout: Layout, roles: Roles) -> tuple[Source, Layout]:
    """One row of (id, id, value) for each cell, with a null value where it is absent; and the columns used."""
    if source.is_matrix:
        values = column_values(source, layout, ("value",))
        named = {} if roles == LINK_ROLES else {"object": ("object",), "setting": ("setting",)}
        return replace(source, frame=source.frame.with_columns(values)), layout.replace(wide=False, **named)
    if layout.has_items:
        return list_cells(source, layout, roles)
    if layout.wide:
        return wide_cells(source, layout, roles)
    return long_cells(source, layout, roles)


def long_cells(source: Source, given: Layout, roles: Roles) -> tuple[Source, Layout]:
    """The cells of a table that has one row for each."""
    layout, (first, second, value) = pair_columns(source, given, roles)
    rows = without_total_lines(noting_columns(source, roles, [first, second, value]), first + second)
    if not rows.frame.height:
        raise InputError(f"{source.label} has totals but no data. Check the export that made it.")
    if rows.from_file and not layout.split and len(first + second) == 2:
        refuse_cells_of_lists(
            source, given, rows.frame.get_column(first[0]), rows.frame.get_column(second[0])
        )
    rows, first_ids = key(rows, first)
    rows, second_ids = key(rows, second)
    columns = dict(zip(roles, (first_ids, second_ids, column_values(rows, layout, value)), strict=True))
    cells = replace(rows, frame=pl.DataFrame(columns).with_columns(times_of(rows, layout)))
    return without_total_entities(cells), layout


def _table(kind: TableKind, cells: Source, layout: Layout, modes: tuple[str, ...]) -> Table:
    is_links = kind == "links"
    present, blank = _split_absent(cells, layout, is_links)
    # A link is often listed both ways, and an item twice in one list.
    equal_is_one = is_links or (layout.has_items and not layout.value)
    ties, merged = merge_repeats(present.frame, layout.duplicates, present.locate, equal_is_one=equal_is_one)
    frame, kept = with_idle_entities(ties, blank, one_mode=is_links)
    noun = "directed link" if layout.directed else "link" if is_links else "value"
    read, lookalikes = f"Read {counted(ties.height, noun)} from {cells.label}", []
    if cells.from_file and frame.height <= _SURVEY_ROWS:
        ends = frame.get_columns()[:2]
        ids = [column.unique(maintain_order=True) for column in ([pl.concat(ends)] if is_links else ends)]
        read += ": " + ", ".join(
            counted(len(distinct), mode) for distinct, mode in zip(ids, modes, strict=True)
        )
        lookalikes = [note for pair in zip(ids, modes, strict=True) for note in lookalike_note(*pair)]
    notes = (f"{read}.", *present.notes, *merged, *kept, *lookalikes)
    counts = repeat_counts(present.frame) if layout.duplicates == "mean" else None
    return Table(
        kind, frame, modes, bool(layout.directed), notes, layout, frame.height - ties.height, counts=counts
    )


def _split_absent(cells: Source, layout: Layout, is_links: bool) -> tuple[Source, pl.DataFrame]:
    """The rows that have a value, and those that have none."""
    values = cells.frame.to_series(2)
    if not values.has_nulls():
        return cells, cells.frame.clear()
    if not values.count():
        raise NothingToCompareError(
            f"{cells.label}: every {values.name} is empty or NA. Check which column holds them."
        )
    present = cells.keep(values.is_not_null())
    if not (cells.is_matrix or (is_links and layout.wide)):  # where a blank is the usual way to say "no tie"
        present = present.noting(
            absent_note(values.null_count(), "blank cell" if layout.wide else "row", values.name)
        )
    return present, cells.frame.filter(values.is_null())


def absent_note(count: int, noun: str, value: str) -> str:
    return f"Skipped {counted(count, noun)} with no {value}."


def idle_note(ids: pl.Series, role: str, value: str) -> str:
    return f"Kept {counted(len(ids), role)} with no {value} at all: {a_few(ids, 5)}."


def with_idle_entities(
    frame: pl.DataFrame, blank: pl.DataFrame, one_mode: bool
) -> tuple[pl.DataFrame, list[str]]:
    """Add a zero for each entity that has only absent cells, so that it is still listed."""
    if not blank.height:
        return frame, []
    first, second, value = frame.columns[:3]
    zeros, notes = [], []
    for role in (first, second):
        known = pl.concat([frame[first], frame[second]]) if one_mode else frame[role]
        idle = blank.join(known.unique().to_frame(role), on=role, how="anti")
        # Sorting makes the choice of the zero's cell independent of the order of rows.
        idle = idle.sort(idle.drop(value).columns).unique(role, keep="first", maintain_order=True)
        if idle.height:
            zeros.append(idle.with_columns(pl.col(value).fill_null(0.0)))
            notes.append(idle_note(idle[role], role, value))
    if not zeros:
        return frame, []
    return pl.concat([frame, pl.concat(zeros).unique(maintain_order=True)]), notes
