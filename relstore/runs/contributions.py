"""A similarity as a sum of parts, by kind. Each kind's total is whole, however few of its parts are listed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from relstore._util.arrays import Array, row_dots, row_lengths
from relstore.runs.run import Run
from relstore.similarity.measures.measure import Terms

# The largest pairs of different ties are sought among each entity's longest terms: 72 MB of products.
_MOST_TIES = 3000
_no_numbers = partial(np.empty, 0, np.int64)


@dataclass(frozen=True)
class Contributions:
    """The parts of one kind: their total, how many they are, and the largest few.

    `a` and `b` number the mode's settings side by side, or its entities for the kind `link`.
    """

    kind: str
    total: float
    count: int = 1
    a: Array = field(default_factory=_no_numbers)
    b: Array = field(default_factory=_no_numbers)
    amounts: Array = field(default_factory=_no_numbers)

    @classmethod
    def of_all(cls, kind: str, a: Array, b: Array, amounts: Array, top: int) -> Contributions:
        largest = np.argsort(-np.abs(amounts), kind="stable")[:top]
        total = float(amounts.sum(dtype=np.float64))
        return cls(kind, total, len(amounts), a[largest], b[largest], amounts[largest])

    def scaled(self, factor: float) -> Contributions:
        return replace(self, total=factor * self.total, amounts=factor * self.amounts)


def contributions(run: Run, mode: str, a: int, b: int, top: int) -> list[Contributions]:
    """The kinds of part that make up the similarity of the entities `a` and `b`."""
    run.require_ties()
    space, content = run.spaces[mode], run.contents[mode]
    found = []
    if space.content_weight > 0 and content.defined[[a, b]].all():
        found += [kind.scaled(space.content_weight) for kind in _of_ties(run, mode, a, b, top)]
    if space.content_weight < 1:
        found.append(Contributions.of_all("link", *space.link_terms(a, b), top))
    if run.smoothed and space is not content:
        pair = np.array([a]), np.array([b])
        found.append(Contributions("smoothing", float(space.pairs(*pair)[0] - content.pairs(*pair)[0])))
    return [kind for kind in found if kind.count]


def _of_ties(run: Run, mode: str, a: int, b: int, top: int) -> Iterator[Contributions]:
    left, right = (run.measure.terms(run.network, run.fit, mode, entity) for entity in (a, b))
    shared, in_left, in_right = np.intersect1d(left.columns, right.columns, return_indices=True)
    amounts = np.zeros(len(shared))
    if left.direct is not None and right.direct is not None:
        divisor = run.measure.divisor(len(left.columns), len(right.columns), len(shared))
        amounts += left.direct[in_left] * right.direct[in_right] / divisor
    if left.vectors is None or right.vectors is None:
        yield Contributions.of_all("shared", shared, shared, amounts, top)
    else:
        own = row_dots(left.vectors[in_left], right.vectors[in_right])
        whole = float(left.vectors.sum(axis=0) @ right.vectors.sum(axis=0))
        pairs = len(left.columns) * len(right.columns) - len(shared)
        yield Contributions.of_all("shared", shared, shared, amounts + own, top)
        yield Contributions("similar", whole - own.sum(), pairs, *_largest_pairs(left, right, top))
        parts = run.contents[mode].parts
        if parts is not None and parts[a] != parts[b] and whole > 0:
            yield Contributions("disconnected", -whole)
    if left.absent or right.absent:
        width = sum(relation.margin(mode).width for relation in run.outline.touching(mode))
        yield from _of_absent_cells(left, right, width, top)


def _largest_pairs(left: Terms, right: Terms, top: int) -> tuple[Array, Array, Array]:
    """The columns and products of the `top` largest pairs of different ties."""
    (a, a_vectors), (b, b_vectors) = _longest(left), _longest(right)
    products = a_vectors @ b_vectors.T
    sizes = np.where(a[:, None] == b, -1, np.abs(products)).ravel()
    best = np.sort(np.argpartition(-sizes, min(top, len(sizes)) - 1)[:top])
    best = best[np.argsort(-sizes[best], kind="stable")]
    rows, columns = np.unravel_index(best[sizes[best] >= 0], products.shape)
    return a[rows], b[columns], products[rows, columns]


def _longest(terms: Terms) -> tuple[Array, Array]:
    assert terms.vectors is not None
    longest = np.argsort(-row_lengths(terms.vectors), kind="stable")[:_MOST_TIES]
    return terms.columns[longest], terms.vectors[longest]


def _of_absent_cells(left: Terms, right: Terms, width: int, top: int) -> Iterator[Contributions]:
    """A correlation also counts the settings that only one entity has, and those that neither has."""
    columns, amounts = [], []
    for own, other in ((left, right), (right, left)):
        assert own.direct is not None
        alone = ~np.isin(own.columns, other.columns)
        columns.append(own.columns[alone])
        amounts.append(own.direct[alone] * other.absent)
    unshared = np.concatenate(columns)
    yield Contributions.of_all("unshared", unshared, unshared, np.concatenate(amounts), top)
    neither = width - len(np.union1d(left.columns, right.columns))
    yield Contributions("absent", neither * left.absent * right.absent, neither)
