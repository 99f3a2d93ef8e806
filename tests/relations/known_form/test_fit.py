import math

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit, least_squares
from sympy.abc import a, b, c, r, x, y

from paper_experiments.known_form_catalog import CIRCLE, FORMS
from polyideal import ConvergenceWarning, fit_relation
from polyideal._fitting import nonlinear

XY = {"names": ["x", "y"]}
RING = FORMS["circle"].sample(100, 0)
ALONG = np.random.default_rng(0).random(100)
LINE = np.c_[ALONG, 2 * ALONG + 1] + np.random.default_rng(1).normal(0, 0.01, (100, 2))


@pytest.fixture(scope="module")
def plain():
    return fit_relation(RING, CIRCLE, **XY)


def largest_score(fit, truth):
    return max(abs(fit.parameters[name] - value) / fit.standard_errors[name] for name, value in truth.items())


@pytest.mark.parametrize("name", FORMS)
def test_finds_its_own_start(name):
    form = FORMS[name]
    fit = fit_relation(form.sample(200, 0), form.equation, **form.options)
    assert fit.notes == ()
    assert largest_score(fit, form.parameters) < 4


@pytest.mark.parametrize("name", ["circle", "cylinder", "van der Waals"])
def test_a_robust_fit_survives_stray_rows(name):
    form = FORMS[name]
    X = form.sample(200, 0, stray=0.3)
    fit = fit_relation(X, form.equation, robust=True, **form.options)
    clean = fit_relation(X[60:], form.equation, **form.options)
    assert largest_score(clean, fit.parameters) < 2
    assert "Set aside as stray" in repr(fit)


def test_the_circles_of_nist(data):
    for number in range(1, 31):
        points = np.loadtxt(data / f"nist/circles/cir2d{number}.ds", skiprows=1)
        certified = np.loadtxt(data / f"nist/circles/cir2d{number}.fit")
        plane, diameter = np.abs(certified[3:6]) < 0.5, certified[6]
        found = fit_relation(points[:, plane], CIRCLE, **XY).parameters
        expected = pytest.approx([*certified[:3][plane], diameter], abs=1e-6 * diameter, rel=0)
        assert [found["a"], found["b"], 2 * found["r"]] == expected


def test_nine_points_on_an_arc_give_the_geometric_circle():
    angles = np.linspace(0, np.pi / 3, 9)
    X = 10 * np.c_[np.cos(angles), np.sin(angles)] + np.random.default_rng(0).normal(0, 0.02, (9, 2))
    exact = least_squares(lambda p: np.hypot(*(X - p[:2]).T) - p[2], [0, 0, 10], ftol=1e-14, xtol=1e-14)
    fit = fit_relation(X, CIRCLE, **XY)
    assert list(fit.parameters.values()) == pytest.approx(exact.x, abs=1e-5)
    assert fit.distances(X) == pytest.approx(exact.fun, abs=1e-6)
    assert not fit.doubtful


def test_an_exact_column_gives_ordinary_least_squares():
    X = np.c_[ALONG + 1, 3 * (ALONG + 1) ** 1.7 + np.random.default_rng(2).normal(0, 0.05, 100)]
    values, covariance = curve_fit(lambda x, a, b: a * x**b, *X.T)
    fit = fit_relation(X, sympy.Eq(y, a * x**b), noise={"x": 0, "y": 0.05}, **XY)
    assert list(fit.parameters.values()) == pytest.approx(values, rel=1e-6)
    assert list(fit.standard_errors.values()) == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.15)
    assert float(fit.expression.subs({x: 2, y: 0})) == pytest.approx(-values[0] * 2 ** values[1])


