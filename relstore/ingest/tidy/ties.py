"""Relations and link tables: two ids and a value in each row."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from relstore._util.messages import a_few, counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text
from relstore.ingest.tidy.columns import LINK_ROLES, RELATION_ROLES, noting_columns, pair_columns
from relstore.ingest.tidy.id_columns import key, lookalike_note, times_of
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.repeats import merge_repeats
from relstore.ingest.tidy.table import Table
from relstore.ingest.tidy.totals import without_margins, without_total_lines
from relstore.ingest.tidy.values import parse_values
from relstore.ingest.tidy.wide import wide_cells

# Above this many rows, counting and comparing the distinct ids would be a large part of an ingest.
_SURVEY_ROWS = 250_000


def relation_table(source: Source, layout: Layout) -> Table:
    """A relation, from a long table or a wide sheet."""
    if layout.mode:
        raise OptionError("--mode is for --links and --attributes. A relation takes --modes A,B.")
    cells, layout = wide_cells(source, layout) if layout.wide else long_cells(source, layout, RELATION_ROLES)
    present, blank = _split_absent(cells, "blank cell" if layout.wide else "row")
    ties, merged = merge_repeats(present.frame, layout.duplicates, present.locate)
    frame, kept = with_idle_entities(ties, blank, one_mode=False)
    read = f"Read {counted(ties.height, 'value')} from {source.label}"
    lookalikes = []
    if source.from_file and frame.height <= _SURVEY_ROWS:
        objects, settings = (frame[role].unique(maintain_order=True) for role in RELATION_ROLES[:2])
        first, second = layout.mode_pair()
        read += f": {counted(len(objects), first)}, {counted(len(settings), second)}"
        lookalikes = lookalike_note(objects, first) + lookalike_note(settings, second)
    notes = (f"{read}.", *present.notes, *merged, *kept, *lookalikes)
    return Table("relation", frame, layout.mode_pair(), False, notes, layout, frame.height - ties.height)


def link_table(source: Source, layout: Layout, rule_is_shared: bool) -> Table:
    """Links among entities of one mode."""
    cells, layout = long_cells(source, layout.replace(links=True), LINK_ROLES)
    cells = replace(cells, frame=_one_id_type(cells.frame))
    loops = cells.frame["source"] == cells.frame["target"]
    if loops.all():
        raise InputError(f"{source.label} has only self-links. Check --source and --target.")
    if loops.any():
        cells = cells.keep(~loops).noting(f"Dropped {counted(int(loops.sum()), 'self-link')}.")
    present, blank = _split_absent(cells, "row")
    if (
        rule_is_shared
        and layout.duplicates
        and not layout.time
        and _repeats_agree(present.frame, layout.directed)
    ):
        layout = layout.replace(duplicates=None)
    ties, merged = merge_links(present.frame, layout.directed, layout.duplicates, present.locate)
    frame, kept = with_idle_entities(ties, smaller_id_first(blank, layout.directed), one_mode=True)
    read = f"Read {counted(ties.height, 'directed link' if layout.directed else 'link')} from {source.label}"
    lookalikes = []
    if source.from_file and frame.height <= _SURVEY_ROWS:
        ids = pl.concat([frame["source"], frame["target"]]).unique(maintain_order=True)
        read += f": {counted(len(ids), 'object')}"
        lookalikes = lookalike_note(ids, "object")
    notes = (f"{read}.", *present.notes, *merged, *kept, *lookalikes)
    return Table(
        "links",
        frame,
        (layout.mode or "object",),
        bool(layout.directed),
        notes,
        layout,
        frame.height - ties.height,
    )


def _repeats_agree(links: pl.DataFrame, directed: bool) -> bool:
    links = smaller_id_first(links, directed)
    return links.n_unique() == links.drop("weight").n_unique()


def merge_links(
    frame: pl.DataFrame, directed: bool, rule: str | None, locate: Callable[[int], str]
) -> tuple[pl.DataFrame, list[str]]:
    """Each link once. Without direction, a-b and b-a are the same link."""
    return merge_repeats(smaller_id_first(frame, directed), rule, locate, equal_is_one=True)


def smaller_id_first(frame: pl.DataFrame, directed: bool) -> pl.DataFrame:
    """Undirected links with the smaller id first."""
    if directed:
        return frame
    source, target = frame["source"], frame["target"]
    ordered = source < target if source.dtype.is_numeric() else id_text(source) < id_text(target)
    if ordered.all():
        return frame
    return frame.with_columns(
        source=source.zip_with(ordered, target), target=target.zip_with(ordered, source)
    )


def long_cells(source: Source, layout: Layout, roles: tuple[str, str, str]) -> tuple[Source, Layout]:
    """The id and value columns under their standard names, with a null value where it is absent."""
    layout, (first, second, value) = pair_columns(source, layout, roles)
    if layout.recode and not value:
        raise OptionError(f"--recode needs a column of codes. Name it with --{roles[2]}.")
    rows = without_total_lines(noting_columns(source, roles, [first, second, value]), first + second)
    if not rows.frame.height:
        raise InputError(f"{source.label} has totals but no data. Check the export that made it.")
    ids = key(rows, first), key(rows, second)
    if value:
        column = rows.frame.get_column(value[0])
        values = parse_values(column, rows, layout, lambda row: rows.locate(row, column.name))
    else:
        values = pl.repeat(1.0, rows.frame.height, dtype=pl.Float64, eager=True)
    columns = dict(zip(roles, (*ids, values), strict=True))
    cells = replace(rows, frame=pl.DataFrame(columns).with_columns(times_of(rows, layout)))
    return without_margins(cells), layout


def _one_id_type(frame: pl.DataFrame) -> pl.DataFrame:
    """Both ends of a link are in one id space, so they need one dtype."""
    source, target = frame["source"], frame["target"]
    widths = [len(end.dtype.fields) if isinstance(end.dtype, pl.Struct) else 1 for end in (source, target)]
    if widths[0] != widths[1]:
        raise OptionError("--source and --target must name the same number of columns.")
    if isinstance(source.dtype, pl.Struct) and isinstance(target.dtype, pl.Struct):
        target = target.struct.rename_fields(source.struct.fields)
    if source.dtype == target.dtype:
        return frame.with_columns(target=target)
    if source.dtype.is_integer() and target.dtype.is_integer():
        common = pl.concat([end.head(0).to_frame("id") for end in (source, target)], how="vertical_relaxed")
        return frame.with_columns(pl.col("source", "target").cast(common.dtypes[0]))
    return frame.with_columns(source=id_text(source), target=id_text(target))


def _split_absent(cells: Source, noun: str) -> tuple[Source, pl.DataFrame]:
    """The rows that have a value, and those that have none."""
    values = cells.frame.to_series(2)
    if not values.has_nulls():
        return cells, cells.frame.clear()
    if not values.count():
        raise InputError(f"{cells.label}: every {values.name} is empty or NA. Check which column holds them.")
    note = absent_note(values.null_count(), noun, values.name)
    return cells.keep(values.is_not_null()).noting(note), cells.frame.filter(values.is_null())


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
