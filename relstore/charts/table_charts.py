"""A relation's table in order of cluster, and its block means."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from relstore._util.arrays import Array, membership
from relstore._util.messages import a_few
from relstore.charts.chart import (
    FAR_ENDS,
    INK,
    Chart,
    NothingToDraw,
    Spec,
    band_axis,
    brief,
    capitalized,
    clipped,
    parameters,
    quantity,
    records,
)
from relstore.charts.entities import CLUSTERS, NAMED_UP_TO, Entities
from relstore.charts.marking import band_outline
from relstore.errors import OptionError
from relstore.network.relation import Sides
from relstore.results.result import Result

_SINGLE_UP_TO, _BANDS = 120, 80  # a side with more entities is merged into bands, or cells would be specks
_DARKEST_QUANTILE = 0.98  # in a sparse table a few crowded cells would leave all the others white
_WHITE_TEXT_FROM = 0.6  # of the darkest shade


@dataclass(frozen=True)
class Bands:
    """One side of the table. A band is one entity, or several that follow each other within a cluster."""

    of_entity: Array
    sizes: Array
    tips: list[str]
    borders: list[int]  # the bands at which a cluster starts, and the end
    ticks: dict[float, str]
    spans: dict[int, tuple[int, int]]  # the bands of each cluster, by its number
    title: str


def relation_named(result: Result, name: str | None) -> Sides:
    known = {relation.name: relation for relation in result.run.outline.relations}
    if name is not None and name not in known:
        raise OptionError(f"Run {result.name!r} has no relation {name!r}. It has {a_few(list(known))}.")
    return known[name] if name else next(iter(known.values()))


def table_chart(relation: Sides, rows: Entities, columns: Entities) -> Chart:
    (matrix,) = (r.matrix for r in rows.run.require_ties().relations if r.name == relation.name)
    down = _bands(rows, relation.shape[0], [])
    across = _bands(columns, relation.shape[1], _column_order(_blocks(relation, rows, columns)))
    left, right = (membership(side.of_entity, len(side.sizes), np.float64) for side in (down, across))
    means = (left.T.tocsr() @ matrix @ right).toarray() / np.outer(down.sizes, across.sizes)
    y, x = np.nonzero(means)
    merged = [
        f"{name} is the mean of about {each.counted(round(side.sizes.mean()))}"
        for name, side, each in (("row", down, rows), ("column", across, columns))
        if side.sizes.max() > 1
    ]
    darkest = np.quantile(np.abs(means[y, x]), _DARKEST_QUANTILE if merged else 1) if len(y) else 1
    title = "Mean value" if merged else "Value"
    color = _shades(means, float(darkest), title)
    if not merged and len(np.unique(means[y, x])) == 1:
        color["legend"] = None
    height, width = means.shape
    rules = [{"x": 0, "x2": width, "y": at, "y2": at} for at in down.borders]
    rules += [{"x": at, "x2": at, "y": 0, "y2": height} for at in across.borders]
    tip = "rowTips[datum.y] + ' × ' + columnTips[datum.x] + ': ' + format(datum.value, '.3~g')"
    upright = (
        {"labelAngle": -90, "labelAlign": "right", "labelBaseline": "middle"} if width <= NAMED_UP_TO else {}
    )
    cells = _cells(tip, color)
    if max(height, width) > NAMED_UP_TO:
        # An outline in the cell's own colour closes the seams between cells that are not whole pixels wide.
        cells["mark"] = {"type": "rect", "strokeWidth": 0.6, "stroke": {"expr": "scale('fill', datum.value)"}}
    drawing: Spec = {
        "datasets": {"chosen": []},
        "height": 18 * height if height <= NAMED_UP_TO else 400,
        "params": parameters(
            rowTips=down.tips, columnTips=across.tips, rowTicks=_by_band(down), columnTicks=_by_band(across)
        ),
        "encoding": {
            "x": band_axis("x", width, "columnTicks", list(across.ticks), title=across.title, **upright),
            "y": band_axis("y", height, "rowTicks", list(down.ticks), title=down.title),
        },
        "layer": [
            {"data": {"values": records(x=x, y=y, value=means[y, x])}, **cells},
            {
                "data": {"values": rules},
                "mark": {"type": "rule", "color": INK, "strokeWidth": 0.8},
                "encoding": FAR_ENDS,
            },
            *band_outline(),
        ],
    }
    anchors = {"groups": {number: _across(width, *span, whole=True) for number, span in down.spans.items()}}
    if down.sizes.max() == 1:
        anchors["rows"] = {row: _across(width, at, at + 1) for row, at in enumerate(down.of_entity.tolist())}
    title = f"The ties of {rows.nouns} to {columns.nouns}, sorted by group"
    guide = "Lines part the groups. White is 0, or no tie."
    return Chart(drawing, title, guide, f"Each {', and each '.join(merged)}." if merged else "", anchors)


def block_chart(relation: Sides, rows: Entities, columns: Entities) -> Chart:
    blocks = _blocks(relation, rows, columns)
    if not blocks.height:
        raise NothingToDraw(f"A side of {relation.name!r} has no clusters, so there are no blocks.")
    order = _column_order(blocks)
    y, x = blocks["row"].to_numpy(), np.array([order.index(band) for band in blocks["column"]])
    means, height, width = blocks["mean_value"].to_numpy(), len(rows.drawn_numbers), len(order)
    darkest = float(np.abs(means).max()) or 1
    numbers = [brief(mean) for mean in means]
    tip = "'Groups ' + numbers[datum.y] + ' × ' + columnNumbers[datum.x] + ': ' + format(datum.value, '.3~g')"
    text = {
        "transform": [
            {"filter": f"width / {width} > {6 * max(map(len, numbers)) + 2}"},
            {"calculate": "datum.x + 0.5", "as": "x"},
            {"calculate": "datum.y + 0.5", "as": "y"},
        ],
        "mark": {
            "type": "text",
            "color": {"expr": f"abs(datum.value) > {_WHITE_TEXT_FROM * darkest} ? 'white' : '{INK}'"},
        },
        "encoding": {"text": {"field": "text"}},
    }
    drawing = {
        "height": height * int(np.clip(400 // height, 20, 80)),
        "data": {"values": records(x=x, y=y, value=means, text=numbers)},
        "datasets": {"chosen": []},
        "params": parameters(
            numbers=rows.drawn_numbers, columnNumbers=[columns.drawn_numbers[band] for band in order]
        ),
        "encoding": {
            "x": band_axis("x", width, "columnNumbers", title=f"Group of {columns.nouns}"),
            "y": band_axis("y", height, "numbers", title=f"Group of {rows.nouns}"),
        },
        "layer": [_cells(tip, _shades(means, darkest, "Mean value")), text, *band_outline()],
    }
    by_group = {
        number: _across(width, at, at + 1, whole=True) for at, number in enumerate(rows.drawn_numbers)
    }
    return Chart(
        drawing,
        f"Which groups of {rows.nouns} go with which {columns.nouns}",
        "The mean value between each pair of groups. An absent tie counts as 0.",
        f"Only the {CLUSTERS} largest groups." if max(len(rows.sizes), len(columns.sizes)) > CLUSTERS else "",
        {"groups": by_group},
    )


def _across(width: int, top: int, bottom: int, whole: bool = False) -> Spec:
    return {"x": 0, "x2": width, "y": top, "y2": bottom, "whole": whole}


def _blocks(relation: Sides, rows: Entities, columns: Entities) -> pl.DataFrame:
    """The blocks of the largest clusters, whose bands are in `row` and `column`."""
    blocks = rows.result.blocks().filter(
        pl.col("relation") == relation.name,
        pl.col("object_cluster").is_in(rows.drawn_numbers),
        pl.col("setting_cluster").is_in(columns.drawn_numbers),
        pl.col("mean_value").is_not_null(),
    )
    return blocks.with_columns(
        row=rows.band_of(blocks["object_cluster"].to_numpy()),
        column=columns.band_of(blocks["setting_cluster"].to_numpy()),
    )


def _column_order(blocks: pl.DataFrame) -> list[int]:
    """Column bands, by the row band that they lean to most. That puts heavy blocks on the diagonal."""
    order = blocks.sort(-pl.col("mean_value"), "row").unique("column", keep="first")
    same_entities = (blocks["object_mode"] == blocks["setting_mode"]).any()
    return (order.sort("column") if same_entities else order.sort("row", "column"))["column"].to_list()


def _bands(entities: Entities, size: int, leading: list[int]) -> Bands:
    """Of the first `size` entities, which the relation has. The clusters in `leading` come first."""
    groups, places = entities.bands[:size], entities.positions[:size]
    if np.isnan(places).all():
        places = entities.run.map(entities.mode)[:size, 0]
    of_entity, tips, borders, ticks = np.zeros(size, np.int32), list[str](), [0], {}
    spans: dict[int, tuple[int, int]] = {}
    for group in dict.fromkeys([*leading, *range(len(entities.band_names))]):
        name, inside = entities.band_names[group], np.flatnonzero(groups == group)
        if not len(inside):
            continue
        inside = inside[np.argsort(-places[inside], kind="stable")]
        count = len(inside) if size <= _SINGLE_UP_TO else max(round(len(inside) * _BANDS / size), 1)
        of_entity[inside] = borders[-1] + np.arange(len(inside)) * count // len(inside)
        ticks[borders[-1] + count / 2] = name
        borders.append(borders[-1] + count)
        spans |= dict.fromkeys(np.unique(entities.numbers[inside]).tolist(), (borders[-2], borders[-1]))
        tips += [f"part of group {name}"] * count
    if size <= _SINGLE_UP_TO:
        tips = entities.names(np.argsort(of_entity))
    if size <= NAMED_UP_TO:
        ticks = {band + 0.5: name for band, name in enumerate(tips)}
    title = capitalized(entities.nouns) + ("" if size <= NAMED_UP_TO else ", by group")
    return Bands(of_entity, np.bincount(of_entity), tips, borders, ticks, spans, title)


def _by_band(bands: Bands) -> list[str]:
    labels = {int(at): clipped(name) for at, name in bands.ticks.items()}
    return [labels.get(band, "") for band in range(len(bands.sizes))]


def _cells(tip: str, color: Spec) -> Spec:
    fields = {"x2": "datum.x + 1", "y2": "datum.y + 1", "tip": tip}
    return {
        "transform": [{"calculate": formula, "as": field} for field, formula in fields.items()],
        "mark": {"type": "rect", "stroke": "white", "strokeWidth": 1},
        "encoding": {**FAR_ENDS, "fill": color, "tooltip": {"field": "tip"}},
    }


def _shades(values: Array, darkest: float, title: str) -> Spec:
    """White is 0, slate is above it and rust below. Neither is a group's colour."""
    domain, colors = [-darkest, 0, darkest], ["#b5533c", "#ffffff", "#33475b"]
    start = 0 if values.min() < 0 else 1
    scale = {"domain": domain[start:], "range": colors[start:], "clamp": True, "interpolate": "rgb"}
    legend = {
        "title": title,
        "gradientThickness": 10,
        "gradientLength": 200,
        "format": ".2~g",
        "tickCount": 3,
    }
    return quantity("value", scale=scale, legend=legend)
