"""What a clustering method is given, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name

import numpy as np

from relstore._util.arrays import Array
from relstore.clusters.count import best_count, silhouettes_by_count
from relstore.clusters.lloyd import best_fits
from relstore.network.outline import Outline
from relstore.options.registry import METHODS
from relstore.similarity.spaces.space import Space

ALL_PAIRS_UP_TO = 10_000  # entities, for a method that holds every pair: about 1.6 GB


@dataclass(frozen=True)
class Task:
    """One mode to cluster. At least two of its entities are defined."""

    space: Space
    asked: int | None  # the number of groups, where the user gave one; at most that of the defined entities
    seed: int
    mode: str
    network: Outline
    neighbors: Callable[[int], Array]  # everyone's nearest entities, as many as asked; -1 pads short lists
    earlier: Array | None = None  # the labels in the run that this one follows; -1 for newcomers
    other: Task | None = None  # the other mode, for a method that groups both at once

    @cached_property
    def scores(self) -> dict[int, float]:
        """The silhouette of each number of groups that `count` tried."""
        return {} if self.asked else silhouettes_by_count(self.space, self.seed)

    @property
    def count(self) -> int:
        """The number of groups, for a method that does not count its own."""
        return self.asked or best_count(self.scores)


@dataclass(frozen=True)
class Groups:
    labels: Array  # for every entity; -1 where it is undefined
    tree: Array | None = None  # SciPy's linkage matrix, over the defined entities
    other_labels: Array | None = None
    scores: Mapping[int, float] | None = None  # by number of groups tried, from a method that counts its own


@dataclass(frozen=True)
class Placement:
    """Newcomers to put into finished clusters."""

    space: Space  # the clustered entities, then the newcomers
    labels: Array  # of the clustered entities
    medoids: Array
    asked: int | None


@dataclass(frozen=True)
class Shape:
    """What is known of a mode before it is solved, so that a method can refuse at once."""

    size: int
    has_vectors: bool
    hybrid: bool
    relations: int


class Method(ABC):
    """A way to cluster. It must give `group`, and is named in `METHODS` of options/registry.py."""

    joint = False  # groups both modes of a relation at once
    side_by_side_up_to = 0  # modes up to this size get a core each; larger ones take all cores in turn

    def check(self, shape: Shape) -> None:  # noqa: B027 (most methods serve everything)
        """Raise an error that names another method, if this one cannot serve."""

    @abstractmethod
    def group(self, task: Task) -> Groups: ...

    def place(self, placement: Placement) -> Array:
        """A label for each newcomer: by default that of the nearest mean."""
        known = len(placement.labels)
        labels = np.pad(placement.labels, (0, len(placement.space) - known), constant_values=-1)
        return best_fits(placement.space.linear().scorer(known), labels)[known:]


def spread(space: Space, labels: Array) -> Array:
    """Labels of the defined entities, as labels of all."""
    everyone = np.full(len(space), -1, np.int32)
    everyone[space.members] = labels
    return everyone


def method_named(name: str) -> Method:
    return resolve_name(METHODS[name])()
