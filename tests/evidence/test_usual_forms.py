from itertools import combinations_with_replacement, product

import numpy as np
import pytest
import sympy

from polyideal._algebra.expressions import Call, Product, Sum, constants, evaluate, sum_of
from polyideal._evidence.prior import Prior
from polyideal._evidence.usual_forms import USUAL_FORMS, usual_form
from polyideal._search.generation import Problem
from polyideal._search.generation.normal_form import normal_form

VALUES = {
    "a": 2.1,
    "b": -0.4,
    "d": 0.7,
    "c": 1.6,
    "k": -0.8,
    "r": 0.3,
    "s": 1.9,
    "K": 2.5,
    "m": 1.2,
    "w": 0.9,
    "n": 1.7,
}
X = np.random.default_rng(0).uniform([4, 0.5, 0.5], [6, 4, 4], (20, 3))


@pytest.mark.parametrize("form", USUAL_FORMS, ids=lambda form: form.name)
def test_a_form_has_the_values_of_its_text_and_is_known_as_a_search_writes_it(form):
    tree = form.expression(VALUES, (2, 0))
    function = sympy.lambdify(sympy.symbols("x y"), sympy.parse_expr(form.formula, dict(VALUES)))
    np.testing.assert_allclose(evaluate(tree, X), function(X[:, 2], X[:, 0]))
    for rows in [X - [5, 2, 2]] if "abs" in form.formula else [X, np.vstack([X, np.zeros(3)])]:
        normal = normal_form(tree, Problem(rows, rows[:, 0]))
        assert usual_form(normal) is form
        assert len(constants(normal)) == len(form.letters)


def test_a_usual_factor_is_cheaper_than_its_like():
    def coupled(sign):
        wave = Call("sin", sum_of(Product(1, ((0, 1),)), Product(sign, ((1, 1),))))
        return Prior(100, 3).of(sum_of(Product(0.5), Product(2.0, ((2, 1), (wave, 1)))))

    assert coupled(-1) < coupled(1) - 2


def test_the_chances_of_many_short_expressions_sum_to_less_than_one():
    prior, coefficients = Prior(rows=2, columns=1), (1, -1, 0.5)
    monomials = [(), *(((0, exponent),) for exponent in (1, -1, 2))]
    plain = [Product(*each) for each in product(coefficients, monomials)]
    sums = [Sum(terms) for count in (1, 2) for terms in combinations_with_replacement(plain, count)]
    calls = [(Call(name, inside), 1) for name in ("exp", "sin", "log") for inside in sums[: len(plain)]]
    calls += [(Call("", inside), -1) for inside in sums[len(plain) :]]
    terms = [Product(c, (*powers, call)) for c, powers in plain for call in calls]
    expressions = [*sums, *map(sum_of, terms), *(sum_of(Product(0.5), term) for term in terms)]
    assert 0.1 < sum(np.exp(-prior.of(expression)) for expression in expressions) < 1
