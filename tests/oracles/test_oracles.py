from functools import cache

import cvxpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polyideal import SVD, Cvxpy, FrankWolfe, LeastSquares, Oracle

VARIANTS = ["vanilla", "away-step", "pairwise", "blended-pairwise"]
ALL_VARIANTS = [*VARIANTS, "fully-corrective"]
seeds = st.integers(0, 10**6)


def problem(seed, rows=40, columns=8):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    return A, A @ rng.normal(size=columns) + 0.3 * rng.normal(size=rows)


def rmse(values):
    return np.sqrt(np.mean(values**2))


@cache
def optimum_of(seed, radius):
    return optimum(*problem(seed), radius)


def optimum(A, y, radius):
    """By cvxpy on the unreduced problem, with none of our code."""
    x = cvxpy.Variable(A.shape[1])
    program = cvxpy.Problem(cvxpy.Minimize(cvxpy.norm2(y - A @ x)), [cvxpy.norm1(x) <= radius])
    return program.solve(solver=cvxpy.CLARABEL) / np.sqrt(len(y))


@pytest.mark.parametrize("oracle", [SVD(), LeastSquares(), Cvxpy(2.0), FrankWolfe(2.0)], ids=repr)
def test_a_solution_describes_itself(oracle):
    A, y = problem(0)
    found = oracle.solve(A, y, trace=True)
    assert isinstance(oracle, Oracle)
    assert found.loss == pytest.approx(
        rmse(found.leading_coefficient * y - A @ found.coefficients), rel=1e-12
    )
    assert found.lower_bound == pytest.approx(found.loss, rel=1e-9)
    assert found.stop_reason == "optimal"
    assert found.trace.loss[-1] == pytest.approx(found.loss)


@given(seeds, st.sampled_from([3, 8, 40]))
def test_unconstrained_oracles_match_numpy(seed, rows):
    A, y = problem(seed, rows)
    A[:, 3] = A[:, 0] - A[:, 1] if seed % 2 else A[:, 3]
    best = rmse(y - A @ np.linalg.lstsq(A, y, rcond=None)[0])
    assert LeastSquares().solve(A, y).loss == pytest.approx(best, abs=1e-10)
    smallest = np.linalg.svd(np.column_stack([A, y]))[1][-1] / np.sqrt(rows) if rows > 8 else 0
    assert SVD().solve(A, y).loss == pytest.approx(smallest, abs=1e-12)


@pytest.mark.parametrize("radius", [1, 2, 3, 20])
@pytest.mark.parametrize("variant", ALL_VARIANTS)
def test_every_variant_converges_to_the_optimum(variant, radius):
    for seed in range(5):
        A, y = problem(seed)
        best, found = optimum_of(seed, radius), FrankWolfe(radius, variant).solve(A, y, trace=True)
        if variant == "vanilla" and found.stop_reason == "max_iterations":
            # On the ball's surface it has only the rate 2 C / (k + 2), for the curvature C (Jaggi 2013).
            curvature = 2 * (2 * radius) ** 2 * np.mean(A**2, axis=0).max()
            assert -1e-8 <= found.loss**2 - best**2 <= 2 * curvature / (found.iterations + 2)
        else:
            assert found.loss == pytest.approx(best, rel=1e-7)
        assert found.lower_bound <= best * (1 + 1e-7)
        assert np.abs(found.coefficients).sum() <= radius * (1 + 1e-15)
        assert (np.diff(found.trace.loss) <= 1e-12).all()
        assert (found.trace.loss**2 - found.trace.gap <= best**2 * (1 + 1e-6)).all()
        assert (found.trace.nonzeros <= np.arange(found.iterations + 1)).all()


