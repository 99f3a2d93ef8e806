import pickle
from pathlib import Path

import numpy as np
import pytest
import sympy
from sympy.abc import a, b, r, x, y

from paper_experiments.known_form_catalog import FORMS
from polyideal import fit_relation, load
from polyideal._algebra import expressions
from polyideal._algebra.sympy_equations import read_equation

RING = FORMS["circle"].sample(60, 0)


@pytest.fixture(scope="module")
def fit():
    u, v = sympy.Symbol("<b>"), sympy.Symbol("50%")
    return fit_relation(RING, (u - a) ** 2 + (v - b) ** 2 - r**2, names=["<b>", "50%"])


def test_names_stay_text(fit):
    assert "<b>" not in fit._repr_html_()
    assert r"50\%" in fit.to_latex()
    assert "±" in fit.to_text()


def test_distances_are_true_ones_far_from_the_curve(fit):
    a, b, r = fit.parameters.values()
    assert fit.distances([[a + 30, b + 40], [a, b + 1]]) == pytest.approx([50 - r, 1 - r])


def test_saving_keeps_everything(fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    copy = load(tmp_path / "fit.json")
    assert (copy.to_text(), copy.expression) == (fit.to_text(), fit.expression)
    assert copy.standard_errors == fit.standard_errors
    np.testing.assert_array_equal(copy.distances(RING), fit.distances(RING))


def test_the_second_format_opens():
    saved = load(Path(__file__).parents[1] / "saved/v2/fitted_relation.json")
    assert saved.parameters == pytest.approx({"a": 3, "b": -2, "r": 5}, abs=0.03)


def test_the_third_format_opens():
    saved = load(Path(__file__).parents[1] / "saved/v3/fitted_relation.json")
    assert saved.parameters["V"] == pytest.approx({"wild": 100, "mutant": 55}, abs=1.5)
    assert saved.predict([2.0], by=["wild"]) == pytest.approx([50], abs=1)


def test_an_equation_of_many_pieces_is_saved_and_pickled(tmp_path):
    steps = sympy.Piecewise(*((a * step, x < step) for step in range(-2, 9)), (b, True))
    fit = fit_relation(np.c_[np.arange(12.0), np.arange(12.0) ** 2], sympy.Eq(y, steps), names=["x", "y"])
    fit.save(tmp_path / "fit.json")
    assert repr(fit) == repr(load(tmp_path / "fit.json")) == repr(pickle.loads(pickle.dumps(fit)))


def test_plots_the_curve_or_the_distances(fit):
    assert len(fit.plot(RING).collections) == 2
    line = fit_relation(RING[:, 0], x - a, names=["x"]).plot(RING[:, 0]).lines[0]
    assert line.get_ydata() == pytest.approx(RING[:, 0] - RING[:, 0].mean())


@pytest.mark.parametrize(
    "equation",
    [
        sympy.sqrt(x**2 + a) - sympy.pi * y / 3 + sympy.E,
        sympy.tan(a * x) * sympy.cosh(y) ** 2 - sympy.atan(x / a) + sympy.sinh(x) / sympy.sqrt(2),
        sympy.Max(x, a, y) * sympy.Min(x, a) + sympy.erf(x) * sympy.sign(a - x) + sympy.Heaviside(y - a),
        sympy.Piecewise((a, (x < a) | (y > 1)), (x * y, (x >= 1) & (y <= 1)), (0, True)),
        x**a * 2**y - abs(x - a) ** 1.5 + 1 / (x * y + a),
    ],
)
def test_an_equation_keeps_its_values_as_a_tree(equation):
    tree, _, used, parameters, _ = read_equation(equation, ["y", "z", "x"], {})
    assert (used, parameters) == ([0, 2], ["a"])
    expected = float(equation.subs({y: 0.7, x: 1.3, a: 0.4}))
    assert expressions.evaluate(tree, np.array([0.7, 1.3, 0.4])) == pytest.approx(expected)
