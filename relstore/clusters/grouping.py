"""Cluster the modes of a run, by any method."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import Array
from relstore._util.messages import counted
from relstore._util.threads import in_threads, single_threaded_blas
from relstore.clusters.count import choose_count
from relstore.clusters.method import Groups, Task, method_named
from relstore.errors import OptionError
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
) -> dict[str, Clustering]:
    """Clusterings for `modes`, and for the other mode too where the method fits both at once."""
    algorithm = method_named(method)
    first = modes[0]
    if asked and asked > len(spaces[first].members) > 0:
        raise OptionError(
            f"--clusters is {asked:,}, but only {counted(len(spaces[first].members), 'entity')} of mode {first!r} "
            "can be compared. Ask for fewer."
        )

    def count(mode: str) -> int:
        with single_threaded_blas():
            return min(asked or choose_count(spaces[mode], seed), len(spaces[mode].members))

    def finished(mode: str, labels: Array, tree: Array | None = None) -> Clustering:
        return Clustering(largest_first(np.where(spaces[mode].defined, labels, -1)), method, asked, tree)

    def grouped(mode: str, other_count: int | None = None) -> Groups:
        wanted = count(mode)
        if len(spaces[mode].members) < 2:
            return Groups(np.zeros(len(spaces[mode]), np.int32))
        return algorithm.group(Task(spaces[mode], wanted, seed, mode, network, other_count))

    if algorithm.joint and not network.one_mode:
        rows, columns = network.modes
        groups = grouped(rows, max(count(columns), 1))
        others = (
            np.zeros(len(spaces[columns]), np.int32) if groups.other_labels is None else groups.other_labels
        )
        return {rows: finished(rows, groups.labels), columns: finished(columns, others)}
    # Small modes share the cores between them; large ones use all cores themselves.
    small = max(len(spaces[mode]) for mode in modes) <= 10_000 and method == "kmeans"
    found = in_threads(grouped, modes) if small else map(grouped, modes)
    return {
        mode: finished(mode, groups.labels, groups.tree) for mode, groups in zip(modes, found, strict=True)
    }
