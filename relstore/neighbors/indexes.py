"""Candidates for neighbours from an index. Each index yields ever more thorough searches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

from relstore.arrays import Array, sample_rows, with_values

# From some queries to a few candidates for each, padded with -1.
Search = Callable[[Array], Array]


def kd_tree(vectors: Array, count: int) -> tuple[Search, Array]:
    """An exact search of unit vectors, and the order of queries that keeps it in the cache."""
    from scipy.spatial import KDTree

    tree = KDTree(vectors, leafsize=32, balanced_tree=False)
    wanted = np.arange(1, min(count + 1, len(vectors)) + 1)
    return lambda queries: tree.query(vectors[queries], wanted)[1], tree.indices


def inverted_cells(left: Array, right: Array, count: int, seed: int) -> Iterator[Search]:
    """Faiss's inverted file: compare a query with the members of its most promising cells."""
    import faiss

    size, width = right.shape
    cells = max(int(2 * size**0.5), 1)
    index = faiss.IndexIVFFlat(faiss.IndexFlatIP(width), width, cells, faiss.METRIC_INNER_PRODUCT)
    index.cp.seed, index.cp.niter, index.cp.min_points_per_centroid = seed % 2**31, 6, 1
    index.train(right[sample_rows(size, 32 * cells, seed)])
    index.add(right)

    def search(probes: int, queries: Array) -> Array:
        faiss.omp_set_num_threads(1)  # for this thread: the batches already run on all cores
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = probes
        return index.search(left[queries], count + 1, params=parameters)[1]

    probes = 1
    while probes < cells:
        yield partial(search, probes)
        probes = max(probes + 1, int(probes * 1.3))
    yield partial(search, cells)


def inverted_lists(left: sparse.csr_array, right: sparse.csr_array, count: int) -> Iterator[Search]:
    """A sparse product that meets only the strongest members of each column, so that popular
    columns do not make the work quadratic."""
    from sparse_dot_topn import sp_matmul_topn

    left, lists = left.astype(np.float32), right.astype(np.float32).T.tocsr()
    lengths = np.diff(lists.indptr)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    order = np.argsort(owners - np.abs(lists.data) / (2 * np.abs(lists.data).max()), kind="stable")
    places = np.empty(lists.nnz, np.int32)
    places[order] = np.arange(lists.nnz) - lists.indptr[owners]
    del owners, order

    def search(kept: sparse.csr_array, wanted: int, queries: Array) -> Array:
        best = sp_matmul_topn(left[queries], kept, wanted)
        filled = np.arange(wanted) < np.diff(best.indptr)[:, None]
        candidates = np.full(filled.shape, -1, np.int32)
        candidates[filled] = best.indices
        return candidates

    depth, wanted = 256, 2 * count + 1
    while True:
        kept = with_values(lists, lists.data * (places < depth)).copy()
        kept.eliminate_zeros()
        yield partial(search, kept, wanted)
        yield partial(search, kept, 2 * wanted)
        if depth >= lengths.max() and wanted > 32 * count:
            return
        depth, wanted = depth * 3, wanted * 3 // 2
