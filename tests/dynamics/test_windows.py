import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from polyideal._dynamics.banded import Covariance, bands
from polyideal._dynamics.propagation import Propagation
from polyideal._dynamics.signals import noise_from_differences
from polyideal._dynamics.windows import make_windows

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.integers(1, 3), st.integers(8, 60), st.sampled_from([1, 2.5, 7, 100]))
def test_windows_are_exact_for_polynomials_on_uneven_times(seed, order, rows, stride):
    rng = np.random.default_rng(seed)
    t = np.cumsum(rng.uniform(0.5, 1.5, rows))
    x = np.polynomial.Polynomial(rng.standard_normal(7 + order), domain=t[[0, -1]])
    windows = make_windows(t, [slice(0, rows)], order, stride, gain=1e4)
    np.testing.assert_allclose(windows.derivative @ x(t), windows.average @ x.deriv(order)(t), atol=1e-9)
    assert np.median(windows.average.sum(axis=1)) > 0.5


@given(SEEDS, st.integers(1, 20), st.integers(1, 5))
def test_the_banded_covariance_agrees_with_the_dense_one(seed, size, width):
    lower = np.triu(np.tril(np.random.default_rng(seed).uniform(0.1, 1, (size, size))), 1 - width)
    matrix = lower @ lower.T + np.eye(size)
    covariance = Covariance(bands(sparse.csr_array(matrix)))
    np.testing.assert_allclose(covariance.solve(np.eye(size)), np.linalg.inv(matrix), atol=1e-10)
    np.testing.assert_allclose(abs(np.linalg.solve(np.linalg.cholesky(matrix), covariance.draw())), 1)


def test_noise_is_estimated_on_random_times():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 100, 4000))
    X = np.c_[np.sin(3 * t), t**2] + [1e-3, 2] * rng.standard_normal((4000, 2))
    assert noise_from_differences(t, X, [slice(0, 4000)]) == pytest.approx([1e-3, 2], rel=0.05)


@settings(max_examples=12)
@given(SEEDS, st.sampled_from([[1], [0, 1, 2]]), st.sampled_from([1, 4]))
def test_the_covariance_of_the_residuals_agrees_with_dense_matrices(seed, group, stride):
    rng = np.random.default_rng(seed)
    windows = make_windows(np.cumsum(rng.uniform(0.5, 1.5, 40)), [slice(0, 25), slice(25, 40)], 1, stride, 10)
    D, A = windows.derivative.toarray(), windows.average.toarray()
    deviations, slopes = rng.uniform(0.5, 2, (40, 3)), rng.standard_normal((40, len(group), 3))
    blocks = [
        [(D * (i == j) - A * slopes[:, k, j]) * deviations[:, j] for j in range(3)]
        for k, i in enumerate(group)
    ]
    response = np.block(blocks)[np.arange(len(group) * len(A)).reshape(len(group), -1).T.ravel()]
    residual = rng.standard_normal(len(response))
    expected = np.linalg.solve(response @ response.T + 0.1 * np.eye(len(response)), residual)

    propagation = Propagation(windows, deviations)
    weighted = Covariance(propagation.covariance(group, slopes, np.zeros((40, len(group))), 0.1)).solve(
        residual
    )
    np.testing.assert_allclose(weighted, expected, atol=1e-8)
    noise = propagation.likeliest_noise(group, slopes, weighted)
    np.testing.assert_allclose(noise, (response.T @ expected).reshape(3, 40).T * deviations, atol=1e-8)
