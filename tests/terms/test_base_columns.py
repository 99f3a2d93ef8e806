import numpy as np
import pytest
import sympy

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.expressions import Product, evaluate, sum_of
from polyideal._terms.base_columns import FUNCTION_NAMES, base_columns, read_functions
from polyideal._terms.families import Argument

X = np.random.default_rng(0).uniform([1, -50], [3, 50], (40, 2))


def test_functions_are_named_or_given_as_sympy_functions():
    assert read_functions([sympy.Abs, sympy.sqrt, "sin"]) == ("sin", "abs", "sqrt")
    with pytest.raises(ValueError, match="'gamma' is not known"):
        read_functions([sympy.gamma])
    with pytest.raises(TypeError, match="or a list"):
        read_functions("sin")


def test_only_columns_that_are_defined_and_new_are_listed():
    texts = [format_expression(column, "ab") for column in base_columns(X, ["cos", "exp", "log", "abs"])]
    assert texts == ["cos(a)", "cos(b)", "cos(a - b)", "exp(a)", "log(a)", "abs(b)"]


def test_a_grid_holds_the_values_of_its_members():
    with np.errstate(all="ignore"):
        argument = Argument(((0, -1), (1, 1)), X, FUNCTION_NAMES)
        grid = argument.grids[0]
    assert len(grid.members) > 30
    for member, logarithms in zip(grid.members, grid.values, strict=True):
        values = evaluate(sum_of(Product(1, ((argument.member(*member), 1),))), X)
        np.testing.assert_allclose(np.log(np.abs(values)), logarithms, atol=1e-9)
