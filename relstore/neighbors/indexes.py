"""Neighbours from an index."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from relstore._util.arrays import BATCH_CELLS, Array, chunks, membership, sample_rows, unit_rows, with_values
from relstore._util.threads import cores, in_threads
from relstore.neighbors.scan import Found, best_columns

Search = Callable[[Array], Found]
# From queries, and a few candidates for each padded with -1, to the best of them.
Rescore = Callable[[Array, Array], Found]

_HALVED_FROM = 48
_LANES = 8  # without AVX-512, Faiss scans half precision ten times slower unless this divides the width
_WEAK, _SHALLOWER = 0.2, 16  # a share of its row's strongest cell; how many times fewer members it meets
_MOST_PROBED = 0.15  # of the cells: beyond that, a scan of everyone is quicker


@dataclass(frozen=True)
class Index:
    searches: Iterable[Search]  # ever more thorough
    order: Array | None = None  # of the queries, that keeps the work in the cache
    exact: bool = False


def kd_tree(vectors: Array, count: int, exact: bool) -> Index:
    """For unit vectors. Slack lets a search skip branches that could bring only a small gain."""
    from scipy.spatial import KDTree

    # The second tree has its points side by side in memory, which repays its building many times.
    order = KDTree(vectors, leafsize=512, balanced_tree=False, compact_nodes=False).indices
    tree = KDTree(vectors[order], leafsize=64, balanced_tree=False)
    wanted = min(count, len(vectors) - 1)

    def search(slack: float, queries: Array) -> Found:
        distances, places = tree.query(vectors[queries], wanted + 1, eps=slack)
        entities = order[places]
        others = entities != queries[:, None]
        others[others.all(axis=1), -1] = False  # the query was crowded out by its copies
        similarities = (1 - distances[others] ** 2 / 2).astype(np.float32)
        return Found.best(entities[others].reshape(-1, wanted), similarities.reshape(-1, wanted), wanted)

    slacks = (0,) if exact else (1.25, 1, 0.8, 0.6, 0.4, 0.2, 0)
    return Index([partial(search, slack) for slack in slacks], order[tree.indices], exact)


def inverted_cells(left: Array, right: Array, count: int, seed: int, rescore: Rescore) -> Index:
    """Faiss's inverted file: compare a query with the members of its most promising cells."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned, search_preassigned

    if missing := -right.shape[1] % _LANES:
        padding, same = ((0, 0), (0, missing)), left is right
        right = np.pad(right, padding)
        left = right if same else np.pad(left, padding)
    size, width = right.shape
    cells, metric = max(int(3 * size**0.5), 1), faiss.METRIC_INNER_PRODUCT
    # Faiss only scans the cells. NumPy's BLAS makes and picks them several times faster than the one in its wheel.
    sample = right[sample_rows(size, 20 * cells, seed)]
    centres = unit_rows(sample[sample_rows(len(sample), cells, seed)])

    def nearest_cell(rows: Array) -> Array:
        parts = chunks(len(rows), BATCH_CELLS // cells)
        return np.concatenate(list(in_threads(lambda part: (rows[part] @ centres.T).argmax(axis=1), parts)))

    for _ in range(5):
        centres = unit_rows(membership(nearest_cell(sample), cells).T @ sample)
    quantizer, homes = faiss.IndexFlatIP(width), nearest_cell(right)
    quantizer.add(centres)

    def search(index: Any, probes: int, queries: Array) -> Found:
        faiss.omp_set_num_threads(1)  # for this thread: the batches already run on all cores
        index.nprobe, rows = probes, left[queries]
        probed = np.ascontiguousarray(best_columns(rows @ centres.T, probes))
        return rescore(queries, search_preassigned(index, rows, count + 1, probed)[1])

    def searches() -> Iterator[Search]:
        # Long vectors scan faster in half precision, which serves unless neighbours are all but equal.
        for halved in (True, False) if width >= _HALVED_FROM else (False,):
            if halved:
                kind = faiss.ScalarQuantizer.QT_fp16
                index: Any = faiss.IndexIVFScalarQuantizer(quantizer, width, cells, kind, metric, False)
                index.train(sample[:1])  # there is nothing to learn
            else:
                index = faiss.IndexIVFFlat(quantizer, width, cells, metric)
            add_preassigned(index, right, homes)
            for probes in np.unique(np.geomspace(1, max(cells * _MOST_PROBED, 2), 28).astype(int)).tolist():
                yield partial(search, index, probes)

    return Index(searches(), np.argsort(homes, kind="stable"))


def inverted_lists(
    left: sparse.csr_array, right: sparse.csr_array, count: int, rescore: Rescore
) -> Iterator[Search]:
    """A sparse product that meets only the strongest members of each column, so that popular
    columns do not make the work quadratic. A query's weak cells, such as those that a hybrid takes from
    its links, meet fewer still."""
    import sparse_dot_topn

    # The product holds the GIL, so only its own threads can share it out.
    threads = cores() if getattr(sparse_dot_topn, "_has_openmp_support", False) else None
    left, lists = _weak_cells_apart(left), right.astype(np.float32).T.tocsr()
    lengths = np.diff(lists.indptr)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    order = np.argsort(owners - np.abs(lists.data) / (2 * np.abs(lists.data).max()), kind="stable")
    places = np.empty(lists.nnz, np.int32)
    places[order] = np.arange(lists.nnz) - lists.indptr[owners]
    del owners, order

    def search(kept: sparse.csr_matrix, wanted: int, queries: Array) -> Found:
        best = sparse_dot_topn.sp_matmul_topn(
            sparse.csr_matrix(left[queries]), kept, wanted, n_threads=threads
        )
        filled = np.arange(wanted) < np.diff(best.indptr)[:, None]
        candidates = np.full(filled.shape, -1, np.int32)
        candidates[filled] = best.indices
        return rescore(queries, candidates)

    def strongest(depth: int) -> sparse.csr_matrix:
        kept = sparse.csr_matrix(with_values(lists, lists.data * (places < depth)), copy=True)
        kept.eliminate_zeros()
        return kept

    depth, wanted = 256, 2 * count + 1
    while True:
        kept = sparse.vstack([strongest(depth), strongest(depth // _SHALLOWER)], format="csr")
        yield partial(search, kept, wanted)
        yield partial(search, kept, 2 * wanted)
        if depth // _SHALLOWER >= lengths.max() and wanted > 32 * count:
            return
        depth, wanted = depth * 3, wanted * 3 // 2


def _weak_cells_apart(rows: sparse.csr_array) -> sparse.csr_array:
    """`rows` twice as wide, with each row's weak cells moved to the second half."""
    (height, width), sizes, cells = rows.shape, np.abs(rows.data), np.diff(rows.indptr)
    strongest = np.maximum.reduceat(sizes, rows.indptr[:-1][cells > 0])
    weak = sizes < _WEAK * np.repeat(strongest, cells[cells > 0])
    columns = np.where(weak, rows.indices + width, rows.indices)
    return sparse.csr_array((rows.data.astype(np.float32), columns, rows.indptr), shape=(height, 2 * width))
