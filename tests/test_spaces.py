"""Every way of asking a space gives the numbers of its literal matrix."""

import numpy as np
import pytest
from scipy import sparse

from relstore.similarity.spaces.hybrid import Hybrid
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.sets import Sets
from relstore.similarity.spaces.sparse_plus_thin import SparsePlusThin
from relstore.similarity.spaces.vectors import Vectors

SIZE = 40


def space_and_matrix(kind):
    random = np.random.default_rng(0)
    rows = sparse.random_array((SIZE, 300), density=0.03, rng=random, format="csr") / 4
    short = (random.standard_normal((SIZE, 5)) / 6).astype(np.float32)
    direct, thin = Rows(rows, np.zeros(SIZE), np.ones(SIZE, bool)), Vectors(short)
    summed = (rows @ rows.T).toarray() + short @ short.T
    if kind == "sets":
        has = (rows.toarray() > 0) * 1.0
        return Sets(rows), has @ has.T / (has.sum(1)[:, None] + has.sum(1) - has @ has.T)
    if kind == "hybrid":
        links = np.roll(np.eye(SIZE), 1, 0) + np.roll(np.eye(SIZE), -1, 0)
        blend = 0.3 * np.eye(SIZE) + 0.7 * links / 2
        space = Hybrid(SparsePlusThin(direct, thin), sparse.csr_array(links), 0.3)
        return space, (summed @ blend.T + blend @ summed) / 2
    return (thin, short @ short.T) if kind == "short vectors" else (SparsePlusThin(direct, thin), summed)


@pytest.mark.parametrize("kind", ["short vectors", "sets", "sparse plus thin", "hybrid"])
def test_every_question_agrees_with_the_matrix(kind):
    space, matrix = space_and_matrix(kind)
    random = np.random.default_rng(1)
    left, right = random.permutation(SIZE)[:9], random.permutation(SIZE)[:9]
    weights, few = sparse.random_array((9, SIZE), density=0.3, rng=random, format="csr"), np.arange(9)
    answers = [
        (space.submatrix(left), matrix[left]),
        (space.submatrix(left, right), matrix[np.ix_(left, right)]),
        (space.pairs(left, right), matrix[left, right]),
        (space.mix(weights), weights @ matrix),
        (space.mixed_pairs(weights, few, right), (weights @ matrix)[few, right]),
        (space.mixed_squares(weights), np.diag(weights @ matrix @ weights.T)),
        (space.subset(left).submatrix(few), matrix[np.ix_(left, left)]),
        (space.sampled(left).submatrix(few), matrix[np.ix_(left, left)]),
    ]
    for found, expected in answers:
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["short vectors", "sparse plus thin", "hybrid"])
def test_the_factors_add_up_to_the_similarity(kind):
    space, matrix = space_and_matrix(kind)
    factors = space.factors()
    products = [left @ right.T for left, right in filter(None, (factors.thin, factors.sparse))]
    np.testing.assert_allclose(sum(products), matrix, atol=1e-5)
