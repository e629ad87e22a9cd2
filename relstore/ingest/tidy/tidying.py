"""From a source and a layout to a table."""

from dataclasses import replace

from relstore._util.messages import counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import name_key
from relstore.ingest.formats.source import quoted
from relstore.ingest.tidy.advice import long_row_refusal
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
        raise long_row_refusal(source, layout)
    layout = _with_implied(source, layout)
    if layout.time:
        source, layout = _with_times(source, layout)
    elif layout.time_format:
        raise OptionError("--time-format says how to read a column of times. Name that column with --time.")
    if layout.where:
        source = _rows_where(source, layout)
    if source.time_column and source.from_file:
        times = source.frame.get_column(source.time_column)
        source = source.noting(f"Times: {quoted(times.name)}, from {times.min()!s} to {times.max()!s}.")
    if layout.kind == "attributes":
        return attribute_table(source, layout)
    if layout.kind is None and not layout.wide and has_link_names(source):
        source, layout = _as_edge_list(source, layout)
    if layout.kind == "links":
        return link_table(source, layout, rule_is_shared)
    return relation_table(source, layout)


def _as_edge_list(source: Source, layout: Layout) -> tuple[Source, Layout]:
    """Columns called source and target hold links, unless they hold two kinds of entity."""
    if layout.mode or layout.has_items or not are_two_modes(source):
        return source, layout.replace(links=True)
    note = "No id is both a source and a target, so they are two modes. For links, add --links."
    return source.noting(note), layout.replace(
        object=by_name(source, "source"), setting=by_name(source, "target")
    )


def _with_implied(source: Source, layout: Layout) -> Layout:
    """What the data says of itself fills in for options that were left out, unless others overrule it."""
    implied = dict(source.implied)
    names_columns = any(getattr(layout, role) for role in (*RELATION_ROLES, *LINK_ROLES))
    overruled = (
        layout.kind == "attributes"
        or layout.has_items
        or ("wide" in implied and names_columns and not layout.wide)
        or ("value" in implied and layout.wide)
        or ("links" in implied and layout.kind == "relation")
    )
    if overruled:
        return layout
    if layout.kind == "links":
        as_link = dict(zip(RELATION_ROLES, LINK_ROLES, strict=True))
        implied = {as_link.get(name, name): value for name, value in implied.items()}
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
    return timed, layout.replace(time=(name,), time_format=form)


def _rows_where(source: Source, layout: Layout) -> Source:
    frame = source.frame
    if source.time_column and "time" not in map(name_key, frame.columns):
        frame = frame.with_columns(time=frame.get_column(source.time_column))
    decimal = (layout.decimal or source.usual_decimal) if source.from_file else None
    roles = ("object", "setting", "source", "target", "id")
    ids = [
        name for role in roles for name in find(source, getattr(layout, role), role) or by_name(source, role)
    ]
    mask = matching_rows(frame, layout.where, decimal, ids)
    if not mask.any():
        raise InputError(f"No row of {source.label} meets --where {layout.where!r}. Loosen the condition.")
    return source.keep(mask).noting(f"--where left out {counted(int((~mask).sum()), 'row')}.")
