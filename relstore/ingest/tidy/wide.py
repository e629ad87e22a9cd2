"""Sheets with a row for each object and a column for each setting."""

import re
from dataclasses import replace

import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text, name_key
from relstore.ingest.formats.source import quoted
from relstore.ingest.tidy.advice import SAMPLE_ROWS, is_adjacency, refusal
from relstore.ingest.tidy.columns import LINK_ROLES, Names, Roles, by_name, data_columns, find
from relstore.ingest.tidy.id_columns import key, times_of
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.totals import TOTAL_WORDS, adds_up, without_total_entities
from relstore.ingest.tidy.values import holds_words, parse_values

_ROW = "(row)"
_NO_LABEL = "(no id)"
_TOTAL_INSIDE = re.compile(r"\b(totals?|sum)\b", re.IGNORECASE)
_REMARKS = re.compile(r"notes?|remarks?|comments?|e-?mail|address|description", re.IGNORECASE)


def wide_cells(source: Source, layout: Layout, roles: Roles) -> tuple[Source, Layout]:
    """One row of (object, setting, value) for each cell, with a null value where it is blank."""
    chosen_settings = find(source, getattr(layout, roles[1]), roles[1])
    objects = find(source, getattr(layout, roles[0]), roles[0])
    if not objects:
        source, objects = _with_id_column(source, layout, roles)
    settings = chosen_settings or _setting_columns(source, objects)
    used = {*objects, *settings}
    unused = [name for name in data_columns(source) if name not in used]
    note = f"Columns: {roles[0]} = {a_few(objects)}; {roles[1]}s = {a_few(settings)}."
    source = source.noting(note + (f" Not used: {a_few(unused, 12)}." if unused else ""))
    source = _label_last_row(source, objects)
    height = source.frame.height
    columns = [source.frame.get_column(name) for name in settings]
    if (
        all(column.dtype.is_numeric() or column.dtype == pl.Boolean for column in columns)
        and not layout.recode
    ):
        stacked = pl.concat([column.cast(pl.Float64) for column in columns], rechunk=True)
    else:
        stacked = pl.concat([id_text(column) for column in columns], rechunk=True)
    values = parse_values(stacked, source, layout, lambda i: source.locate(i % height, settings[i // height]))
    index = pl.int_range(len(values), dtype=pl.UInt32, eager=True)
    source, ids = key(source, objects)
    names = _column_nodes(source, ids, settings) if roles == LINK_ROLES else pl.Series(settings)
    frame = pl.DataFrame(
        {
            "object": ids.gather(index % height),
            "setting": names.gather(index // height),
            "value": values,
        }
    ).with_columns(times.gather(index % height) for times in times_of(source, layout))
    cells = replace(source, frame=frame, positions=source.row_positions().gather(index % height))
    cells = _without_totals(cells, layout, objects[0])
    return cells, layout.replace(**{roles[0]: None if objects == (_ROW,) else objects})


def _column_nodes(source: Source, rows: pl.Series, names: Names) -> pl.Series:
    """A square matrix mostly has its columns in the order of its rows, though perhaps not named just as they are."""
    rows = id_text(rows)
    if len(rows) == len(names) and not set(names) <= set(rows):
        # R turns "Ann Lee" into Ann.Lee, and 7 into X7, in the names of columns.
        spellings = [[f"X{row}" if row[0].isdigit() else re.sub(r"\W", ".", row) for row in rows], list(rows)]
        if source.header_rows == 0 or any(
            list(map(name_key, names)) == list(map(name_key, each)) for each in spellings
        ):
            return rows
    return pl.Series(names)


def _with_id_column(source: Source, layout: Layout, roles: Roles) -> tuple[Source, Names]:
    """The column of ids, which is added if the table has none."""
    frame = source.frame
    is_square = roles == LINK_ROLES and frame.width == frame.height
    if source.header_rows == 0 and not source.header_is_given and not is_square:
        raise refusal(
            f"{source.label} seems to have no header: its first row is all numbers.",
            source,
            layout,
            ("If it is data", {"no_header": True}),
            ("If it is the header", {"header_rows": 1}),
        )
    name = _likeliest_id_column(source, layout)
    ids = frame.get_column(name)
    surely_ids = holds_words(ids.head(SAMPLE_ROWS)) or source.time_column is not None
    if is_square and not surely_ids and not source.unnamed:
        row_ids = pl.Series(frame.columns)
    elif surely_ids or (_are_whole_and_distinct(ids) and not source.implied):
        return source, (name,)
    elif source.row_ids is not None:
        row_ids = source.row_ids.gather(source.row_positions())
    elif source.header_rows == 0:
        row_ids = pl.int_range(1, frame.height + 1, eager=True)
    elif is_adjacency(source):
        problem = f"{source.label} has no column of ids: its first one, {quoted(name)}, repeats numbers."
        raise refusal(problem, source, layout, ("For a square matrix of links", {"links": True}))
    else:
        return source, (name,)
    return replace(source, frame=pl.DataFrame([row_ids.alias(_ROW), *frame])), (_ROW,)


def _are_whole_and_distinct(ids: pl.Series) -> bool:
    return bool(id_text(ids).str.contains(r"^\d+$").all()) and not ids.is_duplicated().any()


def _likeliest_id_column(source: Source, layout: Layout) -> str:
    """The first column; or the only one that holds names, when the first holds none."""
    columns = [column for column in source.frame.head(SAMPLE_ROWS) if column.name != source.time_column]
    if holds_words(columns[0]):
        return columns[0].name
    if standard := by_name(source, "object"):
        return standard[0]
    filled = [column for column in columns if 2 * column.count() > len(column)]
    named = [column.name for column in filled if not _REMARKS.fullmatch(column.name) and holds_words(column)]
    if len(named) == 1 and not layout.recode:
        numbers_rows = data_columns(source)[0] != columns[0].name
        if numbers_rows or not columns[0].is_unique().all() or named[0] == columns[-1].name:
            return named[0]
    return columns[0].name


def _setting_columns(source: Source, objects: Names) -> Names:
    columns = [source.frame.get_column(name) for name in data_columns(source) if name not in objects]
    names = tuple(c.name for c in columns if not (_REMARKS.fullmatch(c.name) and holds_words(c)))
    if not names:
        raise InputError(f"{source.label} has no columns beside the ids. Check --separator.")
    for name in names:
        if name in source.unnamed:
            row = source.frame.get_column(name).is_not_null().arg_max() or 0
            raise InputError(f"{source.locate(row, name)}: this column has no name. Name it, or delete it.")
    if source.repeated:
        raise InputError(
            f"{source.label} has several columns called {a_few(sorted(source.repeated))}. "
            "Give each setting its own name."
        )
    return names


def _label_last_row(source: Source, objects: Names) -> Source:
    """A last row with no id may be totals. Under that name it is checked like any other."""
    ids = source.frame.get_column(objects[0])
    if source.from_file and len(objects) == 1 and ids.null_count() == 1 and ids[-1] is None:
        return replace(source, frame=source.frame.with_columns(id_text(ids).fill_null(_NO_LABEL)))
    return source


def _without_totals(cells: Source, layout: Layout, id_column: str) -> Source:
    """Totals are a last row or column, or any that is called Total. Drop those that add up."""
    if not cells.from_file:
        return cells
    edges = [("object", "setting")] if layout.setting else [("object", "setting"), ("setting", "object")]
    for role, across in edges:
        name = cells.frame[role][-1]
        if not isinstance(name, str):
            continue
        own = cells.frame[role] == name
        place = cells.locate(cells.frame.height - 1, id_column) if role == "object" else cells.label
        called_total = name in TOTAL_WORDS or name == _NO_LABEL
        # A sum that was never calculated reads as blank or zero.
        uncalculated = called_total and not (cells.frame["value"].filter(own) != 0).any() and not own.all()
        is_sum = uncalculated or adds_up(cells.frame, role, across, name)
        if is_sum and (called_total or _TOTAL_INSIDE.search(name)):
            cells = cells.keep(~own).noting(f"Skipped the {role} {quoted(name)}, which holds totals.")
        elif is_sum:
            cells = cells.noting(
                f"Kept the last {role}, {quoted(name)}, though it is the sum of the others. "
                "If it holds totals, call it Total."
            )
        elif role == "object" and called_total and (found := _summed_and_not(cells.frame, name)):
            problem = (
                f"{cells.label}: the last row has no total for the column {a_few(found[1])}, which may describe "
                "the objects rather than be a setting. If it is one, fill in its total."
            )
            raise refusal(problem, cells, layout, ("To read only the others", {"setting": found[0]}))
        elif name == _NO_LABEL:
            raise InputError(f"{place}: the id is empty. Fill it in, or delete the row.")
        elif called_total:
            raise InputError(
                f"{place}: the last {role}, {quoted(name)}, looks like totals but is not the sum of the "
                f"others. Delete it; or, if it is a real {role}, give it another name or place."
            )
    return without_total_entities(cells)


def _summed_and_not(cells: pl.DataFrame, total: str) -> tuple[Names, Names] | None:
    """The settings that have a total and those that have none, if that is all that is wrong with the totals."""
    totals = cells.filter(pl.col("object") == total, ~pl.col("setting").is_in(TOTAL_WORDS))
    summed, others = (
        totals.drop_nulls("value")["setting"],
        totals.filter(pl.col("value").is_null())["setting"],
    )
    rest_adds_up = adds_up(
        cells.filter(pl.col("setting").is_in(summed.implode())), "object", "setting", total
    )
    return (tuple(summed), tuple(others)) if rest_adds_up and len(others) else None
