"""The method `density`: find the dense places of a sample, count them, and draw borders between them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore.clusters.count import MOST_GROUPS, best_count, clearly_better
from relstore.clusters.discriminant import Discriminant, settled
from relstore.clusters.labels import without_gaps
from relstore.clusters.landscape import Landscape
from relstore.clusters.method import Groups, Method, Placement, Task
from relstore.clusters.parts import counts_by_part, standing_parts
from relstore.clusters.points import Points, points_of

_LANDSCAPE_SAMPLE = 10 * MOST_GROUPS  # its time and memory are quadratic
_BORDER_SAMPLE = 12_000  # more would hardly move a border
_LEAST_PER_GROUP = 4  # points in a sample, where the user asks for very many groups


class Density(Method):
    side_by_side_up_to = 200_000

    def group(self, task: Task) -> Groups:
        space = task.space
        points = points_of(space, len(space))
        parts, crumbs = standing_parts(space, len(space), task.asked)
        counts = counts_by_part(parts, task.asked, task.network, task.mode)
        divisions = [_divided(task, points, part, count) for part, count in zip(parts, counts, strict=True)]
        labels, total = np.full(len(space), -1, np.int32), 0
        for part, division in zip(parts, divisions, strict=True):
            labels[part] = total + division.labels
            total += division.count
        labels[crumbs] = total
        # The scores are those of the largest part that was counted, with the other parts' clusters added in.
        counted = next((division for division in divisions if division.scores), divisions[0])
        others = int(labels.max()) + 1 - counted.count
        return Groups(labels, scores={count + others: score for count, score in counted.scores.items()})

    def place(self, placement: Placement) -> Array:
        space, known = placement.space, len(placement.labels)
        points = points_of(space, known)
        parts, crumbs = standing_parts(space, known, placement.asked)
        labels = np.pad(placement.labels, (0, len(space) - known))
        for part in (*parts, crumbs):
            old, new = part[part < known], part[part >= known]
            old = old[labels[old] >= 0]
            if len(old) and len(new):
                labels[new] = _by_borders(points, old, labels[old], new)
        return labels[known:]


@dataclass(frozen=True)
class _Division:
    """The groups of one part."""

    labels: Array
    scores: dict[int, float]  # by number of groups that was tried

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


def _divided(task: Task, points: Points, part: Array, count: int | None) -> _Division:
    if count == 1:
        return _Division(np.zeros(len(part), np.int32), {})
    sample = part[sample_rows(len(part), max(_LANDSCAPE_SAMPLE, _LEAST_PER_GROUP * (count or 0)), task.seed)]
    landscape = Landscape(points(sample))
    scores = {} if count else landscape.scores(min(MOST_GROUPS, max(len(sample) // 2, 2)))
    labels = landscape.divided(count or best_count(scores))
    if task.earlier is not None and labels.any():
        returning = part[task.earlier[part] >= 0]
        earlier, in_sample = without_gaps(task.earlier[returning]), without_gaps(task.earlier[sample])
        if in_sample.max() > 0 and count in (None, earlier.max() + 1):
            score = landscape.score(landscape.adapted(in_sample))
            if not clearly_better(landscape.score(labels), score):
                sample, labels = returning, earlier
                scores[int(earlier.max()) + 1] = score
    return _Division(_extended(points, sample, labels, part), scores)


def _extended(points: Points, sample: Array, labels: Array, part: Array) -> Array:
    """Labels for all of `part`, once the borders between the groups of `sample` have settled."""
    chosen = _border_sample(len(part), int(labels.max()) + 1)
    larger = points(part[chosen])
    labels = settled(larger, Discriminant.fit(points(sample), labels))
    if len(chosen) == len(part):
        return labels
    everyone = Discriminant.fit(larger, labels).labels(points, part)
    everyone[chosen] = labels
    return everyone


def _by_borders(points: Points, old: Array, labels: Array, new: Array) -> Array:
    """The borders are fitted to the same sample as when they were drawn, so they come out the same."""
    chosen = _border_sample(len(old), len(np.unique(labels)))
    groups, sampled = np.unique(labels[chosen], return_inverse=True)
    return groups[Discriminant.fit(points(old[chosen]), sampled).labels(points, new)]


def _border_sample(size: int, groups: int) -> Array:
    return sample_rows(size, max(_BORDER_SAMPLE, _LEAST_PER_GROUP * groups))
