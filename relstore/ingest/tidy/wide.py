"""Sheets with a row for each object and a column for each setting."""

import re
from dataclasses import replace

import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text
from relstore.ingest.formats.grid import is_number
from relstore.ingest.formats.source import shown
from relstore.ingest.tidy.columns import Names, by_name, data_columns, find
from relstore.ingest.tidy.id_columns import key, times_of
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.totals import TOTAL_WORDS, adds_up, without_margins
from relstore.ingest.tidy.values import MARKS, is_absent, parse_values, read_numbers

_NO_LABEL = "(no id)"
_TOTAL_INSIDE = re.compile(r"\b(totals?|sum)\b", re.IGNORECASE)
_REMARKS = re.compile(r"notes?|remarks?|comments?|e-?mail|address|description", re.IGNORECASE)


def wide_cells(source: Source, layout: Layout) -> tuple[Source, Layout]:
    """One row of (object, setting, value) for each cell, with a null value where it is blank."""
    objects = find(source, layout.object, "object") or _id_column(source, layout)
    settings = find(source, layout.setting, "setting") or _setting_columns(source, objects)
    used = {*objects, *settings}
    unused = [name for name in data_columns(source) if name not in used]
    note = f"Columns: object = {a_few(objects)}; settings = {a_few(settings, 5)}."
    source = source.noting(note + (f" Not used: {a_few(unused)}." if unused else ""))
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
    frame = pl.DataFrame(
        {
            "object": key(source, objects).gather(index % height),
            "setting": pl.Series(settings).gather(index // height),
            "value": values,
        }
    ).with_columns(times.gather(index % height) for times in times_of(source, layout))
    cells = replace(source, frame=frame, positions=source.row_positions().gather(index % height))
    return _without_totals(cells, objects[0], bool(layout.setting)), layout.replace(object=objects)


def _id_column(source: Source, layout: Layout) -> Names:
    """The first column; or the only one that holds names, when the first holds none."""
    columns = [column for column in source.frame.head(1000) if column.name != source.time_column]
    if source.from_file and all(is_number(column.name) for column in columns[:2]):
        raise InputError(
            f"{source.label} seems to have no header: its first row begins with numbers. Add a row of "
            "setting names on top, and a column of ids. If they are there, name that column with --object."
        )
    if not _holds_names(columns[0]) and (standard := by_name(source, "object")):
        return standard
    if not layout.recode and not _holds_names(columns[0]):
        named = [c.name for c in columns if not _REMARKS.fullmatch(c.name) and _holds_names(c)]
        counted = data_columns(source)[0] != columns[0].name
        if len(named) == 1 and (counted or not columns[0].is_unique().all() or named[0] == columns[-1].name):
            return (named[0],)
    return (columns[0].name,)


def _holds_names(column: pl.Series) -> bool:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return False
    text = id_text(column)
    words = read_numbers(text, ".").is_null() & read_numbers(text, ",").is_null() & ~is_absent(text)
    return 2 * (words & ~text.str.to_lowercase().is_in(list(MARKS))).sum() > len(text)


def _setting_columns(source: Source, objects: Names) -> Names:
    columns = [source.frame.get_column(name) for name in data_columns(source) if name not in objects]
    names = tuple(
        c.name for c in columns if not (_REMARKS.fullmatch(c.name) and _holds_names(c.drop_nulls()))
    )
    if not names:
        raise InputError(f"{source.label} has no columns beside the ids. Separate cells by , ; | or tabs.")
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


def _without_totals(cells: Source, id_column: str, settings_chosen: bool) -> Source:
    """Totals are a last row or column, or any that is called Total. Drop those that add up."""
    if not cells.from_file:
        return cells
    edges = [("object", "setting")] if settings_chosen else [("object", "setting"), ("setting", "object")]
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
            cells = cells.keep(~own).noting(f"Skipped the {role} {shown(name)}, which holds totals.")
        elif is_sum:
            cells = cells.noting(
                f"Kept the last {role}, {shown(name)}, though it is the sum of the others. "
                "If it holds totals, call it Total."
            )
        elif name == _NO_LABEL:
            raise InputError(f"{place}: the id is empty. Fill it in, or delete the row.")
        elif called_total:
            raise InputError(
                f"{place}: the last {role}, {shown(name)}, looks like totals but is not the sum of the "
                f"others. Delete it; or, if it is a real {role}, give it another name or place."
            )
    return without_margins(cells)
