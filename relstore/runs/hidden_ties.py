"""Score a run without labels: hide some ties, solve the rest alike, and let the neighbours predict them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from relstore._util.arrays import BATCH_CELLS, Array, chunks, reciprocal, sample_rows, with_values
from relstore._util.progress import Progress
from relstore.errors import InputError
from relstore.neighbors.search import find_neighbors, neighbors_of
from relstore.network.relation import Relation
from relstore.runs.pipeline import solve_run
from relstore.runs.run import Run
from relstore.similarity.spaces.space import Space

# These three are the custom among recommenders.
HIDDEN_SHARE = 0.2
NEIGHBORS = 50
_MOST_GUESSES = 20
_SETTINGS_PER_GUESS = 10  # in a small table, guessing most of the settings would find everything
_MOST_OBJECTS = 5000  # that are scored: enough for two decimals
_SEED = 0x71E5  # not a small number: a table simulated from the same seed would lose ties of one kind
_MOSTLY_FULL = 0.75  # from this share of filled cells, the empty ones are mostly those that were hidden


@dataclass(frozen=True)
class Prediction:
    """How well the neighbours of one mode predict the hidden ties of one relation."""

    relation: str
    mode: str
    hidden: int
    recall: float | None = None
    popularity_recall: float | None = None
    value_error: float | None = None
    mean_value_error: float | None = None


@dataclass(frozen=True)
class _Trial:
    """Some objects, with the ties that the solve saw and those that it did not."""

    objects: Array
    seen: sparse.csr_array  # of all objects
    hidden: sparse.csr_array  # of `objects`
    one_mode: bool


def predict_hidden(run: Run, modes: Sequence[str], progress: Progress) -> Iterator[Prediction]:
    """For each relation and each of its `modes`. The same ties are hidden from every run on the same table."""
    ties = run.require_ties()
    undirected = ties.one_mode and len(run.modes) == 1
    halves = [hide(relation.matrix, undirected) for relation in ties.relations]
    if not any(hidden.nnz for _, hidden in halves):
        raise InputError("No object has enough ties to hide one. Evaluate against labels, as TABLE.COLUMN.")
    rest = [
        replace(relation, matrix=seen) for relation, (seen, _) in zip(ties.relations, halves, strict=True)
    ]
    options = run.options.replace(clusters=1, method="kmeans")  # the clusters play no part
    blind = solve_run(replace(ties, relations=tuple(rest)), run.modes, run.links, options, progress)
    progress("Predicting", None)
    for relation, (seen, hidden) in zip(ties.relations, halves, strict=True):
        objects = np.flatnonzero(np.diff(hidden.indptr))
        objects = objects[sample_rows(len(objects), _MOST_OBJECTS)]
        for mode in filter(relation.touches, modes if len(objects) else ()):
            yield _scored(
                relation, mode, blind.spaces[mode], _Trial(objects, seen, hidden[objects], ties.one_mode)
            )


def hide(matrix: sparse.csr_array, undirected: bool = False) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The ties that stay, and a random fifth of each row's. An undirected link is hidden at both its ends.

    >>> [half.nnz for half in hide(sparse.csr_array(np.ones((3, 10))))]
    [24, 6]
    """
    cells, counts = matrix.tocoo(), np.diff(matrix.indptr)
    chance = np.random.default_rng(_SEED).random(matrix.nnz)
    if undirected:
        upper = sparse.triu(with_values(matrix, chance < HIDDEN_SHARE), format="csr")
        is_hidden = (upper + upper.T)[cells.row, cells.col]
    else:
        places = np.empty(matrix.nnz, np.int64)  # in a random order within the row
        places[np.argsort(cells.row + chance)] = np.arange(matrix.nnz) - matrix.indptr[cells.row]
        is_hidden = places < np.rint(HIDDEN_SHARE * counts)[cells.row]
    seen, hidden = (
        sparse.csr_array((cells.data[own], (cells.row[own], cells.col[own])), shape=matrix.shape)
        for own in (~is_hidden, is_hidden)
    )
    return seen, hidden


