import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.datasets import load_breast_cancer, load_iris, make_blobs, make_circles
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from polyideal import FrankWolfe, VanishingClassifier, VanishingFeatures
from polyideal._estimators import classifier, svm_inputs, tuning

IRIS = load_iris(return_X_y=True)


def circles(rows=200, seed=0):
    return make_circles(rows, noise=0.04, factor=0.6, random_state=seed)


@estimator_checks.parametrize_with_checks([VanishingClassifier(C=1, max_degree=2)])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setattr(classifier, "_PSIS", (0.5, 0.05))  # the checks make hundreds of fits
    check(estimator)


def test_scikit_learn_check_of_column_names():
    estimator_checks.check_dataframe_column_names_consistency("VanishingClassifier", VanishingClassifier(0.2))


@pytest.mark.parametrize("oracle", ["frank-wolfe", "svd"])
def test_separates_circles_that_no_line_does(oracle):
    model = VanishingClassifier(oracle=oracle).fit(*circles())
    assert model.score(*circles(1000, seed=1)) > 0.99


def test_validation_lowers_psi_until_the_classes_differ():
    X = np.random.default_rng(0).uniform(-1, 1, (900, 6))
    y = X[:, 0] * X[:, 1] > X[:, 2] * X[:, 3]
    linear, chosen = (VanishingClassifier(psi).fit(X[:600], y[:600]) for psi in (0.5, None))
    assert linear.psi_ == 0.5 > chosen.psi_
    assert chosen.score(X[600:], y[600:]) > linear.score(X[600:], y[600:]) + 0.2


def test_validation_takes_a_later_oracle_only_if_it_is_better():
    X, y = circles()
    cramped = FrankWolfe(radius=0.01)  # too small a ball for a circle's equation
    for oracles in ([cramped, "lstsq"], ["lstsq", cramped]):
        assert tuning.choose(VanishingFeatures(max_degree=2), X, y, oracles, [0.03], [1]) == (
            "lstsq",
            0.03,
            1,
        )


def test_breast_cancer():
    assert cross_val_score(VanishingClassifier(), *load_breast_cancer(return_X_y=True), cv=3).mean() > 0.96


def test_many_classes_with_string_labels_and_a_class_of_one_point():
    centres = [(10 * i, 10 * j) for i in range(4) for j in range(3)]
    X, numbers = make_blobs(240, centers=centres, random_state=0)
    X, y = np.vstack([X, [[60, 60]]]), [*(f"blob {k}" for k in numbers), "alone"]
    with config_context(transform_output="pandas"):
        model = VanishingClassifier().fit(X, y)
        assert model.predict([*centres, (59, 60)]).tolist() == [*(f"blob {k}" for k in range(12)), "alone"]
    assert model.ideals_["alone"].order_ideal == ((0, 0),)


def test_only_classes_of_one_point():
    assert VanishingClassifier().fit([[0.0], [1.0]], ["a", "b"]).predict([[0.1], [0.9]]).tolist() == [
        "a",
        "b",
    ]


def test_a_class_without_generators():
    rng = np.random.default_rng(0)
    t = rng.uniform(size=100)
    X, y = np.vstack([np.c_[t, t], rng.uniform(size=(100, 2))]), np.repeat(["line", "cloud"], 100)
    model = VanishingClassifier(0.001, max_degree=1).fit(X, y)
    assert {label: len(ideal.generators) for label, ideal in model.ideals_.items()} == {"cloud": 0, "line": 1}
    assert model.predict([[0.3, 0.3], [0.1, 0.8], [0.8, 0.1]]).tolist() == ["line", "cloud", "cloud"]


def test_without_any_generator_the_coordinates_decide():
    model = VanishingClassifier(1e-6, max_degree=1).fit(*IRIS)
    assert model.score(*IRIS) > 0.93 and model.explain().empty


def test_constant_columns_predict_the_larger_class():
    model = VanishingClassifier().fit(np.full((20, 2), 0.1), [0] * 5 + [1] * 15)
    assert model.predict([[0.1, 0.1], [5, -5]]).tolist() == [1, 1]


def test_points_far_outside_the_box():
    X, y = circles()
    model, far = VanishingClassifier(0.005).fit(X, y), [[2, 0], [-30, 5], [1e300, -1e300]]
    assert np.isfinite(model.decision_function(far)).all() and model.predict(far).tolist() == [0, 0, 0]
    margin = np.ptp(X, axis=0) / 4
    near = np.clip(far, X.min(axis=0) - margin, X.max(axis=0) + margin)
    np.testing.assert_allclose(model.decision_function(far), model.decision_function(near))


def test_units_and_offsets_do_not_matter():
    X, y = circles()
    moved = X * [1e-6, 1e3] + [1, 1e9]
    scores = [
        VanishingClassifier(0.05, C=1).fit(points, y).decision_function(points) for points in (X, moved)
    ]
    np.testing.assert_allclose(*scores, atol=1e-3)


def test_explain_names_the_relation_that_tells_the_classes_apart():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (400, 4)), columns=["u", "v", "w", "one"]).assign(one=1.0)
    frame.loc[:199, "w"] = frame.u * frame.v
    model = VanishingClassifier(0.01, max_degree=2).fit(frame, np.repeat(["product", "free"], 200))
    table = model.explain()
    first = table.iloc[0]
    assert (first["class"], first["against"], first["generator"]) == ("product", "product", "u*v - w ≈ 0")
    assert model.ideals_["product"].leading_terms[first["number"]] == (1, 1, 0, 0)
    assert table["weight"].iloc[0] > 0.5 and not table["weight"].iloc[1:].any()
    assert len(model.explain(1)) == 1


def test_search_ends_quietly_where_the_ideals_grow_too_large():
    X = np.random.default_rng(0).uniform(size=(100, 10))
    model = VanishingClassifier(max_terms=20).fit(X, X[:, 0] > 0.5)
    assert model.psi_ == 0.5 and model.score(X, X[:, 0] > 0.5) > 0.95


def test_too_many_features_are_refused(monkeypatch):
    monkeypatch.setattr(svm_inputs, "MAX_VALUES", 1000)
    with pytest.raises(ValueError, match="150 points with .* generators pass the limit"):
        VanishingClassifier(0.1, C=1).fit(*IRIS)


@given(st.lists(st.sampled_from([1, 2, 3, 40, 9000]), min_size=2, max_size=5))
def test_folds_are_disjoint_and_train_on_every_class(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    folds = tuning._folds(labels)
    assert folds or max(counts) == 1
    for train, test in folds:
        assert len(test) and not np.intersect1d(train, test).size
        assert set(labels[train]) == set(labels)


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(PCA(3), VanishingClassifier(C=10))
    search = GridSearchCV(pipeline, {"vanishingclassifier__psi": [0.2, 0.05]}, cv=3).fit(*IRIS)
    assert search.best_score_ > 0.93 and search.best_estimator_[-1].C_ == 10


def test_pickle_holds_no_training_data():
    X, y = circles(5000)
    model = VanishingClassifier().fit(X, y)
    saved = pickle.dumps(model)
    assert len(saved) < X.nbytes / 4
    np.testing.assert_array_equal(pickle.loads(saved).decision_function(X), model.decision_function(X))


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"psi": -1}, "psi must"),
        ({"C": 0}, "C must"),
        ({"oracle": "x"}, "oracle"),
        ({"max_terms": 0}, "max_terms"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        VanishingClassifier(**arguments).fit(*IRIS)


def test_one_class_is_refused():
    with pytest.raises(ValueError, match="only one class, 'a'"):
        VanishingClassifier().fit([[0], [1]], ["a", "a"])
