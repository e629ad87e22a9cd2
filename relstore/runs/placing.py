"""New entities against a finished run, in row numbers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array
from relstore.clusters.assigning import assign
from relstore.neighbors.found import Found
from relstore.neighbors.search import neighbors_of
from relstore.network.relation import Sides
from relstore.network.weighting import weighted_columns
from relstore.runs.run import Run
from relstore.similarity.measures.linked import linked_space, links_with_new, smoothed_with_new
from relstore.similarity.measures.measure import largest_part_tied_to
from relstore.similarity.spaces.space import Space

_SAME_VECTOR, _SAME_TIES = 1e-4, 1e-9  # gaps that are only rounding: in float32, and relative in float64


def placed(run: Run, mode: str, ties: Sequence[sparse.csr_array], known: Array) -> tuple[Space, Array]:
    """The mode's space with the new entities at its end, and their labels.

    `ties` has their values as given, in each of the mode's relations. `known` has the row of each one that
    was in the run already, or -1: it keeps its links, and with the same ties also its cluster.
    """
    rows = [_weighted(run, mode, *pair) for pair in zip(run.outline.touching(mode), ties, strict=True)]
    content = run.measure.place(run.outline, run.fit, mode, rows)
    unchanged = _unchanged(run, mode, rows, known, content)
    space = _with_new(run, mode, rows, content, known, unchanged)
    labels = assign(space.broad(), run.clusterings[mode], run.quality(mode).medoids)
    labels[unchanged] = run.clusterings[mode].labels[known[unchanged]]
    return space, labels


def rows_like(table: sparse.csr_array, new: sparse.csr_array) -> Array:
    """For each new row that has no id to go by, the first row of `table` with the same values, or -1."""
    mixer = np.random.default_rng(0).standard_normal(table.shape[1])
    prints, firsts = np.unique(table @ mixer, return_index=True)
    wanted = new @ mixer
    places = np.minimum(np.searchsorted(prints, wanted), len(prints) - 1)
    return np.where(prints[places] == wanted, firsts[places], -1)


def nearest_old(space: Space, known: Array, top: int) -> Found:
    """The neighbours of the placed entities among the run's own. None is its own neighbour."""
    old = len(space) - len(known)
    defined, top = space.defined[old:], min(top, old)
    eligible = space.defined & (np.arange(len(space)) < old)
    near = neighbors_of(space, old + np.flatnonzero(defined), top + 1, eligible)
    is_itself = near.entities == known[defined, None]
    kept = np.argsort(is_itself, axis=1, kind="stable")[:, :top]
    entities, similarities = (
        np.take_along_axis(a, kept, 1) for a in (np.where(is_itself, -1, near.entities), near.similarities)
    )
    found = Found.empty(len(known), top)
    found.put(defined, Found(entities, similarities))
    return found


def _weighted(run: Run, mode: str, relation: Sides, ties: sparse.csr_array) -> sparse.csr_array:
    if relation.row_mode == mode:
        return run.outline.weightings[relation.name].apply(ties)
    (table,) = (r.matrix for r in run.require_ties().relations if r.name == relation.name)
    return weighted_columns(ties.T.tocsr(), table, run.options).T.tocsr()


def _unchanged(run: Run, mode: str, rows: list[sparse.csr_array], known: Array, content: Space) -> Array:
    """Which entities come with just the ties that they had in the run."""
    had_ties = (known >= 0) & (known < run.outline.sizes[mode])
    if run.ties is None:  # the same vector is the only sign of the same ties
        assert content.embedding is not None
        return had_ties & (
            abs(content.embedding - run.fit.vectors[mode][known * had_ties]).max(axis=1) < _SAME_VECTOR
        )
    new, old = run.network.side_by_side(mode, rows), run.network.rows_of(mode)[known * had_ties]
    return had_ties & (abs(new - old).sum(axis=1) <= _SAME_TIES * abs(new).sum(axis=1))


def _with_new(
    run: Run, mode: str, rows: list[sparse.csr_array], content: Space, known: Array, unchanged: Array
) -> Space:
    if not run.links or not run.is_linked(mode):
        return run.spaces[mode].extended(content)
    if run.smoothed:
        parts = largest_part_tied_to(run.outline, run.components, mode, rows)
        return smoothed_with_new(
            run.spaces[mode], run.smoothed, content, parts, np.where(unchanged, known, -1)
        )
    links = links_with_new(run.links.matrix, known)
    return linked_space(run.contents[mode].extended(content), links, None, run.options, None)
