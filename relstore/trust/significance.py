"""Does a table hold more structure than chance would give it?

The statistic looks at the ties alone. No measure, weighting or number of clusters enters it, so nothing that
was chosen from the data can bias the test.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from relstore._util.arrays import Array, reciprocal
from relstore.trust.nulls import null_model
from relstore.trust.tie_table import TieTable

_EQUAL = 1e-6  # a random table within this of the observed one counts as reaching it
_PRECISION = 1e-3  # of the statistic: a relation that varies less than this does not vary


class Significance(NamedTuple):
    statistic: str
    observed: float
    expected: float  # the mean of the random tables
    p_value: float
    draws: int
    relation: str  # the one that stands out most
    null_model: str

    @property
    def is_void(self) -> bool:
        """Whether the random tables were all as good as the observed one over again."""
        return self.p_value == 1 and abs(self.observed - self.expected) <= _PRECISION * self.expected


class ChanceTest:
    """Besag and Clifford's (1989) test. The observed table is shuffled once, and each draw shuffles that
    again. Under the null all of them are then exchangeable, however well the shuffling mixes."""

    def __init__(self, tie_tables: Sequence[TieTable], random: np.random.Generator) -> None:
        self._names = [each.relation.name for each in tie_tables]
        self._models = [null_model(each) for each in tie_tables]
        self._origins = [model.shuffled(model.observed, random) for model in self._models]
        self.observed = np.array([model.leading_eigenvalue(model.observed) for model in self._models])

    def draw(self, random: np.random.Generator) -> Array:
        """The statistic of one random table for each relation."""
        pairs = zip(self._models, self._origins, strict=True)
        return np.array([model.leading_eigenvalue(model.shuffled(origin, random)) for model, origin in pairs])

    def reached_by(self, drawn: Array) -> Array:
        return drawn >= self.observed * (1 - _EQUAL)

    def significance(self, drawn: Sequence[Array]) -> Significance:
        """With several relations each table counts with its most unusual one, the random tables too."""
        statistics = np.array([self.observed, *drawn])
        deviations = statistics - np.median(statistics, axis=0)
        spreads = np.median(np.abs(deviations), axis=0) + _PRECISION * np.median(statistics, axis=0)
        unusual = deviations * reciprocal(spreads)
        most = unusual.max(axis=1)
        best = int(unusual[0].argmax())
        return Significance(
            statistic="leading_eigenvalue",
            observed=float(self.observed[best]),
            expected=float(statistics[1:, best].mean()),
            p_value=float(np.mean(most >= most[0] - _EQUAL / _PRECISION)),
            draws=len(drawn),
            relation=self._names[best],
            null_model=self._models[best].name,
        )
