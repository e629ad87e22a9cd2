"""From a source and a layout to a table."""

from dataclasses import replace

from relstore._util.messages import counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import name_key
from relstore.ingest.formats.source import shown
from relstore.ingest.tidy.advice import refusal
from relstore.ingest.tidy.attributes import attribute_table
from relstore.ingest.tidy.columns import LINK_ROLES, RELATION_ROLES, by_name, find, has_link_names
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.links import are_two_modes
from relstore.ingest.tidy.table import Table
from relstore.ingest.tidy.ties import link_table, relation_table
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
    if source.long_row and not layout.lists:
        fix = "Put quotes around a cell that holds the separator, or name the column in the header."
        problem = f"{source.long_row} {fix}"
        raise refusal(problem, source, layout, ("If each row is a list, such as a basket", {"lists": True}))
    layout = _with_implied(source, layout)
    if layout.time:
        source, layout = _with_times(source, layout)
    elif layout.time_format:
        raise OptionError("--time-format says how to read a column of times. Name that column with --time.")
    if layout.where:
        source = _rows_where(source, layout)
    if layout.kind == "attributes":
        return attribute_table(source, layout)
    if layout.kind is None and not layout.wide and has_link_names(source):
        if layout.mode or layout.has_items or not are_two_modes(source):
            return link_table(source, layout, rule_is_shared)
        source = source.noting(
            "No id is both a source and a target, so they are two modes. For links, add --links."
        )
        layout = layout.replace(object=by_name(source, "source"), setting=by_name(source, "target"))
    return (
        link_table(source, layout, rule_is_shared)
        if layout.kind == "links"
        else relation_table(source, layout)
    )


def _with_implied(source: Source, layout: Layout) -> Layout:
    """What the data says of itself fills in for options that were left out, where it does not contradict them."""
    implied = dict(source.implied)
    if layout.kind == "links" and "object" in implied:
        implied = {
            dict(zip(RELATION_ROLES, LINK_ROLES, strict=True)).get(name, name): value
            for name, value in implied.items()
        }
    is_long = not layout.wide and any(getattr(layout, role) for role in (*RELATION_ROLES, *LINK_ROLES))
    if layout.kind == "attributes" or layout.has_items or (is_long and "wide" in implied):
        return layout
    if layout.wide and "value" in implied or layout.kind == "relation" and "links" in implied:
        return layout
    return layout.replace(**{name: value for name, value in implied.items() if not getattr(layout, name)})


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
