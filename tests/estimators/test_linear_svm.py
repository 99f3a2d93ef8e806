import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from polyideal._estimators import linear_svm


def problem(rows, columns):
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))) / np.sqrt(columns)
    return features, np.sign(features @ rng.normal(size=(columns, 2)) + 0.3 * rng.normal(size=(rows, 2)))


def objective(features, sign, weights, C):
    return weights @ weights / 2 + C * (np.maximum(1 - sign * (features @ weights), 0) ** 2).sum()


@pytest.mark.parametrize("shape", [(200, 10), (40, 300), (700, 50), (620, 610)], ids=str)
def test_path_reaches_liblinears_optimum(shape):
    features, signs = problem(*shape)
    penalties = [0.1, 1, 10]
    for C, weights in zip(penalties, linear_svm.svm_path(features, signs, penalties), strict=True):
        for sign, ours in zip(signs.T, weights.T, strict=True):
            theirs = LinearSVC(C=C, fit_intercept=False, dual=False, tol=1e-6).fit(features, sign).coef_[0]
            best = objective(features, sign, theirs, C)
            assert best < 0.95 * C * len(sign)
            assert objective(features, sign, ours, C) == pytest.approx(best, rel=2e-3)


@pytest.mark.parametrize("shape", [(200, 10), (620, 610)], ids=str)
def test_running_out_of_steps_is_reported(shape, monkeypatch):
    monkeypatch.setattr(linear_svm, "_MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="C=100"):
        next(linear_svm.svm_path(*problem(*shape), [100]))


@pytest.mark.parametrize(("rows", "svms"), [(1, 1), (7, 3), (8, 2)])
def test_the_compiled_pass_equals_two_matrix_products(rows, svms):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(rows, 21)), rng.normal(size=(svms, 21))
    signs = rng.choice([-1.0, 1.0], (rows, svms))
    slack, pull = np.empty(signs.shape), np.zeros_like(weights)
    linear_svm._hinge_pass(features, signs, weights, slack, pull)
    assert slack == pytest.approx(1 - signs * (features @ weights.T))
    assert pull == pytest.approx((signs * np.maximum(slack, 0)).T @ features)
