"""Neighbours in the limit, with the Pearson correlations that break ties worked out on the workers.

The search asks for correlations a few at a time, and what it asks never depends on the answers. So it runs
twice: once to note the questions, which are then answered in bulk, and once with the answers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from dask import delayed
from distributed import Future
from scipy import sparse

from relstore._util.arrays import BATCH_CELLS, Array, chunks, dense, reciprocal
from relstore._util.progress import Progress, silent
from relstore.distributed.remote_shards import RowBlocks, summing
from relstore.distributed.remote_ties import RemoteRelation
from relstore.distributed.shuffle import Cells
from relstore.neighbors.camps import TieBreak, rarest_tie
from relstore.neighbors.search import Neighbors, find_neighbors
from relstore.network.relation import Margin
from relstore.runs.run import Run
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.space import Space

MOST_GATHERED = 1_000_000  # ties that are brought to one place
_DENSE_FROM = 0.2


def remote_neighbors(run: Run, relation: RemoteRelation, mode: str, progress: Progress) -> Neighbors:
    rows = relation.blocks[mode]

    @cache
    def affinity() -> Array:
        popularity = rows.cluster.share(relation.margin(relation.other(mode)).ties)
        return np.concatenate(rows.cluster.gather(rows.each(rarest_tie, popularity)))

    pearson = RemotePearson(relation, mode)
    search = partial(
        find_neighbors, run.spaces[mode], run.options.top, TieBreak(pearson, affinity), run.options.seed
    )
    found = search(progress)
    if not pearson.noted:
        return found
    progress("Ordering equal neighbours", None)
    pearson.answer_noted()
    return search(silent)


@dataclass(frozen=True)
class Question:
    """The correlations of `left` with `right`: of each with each, or in pairs."""

    left: Array
    right: Array
    paired: bool

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return self.paired, *(rows.astype(np.int32).tobytes() for rows in (self.left, self.right))

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.left),) if self.paired else (len(self.left), len(self.right))


class RemotePearson(Space):
    """Answers 0 and notes the question, until `answer_noted` is called."""

    def __init__(self, relation: RemoteRelation, mode: str) -> None:
        self._rows, self._columns = relation.blocks[mode], relation.blocks[relation.other(mode)]
        self._margin = relation.margin(mode)
        self.defined = self._margin.varies
        self.noted: dict[Any, Question] | None = {}
        self._answers: dict[Any, Callable[[], Array]] = {}
        # Answers wait on the workers, and come over a batch at a time.
        self._fetched = lru_cache(maxsize=2)(self._rows.cluster.result)

    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        return self._ask(Question(rows, np.arange(len(self)) if columns is None else columns, False))

    def _pairs(self, left: Array, right: Array) -> Array:
        return self._ask(Question(left, right, True))

    @property
    def cells_per_entity(self) -> int:
        return 1

    def linear(self) -> Space:
        return self

    def _ask(self, question: Question) -> Array:
        if self.noted is not None:
            self.noted[question.key] = question
            return np.zeros(question.shape, np.float32)
        if question.key not in self._answers:
            self._sum([question])
        return self._answers[question.key]()

    def answer_noted(self) -> None:
        assert self.noted is not None
        crowds: list[Question] = []
        others: list[Question] = []
        for question in self.noted.values():
            among_themselves = not question.paired and np.array_equal(question.left, question.right)
            (crowds if among_themselves and self._ties(question) <= MOST_GATHERED else others).append(
                question
            )
        self.noted = None
        if crowds:
            self._gather(list(_batches(crowds, lambda crowd: self._ties(crowd) / MOST_GATHERED)))
        for batch in _batches(others, lambda question: 0):
            self._sum(batch)

    def _ties(self, question: Question) -> int:
        return int(self._margin.ties[question.left].sum())

    def _gather(self, batches: list[list[Question]]) -> None:
        """Small crowds: their rows travel, so that each batch of them is in one place."""
        rows = self._rows
        wanted = np.concatenate([crowd.left for batch in batches for crowd in batch])
        sizes = [[len(crowd.left) for crowd in batch] for batch in batches]
        places = np.argsort(wanted, kind="stable").astype(np.int32)
        own = np.split(places, np.searchsorted(wanted[places], rows.bounds[1:-1]))
        cells = [
            delayed(_picked)(matrix, wanted[some] - first, some)
            for matrix, first, some in zip(rows.futures, rows.bounds, own, strict=False)
        ]
        bounds = np.cumsum([0, *map(sum, sizes)]).tolist()
        gathered = RowBlocks.of_cells(rows.cluster, cells, bounds, rows.width)
        for batch, matrix, crowd_sizes in zip(batches, gathered.futures, sizes, strict=True):
            answers = rows.cluster.submit(_within_crowds, matrix, crowd_sizes)
            for number, crowd in enumerate(batch):
                self._answers[crowd.key] = partial(self._gathered_answer, answers, number)

    def _gathered_answer(self, answers: Future, number: int) -> Array:
        return self._fetched(answers)[number]

    def _sum(self, batch: list[Question]) -> None:
        """All else: the rows stay, and each block of the other mode gives its share of their dot products."""
        cluster, asked = self._columns.cluster, [Question(q.left, q.right, q.paired) for q in batch]
        dots = summing(cluster, self._columns.futures, _dots, repeat(cluster.share(asked)))
        cluster.wait([dots])
        for number, question in enumerate(batch):
            self._answers[question.key] = partial(self._summed_answer, dots, number, question)

    def _summed_answer(self, dots: Future, number: int, question: Question) -> Array:
        left, right = question.left if question.paired else question.left[:, None], question.right
        sums, spread, width = self._margin.sums, self._margin.spread, self._margin.width
        covariances = self._fetched(dots)[0][number] - sums[left] * sums[right] / width
        return (covariances * reciprocal(spread[left] * spread[right])).astype(np.float32)


def _batches(questions: list[Question], load: Callable[[Question], float]) -> Iterator[list[Question]]:
    """Runs of questions whose answers fill a working block, or whose `load` reaches 1."""
    batch: list[Question] = []
    filled = 0.0
    for question in questions:
        share = max(float(np.prod(question.shape)) / BATCH_CELLS, load(question))
        if batch and filled + share > 1:
            yield batch
            batch, filled = [], 0.0
        batch.append(question)
        filled += share
    if batch:
        yield batch


def _picked(matrix: sparse.csr_array, rows: Array, places: Array) -> Cells:
    cells = matrix[rows].tocoo(copy=False)
    return places[cells.row], cells.col, cells.data


def _within_crowds(matrix: sparse.csr_array, sizes: list[int]) -> list[Array]:
    def correlations(crowd: sparse.csr_array) -> Array:
        everyone = np.arange(crowd.shape[0])
        return Rows.pearson(crowd, Margin.of(crowd)).submatrix(everyone, everyone)

    return [correlations(matrix[first:last]) for first, last in pairwise(np.cumsum([0, *sizes]))]


def _dots(columns: sparse.csr_array, questions: Sequence[Question]) -> list[Array]:
    """In float64, unlike a space's answers, because the means are taken off only after the shares are added."""
    filled = columns.nnz >= _DENSE_FROM * columns.shape[0] * columns.shape[1]
    rows = columns.toarray().T if filled else columns.T.tocsr()
    step = max(BATCH_CELLS * rows.shape[0] // max(rows.size, 1) // 4, 1)

    def dots(question: Question) -> Array:
        left, right = question.left, question.right
        if not question.paired:
            return dense(rows[left] @ rows[right].T)
        some = chunks(len(left), step)
        return np.concatenate([(rows[left[part]] * rows[right[part]]).sum(axis=1) for part in some])

    return [dots(question) for question in questions]