@settings(max_examples=6)
@given(st.floats(-8, 8), st.floats(0, 5), st.permutations(range(100)))
def test_units_offsets_and_the_order_of_rows_do_not_matter(plain, unit, offset, order):
    moved = fit_relation((RING[order] + 10**offset) * 10**unit, CIRCLE, **XY)
    assert moved.parameters["r"] / 10**unit == pytest.approx(plain.parameters["r"], rel=1e-6)
    assert moved.standard_errors["a"] / 10**unit == pytest.approx(plain.standard_errors["a"], rel=1e-4)


def test_a_radius_takes_the_sign_of_its_start_or_else_plus():
    assert fit_relation(RING, CIRCLE, start={r: -4}, **XY).parameters["r"] < 0
    assert all(fit_relation(RING[k::5], CIRCLE, **XY).parameters["r"] > 0 for k in range(5))


def test_names_the_parameters_that_the_data_cannot_determine():
    fit = fit_relation(LINE, a * b * x + c - y, **XY)
    assert "cannot determine a, b," in fit.notes[0]
    assert fit.standard_errors["a"] == math.inf
    assert fit.parameters["c"] == pytest.approx(1, abs=3 * fit.standard_errors["c"])


@pytest.mark.parametrize(
    ("X", "options", "note"),
    [
        (LINE, {}, "hardly determine a, b, r"),
        (RING[:3], {}, "nothing over to estimate errors"),
        (RING * [1, 1.1], {}, "show a pattern"),
        (FORMS["circle"].sample(200, 0, stray=0.1), {}, "robust=True"),
        (RING, {"noise": 0.01}, "times the given noise"),
        (np.random.default_rng(0).random((300, 2)), {}, "almost as widely as they spread"),
    ],
)
def test_says_why_to_doubt_a_fit(X, options, note):
    assert note in repr(fit_relation(X, CIRCLE, **XY, **options))


def test_says_when_the_solver_stops_short(monkeypatch):
    monkeypatch.setattr(nonlinear, "_MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning):
        assert "did not converge" in fit_relation(RING, CIRCLE, start={"a": 0, "b": 0, "r": 1}, **XY).notes[0]


def test_takes_a_table_as_it_is():
    frame = pd.DataFrame({"label": "p", "y": RING[:, 1], "other": np.nan, "x": RING[:, 0]})
    frame.loc[0, "x"] = np.nan
    fit = fit_relation(frame, CIRCLE, noise={"x": 0.05, "y": 0.05})
    assert fit.parameters == pytest.approx(fit_relation(RING[1:], CIRCLE, **XY).parameters)
    assert np.flatnonzero(np.isnan(fit.distances(frame[["x", "y"]]))).tolist() == [0]
    with pytest.raises(ValueError, match="'x' is missing"):
        fit.distances(frame[["y"]])
    with pytest.raises(ValueError, match="'label', which is no column of numbers"):
        fit_relation(frame, x - a * sympy.Symbol("label"))


@pytest.mark.parametrize(
    ("equation", "options", "message"),
    [
        ("x + a", XY, "Text is never parsed"),
        (CIRCLE, {}, "the columns are x1, x2"),
        (x + y, XY, "no parameter"),
        (sympy.gamma(x) - a, XY, "holds gamma"),
        (sympy.Function("sin")(x) - a, XY, "holds sin"),
        (sympy.log(-1 - x**2) - a, XY, "no finite value"),
        (CIRCLE, {"start": {"q": 1}, **XY}, "the parameters are a, b, r"),
        (CIRCLE, {"start": {"a": math.nan}, **XY}, "finite number"),
        (CIRCLE, {"start": [1, 2, 3], **XY}, "must be a dict"),
        (CIRCLE, {"noise": 0, **XY}, "noise is 0"),
        (x * sum(sympy.symbols("p:31")), XY, "over the limit of 30"),
    ],
)
def test_bad_arguments(equation, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit_relation(RING, equation, **options)


def test_too_few_rows():
    with pytest.raises(ValueError, match="2 complete rows cannot determine 3 parameters"):
        fit_relation(RING[:2], CIRCLE, **XY)
