"""Layers that mark and name the report's selection. They draw the data set `chosen`, which starts out empty.

The page fills it from a chart's anchors, each of which is a datum:

- `rows`: by an entity's row number
- `groups`: by cluster number, for an entity that has no anchor of its own
- `periods`: for each period of a series, by the entity's cluster number then

To each datum the page adds the entity's `name`, `position`, `low`, `high` and `nearest` similarity.
"""

from __future__ import annotations

from relstore.charts.chart import INK, Spec, quantity

CHOSEN = {"data": {"name": "chosen"}}


def ring(x: str = "x") -> Spec:
    mark = {"type": "point", "color": INK, "opacity": 1, "size": 220, "strokeWidth": 2.2, "fill": None}
    return {**CHOSEN, "mark": mark, "encoding": {"x": quantity(x)}}


def name_tag(x: str = "x", *, text: str = "datum.name", y: Spec | None = None, dy: float = -16) -> list[Spec]:
    """The name, which runs inward so that it stays in the frame."""
    share = f"scale('x', datum.{x}) / width"
    align = {"expr": f"{share} < 1 / 3 ? 'left' : {share} > 2 / 3 ? 'right' : 'center'"}
    layer = {
        **CHOSEN,
        "transform": [{"filter": "datum.name"}, {"calculate": text, "as": "tag"}],
        "encoding": {"x": quantity(x), "text": {"field": "tag"}, **({"y": y} if y else {})},
    }
    return haloed(layer, align=align, dy=dy, fontWeight="bold")


def haloed(layer: Spec, **style: object) -> list[Spec]:
    """Text on a white outline, so that it can be read over marks."""
    text = {"type": "text", "fontSize": 12, "color": INK, **style}
    halo = {"stroke": "white", "strokeWidth": 3.5, "strokeJoin": "round"}
    return [{**layer, "mark": text | halo}, {**layer, "mark": text}]


def band_outline() -> list[Spec]:
    """For anchors with x, x2, y and y2. One that has `whole` stands for the entity's group."""
    box = {"type": "rect", "fill": None, "stroke": INK, "strokeWidth": 2}
    outline = {**CHOSEN, "mark": box, "encoding": {"x2": {"field": "x2"}, "y2": {"field": "y2"}}}
    return [outline, *name_tag("x2", text="(datum.whole ? 'Group of ' : '') + datum.name", dy=-8)]
