"""The dendrogram."""

from __future__ import annotations

import numpy as np

from relstore.charts.chart import (
    FAR_ENDS,
    GREY,
    Chart,
    NothingToDraw,
    Spec,
    band_axis,
    clipped,
    parameters,
    quantity,
)
from relstore.charts.coloring import color_of
from relstore.charts.entities import Entities
from relstore.charts.marking import band_outline

LEAVES = 50


def tree_chart(entities: Entities, most: int = LEAVES) -> Chart:
    """The last merges. As in SciPy, nodes below `size` are entities, and node `size + i` is merge i."""
    tree = entities.run.clusterings[entities.mode].tree
    if tree is None or not len(tree):
        raise NothingToDraw(
            f"Mode {entities.mode!r} has no merge tree. Cluster with --method average or ward."
        )
    members = entities.run.spaces[entities.mode].members
    size, children = len(members), tree[:, :2].astype(np.int64).tolist()
    first = max(size - most, 0)
    leaves, waiting = [], [2 * size - 2]
    while waiting:
        node = waiting.pop()
        if node < size + first:
            leaves.append(node)
        else:
            waiting += children[node - size][::-1]

    # Each node is represented by its member with the most ties, and has a cluster if all its members share one.
    faces, clusters, ties = members.tolist(), entities.numbers[members].tolist(), entities.ties.tolist()
    for a, b in children:
        faces.append(max(faces[a], faces[b], key=ties.__getitem__))
        clusters.append(clusters[a] if clusters[a] == clusters[b] else 0)

    def line(node: int, start: tuple[float, float], end: tuple[float, float]) -> Spec:
        cluster = clusters[node]
        return {
            **dict(zip(("x", "y", "x2", "y2"), (*start, *end), strict=True)),
            "color": color_of(cluster) if cluster in entities.drawn_numbers else GREY,
            "tip": f"Group {cluster}" if cluster else "Several groups",
        }

    places, lines = {node: (0.0, at + 0.5) for at, node in enumerate(leaves)}, []
    for step in range(first, size - 1):
        (a, b), height = children[step], float(tree[step, 2])
        lines += [line(node, places[node], (height, places[node][1])) for node in (a, b)]
        lines.append(line(size + step, (height, places[a][1]), (height, places[b][1])))
        places[size + step] = height, (places[a][1] + places[b][1]) / 2
    names = entities.names(np.array([faces[node] for node in leaves]))
    labels = [
        name if node < size else f"({tree[node - size, 3]:,.0f}) {name}"
        for node, name in zip(leaves, names, strict=True)
    ]
    highest = float(tree[:, 2].max()) or 1
    branches = {
        "mark": {"type": "rule", "strokeWidth": 1.8, "strokeCap": "square"},
        "encoding": {**FAR_ENDS, "color": {"field": "color", "scale": None}, "tooltip": {"field": "tip"}},
    }
    drawing = {
        "height": 15 * len(leaves),
        "data": {"values": lines},
        "datasets": {"chosen": []},
        "params": parameters(leaves=[clipped(text) for text in labels]),
        "encoding": {
            "x": quantity(
                "x", scale={"domain": [0, highest]}, axis={"title": "Height of merge", "tickCount": 5}
            ),
            "y": band_axis("y", len(leaves), "leaves"),
        },
        "layer": [branches, *band_outline()],
    }
    across = {"x": 0, "x2": highest}
    anchors: Spec = {"rows": {}, "groups": {}}
    for at, node in enumerate(leaves):
        if node < size:
            anchors["rows"][faces[node]] = {**across, "y": at, "y2": at + 1}
        anchors["groups"].setdefault(clusters[node], {**across, "y": at, "whole": True})["y2"] = at + 1
    guide = "The most alike merge first, at the left. Colours are groups."
    note = f"The last {len(leaves) - 1:,} of {size - 1:,} merges. A branch shows its size and its most tied member."
    return Chart(drawing, f"How the {entities.nouns} nest", guide, note if first else "", anchors)
