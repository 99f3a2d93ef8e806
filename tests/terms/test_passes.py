import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polyideal import LeastSquares, vanishing_ideal
from polyideal._algebra.border import standard_terms
from polyideal._algebra.scaling import Scaling
from polyideal._data.inputs import read_points
from polyideal._data.points import pairwise
from polyideal._oracles.factor import HouseholderFactor
from polyideal._terms.passes import inner_products, triangular_factor
from polyideal._terms.term_table import tabulate


@pytest.mark.parametrize(("rows", "degree"), [(3, 2), (40_000, 2), (2_500, 5)])
def test_both_passes_give_the_gram_matrix(rows, degree):
    X = np.random.default_rng(0).uniform(-1, 1, (rows, 4))
    terms = standard_terms((), 4, degree)
    table, _ = tabulate(terms, Scaling.identity(4))
    values = np.prod(X[:, None, :] ** np.array(terms), axis=2)
    gram, lower = values.T @ values / rows, triangular_factor(read_points(X), table)
    np.testing.assert_allclose(inner_products(read_points(X), table, 5), gram[5:], atol=1e-13)
    np.testing.assert_allclose(lower @ lower.T, gram, atol=1e-13)


@pytest.mark.parametrize("kind", ["plain", "dependent", "zero", "outlier", "sorted"])
def test_the_preconditioned_factor_keeps_the_digits_of_householder_qr(kind):
    X = np.random.default_rng(0).random((6000, 3))
    X[:, 2] = {"dependent": X[:, 0] * X[:, 1], "zero": 0.0}.get(kind, X[:, 0] * X[:, 1] + 1e-11 * X[:, 2])
    X[1] *= 30 if kind == "outlier" else 1
    X = X[np.argsort(X[:, 0])] if kind == "sorted" else X
    table, _ = tabulate(standard_terms((), 3, 4), Scaling.identity(3))
    values, lower = table.values(X), triangular_factor(read_points(X), table)
    # The polynomials of least rmse are those on which lost digits would show.
    norms = np.linalg.norm(values, axis=1)
    polynomials = np.linalg.svd(values.T / np.maximum(norms, 1e-9), full_matrices=False)[2] / np.maximum(
        norms, 1e-9
    )
    expected = np.linalg.norm(polynomials @ values, axis=1)
    found = np.linalg.norm(polynomials @ lower, axis=1) * np.sqrt(len(X))
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=5e-15)


@given(st.lists(st.text(max_size=2)))
def test_pairwise_keeps_the_order(parts):
    assert pairwise(parts, str.__add__) == ("".join(parts) if parts else None)


@pytest.mark.parametrize(("name", "degree"), [("Filip", 10), ("Wampler1", 5), ("Longley", 1), ("Pontius", 2)])
def test_certified_residual_deviation(data, name, degree):
    path = data / "nist" / f"{name}.dat"
    certified = float(re.search(r"Residual\s+Standard Deviation\s+(\S+)", path.read_text())[1])
    points = read_points(np.loadtxt(path, skiprows=60))
    rows, low, high, _ = points.summary
    regressors = [(0, *term) for term in standard_terms((), len(low) - 1, degree)]
    scaling = Scaling.of_box("maxabs", low, high)
    table, _ = tabulate([*regressors, (1,) + (0,) * (len(low) - 1)], scaling)
    factor = HouseholderFactor(triangular_factor(points, table), 1)
    for term in range(1, len(regressors)):
        factor.add(term)
    loss = LeastSquares()._solve(factor.problem(len(regressors)), None).loss
    deviation = loss * scaling.scale[0] * np.sqrt(rows / (rows - len(regressors)))
    assert deviation == pytest.approx(certified, rel=1e-7, abs=1e-14 * scaling.scale[0])


@pytest.mark.parametrize("psi", [0.02, 1e-9], ids=["inner products", "qr"])
@pytest.mark.parametrize("form", ["float32", "fortran", "mapped"])
def test_memory_stays_far_below_the_input(form, psi, tmp_path):
    X = np.random.default_rng(0).random((1_000_000, 3))
    if form == "mapped":
        np.save(tmp_path / "X.npy", X)
    given = {"float32": lambda: X.astype("f4"), "fortran": lambda: np.asfortranarray(X)}.get(
        form, lambda: np.load(tmp_path / "X.npy", mmap_mode="r")
    )()
    expected = vanishing_ideal(X[:50_000], psi, max_degree=2).order_ideal
    tracemalloc.start()
    ideal = vanishing_ideal(given, psi, max_degree=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ideal.order_ideal == expected
    assert peak < X.nbytes / 8
