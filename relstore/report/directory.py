"""What the search box knows: names and neighbours, within a budget of bytes."""

from __future__ import annotations

from typing import Any

import numpy as np

from relstore._util.arrays import Array
from relstore._util.messages import printable
from relstore.charts.entities import Entities, shown
from relstore.results import frames

NEIGHBORS = 10
_BYTES_PER_NEIGHBOR, _BYTES_PER_ENTRY = 12, 33


def directory(entities: Entities, featured: Array, budget: int) -> dict[str, Any]:
    """Columns over the listed entities. The first `len(neighbors)` can be searched; the rest are their neighbours."""
    run, mode = entities.run, entities.mode
    found = run.neighbors(mode).found
    searched = _searchable(entities, featured, found.entities[:, :NEIGHBORS], budget)
    found = found.rows(searched, NEIGHBORS)
    real = found.entities >= 0
    rows = np.concatenate([searched, np.setdiff1d(found.entities[real], searched)])
    places = np.zeros(len(entities.labels), np.int64)
    places[rows] = np.arange(len(rows))
    thousandths = np.round(np.where(real, found.similarities, 0) * 1000).astype(np.int64)
    ids, names = _texts(entities, rows)
    x, y = np.round(np.nan_to_num(run.map(mode)[rows]).astype(np.float64), 4).T
    reasons = frames.reasons(run, mode).gather(searched)

    def lists(values: Array) -> list[list[int]]:
        return [row[:count] for row, count in zip(values.tolist(), real.sum(axis=1), strict=True)]

    return {
        "total": len(places),
        "rows": searched.tolist(),
        "ids": ids,
        "names": names,
        "clusters": (entities.labels[rows] + 1).tolist(),
        "x": x.tolist(),
        "y": y.tolist(),
        "neighbors": lists(places[found.entities]),
        "similarities": lists(thousandths),
        "reasons": {at: reason for at, reason in enumerate(reasons) if reason},
    }


def _searchable(entities: Entities, featured: Array, neighbors: Array, budget: int) -> Array:
    """As many as fit: those that the page shows, and then those with the most ties."""
    most = budget // _BYTES_PER_ENTRY
    wanted = _first_of_each(
        np.concatenate([featured, entities.sample, np.argsort(-entities.ties, kind="stable")[:most]])
    )
    texts = [len((id + name).encode()) for id, name in zip(*_texts(entities, wanted[:500]), strict=True)]
    # An entity costs its list of neighbours, and an entry for each one that was not listed before.
    listed = np.column_stack([wanted, neighbors[wanted]])
    firsts = np.unique(listed, return_index=True)[1] // listed.shape[1]
    entries = np.bincount(firsts, minlength=len(wanted)) * (_BYTES_PER_ENTRY + np.mean(texts))
    costs = entries + _BYTES_PER_NEIGHBOR * listed.shape[1] + 80 * (entities.labels[wanted] < 0)
    return wanted[np.cumsum(costs) <= budget]


def _texts(entities: Entities, rows: Array) -> tuple[list[str], list[str]]:
    """Whole ids, and names, which are empty where they would repeat the id."""
    ids = entities.ids(rows)
    names = ["" if name == shown(id) else name for id, name in zip(ids, entities.names(rows), strict=True)]
    return [printable(id) for id in ids], names


def _first_of_each(rows: Array) -> Array:
    return rows[np.sort(np.unique(rows, return_index=True)[1])]
