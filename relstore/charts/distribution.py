"""The histogram of similarities beside Pearson's, after figures 3 to 5 of Kovács's paper."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore.charts.chart import Chart, NothingToDraw, Spec, quantity, records
from relstore.charts.coloring import PALETTE
from relstore.charts.entities import Entities
from relstore.network.relation import Margin
from relstore.results.summary import measure_name
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.space import Space

_COMPARED = 1000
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
    found = {name[0].upper() + name[1:]: _all_pairs(space, rows)}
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
    return Chart(_histograms(found), " ".join(notes))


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
    # One bar that holds most pairs would flatten all the others.
    peaked = max(bar["share"] for bar in bars) > 0.6
    title = "Share of pairs" + (" (square-root scale)" if peaked else "")
    return {
        "description": "Distribution of similarities",
        "height": 260,
        "data": {"values": bars},
        "mark": "rect",
        "encoding": {
            "x": quantity("x", scale={"domain": [lowest, 1]}, axis={"title": "Similarity", "tickCount": 5}),
            "x2": {"field": "x2"},
            "y": quantity(
                "share",
                scale={"type": "sqrt" if peaked else "linear"},
                axis={"title": title, "format": "~%", "tickCount": 5},
            ),
            "y2": {"datum": 0},
            "color": {
                "field": "measure",
                "scale": {"domain": list(found), "range": PALETTE[: len(found)]},
                "legend": {"title": None, "direction": "vertical"},
            },
            "tooltip": {"field": "tip"},
        },
    }
