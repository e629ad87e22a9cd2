"""LSA and correspondence analysis against dense decompositions."""

import literal
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse

from relstore.similarity.measures import singular
from relstore.similarity.measures.lsa import Lsa


def counts(height, width, seed=0):
    return np.random.default_rng(seed).poisson(0.3 + 2 * literal.planted(3, height, width)[0]) * 1.0


def ring(size):
    return np.eye(size) + np.roll(np.eye(size), 1, axis=1)


TABLES = {
    "ring": lambda: ring(401),
    "parts": lambda: linalg.block_diag(counts(90, 120) / 12, *(counts(4, 3 + i % 2, i) for i in range(40))),
}


@pytest.mark.parametrize("name", TABLES)
def test_lsa_finds_the_leading_axes_of_tables_that_slow_a_solver(name):
    matrix, random = TABLES[name](), np.random.default_rng(0)
    matrix = random.permutation(random.permutation(matrix), axis=1)
    basis, expected = Lsa().decompose(sparse.csr_array(matrix), 21), np.linalg.svd(matrix)[2][:21].T
    assert_allclose(basis @ basis.T, expected @ expected.T, atol=1e-6)


def test_only_a_thin_table_is_inverted():
    assert singular._is_thin(sparse.csr_array(ring(401)), 21)
    assert not singular._is_thin(sparse.random_array((2000, 2000), density=0.003, format="csr", rng=0), 21)
