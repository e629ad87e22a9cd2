"""Rows that hold several ties each: baskets, nominations, cells with lists, and categorical answers."""

from dataclasses import replace

import polars as pl

from relstore._util.messages import a_few, counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import clean_text, id_text, without_point_zero
from relstore.ingest.tidy.columns import (
    LINK_ROLES,
    Names,
    Roles,
    data_columns,
    find,
    noting_columns,
    pair_columns,
)
from relstore.ingest.tidy.id_columns import key, times_of
from relstore.ingest.tidy.layout import Layout
from relstore.ingest.tidy.values import column_values, is_absent


def list_cells(source: Source, layout: Layout, roles: Roles) -> tuple[Source, Layout]:
    """One row for each item. A row without any gets a null value, which keeps its object listed."""
    value: Names = ()
    if layout.lists or layout.levels:
        source, owners, columns = _owners_and_items(source, layout, roles)
        layout = layout.replace(**{roles[0]: owners})
    else:
        layout, (owners, columns, value) = pair_columns(source, layout, roles)
        source = noting_columns(source, roles, [owners, columns, value])
        if len(columns) > 1:
            raise OptionError(f"--split takes the items from one column. Name just one with --{roles[1]}.")
    items = pl.concat([_items(source.frame.get_column(name), layout) for name in columns])
    if layout.lists and source.from_file and (absent := is_absent(items["item"])).any():
        source = source.noting(
            f"Skipped {counted(int(absent.sum()), 'item')} such as {items['item'].filter(absent)[0]!r}."
        )
        items = items.filter(~absent)
    if not items.height:
        raise InputError(f"{source.label} has nothing in the columns {a_few(columns)}. Check --{roles[1]}.")
    if source.from_file:
        items = items.with_columns(without_point_zero(items["item"]))
    source, ids = (
        key(source, owners) if owners else (source, pl.int_range(1, source.frame.height + 1, eager=True))
    )
    every_row = pl.DataFrame({"row": pl.int_range(len(ids), dtype=pl.UInt32, eager=True)})
    items = every_row.join(items, on="row", how="left", maintain_order="left_right")
    rows, has_item = items["row"], items["item"].is_not_null()
    cells = {
        roles[0]: ids.gather(rows),
        roles[1]: items["item"].fill_null(_any_partner(items, ids, roles)),
        roles[2]: column_values(source, layout, value).gather(rows).set(~has_item, None),
    }
    frame = pl.DataFrame(cells).with_columns(times.gather(rows) for times in times_of(source, layout))
    return replace(source, frame=frame, positions=source.row_positions().gather(rows)), layout


def _owners_and_items(source: Source, layout: Layout, roles: Roles) -> tuple[Source, Names, Names]:
    """The columns that say whose row it is, if there are any, and those of its items."""
    names = data_columns(source)
    owners = find(source, getattr(layout, roles[0]), roles[0])
    first_is_id = layout.levels or roles == LINK_ROLES or names[0].lower() in ("id", "object")
    if not owners and first_is_id:
        owners = (names[0],)
    columns = find(source, getattr(layout, roles[1]), roles[1]) or tuple(
        name for name in names if name not in owners
    )
    if not columns:
        raise InputError(f"{source.label} has no columns beside the ids. Check --separator.")
    owner = a_few(owners) or "the number of the row"
    return (
        source.noting(f"Columns: {roles[0]} = {owner}; {roles[1]}s from {a_few(columns)}."),
        owners,
        columns,
    )


def _items(column: pl.Series, layout: Layout) -> pl.DataFrame:
    """The `row` and the text of each `item` in a column."""
    items = column.alias("item").to_frame().with_row_index("row").drop_nulls()
    if isinstance(column.dtype, pl.List | pl.Array):
        items = items.explode("item")
    items = items.with_columns(id_text(items["item"]))
    if layout.split_mark:
        items = clean_text(items.with_columns(pl.col("item").str.split(layout.split_mark)).explode("item"))
    if layout.levels:
        items = items.filter(~is_absent(items["item"]))
        items = items.with_columns(item=column.name + "=" + without_point_zero(items["item"]))
    return items.filter(pl.col("item") != "")


def _any_partner(items: pl.DataFrame, ids: pl.Series, roles: Roles) -> str:
    """The other end for the zero that lists an entity without ties. Among links it is one that has ties."""
    filled = items.drop_nulls()
    return str((id_text(ids).gather(filled["row"]) if roles == LINK_ROLES else filled["item"]).min())
