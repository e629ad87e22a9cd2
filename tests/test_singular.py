"""LSA and correspondence analysis against dense decompositions."""

import literal
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse

import relstore
from relstore.options.solve import Options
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
    basis, expected = Lsa(Options()).decompose(sparse.csr_array(matrix), 21), np.linalg.svd(matrix)[2][:21].T
    assert_allclose(basis @ basis.T, expected @ expected.T, atol=1e-6)


def test_only_a_thin_table_is_inverted():
    assert singular._is_thin(sparse.csr_array(ring(401)), 21)
    assert not singular._is_thin(sparse.random_array((2000, 2000), density=0.003, format="csr", rng=0), 21)


def principal_coordinates(matrix, dimensions):
    """Of the rows and of the columns, as in Greenacre's Correspondence Analysis in Practice."""
    shares = matrix / matrix.sum()
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    expected = np.outer(rows, columns)
    left, values, right = np.linalg.svd((shares - expected) / np.sqrt(expected), full_matrices=False)
    return [
        (vectors * values / np.sqrt(masses)[:, None])[:, :dimensions]
        for vectors, masses in ((left, rows), (right.T, columns))
    ]


def cosines(rows):
    return literal.scale(rows @ rows.T, True)


@pytest.mark.parametrize("shape, dimensions", [((12, 9), 100), ((70, 200), 4), ((260, 180), 6)])
def test_ca_gives_the_cosines_and_first_axis_of_the_dense_analysis(shape, dimensions):
    matrix = counts(*shape)
    result = relstore.solve(literal.long(matrix), measure="ca", dimensions=dimensions)
    expected = principal_coordinates(matrix, dimensions)
    for mode, coordinates in zip(result.modes, expected, strict=True):
        assert_allclose(result.matrix(mode), cosines(coordinates), atol=1e-5)
    positions = np.concatenate([result.entities(mode)["position"] for mode in result.modes])
    first = np.concatenate([coordinates[:, 0] for coordinates in expected])
    assert_allclose(positions, first * np.sign(first @ positions), atol=1e-6)


def test_ca_analyses_each_part_alone():
    large, small = counts(12, 9), counts(6, 5, 1)
    matrix = linalg.block_diag(large, small, np.ones((2, 2)), np.ones((1, 1)), np.zeros((1, 1)))
    result = relstore.solve(literal.long(matrix), measure="ca")
    found, positions = result.matrix(), result.entities()["position"].to_numpy()
    for rows, part in ((slice(12), large), (slice(12, 18), small)):
        coordinates = principal_coordinates(part, 100)[0]
        assert_allclose(found[rows, rows], cosines(coordinates), atol=1e-5)
        assert_allclose(np.abs(positions[rows]), np.abs(coordinates[:, 0]), atol=1e-6)
    assert found[:12, 12:21].max() <= 0 and found[18, 19] == 1 and np.isnan(found[21]).all()
    assert_allclose(positions[18:21], 0, atol=1e-9)


def test_ca_places_and_explains_from_the_store(store):
    matrix = counts(15, 9)
    store.save(relstore.solve(literal.long(matrix[:12]), measure="ca", dimensions=3))
    result, (rows, columns) = store.result(), principal_coordinates(matrix[:12], 3)
    standard = columns / np.sqrt(matrix[:12].sum(axis=0) @ columns**2 / matrix[:12].sum())
    placed = result.place(literal.long(matrix[12:], objects=[12, 13, 14]))["vector"].to_numpy()
    expected = cosines(np.vstack([rows, matrix[12:] @ standard]))[12:, :12]
    assert_allclose(placed @ result.embeddings()["vector"].to_numpy().T, expected, atol=1e-5)
    a, b = (matrix[row, :, None] * standard / np.linalg.norm(matrix[row] @ standard) for row in (0, 1))
    totals = dict(result.explain(0, 1).select("kind", "kind_total").rows())
    shared = np.trace(a @ b.T)
    assert totals == pytest.approx(
        {"shared": shared, "similar": (a @ b.T).sum() - shared, "remainder": 0}, abs=1e-5
    )


def test_ca_refuses_negative_values():
    with pytest.raises(relstore.InputError, match="--levels"):
        relstore.solve(literal.long([[1, -1], [2, 1]]), measure="ca")
