import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from polyideal import CGIEDRegressor, CGLRegressor

CUBIC = {
    (1, 1, 1, 0, 0, 0, 0, 0): 2,
    (0, 0, 0, 3, 0, 0, 0, 0): -1,
    (0, 0, 0, 0, 1, 1, 0, 0): 0.5,
    (0, 0, 0, 0, 0, 0, 1, 0): 3,
    (1, 0, 0, 0, 0, 0, 0, 2): -1.5,
}


def terms(polynomial):
    return {term: float(value) for term, value in polynomial.terms()}


def values(polynomial, X):
    return sum(value * np.prod(X ** np.array(term), axis=1) for term, value in polynomial.items())


def smooth_problem(rows=200):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 4, (rows, 4))
    return X, np.sin(X[:, 0] + X[:, 1]) * X[:, 2] + np.sqrt(X[:, 3]) + 0.2 * rng.standard_normal(rows)


# With no degree given, most of these checks' time goes into high degrees of random targets.
@parametrize_with_checks([CGLRegressor(degree=2), CGIEDRegressor(degree=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("box", [(-1, 1), (0, 1), (10, 11)])
@pytest.mark.parametrize("truth", [{(1, 1, 0, 0, 0, 0, 0, 0): 1}, CUBIC])
def test_exact_data_give_the_exact_polynomial(truth, box):
    X = np.random.default_rng(0).uniform(*box, (120, 8))
    model = CGLRegressor().fit(X, values(truth, X))
    assert terms(model.polynomial_) == pytest.approx(truth, rel=1e-7)
    assert model.radius_ is None and model.degree_ == max(map(sum, truth))


def test_a_term_with_no_part_of_lower_degree_is_found():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 4))
    assert terms(CGLRegressor().fit(X, X.prod(axis=1)).polynomial_) == pytest.approx({(1, 1, 1, 1): 1})


def test_frank_wolfe_proposes_terms_that_help_only_together(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 1)) + 0.1 * rng.standard_normal((300, 4))
    y = (X[:, 0] - X[:, 1]) ** 3
    cube = {(3, 0, 0, 0): 1, (2, 1, 0, 0): -3, (1, 2, 0, 0): 3, (0, 3, 0, 0): -1}
    assert terms(CGLRegressor(degree=3).fit(X, y).polynomial_) == pytest.approx(cube)
    monkeypatch.setattr("polyideal._search.equations.proposals", lambda *arguments: [])
    assert terms(CGLRegressor(degree=3).fit(X, y).polynomial_).keys() != cube.keys()


def test_noisy_data_keep_a_short_equation_in_mixed_units():
    rng = np.random.default_rng(1)
    X = rng.uniform(0, 1, (300, 3)) * [1e-4, 1, 1e5]
    truth = {(1, 0, 1): 0.3, (0, 2, 0): -2}
    model = CGLRegressor().fit(X, values(truth, X) + 0.05 * rng.standard_normal(300))
    assert terms(model.polynomial_) == pytest.approx(truth, rel=0.03)


@pytest.mark.parametrize("model", [CGLRegressor(), CGIEDRegressor(), CGLRegressor(degree=3, radius=4)])
def test_the_polynomial_equals_predict(model):
    X, y = smooth_problem()
    model.fit(X, y)
    np.testing.assert_allclose(values(terms(model.polynomial_), X), model.predict(X), atol=1e-7)
    assert model.score(X, y) > 0.8


def test_a_given_radius_solves_the_lasso():
    X, y = smooth_problem()
    Z, target = StandardScaler().fit_transform(X), (y - y.mean()) / y.std()
    lasso = Lasso(alpha=0.1, tol=1e-12).fit(Z, target)
    model = CGLRegressor(degree=1, radius=np.abs(lasso.coef_).sum()).fit(X, y)
    assert np.count_nonzero(lasso.coef_) > 1
    np.testing.assert_allclose(model.predict(X), y.mean() + y.std() * lasso.predict(Z), atol=1e-8)


def test_a_redundant_column_changes_no_prediction_and_is_reported():
    X, y = smooth_problem(300)
    frame = pd.DataFrame(X, columns=list("abcd"))
    wider = frame.assign(total=frame.a + frame.b)
    plain, model = CGIEDRegressor().fit(frame[:200], y[:200]), CGIEDRegressor().fit(wider[:200], y[:200])
    np.testing.assert_allclose(model.predict(wider[200:]), plain.predict(frame[200:]), atol=1e-7)
    assert plain.invariants_ == ()
    (relation,) = model.invariants_
    assert relation.gens == sympy.symbols("a b c d total")
    assert terms(relation) == pytest.approx({(1, 0, 0, 0, 0): 1, (0, 1, 0, 0, 0): 1, (0, 0, 0, 0, 1): -1})


def test_the_shortest_of_the_equal_forms_is_reported():
    a, b, c = np.random.default_rng(0).uniform(0, 1, (3, 100))
    model = CGIEDRegressor().fit(np.c_[a, b, c, a + b], (a + b) * c)
    assert terms(model.polynomial_) == pytest.approx({(0, 0, 1, 1): 1})


def test_a_noisy_relation_is_used_unless_the_target_lives_in_its_noise():
    rng = np.random.default_rng(0)
    start, duration = rng.uniform(0, 100, 200), rng.uniform(0, 1, 200)
    X = np.c_[start, start + duration]
    assert len(CGIEDRegressor().fit(X, 2 * start + rng.standard_normal(200)).invariants_) == 1
    model = CGIEDRegressor().fit(X, duration)
    assert model.invariants_ == ()
    assert terms(model.polynomial_) == pytest.approx({(0, 1): 1, (1, 0): -1})


def test_several_targets_and_constant_columns():
    X = np.c_[np.random.default_rng(0).uniform(-1, 1, (60, 2)), np.full(60, 7.0)]
    Y = np.c_[X[:, 0] ** 2, np.full(60, 3.0), np.zeros(60)]
    model = CGIEDRegressor().fit(X, Y)
    np.testing.assert_allclose(model.predict(X), Y, atol=1e-10)
    assert model.degree_ == (2, 0, 0)
    assert [terms(g) for g in model.invariants_] == [pytest.approx({(0, 0, 1): 1, (0, 0, 0): -7})]


def test_pipeline_and_grid_search():
    X, y = smooth_problem()
    pipeline = make_pipeline(StandardScaler(), CGIEDRegressor(radius=5))
    search = GridSearchCV(pipeline, {"cgiedregressor__degree": [1, 3]}, cv=3).fit(X, y)
    assert search.best_params_ == {"cgiedregressor__degree": 3}


def test_a_pickle_holds_no_training_data():
    X, y = smooth_problem(5000)
    model = CGIEDRegressor(degree=2).fit(X, y)
    expected = model.predict(X)
    stored = pickle.dumps(model)
    assert len(stored) < y.nbytes / 4
    np.testing.assert_array_equal(pickle.loads(stored).predict(X), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"degree": 0}, "degree"), ({"radius": -1}, "radius"), ({"psi": -1}, "psi"), ({"degree": 30}, "limit")],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        CGIEDRegressor(**arguments).fit(*smooth_problem())
