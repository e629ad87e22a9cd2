"""Cluster the modes of a run, by any method."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from relstore._util.arrays import Array
from relstore._util.messages import counted
from relstore._util.threads import in_threads
from relstore.clusters.method import Groups, Task, method_named
from relstore.errors import TooFewEntitiesError
from relstore.network.components import largest_first
from relstore.network.outline import Outline
from relstore.similarity.spaces.space import Space


@dataclass(frozen=True)
class Clustering:
    labels: Array  # from 0, in the order of `numbers`; -1 where undefined
    method: str
    asked: int | None  # None where the number was chosen from the data
    tree: Array | None = None
    # In a run that follows another: each cluster's number, rising, and who really changed group.
    carried_numbers: Array | None = None
    moved: Array | None = None
    highest_number: int = 0  # that it or any run before it has used
    scores: Mapping[int, float] = field(default_factory=dict)  # by number of groups that was tried
    seed: int | None = None

    @property
    def numbers(self) -> Array:
        """The number that results give each cluster: 1, 2, …, unless numbers were carried over."""
        return (
            np.arange(1, self.count + 1, dtype=np.int32)
            if self.carried_numbers is None
            else self.carried_numbers
        )

    def numbered(self, labels: Array | None = None) -> Array:
        """The cluster number of each entity, or of other `labels`. 0 stands for none."""
        return np.append(self.numbers, np.int32(0))[self.labels if labels is None else labels]

    def renumbered(self, numbers: Array) -> Clustering:
        """The same clusters under these numbers, one for each."""
        labels = np.append(np.argsort(np.argsort(numbers)), -1).astype(np.int32)[self.labels]
        return replace(self, labels=labels, carried_numbers=np.sort(numbers))

    @property
    def count(self) -> int:
        return int(self.labels.max(initial=-1)) + 1


def group_modes(
    spaces: Mapping[str, Space],
    modes: Sequence[str],
    network: Outline,
    method: str,
    asked: int | None,
    seed: int,
    neighbors: Callable[[str, int], Array],
    earlier: Mapping[str, Array] | None = None,
) -> dict[str, Clustering]:
    """Clusterings for `modes`, and for the other mode too where the method fits both at once.

    Args:
        asked: The number of groups, or None to find one for each mode.
        neighbors: From a mode and a number, to so many nearest entities of everyone in it.
        earlier: By mode, the labels of these entities in a run to follow, with -1 for newcomers.
    """
    algorithm = method_named(method)
    comparable = len(spaces[modes[0]].members)
    if asked and asked > comparable > 0:
        raise TooFewEntitiesError(
            f"--clusters is {asked:,}, but only {counted(comparable, 'entity')} of mode {modes[0]!r} "
            "can be compared. Ask for fewer."
        )

    def task_for(mode: str) -> Task:
        count = asked and max(min(asked, len(spaces[mode].members)), 1)
        before = (earlier or {}).get(mode)
        return Task(spaces[mode], count, seed, mode, network, partial(neighbors, mode), before)

    def grouped(task: Task) -> Groups:
        if len(task.space.members) < 2:
            return Groups(np.zeros(len(task.space), np.int32))
        return algorithm.group(task)

    def finished(task: Task, groups: Groups) -> Clustering:
        labels = largest_first(np.where(task.space.defined, groups.labels, -1))
        scores = task.scores if groups.scores is None else groups.scores
        return Clustering(labels, method, asked, groups.tree, scores=scores, seed=seed)

    if algorithm.joint and not network.one_mode:
        columns = task_for(network.modes[1])
        rows = replace(task_for(network.modes[0]), other=columns)
        groups = grouped(rows)
        others = (
            np.zeros(len(columns.space), np.int32) if groups.other_labels is None else groups.other_labels
        )
        return {rows.mode: finished(rows, groups), columns.mode: finished(columns, Groups(others))}
    tasks = [task_for(mode) for mode in modes]
    together = max(len(task.space) for task in tasks) <= algorithm.side_by_side_up_to
    found = in_threads(grouped, tasks) if together else map(grouped, tasks)
    return {task.mode: finished(task, groups) for task, groups in zip(tasks, found, strict=True)}
