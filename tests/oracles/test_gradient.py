"""The gradient-weighted oracle, and oracles of the user's that are told the terms and their gradients."""

import numpy as np
import pytest
from scipy.linalg import eig

from polyideal import LeastSquares, Solution, load, vanishing_ideal

ANGLES = np.random.default_rng(0).uniform(0, 7, 200)
X = np.column_stack([np.cos(ANGLES) + 0.3, np.sin(ANGLES)]) + np.random.default_rng(1).normal(
    0, 0.01, (200, 2)
)


def values(terms):
    return np.prod(X[:, None, :] ** np.array(terms), axis=2)


def gradients(terms):
    """(variables, points, terms), by the power rule on the points themselves."""
    return np.array([np.array(terms)[:, j] * values(terms) / X[:, [j]] for j in range(2)])


def weights(terms):
    lengths = np.sqrt(np.mean(np.sum(gradients(terms) ** 2, axis=0), axis=0))
    return lengths / np.maximum(np.linalg.norm(terms, axis=1), 1)


@pytest.mark.parametrize("psi", [0.05, 0.002, 1e-5])
def test_each_step_solves_the_generalized_eigenproblem(psi):
    ideal = vanishing_ideal(X, psi, oracle="gradient", scale=None, max_degree=4, trace=True)
    for step in ideal.steps:
        terms = [*step.order_ideal, step.term]
        roots = eig(values(terms).T @ values(terms) / len(X), np.diag(weights(terms) ** 2), right=False)
        assert step.loss == pytest.approx(np.sqrt(roots[np.isfinite(roots)].real.min()), rel=1e-6)
        assert (step.decision == "generator") == (step.loss <= psi)
        polynomial = np.append(-step.iterates[-1], step.leading_coefficient)
        assert np.linalg.norm(polynomial * weights(terms)) == pytest.approx(1)
        assert np.sqrt(np.mean((values(terms) @ polynomial) ** 2)) == pytest.approx(step.loss, rel=1e-6)
    assert ideal.verify(X).ok and ideal.verify(X, exact=True).ok


@pytest.mark.parametrize("factor", [1e-3, 0.1, 50])
def test_scaling_the_points_and_psi_alike_changes_no_term(factor):
    plain, scaled = (vanishing_ideal(a * X, a * 0.03, oracle="gradient", scale=None) for a in (1, factor))
    assert plain.leading_terms[0] == (2, 0)
    assert (scaled.order_ideal, scaled.leading_terms) == (plain.order_ideal, plain.leading_terms)
    np.testing.assert_allclose(scaled.rmse, factor * plain.rmse, rtol=1e-6)
    assert scaled.verify(factor * X).ok


def test_an_exact_relation_has_no_terms_of_rounding_noise(tmp_path):
    points = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), np.full(200, 3.0)])
    for psi in (0, 1e-6, 0.01):
        vanishing_ideal(points, psi, oracle="gradient", max_degree=2, names=["x", "y", "z"]).save(
            tmp_path / "a"
        )
        ideal = load(tmp_path / "a")
        assert [line.strip() for line in str(ideal).splitlines()[1:3]] == ["z - 3 ≈ 0", "x^2 + y^2 - 1 ≈ 0"]
        assert ideal.verify(points).ok


def test_an_oracle_is_told_the_terms_and_gradients_that_it_names():
    seen = []

    class Curious:
        def solve(self, A, y, psi, terms, gradients):
            seen.append((terms, np.column_stack([A, y]), gradients))
            return LeastSquares().solve(A, y)

    ideal = vanishing_ideal(X, 0.05, oracle=Curious(), scale=None)
    assert {terms[-1] for terms, _, _ in seen} == {*ideal.order_ideal[1:], *ideal.leading_terms}
    for terms, reduced, derivatives in seen:
        ours, true = np.hstack([reduced, *derivatives]), np.hstack([values(terms), *gradients(terms)])
        np.testing.assert_allclose(ours.T @ ours / len(ours), true.T @ true / len(true), atol=1e-10)


def test_a_users_oracle_may_have_the_gradient_normalization():
    class Mine:
        normalization = "gradient"

        def solve(self, A, y, psi, *, terms):
            M, w = np.column_stack([A, y]), np.diag(weights(terms) ** 2)
            roots, vectors = eig(M.T @ M / len(M), w)
            c = vectors[:, np.argmin(np.abs(roots))].real
            c *= np.sign(c[-1]) / np.sqrt(c @ w @ c)
            loss = np.sqrt(np.mean((M @ c) ** 2))
            return Solution(-c[:-1], loss, loss, leading_coefficient=c[-1])

    mine, ours = (vanishing_ideal(X, 0.03, oracle=oracle, scale=None) for oracle in (Mine(), "gradient"))
    np.testing.assert_allclose(mine.evaluate(X), ours.evaluate(X), atol=1e-8)


def test_gradients_that_underflow_are_refused():
    with pytest.raises(ValueError, match="underflow; use scale"):
        vanishing_ideal(X * 1e-100, 0, oracle="gradient", scale=None)
