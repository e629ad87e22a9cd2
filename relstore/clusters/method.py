"""What a clustering method is given, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from relstore._util.arrays import Array
from relstore.network.outline import Outline
from relstore.options.registry import METHODS
from relstore.similarity.spaces.space import Space


@dataclass(frozen=True)
class Task:
    space: Space
    count: int  # from 1 to the number of defined entities, which is at least 2
    seed: int
    mode: str
    network: Outline
    other_count: int | None = None  # for methods that group both modes of a relation at once


@dataclass(frozen=True)
class Groups:
    labels: Array  # for every entity; -1 where it is undefined
    tree: Array | None = None  # SciPy's linkage matrix, over the defined entities
    other_labels: Array | None = None


@dataclass(frozen=True)
class Shape:
    """What is known of a mode before it is solved, so that a method can refuse at once."""

    size: int
    has_vectors: bool
    hybrid: bool
    relations: int


class Method(ABC):
    joint = False  # groups both modes of a relation at once

    def check(self, shape: Shape) -> None:  # noqa: B027 (most methods serve everything)
        """Raise an error that names another method, if this one cannot serve."""

    @abstractmethod
    def group(self, task: Task) -> Groups: ...


def spread(space: Space, labels: Array) -> Array:
    """Labels of the defined entities, as labels of all."""
    everyone = np.full(len(space), -1, np.int32)
    everyone[space.members] = labels
    return everyone


def method_named(name: str) -> Method:
    return resolve_name(METHODS[name])()
