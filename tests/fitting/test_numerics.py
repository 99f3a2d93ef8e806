from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial.hermite_e import hermeval

from polyideal._algebra.scaling import Scaling
from polyideal._search.likelihood import Regression
from polyideal._search.selection import proposals, search
from polyideal._terms.library import Library
from polyideal._terms.term_table import term_matrix

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS)
def test_plain_terms_are_combinations_of_centred_ones(seed):
    X = np.random.default_rng(seed).normal([3, -1], [1, 5], (20, 2))
    library = Library.up_to(4, Scaling.standard(X), leading=[(1, 2)])
    assert (2, 2) not in library.terms and (3, 1) in library.terms
    expected = term_matrix(X, library.terms, library.plain_scaling)
    np.testing.assert_allclose(library.values(X) @ library.plain, expected, atol=1e-9)


def test_adjusted_products_are_hermite_polynomials_of_the_summed_powers():
    X, noise = np.random.default_rng(0).standard_normal((9, 2)), np.array([0.3, 0.7])
    library = Library.up_to(3, Scaling.identity(2))
    columns = library.values(X) @ library.hermite(noise)
    products = columns.T @ columns

    def unbiased(powers):
        factors = zip(X.T, noise, powers, strict=True)
        return np.prod([s**k * hermeval(x / s, [0] * k + [1]) for x, s, k in factors], axis=0).sum()

    expected = [[unbiased(np.add(a, b)) for a in library.terms] for b in library.terms]
    np.testing.assert_allclose(products - library.noise_moments(products, noise**2), expected, atol=1e-9)


def test_the_deviance_is_that_of_a_normal_with_unknown_variance():
    problem = Regression(np.eye(2), np.array([3.0, 4.0]), rest=1.0, rows=50, variance=1e-6)
    assert problem.deviance(19.0) - problem.deviance(1.0) == pytest.approx(50 * np.log(10), rel=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_the_search_agrees_with_trying_every_set_on_collinear_columns(seed):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((60, 1)) + 0.3 * rng.standard_normal((60, 9))
    y = A[:, [1, 4, 6]] @ [1, -2, 1] + 0.1 * rng.standard_normal(60)

    def score(support):
        residual = y - A[:, support] @ np.linalg.lstsq(A[:, support], y)[0]
        return 60 * np.log(residual @ residual) + 4 * len(support) * 60 / (60 - len(support))

    best = min((each for size in range(1, 10) for each in combinations(range(9), size)), key=score)
    problem = Regression(A, y, rest=0, rows=60, variance=1e-9)
    assert search(problem, np.full(9, 4.0), proposals(problem, np.arange(9), 9), 9, 3)[0].support == best
