import json
from fractions import Fraction

import numpy as np
import pytest
import sympy

from polyideal._algebra import expressions as ex
from polyideal._algebra.expression_printing import factored, format_expression
from polyideal._algebra.expressions import PI, Call, Product, sum_of
from polyideal._algebra.notation import HTML, LATEX

X = np.random.default_rng(0).uniform(0.2, 0.9, (20, 2))
NAMES = ["x", "y"]


def nested(function):
    argument = sum_of(Product(0.3, ((0, 1.3), (1, 2))), Product(Fraction(1, 4)))
    return sum_of(
        Product(2.5, ((1, -1), (Call(function, argument), Fraction(3, 2)))), Product(-1, ((PI, 1),))
    )


@pytest.mark.parametrize("function", [name for name in ex.FUNCTIONS if name != "pi"])
def test_values_and_derivatives_agree_with_sympy(function):
    tree, (x, y) = nested(function), sympy.symbols("x y", positive=True)
    points = X + (2 if function == "log" else 0)
    symbolic = ex.to_sympy(tree, NAMES).subs({sympy.Symbol("x"): x, sympy.Symbol("y"): y})
    wanted = sympy.lambdify([x, y], [symbolic, symbolic.diff(x), symbolic.diff(y)])(*points.T)
    wanted = np.broadcast_arrays(*wanted)  # a derivative may be a constant
    np.testing.assert_allclose(ex.evaluate(tree, points), wanted[0])
    np.testing.assert_allclose(ex.gradient(tree, points).T, wanted[1:])
    for step, slope in zip(1e-6 * np.eye(3), ex.constant_gradient(tree, points).T, strict=True):
        up, down = (ex.with_constants(tree, (ex.constants(tree) + s).tolist()) for s in (step, -step))
        np.testing.assert_allclose((ex.evaluate(up, points) - ex.evaluate(down, points)) / 2e-6, slope, 1e-5)


def test_json_keeps_exact_numbers_apart_from_fitted_ones():
    tree = nested("sin")
    read = ex.from_json(json.loads(json.dumps(ex.to_json(tree))), 2)
    assert read == tree
    assert ex.constants(read) == [2.5, 0.3, 1.3]


@pytest.mark.parametrize(
    "factor", [{"column": 2}, {"column": "0"}, {"function": "eval", "of": []}, {"function": "sin", "of": "x"}]
)
def test_a_damaged_factor_is_refused(factor):
    with pytest.raises(ValueError, match="expression"):
        ex.from_json([{"coefficient": 1.0, "factors": [{**factor, "exponent": [1, 1]}]}], 2)


def test_polynomials_go_there_and_back():
    coefficients = {(2, -1): 3.0, (0, 0): -1.0}
    assert ex.as_polynomial(ex.polynomial(coefficients), 2) == coefficients
    assert ex.as_polynomial(nested(""), 2) is None


def test_each_notation_writes_a_quotient_and_keeps_names_as_text():
    root = Call("", sum_of(Product(-2.0, ((1, 2),)), Product(1)))
    tree = sum_of(Product(Fraction(1, 4), ((0, 1), (PI, -1), (root, Fraction(-1, 2)))))
    assert format_expression(tree, ["a b", "v"]) == "`a b`/(4*pi*sqrt(1 - 2*v^2))"
    assert format_expression(tree, ["x", "v"], LATEX) == r"\frac{x}{4\,\pi\,\sqrt{1 - 2\,v^{2}}}"
    assert "<b>" not in format_expression(tree, ["<b>", "v"], HTML)


def test_shared_factors_stand_once():
    half = Fraction(1, 2)
    tree = sum_of(Product(half, ((0, 1), (1, 2))), Product(-half, ((0, 3),)))
    assert format_expression(factored(tree), NAMES) == "x*(y^2 - x^2)/2"
    np.testing.assert_allclose(ex.evaluate(factored(tree), X), ex.evaluate(tree, X))
