"""The sign of `position` and the turn of the map are arbitrary, so they can be chosen to suit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from relstore._util.arrays import Array
from relstore.runs.run import Run


def mirrored(run: Run) -> Run:
    """The run with every position on the other side. All modes share one axis, so they turn together."""
    positions = {mode: -values for mode, values in run.fit.positions.items()}
    return replace(run, fit=replace(run.fit, positions=positions), assessments={})


def alignment(now: Array, before: Array) -> float:
    """Above 0 where the entities that have a position in both lie the same way round."""
    both = ~np.isnan(now + before)
    if np.count_nonzero(both) < 2:
        return float(now[both] @ before[both])
    return float((now[both] - now[both].mean()) @ before[both])


def turned_like(points: Array, before: Array) -> Array:
    """`points`, rotated or reflected to lie as near as they can to where they were (Procrustes)."""
    both = ~np.isnan(points + before).any(axis=1)
    if np.count_nonzero(both) < 2:
        return points
    left, _, right = np.linalg.svd((points[both] - points[both].mean(axis=0)).T @ before[both])
    return (points @ (left @ right)).astype(points.dtype)