@given(seeds, st.sampled_from([2, 6, 30]), st.floats(0.2, 30))
def test_the_ball_oracles_agree_on_singular_problems(seed, rows, radius):
    A, y = problem(seed, rows, 10)
    A[:, 1], A[:, 4], A[:, 7] = A[:, 0], 0, 0.8 * (A[:, 2] + A[:, 3])
    best = optimum(A, y, radius)
    for oracle in (FrankWolfe(radius), Cvxpy(radius)):
        found = oracle.solve(A, y)
        assert found.loss == pytest.approx(best, rel=1e-6, abs=1e-7)
        assert found.lower_bound == pytest.approx(found.loss, rel=1e-5, abs=1e-9)


def test_the_duality_gap_closes_on_degenerate_problems():
    """Small whole numbers put free optima exactly on the ball's surface, and make many vertices tie."""
    rng = np.random.default_rng(0)
    for _ in range(1000):
        rows, columns = rng.integers(1, 8, 2)
        A, y = rng.integers(-1, 3, (rows, columns)) / 2, rng.integers(-2, 3, rows)
        found = FrankWolfe(rng.choice([0.5, 1, 2, 3])).solve(A, y)
        assert found.lower_bound == pytest.approx(found.loss, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("oracle", [Cvxpy(100), FrankWolfe(100)], ids=repr)
def test_the_eighth_power_is_resolved(oracle):
    powers = np.random.default_rng(0).random((200, 1)) ** np.arange(9)
    A, y = powers[:, :8], powers[:, 8]
    best = rmse(y - A @ np.linalg.lstsq(A, y, rcond=None)[0])
    assert 2e-10 < best**2 < 5e-10
    assert oracle.solve(A, y).loss == pytest.approx(best, rel=1e-7)


@given(seeds, st.sampled_from(VARIANTS), st.floats(0.5, 20))
def test_every_iterate_stays_in_the_ball(seed, variant, radius):
    iterates = FrankWolfe(radius, variant, max_iterations=60).solve(*problem(seed), trace=True).iterates
    assert 0 < np.abs(iterates).sum(axis=1).max() <= radius * (1 + 1e-12)


@pytest.mark.parametrize("radius", [1.5, 1000])
@pytest.mark.parametrize("variant", ALL_VARIANTS)
def test_a_start_at_the_optimum_returns_at_once(variant, radius):
    A, y = problem(1)
    best = FrankWolfe(radius).solve(A, y)
    again = FrankWolfe(radius, variant).solve(A, y, start=best.coefficients)
    assert (again.iterations, again.stop_reason) == (0, "optimal")
    assert again.loss == pytest.approx(best.loss)


@given(seeds, st.floats(0.5, 30), st.floats(0.5, 30))
def test_any_start_reaches_the_same_optimum(seed, first, radius):
    A, y = problem(seed)
    start = np.random.default_rng(seed).normal(size=8)
    start *= min(first, radius) / np.abs(start).sum()
    oracle = FrankWolfe(radius)
    assert oracle.solve(A, y, start=start).loss == pytest.approx(oracle.solve(A, y).loss, rel=1e-10)


@pytest.mark.parametrize("variant", ALL_VARIANTS)
def test_why_it_stopped(variant):
    A, y = problem(2)
    best, oracle = optimum_of(2, 3), FrankWolfe(3, variant)
    early = oracle.solve(A, y, psi=0.95 * rmse(y))
    assert (early.stop_reason, np.count_nonzero(early.coefficients)) == ("vanishes", 1)
    refusal = oracle.solve(A, y, psi=0.9 * best)
    assert refusal.stop_reason == "cannot_vanish"
    assert 0.9 * best < refusal.lower_bound <= best * (1 + 1e-7)
    short = FrankWolfe(3, variant, max_iterations=2).solve(A, y)
    assert (short.stop_reason, short.iterations) == ("max_iterations", 2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: FrankWolfe(radius=0), "radius"),
        (lambda: Cvxpy(radius=np.nan), "radius"),
        (lambda: FrankWolfe(variant="lazy"), "variant"),
        (lambda: SVD().solve(np.ones((3, 2)), np.ones(4)), "shape"),
        (lambda: LeastSquares().solve([[np.nan]], [1]), "finite"),
        (lambda: FrankWolfe(1).solve([[1]], [1], start=[2]), "start"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
