"""From pieces in any order to the ids of both modes, and to shards of whole rows on the workers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from dask import delayed
from distributed import Future
from scipy import sparse

from relstore._util.arrays import Array
from relstore._util.progress import Progress
from relstore.distributed.row_shards import RowShards, bounds_for
from relstore.distributed.shuffle import Cells, shuffle
from relstore.distributed.sources import Origin, Read
from relstore.distributed.workers import Workers
from relstore.errors import InputError
from relstore.ingest.formats import Source
from relstore.ingest.tidy import Layout
from relstore.ingest.tidy.columns import RELATION_ROLES
from relstore.ingest.tidy.repeats import merge_repeats
from relstore.ingest.tidy.ties import absent_note, idle_note, long_cells
from relstore.network.build import tie_matrix
from relstore.network.numbering import Ids, number_ids

_AHEAD = 4  # pieces on their way to each thread of the workers


@dataclass(frozen=True)
class Piece:
    """Checked rows, numbered by the piece's own ids. An absent value is NaN."""

    ids: tuple[pl.Series, pl.Series]
    cells: Cells
    source: Source  # without its frame: it only names rows in messages

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in self.cells) + int(sum(ids.estimated_size() for ids in self.ids))


@dataclass(frozen=True)
class Census:
    """The ids of the objects and of the settings, and counts of their cells."""

    ids: tuple[Ids, Ids]
    values: tuple[Array, Array]  # how many each id has
    absent: int

    def __sizeof__(self) -> int:
        counts = sum(array.nbytes for array in self.values)
        return counts + int(sum(ids.text.estimated_size() + ids.values.estimated_size() for ids in self.ids))

    def notes(self) -> list[str]:
        notes = [absent_note(self.absent, "row", "value")] if self.absent else []
        for role, ids, values in zip(RELATION_ROLES, self.ids, self.values, strict=False):
            if not values.all():
                notes.append(idle_note(ids.values.filter(values == 0), role, "value"))
        return notes


class RepeatedPairError(Exception):
    """Carries the row and column from a worker to the client, which knows where they came from."""


def read_shards(workers: Workers, origin: Origin, progress: Progress) -> tuple[Census, RowShards]:
    """The ids, and the values as given, with their zeros, in shards of objects."""
    pieces: list[Future] = []
    ahead = _AHEAD * max(len(workers.threads()), 1)
    for read in origin.reads:
        if len(pieces) >= ahead:
            workers.wait([pieces[-ahead]])
        pieces.append(workers.submit(_piece, read, origin.layout))
    workers.wait(pieces)
    counting = workers.reduce(_merged, workers.each(_census, pieces)) if pieces else None
    census = workers.result(counting) if pieces else None
    if census is None or not len(census.ids[0]):
        raise InputError(f"{origin.name!r} has no rows of data. Check the export that made it.")
    progress("Arranging the ties", None)
    rule, width, bounds = origin.layout.duplicates, len(census.ids[1]), bounds_for(census.values[0])
    cells = [
        delayed(_cells)(piece, counting, number if rule == "last" else None)
        for number, piece in enumerate(pieces)
    ]
    matrices = [
        delayed(_matrix)(shard, origin.name, first, (last - first, width), rule)
        for shard, first, last in zip(shuffle(cells, bounds), bounds, bounds[1:], strict=False)
    ]
    try:
        shards = RowShards.computed(workers, matrices, bounds, width)
    except RepeatedPairError as repeat:
        found = workers.gather(workers.each(_occurrences, pieces, counting, *repeat.args))
        _refuse_repeat(origin, census, repeat.args, [each for some in found for each in some][:2])
        raise
    return census, shards


def _piece(read: Read, layout: Layout) -> Piece:
    source = read()
    if not source.frame.height:
        nobody, nothing = pl.Series(dtype=pl.String), np.zeros(0, np.int32)
        return Piece((nobody, nobody), (nothing, nothing, np.zeros(0)), source)
    source, _ = long_cells(source, layout, RELATION_ROLES)
    (objects, [rows]), (settings, [columns]) = (number_ids([ids]) for ids in source.frame.get_columns()[:2])
    cells = rows, columns, source.frame["value"].to_numpy()
    return Piece((objects.values, settings.values), cells, replace(source, frame=pl.DataFrame()))


def _census(piece: Piece) -> Census:
    rows, columns, values = piece.cells
    objects, settings = map(Ids.of, piece.ids)
    present = ~np.isnan(values)
    counts = (
        np.bincount(rows[present], None, len(objects)),
        np.bincount(columns[present], None, len(settings)),
    )
    return Census((objects, settings), counts, int((~present).sum()))


def _merged(counts: list[Census]) -> Census:
    counts = [each for each in counts if len(each.ids[0])] or counts[:1]
    if len(counts) == 1:
        return counts[0]

    def merged(side: int) -> tuple[Ids, Array]:
        ids, numbers = number_ids([each.ids[side].values for each in counts])
        values = np.concatenate([each.values[side] for each in counts])
        return ids, np.bincount(np.concatenate(numbers), values, len(ids)).astype(np.int64)

    (objects, by_object), (settings, by_setting) = merged(0), merged(1)
    return Census((objects, settings), (by_object, by_setting), sum(each.absent for each in counts))


def _numbered(piece: Piece, census: Census) -> Cells:
    rows, columns = (census.ids[side].rows(piece.ids[side]).take(piece.cells[side]) for side in (0, 1))
    return rows, columns, piece.cells[2]


def _cells(piece: Piece, census: Census, number: int | None) -> Cells:
    """The cells that have a value. `number` goes with each, where the order of the pieces matters."""
    cells = _numbered(piece, census)
    if number is not None:
        cells = (*cells, np.full(len(cells[0]), number, np.int32))
    present = ~np.isnan(cells[2])
    return cells if present.all() else tuple(array[present] for array in cells)


def _matrix(
    cells: Cells, name: str, first: int, shape: tuple[int, int], rule: str | None
) -> sparse.csr_array:
    order: Any = np.argsort(cells[3], kind="stable") if len(cells) > 3 else slice(None)
    frame = pl.DataFrame({role: array[order] for role, array in zip(RELATION_ROLES, cells, strict=False)})
    if rule:
        frame, _ = merge_repeats(frame, rule, lambda row: repr(name))
    rows, columns, values = (column.to_numpy() for column in frame)
    try:
        return tie_matrix(name, rows - first, columns, values, shape, keep_zeros=True)
    except InputError:
        pairs = frame.select(RELATION_ROLES[:2])
        raise RepeatedPairError(*pairs.filter(pairs.is_duplicated()).row(0)) from None


def _occurrences(piece: Piece, census: Census, row: int, column: int) -> list[tuple[float, str]]:
    rows, columns, values = _numbered(piece, census)
    found = np.flatnonzero((rows == row) & (columns == column) & ~np.isnan(values))
    return [(float(values[index]), piece.source.locate(index)) for index in found[:2].tolist()]


def _refuse_repeat(
    origin: Origin, census: Census, pair: tuple[int, ...], two: list[tuple[float, str]]
) -> None:
    """Hand two occurrences of a pair, as values and places, to the code that refuses them on one machine."""
    values, twice = np.array([value for value, _ in two]), np.zeros(2, np.int32)
    if origin.ingested:
        tie_matrix(origin.name, twice, twice, values, (1, 1))
    ids = [ids.values.gather(twice + number) for ids, number in zip(census.ids, pair, strict=True)]
    frame = pl.DataFrame(dict(zip(RELATION_ROLES, [*ids, values], strict=True)))
    merge_repeats(frame, None, lambda row: two[row][1])
