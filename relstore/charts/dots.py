"""What the charts with a dot for each entity share."""

from __future__ import annotations

from relstore.charts.chart import WIDTH, Spec, parameters
from relstore.charts.coloring import Coloring

# Up to this many dots: (area in square points, opacity)
_LOOKS = ((40, (90, 0.95)), (400, (55, 0.85)), (3000, (20, 0.75)), (float("inf"), (7, 0.7)))
_TIP = "datum.name + ' · ' + colorTitle + ': ' + categories[datum.color]"


def dot_layer(count: int, coloring: Coloring, more_tip: str = "") -> Spec:
    size, opacity = next(look for most, look in _LOOKS if count <= most)
    return {
        "data": {"name": "dots"},
        "transform": [{"calculate": _TIP + more_tip, "as": "tip"}],
        "mark": {"type": "point", "filled": True, "size": size, "opacity": opacity, "clip": True},
        "encoding": {**coloring.encoding, "tooltip": {"field": "tip"}},
    }


def dot_data(dots: list[Spec], coloring: Coloring, **more: object) -> Spec:
    """To change the colouring, the report swaps these, and the encoding of the layer that draws `dots`."""
    return {
        "datasets": {"dots": dots, "chosen": []},
        "params": parameters(**coloring.parameters, legendWidth=WIDTH, **more),
    }
