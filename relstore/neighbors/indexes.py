"""Neighbours from an index. Each index yields ever more thorough searches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

from relstore.arrays import Array, sample_rows, with_values
from relstore.neighbors.scan import Found

Search = Callable[[Array], Found]
# From queries, and a few candidates for each padded with -1, to the best of them.
Rescore = Callable[[Array, Array], Found]


def kd_tree(vectors: Array, count: int) -> tuple[list[Search], Array]:
    """Searches of unit vectors, the last of them exact, and the order of queries that stays in the cache."""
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
        return Found(entities[others].reshape(-1, wanted), similarities.reshape(-1, wanted))

    return [partial(search, slack) for slack in (1, 0.75, 0.5, 0.25, 0)], order[tree.indices]


def inverted_cells(left: Array, right: Array, count: int, seed: int, rescore: Rescore) -> Iterator[Search]:
    """Faiss's inverted file: compare a query with the members of its most promising cells."""
    import faiss

    size, width = right.shape
    cells = max(int(2 * size**0.5), 1)
    index = faiss.IndexIVFFlat(faiss.IndexFlatIP(width), width, cells, faiss.METRIC_INNER_PRODUCT)
    index.cp.seed, index.cp.niter, index.cp.min_points_per_centroid = seed % 2**31, 6, 1
    index.train(right[sample_rows(size, 32 * cells, seed)])
    index.add(right)

    def search(probes: int, queries: Array) -> Found:
        faiss.omp_set_num_threads(1)  # for this thread: the batches already run on all cores
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = probes
        return rescore(queries, index.search(left[queries], count + 1, params=parameters)[1])

    probes = 1
    while probes < cells:
        yield partial(search, probes)
        probes = max(probes + 1, int(probes * 1.3))
    yield partial(search, cells)


def inverted_lists(
    left: sparse.csr_array, right: sparse.csr_array, count: int, rescore: Rescore
) -> Iterator[Search]:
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

    def search(kept: sparse.csr_matrix, wanted: int, queries: Array) -> Found:
        best = sp_matmul_topn(sparse.csr_matrix(left[queries]), kept, wanted)
        filled = np.arange(wanted) < np.diff(best.indptr)[:, None]
        candidates = np.full(filled.shape, -1, np.int32)
        candidates[filled] = best.indices
        return rescore(queries, candidates)

    depth, wanted = 256, 2 * count + 1
    while True:
        kept = sparse.csr_matrix(with_values(lists, lists.data * (places < depth)), copy=True)
        kept.eliminate_zeros()
        yield partial(search, kept, wanted)
        yield partial(search, kept, 2 * wanted)
        if depth >= lengths.max() and wanted > 32 * count:
            return
        depth, wanted = depth * 3, wanted * 3 // 2
