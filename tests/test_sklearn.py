"""The scikit-learn estimator."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import relstore
from relstore.sklearn import GeneralizedSimilarity


@parametrize_with_checks([GeneralizedSimilarity()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.fixture
def planted():
    random, groups = np.random.default_rng(0), np.arange(150) % 3
    chances = np.where(groups[:, None] == np.arange(90) % 3, 0.4, 0.03)
    return sparse.csr_array((random.random(chances.shape) < chances) * 1.0), groups


def test_it_gives_what_solve_gives(planted):
    matrix, groups = planted
    model, result = GeneralizedSimilarity().fit(matrix), relstore.solve(matrix)
    assert adjusted_rand_score(groups, model.labels_) == 1
    assert model.labels_.tolist() == (result.clusters()["cluster"] - 1).to_list()
    assert model.predict(matrix[::-1]).tolist() == model.labels_[::-1].tolist()
    np.testing.assert_allclose(model.transform(matrix), result.embeddings()["vector"].to_numpy(), atol=1e-5)


def test_an_empty_row_has_no_cluster_and_no_direction(planted):
    model, rows = GeneralizedSimilarity().fit(planted[0]), planted[0][:3].toarray() * [[1], [0], [1]]
    assert model.predict(rows).tolist() == [model.labels_[0], -1, model.labels_[2]]
    assert not model.transform(rows)[1].any()


def test_a_grid_search_over_a_pipeline(planted):
    pipeline = make_pipeline(GeneralizedSimilarity(), LogisticRegression())
    search = GridSearchCV(pipeline, {"generalizedsimilarity__dimensions": [1, 8]}, cv=2).fit(*planted)
    assert search.best_params_ == {"generalizedsimilarity__dimensions": 8} and search.best_score_ > 0.95
