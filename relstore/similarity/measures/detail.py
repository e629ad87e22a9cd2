"""What `--evidence` and `--overlap` make of a round's unit vectors:

    similarity(a, b) = √(e(a) · e(b)) · (w · cosine of their ties + (1 − w) · the round's similarity)

where w is the overlap, and e = min(1, ties / evidence). Each factor is carried by the lengths of the rows.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, row_lengths, scale_rows
from relstore._util.messages import a_few
from relstore.errors import OptionError
from relstore.options.declaration import flag
from relstore.options.solve import Options
from relstore.similarity.spaces.rows import Rows


@dataclass(frozen=True)
class Detail:
    """The two options, for one mode."""

    evidence: float
    overlap: float

    @classmethod
    def of(cls, options: Options, mode: str) -> Detail:
        return cls(options.for_mode("evidence", mode), options.for_mode("overlap", mode))

    def credit(self, ties: Array) -> Array:
        """The share of the full evidence that so many ties give."""
        return np.minimum(ties / self.evidence, 1) if self.evidence else np.ones(len(ties))

    def lengths(self, ties: Array) -> Array:
        """Of the vectors of entities with so many ties."""
        return np.sqrt((1 - self.overlap) * self.credit(ties)).astype(np.float32)

    def direct(self, rows: sparse.csr_array, vectors: Array) -> Rows:
        """The term of the shared ties, for the entities with these weighted rows and shortened vectors."""
        lengths = row_lengths(vectors).astype(np.float64) * np.sqrt(self.overlap / (1 - self.overlap))
        scales = lengths * reciprocal(np.sqrt(rows.power(2).sum(axis=1)))
        return Rows(scale_rows(rows, scales), np.zeros(len(lengths)), lengths > 0)


def check_modes(options: Options, modes: Sequence[str]) -> None:
    for name in ("evidence", "overlap"):
        by_mode = getattr(options, name)
        for mode in by_mode if isinstance(by_mode, Mapping) else ():
            if mode not in modes:
                raise OptionError(
                    f"{flag(name)} names the mode {mode!r}, but the modes here are {a_few([*modes])}."
                )
