"""Dot products of many pairs of sparse rows."""

from __future__ import annotations

import threading
from itertools import pairwise

import numpy as np
from scipy import sparse

from relstore._util.arrays import BATCH_CELLS, Array

_SCRATCH = threading.local()


def row_products(lefts: sparse.csr_array, left: Array, rights: sparse.csr_array, right: Array) -> Array:
    """lefts[left[i]] · rights[right[i]]. It is quickest where equal values of `left` stand together.

    A few left rows at a time are laid out in full, each in a slot of a scratch array, so that every cell
    on the right is one look-up. That is several times faster than SciPy's merge of two sparse rows.
    """
    width = lefts.shape[1]
    is_new_row = np.concatenate([[True], left[1:] != left[:-1]])
    firsts = np.flatnonzero(is_new_row)
    slots = min(max(BATCH_CELLS // width, 1), len(firsts))
    slot_starts = ((np.cumsum(is_new_row) - 1) % slots * width).astype(np.intp)
    own, other = lefts[left[firsts]], rights[right]
    own_cells = np.repeat(slot_starts[firsts], np.diff(own.indptr)) + own.indices
    other_cells = np.repeat(slot_starts, np.diff(other.indptr)) + other.indices
    own_bounds = [*own.indptr[:-1:slots], own.nnz]
    other_bounds = [*other.indptr[firsts[::slots]], other.nnz]
    scratch = _scratch(slots * width, lefts.dtype)
    for mine, theirs in zip(pairwise(own_bounds), pairwise(other_bounds), strict=True):
        scratch[own_cells[slice(*mine)]] = own.data[slice(*mine)]
        other.data[slice(*theirs)] *= scratch.take(other_cells[slice(*theirs)])
        scratch[own_cells[slice(*mine)]] = 0
    _SCRATCH.zeros = scratch
    sums, filled = np.zeros(len(right)), np.flatnonzero(np.diff(other.indptr))
    if len(filled):
        sums[filled] = np.add.reduceat(other.data, other.indptr[filled])
    return sums


def _scratch(size: int, dtype: np.dtype) -> Array:
    """This thread's array of zeros, to be handed back once it is clean again."""
    zeros = _SCRATCH.__dict__.pop("zeros", None)
    return (
        zeros if zeros is not None and len(zeros) >= size and zeros.dtype == dtype else np.zeros(size, dtype)
    )
