import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from polyideal import VanishingFeatures, vanishing_ideal

X, y = load_iris(return_X_y=True)


@estimator_checks.parametrize_with_checks([VanishingFeatures()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_scikit_learn_checks_of_names(check):
    check("VanishingFeatures", VanishingFeatures())


def test_features_are_the_named_generators_in_the_users_units():
    frame = pd.DataFrame(X * [1, 100, 0.01, 1] + 5, columns=["S", "a b", "lambda", "50%"])
    labels = np.array(["x", "y", "z"])[y]
    features = VanishingFeatures(0.05).set_output(transform="pandas").fit(frame, labels)
    point = frame.iloc[[77]] * 1.1
    values = features.transform(point)
    expected = {
        f"{label}_g{i}": abs(float(generator(*point.iloc[0])))
        for label, ideal in features.ideals_.items()
        for i, generator in enumerate(ideal.generators)
    }
    assert list(values.columns) == list(expected) and list(values.index) == [77]
    assert values.iloc[0].to_dict() == pytest.approx(expected, rel=1e-6)
    assert [str(symbol) for symbol in features.ideals_["x"].variables] == list(frame.columns)


@pytest.mark.parametrize("oracle", ["frank-wolfe", "svd"])
def test_all_classes_share_the_box_of_the_training_points(oracle):
    features = VanishingFeatures(0.03, oracle=oracle).fit(X, y)
    scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    by_hand = [vanishing_ideal(scaled[y == k], 0.03, oracle=oracle, scale=None) for k in range(3)]
    expected = np.abs(np.hstack([ideal.evaluate(scaled) for ideal in by_hand]))
    np.testing.assert_allclose(features.transform(X), expected, atol=1e-9)
    assert all(ideal.verify(X[y == label]).ok for label, ideal in features.ideals_.items())


@given(seed=st.integers(0, 1000), psi=st.sampled_from([0.2, 0.05, 0.01]))
def test_each_class_vanishes_on_its_own_features(seed, psi):
    rng = np.random.default_rng(seed)
    points, labels = rng.normal(size=(30, 3)) * [1, 1e3, 1e-3] + 7, rng.integers(3, size=30)
    features = VanishingFeatures(psi).fit(points, labels)
    owners = np.array([int(name.split("_")[0]) for name in features.get_feature_names_out()])
    values = features.transform(points)
    for label in features.ideals_:
        own = values[labels == label][:, owners == label]
        assert own.size and np.sqrt((own**2).mean(axis=0)).max() <= psi * (1 + 1e-6)


def test_without_labels_one_ideal_tells_outliers():
    angles = np.linspace(0, 6, 50)
    features = VanishingFeatures(1e-6, max_degree=2).fit(np.c_[np.cos(angles), np.sin(angles)])
    assert list(features.ideals_) == [None] and features.get_feature_names_out().tolist() == ["g0"]
    on, off = features.transform([[0.6, 0.8], [0, 0]])[:, 0]
    assert on < 1e-6 and off == pytest.approx(0.25, rel=0.01)


def test_no_generators_give_no_columns():
    features = VanishingFeatures(1e-6, max_degree=1).set_output(transform="pandas")
    assert features.fit_transform(X, y).shape == (150, 0)


def test_parallel_fit_gives_the_same_features():
    alone, together = (VanishingFeatures(n_jobs=n).fit_transform(X, y) for n in (None, 2))
    np.testing.assert_allclose(alone, together, atol=1e-12)


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(VanishingFeatures(), LogisticRegression(C=100, max_iter=1000))
    assert GridSearchCV(pipeline, {"vanishingfeatures__psi": [0.2, 0.05]}, cv=3).fit(X, y).best_score_ > 0.93


@pytest.mark.parametrize(
    "target", [X[:, 3], X[:, 2:], np.argsort(np.argsort(X[:, 3]))], ids=["floats", "two", "ranks"]
)
def test_in_a_regression_pipeline_there_is_one_ideal(target):
    pipeline = make_pipeline(VanishingFeatures(0.1), LinearRegression()).fit(X[:, :3], target)
    assert list(pipeline[0].ideals_) == [None]
    np.testing.assert_array_equal(
        pipeline[0].transform(X[:, :3]), VanishingFeatures(0.1).fit_transform(X[:, :3])
    )


def test_a_gross_error_gets_a_warning():
    with pytest.warns(UserWarning, match="Row 150, column 1 .* holds 9999"):
        VanishingFeatures().fit(np.vstack([X, [5, 9999, 3, 1]]))


def test_pickle_does_not_grow_with_the_points():
    few, many = (VanishingFeatures().fit(np.tile(X, (n, 1)), np.tile(y, n)) for n in (1, 100))
    assert len(pickle.dumps(many)) < 1.1 * len(pickle.dumps(few))


def test_errors_name_their_cause():
    with pytest.raises(ValueError, match="psi must be"):
        VanishingFeatures(-1).fit(X, y)
    with pytest.raises(ValueError, match="Row 1 lies so far"):
        VanishingFeatures(0.01).fit(X, y).transform([X[0], [1e200] * 4])
