"""Colours for points, by cluster or by an attribute."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

from relstore.charts.chart import GREY, Spec, label, quantity
from relstore.charts.entities import CLUSTERS, Entities, column_of, shown
from relstore.errors import OptionError

# For colour-blind readers: Okabe and Ito's palette without its faint yellow, then four of Paul Tol's muted colours.
# Shapes cycle out of step with it, so that no two categories look the same.
_OKABE_ITO = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222")
PALETTE = (*_OKABE_ITO, "#882255", "#999933", "#332288", "#ddcc77")
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross")
_FEW_NUMBERS = 12  # numbers with no more values than this are codes
_MOST_COLORINGS = 12


@dataclass(frozen=True)
class Coloring:
    """One value for each sampled entity: a number, or the place of its category in the parameter `categories`."""

    title: str
    values: list[Any]
    parameters: Spec
    encoding: Spec


def color_of(category: int) -> str:
    return PALETTE[category % len(PALETTE)]


def coloring_by(entities: Entities, attribute: str | None) -> Coloring:
    if attribute is None or (attribute == "cluster" and entities.attributes is None):
        names = entities.group_names[:-1]
        return _categorical(
            "Cluster", entities.groups[entities.sample].tolist(), names, list(range(CLUSTERS))
        )
    if entities.attributes is None:
        raise OptionError(
            f"Colouring by {attribute!r} needs a frame with that column. Pass it as attributes=."
        )
    return _by_column(column_of(entities.facts(entities.sample), attribute))


def colorings(entities: Entities) -> list[Coloring]:
    """By cluster, and by the attributes that can say something: numbers, and text that repeats."""
    useful = [
        column
        for column in entities.facts(entities.sample).drop("id")
        if not column.dtype.is_nested()
        and column.dtype not in (pl.Binary, pl.Duration)
        and (distinct := column.drop_nulls().n_unique()) > 1
        and (column.dtype.is_numeric() or distinct <= max(0.6 * column.count(), 2))
    ]
    return [coloring_by(entities, None), *map(_by_column, useful[:_MOST_COLORINGS])]


def _by_column(column: pl.Series) -> Coloring:
    title = shown(column.name)
    if column.dtype.is_numeric() and column.drop_nulls().n_unique() > _FEW_NUMBERS:
        numbers = column.cast(pl.Float64)
        return _continuous(title, numbers.set(~numbers.is_finite(), None).to_list())
    counts = (
        column.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[True, False])
    )
    kept = counts.head(CLUSTERS).with_row_index("rank").sort("value")
    common = kept["value"].cast(pl.String).to_list()
    names, places = [shown(value) for value in common], {value: at for at, value in enumerate(common)}
    names += ["others"] * (counts.height > len(common)) + ["unknown"] * column.has_nulls()
    values = [
        len(names) - 1 if value is None else places.get(value, len(common))
        for value in column.cast(pl.String)
    ]
    return _categorical(title, values, names, kept["rank"].to_list())


def _categorical(title: str, values: list[int], names: list[str], ranks: list[int]) -> Coloring:
    """The commonest categories get the most distinct colours. Those without a rank are grey."""
    codes = list(range(len(names)))
    entry = 34 + 7 * max((len(label(name)) for name in names), default=0)
    legend = {
        "title": label(title),
        "labelExpr": "legendLabels[datum.value]",
        "columns": {"expr": f"max(1, floor(legendWidth / {entry}))"},
    }

    def channel(styles: list[str]) -> Spec:
        return {
            "field": "color",
            "type": "nominal",
            "scale": {"domain": codes, "range": styles},
            "legend": legend,
        }

    colors = channel([color_of(ranks[code]) if code < len(ranks) else GREY for code in codes])
    shapes = channel([_SHAPES[(ranks[code] if code < len(ranks) else code) % len(_SHAPES)] for code in codes])
    texts = {"colorTitle": title, "categories": names, "legendLabels": [label(name) for name in names]}
    return Coloring(title, values, texts, {"color": colors, "shape": shapes})


def _continuous(title: str, values: list[float | None]) -> Coloring:
    # The ends of viridis are cut, as its yellow is faint on white.
    scale = {"scheme": {"name": "viridis", "extent": [0, 0.92]}, "zero": False}
    color = quantity(
        "color", scale=scale, legend={"title": label(title), "gradientThickness": 10, "format": "~g"}
    )
    unknown = {"condition": {"test": "datum.color === null", "value": GREY}}
    texts = {"colorTitle": title, "categories": False, "legendLabels": False}
    return Coloring(title, values, texts, {"color": color | unknown, "shape": {"value": "circle"}})
