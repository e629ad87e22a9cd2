"""The results that hold every pair, and so are refused where they would not fit."""

from __future__ import annotations

import numpy as np
import polars as pl

from relstore._util.arrays import BATCH_CELLS, Array, chunks
from relstore._util.memory import require_memory
from relstore.results import frames
from relstore.similarity.spaces.space import Space

# For each pair: a float64, and with it two ids and their row numbers.
_BYTES_IN_MATRIX, _BYTES_IN_FRAME = (8, 64)


def require_room(size: int, bytes_per_pair: int, what: str) -> None:
    way_out = "Use the neighbours or the embeddings, or score only the pairs that you need."
    require_memory(float(bytes_per_pair) * size**2, f"A {what} of {size:,} × {size:,} entities", way_out)


def square_matrix(space: Space) -> Array:
    """NaN where an entity has no similarity."""
    require_room(len(space), _BYTES_IN_MATRIX, "square matrix")
    everyone, values = np.arange(len(space)), np.empty((len(space), len(space)))
    for batch in chunks(len(space), 4 * BATCH_CELLS // len(space)):
        values[batch] = frames.bounded(space.submatrix(everyone[batch]))
    values[~space.defined] = values[:, ~space.defined] = np.nan
    return values


def pair_frame(space: Space, ids: pl.Series) -> pl.DataFrame:
    require_room(len(ids), _BYTES_IN_FRAME, "frame of all pairs")
    a, b = np.indices((len(ids), len(ids)), np.int32).reshape(2, -1)
    values = pl.Series(square_matrix(space).ravel(), nan_to_null=True)
    return pl.DataFrame({"a": ids.gather(a), "b": ids.gather(b), "similarity": values})
