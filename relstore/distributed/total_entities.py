"""Entities that only hold the totals of the others. Ingest drops them; on Dask they are refused."""

from __future__ import annotations

import polars as pl
from scipy import sparse

from relstore.distributed.census import Census
from relstore.distributed.row_shards import RowShards
from relstore.errors import InputError
from relstore.ingest.tidy.columns import RELATION_ROLES
from relstore.ingest.tidy.totals import TOTAL_WORDS, are_totals, sums_beside

_LEAST_TIED = 0.5  # of the other mode: an entity with fewer ties is no total, and is not worth a pass


def refuse_total_entities(name: str, census: Census, shards: RowShards) -> None:
    for side, (role, across) in enumerate((RELATION_ROLES[:2], RELATION_ROLES[1::-1])):
        ids = census.ids[side].text
        widely_tied = census.values[side] >= _LEAST_TIED * len(census.ids[1 - side])
        for row in (ids.is_in(TOTAL_WORDS) & pl.Series(widely_tied)).arg_true():
            parts = [
                shards.workers.submit(_sums, shard, first, role, across, row)
                for shard, first in zip(shards.futures, shards.bounds, strict=False)
            ]
            if are_totals(pl.concat(shards.workers.gather(parts)).group_by(across).sum()):
                raise InputError(
                    f"In {name!r}, the {role} {ids[row]!r} holds the totals of the others. "
                    "Remove its rows, or ingest the files first, which leaves it out."
                )


def _sums(matrix: sparse.csr_array, first: int, role: str, across: str, row: int) -> pl.DataFrame:
    cells = matrix.tocoo(copy=False)
    frame = pl.DataFrame(dict(zip(RELATION_ROLES, (cells.row + first, cells.col, cells.data), strict=True)))
    return sums_beside(frame, role, across, row)