def _scored(relation: Relation, mode: str, space: Space, trial: _Trial) -> Prediction:
    height, width = relation.shape
    by_objects = mode == relation.row_mode
    weights = _neighbor_weights(space, trial.objects if by_objects else None, height if by_objects else width)

    def votes(values: sparse.csr_array) -> Iterator[tuple[slice, sparse.csr_array]]:
        """For the trial's objects, a few at a time: each cell's sum of the neighbours' weighted values."""
        for batch in chunks(len(trial.objects), 4 * BATCH_CELLS // width):
            yield batch, weights[batch] @ values if by_objects else values[trial.objects[batch]] @ weights

    pattern = with_values(trial.seen, np.ones(trial.seen.nnz))
    popularity = pattern.sum(axis=0)
    scores = {}
    if relation.matrix.nnz < _MOSTLY_FULL * height * width:
        found = [
            (
                _recalls(trial, batch, sums.toarray()),
                _recalls(trial, batch, np.tile(popularity, (sums.shape[0], 1))),
            )
            for batch, sums in votes(pattern)
        ]
        scores["recall"], scores["popularity_recall"] = np.hstack(found).mean(axis=1).tolist()
    if np.ptp(relation.matrix.data) > 0:
        means = trial.seen.sum(axis=0) * reciprocal(popularity)
        means[popularity == 0] = trial.seen.data.mean()

        def at_hidden(values: sparse.csr_array) -> Array:
            return np.concatenate([sums[trial.hidden[batch].tocoo().coords] for batch, sums in votes(values)])

        deviations = with_values(trial.seen, trial.seen.data - means[trial.seen.indices])
        guessed = at_hidden(deviations) / (at_hidden(pattern) + 1)  # the setting's mean has one full vote
        true = trial.hidden.data - means[trial.hidden.indices]
        scores["value_error"], scores["mean_value_error"] = (
            float(np.hypot.reduce(np.abs(errors)) / np.sqrt(len(errors))) for errors in (true - guessed, true)
        )
    return Prediction(relation.name, mode, trial.hidden.nnz, **scores)


def _neighbor_weights(space: Space, rows: Array | None, size: int) -> sparse.csr_array:
    """The positive similarities of `rows`, or of everyone, to their neighbours among the first `size` entities."""
    found = (
        find_neighbors(space, NEIGHBORS, 0).found if rows is None else neighbors_of(space, rows, NEIGHBORS)
    )
    owners, places = np.nonzero((found.entities >= 0) & (found.similarities > 0))
    cells = found.similarities[owners, places].astype(np.float64), (owners, found.entities[owners, places])
    weights = sparse.csr_array(cells, shape=(len(found.entities), len(space)))
    return weights[:size, :size]  # objects with links but no ties come last


def _recalls(trial: _Trial, batch: slice, scores: Array) -> Array:
    """For some of the trial's objects: the share of their hidden ties that are among their best-scored guesses."""
    objects, hidden = trial.objects[batch], trial.hidden[batch]
    scores[trial.seen[objects].tocoo().coords] = 0
    if trial.one_mode:
        scores[np.arange(len(objects)), objects] = 0
    count = int(np.clip(scores.shape[1] // _SETTINGS_PER_GUESS, 1, _MOST_GUESSES))
    last = np.partition(scores, -count, axis=1)[:, [-count]]
    # Settings that tie for the last guesses share them.
    share = (count - (scores > last).sum(axis=1)) / (scores == last).sum(axis=1)
    rows, columns = hidden.tocoo().coords
    own, bar = scores[rows, columns], last[rows, 0]
    hits = (own > 0) * np.where(own == bar, share[rows], own > bar)
    return np.bincount(rows, hits, len(objects)) / np.diff(hidden.indptr)
