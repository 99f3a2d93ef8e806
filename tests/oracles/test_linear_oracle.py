"""The default oracle takes Frank-Wolfe steps: every term enters as the vertex of the linear oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polyideal import FrankWolfe, vanishing_ideal


def values(X, terms):
    return np.column_stack([np.prod(X**term, axis=1) for term in terms])


def count_vertices(A, y, iterates):
    """Check that each step adds at most one term, which has the largest gradient, and count those terms."""
    assert not iterates[0].any()
    entered = (iterates[1:] != 0) & (iterates[:-1] == 0)
    assert entered.sum(axis=1).max(initial=0) <= 1
    slopes = np.abs((y - iterates[:-1] @ A.T) @ A)
    steepest = np.broadcast_to(slopes.max(axis=1, keepdims=True), slopes.shape)
    np.testing.assert_allclose(slopes[entered], steepest[entered], rtol=1e-6, atol=1e-14 * len(y))
    return entered.sum()


def test_the_first_step_takes_the_largest_gradient_and_not_the_best_fit():
    u = np.linspace(0, 1, 100)
    iterates = FrankWolfe().solve(np.vander(u, 3, increasing=True), u**3, trace=True).iterates
    assert np.flatnonzero(iterates[1]).tolist() == [0]  # u^2 alone would fit far better


@given(st.integers(0, 10**6), st.sampled_from([0.5, 3, 1000]), st.sampled_from([None, 0.5]))
def test_solve_follows_the_linear_oracle(seed, radius, psi):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(40, 12)) * rng.uniform(0.2, 3, 12) + rng.normal(size=(40, 1))
    y = A @ rng.normal(size=12)
    iterates = FrankWolfe(radius).solve(A, y, psi, trace=True).iterates
    assert count_vertices(A, y, iterates) > 0
    assert np.abs(iterates).sum(axis=1).max() <= radius * (1 + 1e-12)


@pytest.mark.parametrize(
    ("shape", "psi", "least_steps"),
    [((80, 2), 0.02, 4), ((200, 2), 1e-6, 30), ((300, 11), 0.016, 70)],
    ids=["short runs", "too few digits for inner products", "long runs"],
)
def test_a_default_fit_follows_the_linear_oracle(shape, psi, least_steps):
    X = np.random.default_rng(0).random(shape)
    ideal = vanishing_ideal(X, psi, scale=None, max_degree=3 if shape[1] > 2 else None, trace=True)
    steps = [step for step in ideal.steps if step.decision == "generator"]
    inside, counts = values(X, ideal.order_ideal), []
    for step, generator in zip(steps, ideal.evaluate(X).T, strict=True):
        A, y = inside[:, : len(step.order_ideal)], values(X, [step.term])[:, 0]
        counts.append(count_vertices(A, y, step.iterates))
        np.testing.assert_allclose(y - A @ step.iterates[-1], generator, atol=1e-3 * psi)
    assert max(counts) >= least_steps


def test_the_last_step_drops_the_terms_that_can_be_spared():
    u = np.linspace(0, 1, 100)
    found = FrankWolfe().solve(np.vander(u, 3, increasing=True), u**2 + 1e-4 * u**3, psi=1e-3, trace=True)
    assert found.trace.nonzeros.max() > 1 and found.trace.nonzeros[-1] == 1
    assert found.coefficients == pytest.approx([0, 0, 1], abs=1e-3)
    assert found.stop_reason == "vanishes" and len(found.iterates) == found.iterations + 1
