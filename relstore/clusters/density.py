"""The method `density`: find the dense places of a sample, count them, and draw borders between them."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore.clusters.count import MOST_GROUPS, best_count, clearly_better
from relstore.clusters.discriminant import Discriminant, settled
from relstore.clusters.labels import without_gaps
from relstore.clusters.landscape import Landscape
from relstore.clusters.method import Groups, Method, Placement, Task
from relstore.clusters.parts import holds_groups, standing_parts
from relstore.clusters.points import Points, points_of
from relstore.network.network import Network
from relstore.similarity.spaces.space import Space

_LANDSCAPE_SAMPLE = 10 * MOST_GROUPS  # its time and memory are quadratic
_BORDER_SAMPLE = 12_000  # more would hardly move a border
_LEAST_PER_GROUP = 4  # points in a sample, where the user asks for very many groups
_FEWEST_TO_DIVIDE = 6  # members of one part among several
_DIVIDED_UNSEEN_FROM = 100  # where the ties stayed on Dask workers, size alone says whether to divide a part


class Density(Method):
    side_by_side = True

    def group(self, task: Task) -> Groups:
        space = task.space
        points = points_of(space, len(space))
        parts, crumbs = _parts(space, len(space), task.asked)
        labels, count = np.full(len(space), -1, np.int32), 0
        scores: dict[int, float] = {}
        for part, divide in zip(parts, _which_to_divide(task, parts), strict=True):
            own, own_scores = _divided(task, points, part) if divide else (np.zeros(len(part), np.int32), {})
            labels[part] = count + own
            count += int(own.max()) + 1
            if (
                not scores
            ):  # those of the largest part that is divided, for now without the other parts' groups
                scores = {tried - int(own.max()) - 1: score for tried, score in own_scores.items()}
        labels[crumbs] = count
        count += len(crumbs) > 0
        return Groups(labels, scores={count + more: score for more, score in scores.items()})

    def place(self, placement: Placement) -> Array:
        space, known = placement.space, len(placement.labels)
        points = points_of(space, known)
        parts, crumbs = _parts(space, known, placement.asked)
        labels = np.pad(placement.labels, (0, len(space) - known))
        for part in (*parts, crumbs):
            old, new = part[part < known], part[part >= known]
            old = old[labels[old] >= 0]
            if len(old) and len(new):
                labels[new] = _by_borders(points, old, labels[old], new)
        return labels[known:]


def _parts(space: Space, known: int, asked: int | None) -> tuple[list[Array], Array]:
    """A number of groups that the user gives is for the whole mode."""
    return ([space.members], space.members[:0]) if asked else standing_parts(space, known)


def _which_to_divide(task: Task, parts: list[Array]) -> list[bool]:
    if len(parts) == 1:
        return [len(parts[0]) > 1]
    if not isinstance(task.network, Network):
        return [len(part) >= _DIVIDED_UNSEEN_FROM for part in parts]
    ties = task.network.rows_of(task.mode)
    return [len(part) >= _FEWEST_TO_DIVIDE and holds_groups(ties, part) for part in parts]


def _divided(task: Task, points: Points, part: Array) -> tuple[Array, dict[int, float]]:
    """Labels for the entities of `part`, and the score of each number of groups that was tried."""
    size = max(_LANDSCAPE_SAMPLE, _LEAST_PER_GROUP * (task.asked or 0))
    sample = part[sample_rows(len(part), size, task.seed)]
    landscape = Landscape(points(sample))
    scores = {} if task.asked else landscape.scores(min(MOST_GROUPS, max(len(sample) // 2, 2)))
    labels = landscape.divided(task.asked or best_count(scores))
    if task.earlier is not None and labels.any():
        returning = part[task.earlier[part] >= 0]
        earlier = without_gaps(task.earlier[returning])
        sampled = without_gaps(task.earlier[sample])
        if sampled.max() > 0 and task.asked in (None, earlier.max() + 1):
            score = landscape.score(landscape.adapted(sampled))
            if not clearly_better(landscape.score(labels), score):
                sample, labels = returning, earlier
                if scores:
                    scores[int(earlier.max()) + 1] = score
    return _extended(points, sample, labels, part), scores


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
