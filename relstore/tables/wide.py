"""Sheets with a row for each object and a column for each setting."""

from dataclasses import replace

import polars as pl

from relstore.errors import InputError
from relstore.files import Source
from relstore.files.source import listed, shown
from relstore.files.text import id_text
from relstore.tables.columns import Names, by_name, data_columns, find
from relstore.tables.ids import key
from relstore.tables.layout import Layout
from relstore.tables.totals import TOTAL_WORDS, adds_up, without_margins
from relstore.tables.values import MARKS, is_absent, parse_values, read_numbers


def wide_cells(source: Source, layout: Layout) -> tuple[Source, Layout]:
    """One row of (object, setting, value) for each cell, with a null value where it is blank."""
    objects = find(source, layout.object, "object") or by_name(source, "object") or _id_column(source, layout)
    settings = find(source, layout.setting, "setting") or _setting_columns(source, objects)
    source = _label_last_row(source, objects)
    height = source.frame.height
    columns = [source.frame[name] for name in settings]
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
    )
    cells = replace(source, frame=frame, positions=source.row_positions().gather(index % height))
    return _without_totals(cells, bool(layout.setting)), replace(layout, object=objects)


def _id_column(source: Source, layout: Layout) -> Names:
    """The first column; or the only one that holds names, when the first holds none."""
    columns = source.frame.head(1000).get_columns()
    if not layout.recode and not _holds_names(columns[0]):
        named = [column.name for column in columns if _holds_names(column)]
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
    names = tuple(name for name in data_columns(source) if name not in objects)
    if not names:
        raise InputError(f"{source.label} has no columns beside the ids. Separate cells by , ; | or tabs.")
    for name in names:
        if name in source.unnamed:
            row = source.frame[name].is_not_null().arg_max() or 0
            raise InputError(f"{source.locate(row, name)}: this column has no name. Name it, or delete it.")
    if source.repeated:
        raise InputError(
            f"{source.label} has several columns called {listed(sorted(source.repeated))}. "
            "Give each setting its own name."
        )
    return names


_UNLABELLED = "Total"


def _label_last_row(source: Source, objects: Names) -> Source:
    """A last row with no id may be totals. Under that name it is checked like any other."""
    ids = source.frame[objects[0]]
    if source.from_file and len(objects) == 1 and ids.null_count() == 1 and ids[-1] is None:
        return replace(source, frame=source.frame.with_columns(id_text(ids).fill_null(_UNLABELLED)))
    return source


def _without_totals(cells: Source, settings_chosen: bool) -> Source:
    cells, doubtful = without_margins(cells)
    last = cells.frame.height - 1
    for role, name in doubtful:
        if name == cells.frame[role][last] and not (role == "setting" and settings_chosen):
            where = cells.locate(last) if role == "object" else f"{cells.label}, column {shown(name)}"
            raise InputError(
                f"{where} looks like totals, having no id or one such as {shown(name)}, but is not the sum of "
                f"the others. Delete it; or, if it is a real {role}, give it another name or place."
            )
        cells = cells.noting(f"Kept the {role} {shown(name)}: its values are not the totals of the others.")
    ids = cells.frame["object"]
    if cells.from_file and ids.dtype == pl.String and ids[last] not in TOTAL_WORDS:
        if adds_up(cells.frame, "object", "setting", ids[last]):
            return cells.noting(
                f"{cells.locate(last)}: kept {shown(ids[last])} as an object, though it is the sum of the "
                "rows above. If it holds totals, call it Total."
            )
    return cells
