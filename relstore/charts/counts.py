"""Why there are this many groups: the score of each number that was tried."""

from __future__ import annotations

from relstore._util.messages import counted
from relstore.charts.chart import GREY, INK, Chart, NothingToDraw, quantity
from relstore.charts.entities import Entities

_TICKS = [1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000]


def count_chart(entities: Entities) -> Chart:
    tried = (
        entities.result.cluster_counts(entities.mode)
        .select("clusters", "score", "chosen")
        .drop_nulls()
        .drop_nans()
    )
    if tried.height < 2:
        raise NothingToDraw("No numbers of groups were compared for this run.")
    tip = "datum.clusters + ' groups: ' + format(datum.score, '.3~f')"
    chosen = {"transform": [{"filter": "datum.chosen"}]}
    drawing = {
        "height": 240,
        "data": {"values": tried.sort("clusters").to_dicts()},
        "datasets": {"chosen": []},
        "transform": [{"calculate": tip, "as": "tip"}],
        "encoding": {
            "x": quantity(
                "clusters",
                scale={"type": "log", "nice": False, "padding": 24},
                axis={
                    "title": "Number of groups (log scale)",
                    "values": _TICKS,
                    "format": "d",
                    "grid": False,
                },
            ),
            "y": quantity("score", axis={"title": "Score", "tickCount": 4, "domain": False, "ticks": False}),
        },
        "layer": [
            {"mark": {"type": "line", "color": GREY}},
            {
                "mark": {"type": "circle", "color": GREY, "opacity": 1, "size": 20},
                "encoding": {"tooltip": {"field": "tip"}},
            },
            {**chosen, "mark": {"type": "circle", "color": INK, "opacity": 1, "size": 110}},
            {
                **chosen,
                "mark": {"type": "text", "text": "chosen", "dy": -14, "fontSize": 12, "fontWeight": "bold"},
            },
        ],
    }
    guide = "The score of each number of groups that was tried. Where the line is flat, other numbers do about as well."
    return Chart(drawing, f"Why {counted(len(entities.sizes), 'group')} of {entities.nouns}", guide)
