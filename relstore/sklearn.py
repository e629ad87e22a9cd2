"""relstore as a scikit-learn estimator, for pipelines and grid searches. It needs scikit-learn."""

from __future__ import annotations

from inspect import Parameter, Signature
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from relstore._util.arrays import Array
from relstore.api.solving import solve
from relstore.errors import OptionError
from relstore.options.solve import RUN_OPTIONS
from relstore.results.new_entities import new_rows
from relstore.runs.placing import placed, rows_like

# These name tables, ids or links, and a matrix has none.
_NOT_FOR_MATRICES = ("where", "weights", "roles", "anchor", "hybrid", "content_weight", "hops")
_PARAMETERS = [name for name in RUN_OPTIONS if name not in _NOT_FOR_MATRICES]
_MATRICES: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", "dtype": np.float64}


class GeneralizedSimilarity(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Embeds and clusters the rows of a matrix, whose columns are the settings. NaN is an absent cell.

    Args:
        options: Those of `relstore.solve`, such as `clusters`, `measure`, `rounds`, `dimensions` and `seed`.

    Attributes:
        labels_: Each row's cluster, from 0. -1 for a row that cannot be compared.
        result_: The `relstore.Result`, whose ids are the numbers of the rows and columns.

    >>> rows = [[1, 1, 0, 0], [1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]
    >>> model = GeneralizedSimilarity(clusters=2).fit(rows)
    >>> model.labels_.tolist(), model.predict([[0, 0, 1, 0]]).tolist()
    ([0, 0, 0, 1, 1], [1])
    """

    def __init__(self, **options: Any) -> None:
        for name in options.keys() - set(_PARAMETERS):
            raise TypeError(
                f"GeneralizedSimilarity has no parameter {name!r}. It has {', '.join(_PARAMETERS)}."
            )
        for name in _PARAMETERS:
            setattr(self, name, options.get(name))

    # scikit-learn finds the parameters in the signature.
    __init__.__signature__ = Signature(  # type: ignore[attr-defined]
        [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)]
        + [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in _PARAMETERS]
    )

    def fit(self, X: Any, y: None = None) -> Self:
        """Solve the matrix `X`. `y` is never read."""
        X = validate_data(self, X, ensure_min_samples=2, ensure_min_features=2, **_MATRICES)
        self.result_ = solve(X, **self.get_params())
        self.labels_ = np.full(X.shape[0], -1, np.int64)
        clustering = self.result_.run.clusterings[self.result_.modes[0]]
        self.labels_[self.result_.ids().to_numpy()] = clustering.labels
        self._n_features_out = self.result_.rank or 0
        return self

    def transform(self, X: Any) -> Array:
        """A vector for each row, with no new solve. It is 0 for a row that cannot be compared."""
        vectors = self._placed(X)[0]
        if vectors is None:
            raise OptionError(
                f"measure={self.result_.options.measure!r} has no vectors. Leave it out, or use predict."
            )
        return vectors

    def predict(self, X: Any) -> Array:
        """Each row's cluster, with no new solve. A row that was fitted gets the cluster that it had."""
        return self._placed(X)[1]

    def _placed(self, X: Any) -> tuple[Array | None, Array]:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_MATRICES)
        run, mode = self.result_.run, self.result_.modes[0]
        ids, ties, _ = new_rows(self.result_.inputs, run, mode, X, {})
        space, found = placed(run, mode, ties, rows_like(run.require_ties().rows_of(mode), ties[0]))
        rows, labels = ids.values.to_numpy(), np.full(X.shape[0], -1, np.int64)
        labels[rows] = found
        if space.embedding is None:
            return None, labels
        vectors = np.zeros((X.shape[0], space.embedding.shape[1]))
        vectors[rows] = space.embedding[-len(rows) :]
        return vectors, labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
