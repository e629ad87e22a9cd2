"""The two ways to get a table: from a source, or by adding rows to another."""

from dataclasses import replace

import polars as pl

from relstore._util.messages import a_few, counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text, name_key
from relstore.ingest.formats.source import shown
from relstore.ingest.tidy.attributes import attribute_table, one_row_per_id
from relstore.ingest.tidy.columns import find, has_link_names
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.repeats import merge_repeats
from relstore.ingest.tidy.table import Table
from relstore.ingest.tidy.ties import link_table, merge_links, relation_table, with_idle_entities
from relstore.ingest.tidy.times import parse_times
from relstore.ingest.tidy.where import matching_rows


def tidy(source: Source, layout: Layout, *, rule_is_shared: bool = False) -> Table:
    """Check a source and bring it into the standard form that `layout` describes.

    `rule_is_shared` says that `layout.duplicates` was given for a relation and its links together. The links
    then follow it only if their repeats disagree. Otherwise a sum that was meant for purchases would double
    every friendship that is listed both ways.
    """
    if not source.frame.height:
        raise InputError(f"{source.label} has no rows of data. Check the export that made it.")
    if layout.time:
        source, layout = _with_times(source, layout)
    elif layout.time_format:
        raise OptionError("--time-format says how to read a column of times. Name that column with --time.")
    if layout.where:
        source = _rows_where(source, layout)
    if layout.kind == "attributes":
        return attribute_table(source, layout)
    if layout.kind == "links" or (layout.kind is None and not layout.wide and has_link_names(source)):
        return link_table(source, layout, rule_is_shared)
    return relation_table(source, layout)


def _with_times(source: Source, layout: Layout) -> tuple[Source, Layout]:
    """The time column is read first, so that --where can use it."""
    name, *more = find(source, layout.time, "time")
    if more:
        raise OptionError("--time takes one column. Join a date and a time of day into one first.")
    times, form = parse_times(
        source.frame.get_column(name),
        layout.time_format,
        layout.decimal or source.usual_decimal,
        lambda row: source.locate(row, name),
    )
    timed = replace(source, frame=source.frame.with_columns(times), time_column=name)
    if source.from_file:
        timed = timed.noting(f"Times: {shown(name)}, from {times.min()!s} to {times.max()!s}.")
    return timed, layout.replace(time=(name,), time_format=form)


def _rows_where(source: Source, layout: Layout) -> Source:
    frame = source.frame
    if source.time_column and "time" not in map(name_key, frame.columns):
        frame = frame.with_columns(time=frame.get_column(source.time_column))
    decimal = (layout.decimal or source.usual_decimal) if source.from_file else None
    mask = matching_rows(frame, layout.where, decimal)
    if not mask.any():
        raise InputError(f"No row of {source.label} meets --where {layout.where!r}. Loosen the condition.")
    return source.keep(mask).noting(f"--where left out {counted(int((~mask).sum()), 'row')}.")


def appended(stored: Table, added: Table, duplicates: str | None) -> Table:
    """The rows of both tables, with text ids. A pair that is in both follows `duplicates`."""
    _check_alike(stored, added)
    old, new = stored.with_text_ids().frame, added.with_text_ids().frame

    # A placeholder is no value: it must neither clash with one nor be merged with it.
    old_real, new_real = old.height - stored.placeholders, new.height - added.placeholders

    def locate(row: int) -> str:
        return "the stored table" if row < old_real else "the added rows"

    if stored.kind == "attributes":
        real, merged = one_row_per_id(_stack_attributes(old, new), duplicates, locate)
        frame = real
    else:
        rows, links = (
            pl.concat([old.head(old_real), new.head(new_real)], how="vertical_relaxed"),
            stored.kind == "links",
        )
        if links:
            real, merged = merge_links(rows, stored.directed, duplicates, locate)
        else:
            real, merged = merge_repeats(rows, duplicates, locate)
        blank = pl.concat([old.slice(old_real), new.slice(new_real)], how="vertical_relaxed")
        frame, _ = with_idle_entities(real, blank, one_mode=links)
    notes = (*added.notes, *merged, f"The table now has {counted(frame.height, 'row')}.")
    return replace(stored, frame=frame, notes=notes, placeholders=frame.height - real.height)


def _check_alike(stored: Table, added: Table) -> None:
    if stored.kind != added.kind:
        raise OptionError(
            f"Cannot append {added.kind} rows to a table of {stored.kind} rows. Use another --name."
        )
    if stored.has_time != added.has_time:
        fix = "has times. Name their column with" if stored.has_time else "has no times. Leave out"
        raise OptionError(f"The stored table {fix} --time to append to it.")
    if stored.has_time and stored.frame["time"].dtype.is_numeric() != added.frame["time"].dtype.is_numeric():
        raise InputError(
            f"The stored times are like {stored.frame['time'][0]}, and the added ones like "
            f"{added.frame['time'][0]}. Numbers and dates do not mix: write them one way."
        )
    if stored.directed != added.directed:
        fix = "are directed. Add" if stored.directed else "are undirected. Leave out"
        raise OptionError(f"The stored links {fix} --directed to append to them.")
    if (added.layout.modes or added.layout.mode) and added.modes != stored.modes:
        raise OptionError(
            f"The stored table has the modes {a_few(stored.modes)}, not {a_few(added.modes)}. "
            "Leave out the option, or use another --name."
        )


def _stack_attributes(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    spelling = {name_key(name): name for name in old.columns}
    new = new.rename({name: spelling.get(name_key(name), name) for name in new.columns})
    for name in set(old.columns) & set(new.columns):
        before, after = old.get_column(name), new.get_column(name)
        if not after.count():
            new = new.with_columns(after.cast(before.dtype))
        elif before.dtype != after.dtype and not (before.dtype.is_numeric() and after.dtype.is_numeric()):
            old, new = old.with_columns(id_text(before)), new.with_columns(id_text(after))
    return pl.concat([old, new], how="diagonal_relaxed")
