import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.exceptions import NotFittedError

from polyideal import CGIEDRegressor, CGLRegressor, VanishingClassifier, VanishingFeatures
from polyideal._estimators.training_data import without_gross_errors

X, y = make_circles(400, noise=0.04, factor=0.6, random_state=0)
ESTIMATORS = [CGLRegressor, CGIEDRegressor, VanishingClassifier, VanishingFeatures]


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("fitted_before", [False, True])
def test_a_refused_fit_leaves_the_estimator_unfitted(kind, fitted_before):
    model = kind(degree=1) if "Regressor" in kind.__name__ else kind(0.2)
    if fitted_before:
        model.fit(X[:30], y[:30])
    model.set_params(**{"degree": 500} if "Regressor" in kind.__name__ else {"max_terms": 0})
    with pytest.raises(ValueError):
        model.fit(X[:30], y[:30])
    with pytest.raises(NotFittedError):
        getattr(model, "predict" if hasattr(model, "predict") else "transform")(X)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_sparse_target_is_refused(kind):
    with pytest.raises(ValueError, match="y is a sparse matrix"):
        kind().fit(X, sparse.csr_array(y[:, None]))


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("lazy", [False, True])
def test_a_masked_cell_is_missing(kind, lazy):
    masked = np.ma.masked_equal(X, X[3, 1])
    if lazy:
        masked = pytest.importorskip("dask.array").from_array(masked, chunks=(100, 2), asarray=False)
    with pytest.raises(ValueError, match="NaN"):
        kind().fit(masked, y)


@pytest.mark.parametrize("errors", [[[9999, 9999]], [[0.5, -40]], [[1e300, 0], [-999, 0], [99, 99]]])
def test_gross_errors_cost_no_accuracy(errors):
    model = VanishingClassifier().fit(np.vstack([X, errors]), np.r_[y, [1] * len(errors)])
    assert model.score(*make_circles(500, noise=0.04, factor=0.6, random_state=1)) > 0.99


def test_a_small_and_distant_class_is_still_found():
    far = np.random.default_rng(0).normal(500, 1, (6, 2))
    model = VanishingClassifier().fit(np.vstack([X, far]), np.r_[y, [2] * 6])
    assert model.predict([[499, 501], [1, 0], [0, 0.6]]).tolist() == [2, 0, 1]


def test_rare_values_and_tiny_samples_are_no_gross_errors():
    for column in ([0.0] * 99 + [1], [0, 1, 1.01, 2]):
        points = np.array(column)[:, None]
        np.testing.assert_array_equal(without_gross_errors(points), points)


def test_distinct_labels_suggest_a_regressor():
    with pytest.raises(ValueError, match="400 distinct labels in 400 rows.*regressor"):
        VanishingClassifier().fit(X, np.arange(400))
