"""Colours for points, by cluster or by an attribute. Numbers are cut into ranges, so every colouring has categories."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from relstore._util.arrays import Array
from relstore.charts.chart import GREY, Spec, clipped
from relstore.charts.entities import CLUSTERS, Entities, column_of, shown
from relstore.errors import OptionError

# The first nine have no green, which many readers confuse with red, and they do not open with a
# party's red and blue. Twenty colours cannot all be told apart, so groups are also labelled and charts vary the shape.
PALETTE = (
    *("#12788a", "#e8960c", "#7a4fa8", "#d1495b", "#62b0e8", "#2b3a67", "#e58fb8", "#c5b312", "#8c5a2b", "#35b89a"),
    *("#6d9a22", "#a3246f", "#3f6fd8", "#f0714a", "#1f6b3a", "#b09ae0", "#7a1f28", "#9ccb6b", "#5f7482", "#d1a57a"),
)  # fmt: skip
_VIRIDIS = (
    "#8fd644",
    "#2cb17e",
    "#277f8e",
    "#3e4989",
    "#440154",
)  # without its yellow, which is faint on white
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross")
_FEW_NUMBERS = 24  # whole numbers with no more values than this are codes
_LEGEND_LABEL = 40  # letters
_LETTER, _SYMBOL = 6.5, 34  # pixels


@dataclass(frozen=True)
class Categories:
    names: list[str]
    codes: Array  # for each entity, the place of its category
    real: int  # after this many come "others" and "unknown"
    ordered: bool = False


@dataclass(frozen=True)
class Coloring:
    title: str
    categories: Categories
    colors: list[str]

    @property
    def parameters(self) -> Spec:
        names = self.categories.names
        legend = [clipped(name, _LEGEND_LABEL) for name in names]
        return {"colorTitle": self.title, "categories": names, "legendLabels": legend}

    @property
    def encoding(self) -> Spec:
        """For data whose field `color` holds the codes, beside `parameters` and one called `legendWidth`."""
        codes = list(range(len(self.colors)))
        entry = _SYMBOL + _LETTER * max(map(len, self.parameters["legendLabels"]), default=0)
        legend = {
            "title": clipped(self.title),
            "labelExpr": "legendLabels[datum.value]",
            "columns": {"expr": f"max(1, floor(legendWidth / {entry}))"},
        }
        shapes = [_SHAPES[0 if self.categories.ordered else code % len(_SHAPES)] for code in codes]
        return {
            channel: {
                "field": "color",
                "type": "nominal",
                "scale": {"domain": codes, "range": styles},
                "legend": legend,
            }
            for channel, styles in (("color", self.colors), ("shape", shapes))
        }


def color_of(number: int) -> str:
    """A cluster's colour goes by its number, so it lasts through a series."""
    return PALETTE[(number - 1) % len(PALETTE)]


def coloring_by(entities: Entities, attribute: str | None) -> Coloring:
    if attribute is None or (attribute == "cluster" and attribute not in entities.facts.columns):
        colors = [color_of(number) for number in entities.drawn_numbers]
        names = entities.band_names[:-1]
        groups = Categories(names, entities.bands, len(colors))
        return Coloring("Group", groups, colors + [GREY] * (len(names) - len(colors)))
    if entities.attributes is None:
        raise OptionError(
            f"Colouring by {attribute!r} needs a frame with that column. Pass it as attributes=."
        )
    found = categories_of(column_of(entities.facts, attribute), CLUSTERS)
    if found.ordered:
        colors = [_VIRIDIS[round(step)] for step in np.linspace(0, len(_VIRIDIS) - 1, found.real)]
    else:
        colors = _matched_colors(found, entities)
    rest = [GREY, "#d5d8dc"][: len(found.names) - found.real]
    return Coloring(shown(attribute), found, colors + rest)


def can_color(column: pl.Series) -> bool:
    """Whether it can say something: it holds numbers or dates, or text that repeats."""
    distinct = column.drop_nulls().n_unique()
    return distinct > 1 and (_is_quantity(column) or distinct <= max(column.count() / 2, 2))


def categories_of(column: pl.Series, most: int) -> Categories:
    """The `most` commonest values, or for a quantity a few ranges of about equal size."""
    column = column.alias("value")
    if column.dtype.is_float():
        column = column.set(~column.is_finite().fill_null(False), None)
    distinct = column.drop_nulls().n_unique()
    is_code = column.dtype.is_integer() and distinct <= _FEW_NUMBERS
    if _is_quantity(column) and not is_code and distinct > len(_VIRIDIS):
        return _ranges(column)
    counts = column.drop_nulls().value_counts().sort("count", "value", descending=[True, False])
    common = counts["value"].head(most).sort().cast(pl.String)
    names = (
        [shown(value) for value in common] + ["others"] * (distinct > most) + ["unknown"] * column.has_nulls()
    )
    codes = column.cast(pl.String).replace_strict(
        common, range(len(common)), default=len(common), return_dtype=pl.Int32
    )
    return Categories(names, np.where(column.is_null(), len(names) - 1, codes), len(common))


def _is_quantity(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal()


def _ranges(column: pl.Series) -> Categories:
    steps = ((column.rank("min").cast(pl.Int64) - 1) * len(_VIRIDIS) // column.count()).rank("dense") - 1
    frame = pl.DataFrame({"value": column, "step": steps}).drop_nulls()
    ends = frame.group_by("step").agg(low=pl.min("value"), high=pl.max("value")).sort("step")

    def text(value: object) -> str:
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    names = [text(low) if low == high else f"{text(low)} to {text(high)}" for _, low, high in ends.rows()]
    codes = steps.fill_null(len(names)).to_numpy().astype(np.int32)
    return Categories(names + ["unknown"] * column.has_nulls(), codes, len(names), ordered=True)


def cross_counts(categories: Categories, entities: Entities) -> Array:
    """The number of entities by category and band."""
    shape = len(categories.names), len(entities.band_names)
    return np.bincount(categories.codes * shape[1] + entities.bands, minlength=shape[0] * shape[1]).reshape(
        shape
    )


def _matched_colors(categories: Categories, entities: Entities) -> list[str]:
    """A category takes the colour of the group that it overlaps most, so a change of colouring shows who differs."""
    counts = cross_counts(categories, entities)[: categories.real, : len(entities.drawn_numbers)]
    colors: dict[int, str] = {}
    for cell in np.argsort(-counts, axis=None, kind="stable")[: np.count_nonzero(counts)].tolist():
        code, band = divmod(cell, counts.shape[1])
        if (color := color_of(entities.drawn_numbers[band])) not in colors.values():
            colors.setdefault(code, color)
    spare = (color for color in PALETTE if color not in colors.values())
    return [colors.get(code) or next(spare) for code in range(categories.real)]
