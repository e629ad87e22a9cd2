"""The histogram of similarities beside Pearson's, after figures 3 to 5 of Kovács's paper."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore.charts.chart import GREY, INK, Chart, NothingToDraw, Spec, capitalized, quantity, records
from relstore.charts.entities import Entities
from relstore.charts.marking import CHOSEN, name_tag
from relstore.network.relation import Margin
from relstore.results.summary import measure_name
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.space import Space

_COMPARED = 1000  # entities, whose half a million pairs are plenty for a histogram
_PEAK = 0.6  # a bar that holds more of the pairs than this would flatten all the others
_OURS = "#33475b"  # no group's colour
_PEARSON = "Pearson correlation"


def distribution_chart(entities: Entities) -> Chart:
    run, mode = entities.run, entities.mode
    space = run.spaces[mode]
    if len(space.members) < 2:
        raise NothingToDraw(
            f"Fewer than two entities of mode {mode!r} have similarities, so there are no pairs."
        )
    rows = space.members[sample_rows(len(space.members), _COMPARED)]
    options = (
        run.options
        if run.is_linked(mode)
        else run.options.replace(hybrid=None, hops=None, content_weight=None)
    )
    name = measure_name(options)
    found = {capitalized(name): _all_pairs(space, rows)}
    notes = []
    if len(rows) < len(space.members):
        notes.append(
            f"All pairs in a random sample of {len(rows):,} of {entities.counted(len(space.members))}."
        )
    if _PEARSON not in found and run.ties:
        ties = run.network.rows_of(mode)[rows[rows < run.network.sizes[mode]]]
        pearson = Rows.pearson(ties, Margin.of(ties))
        if len(pearson.members) > 1:
            found[_PEARSON] = _all_pairs(pearson, pearson.members)
        if len(pearson.members) < len(rows):
            notes.append(f"Pearson's is undefined for {len(rows) - len(pearson.members):,} of {len(rows):,}.")
    guide = "1 is as alike as can be, and 0 is unrelated. Peaks at both ends mean opposed camps."
    anchors: Spec = {"groups": {number: {} for number in entities.sizes}}
    return Chart(
        _histograms(found), f"How alike pairs of {entities.nouns} are", guide, " ".join(notes), anchors
    )


def _all_pairs(space: Space, rows: Array) -> Array:
    # Rounding keeps float32 noise from splitting equal values over two bins.
    return space.submatrix(rows, rows)[np.triu_indices(len(rows), 1)].astype(np.float64).round(5).clip(-1, 1)


def _histograms(found: dict[str, Array]) -> Spec:
    lowest = -1 if min(values.min() for values in found.values()) < 0 else 0
    bins = 40 if max(map(len, found.values())) > 1000 else 20
    edges, bars = np.linspace(lowest, 1, bins + 1).round(5), []
    step = (edges[1] - edges[0]) / len(found)
    for place, (name, values) in enumerate(found.items()):
        shares = np.histogram(values, edges)[0] / len(values)
        tips = [
            f"{name} from {low:g} to {high:g}: {share:.1%} of pairs"
            for low, high, share in zip(edges, edges[1:], shares, strict=False)
        ]
        left = edges[:-1] + place * step
        bars += records(x=left, x2=left + step, share=shares, measure=[name] * bins, tip=tips)
    peaked = max(bar["share"] for bar in bars) > _PEAK
    title = "Share of pairs" + (" (square-root scale)" if peaked else "")
    columns = {
        "mark": "rect",
        "encoding": {
            "x": quantity("x", scale={"domain": [lowest, 1]}, axis={"title": "Similarity", "tickCount": 5}),
            "x2": {"field": "x2"},
            "y": quantity(
                "share",
                scale={"type": "sqrt" if peaked else "linear"},
                axis={"title": title, "format": "~%", "tickCount": 5, "domain": False, "ticks": False},
            ),
            "y2": {"datum": 0},
            "color": {
                "field": "measure",
                "scale": {"domain": list(found), "range": [_OURS, GREY][: len(found)]},
                "legend": {"title": None, "direction": "vertical"},
            },
            "tooltip": {"field": "tip"},
        },
    }
    nearest = {
        **CHOSEN,
        "mark": {"type": "rule", "color": INK, "strokeWidth": 2},
        "encoding": {"x": quantity("nearest")},
    }
    tag = name_tag("nearest", text="'Nearest to ' + datum.name", y={"value": 0}, dy=-8)
    return {
        "height": 240,
        "data": {"values": bars},
        "datasets": {"chosen": []},
        "layer": [columns, nearest, *tag],
    }
