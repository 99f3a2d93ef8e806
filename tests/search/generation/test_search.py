from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.expressions import Call, Product, Sum, as_polynomial, constants, evaluate, sum_of
from polyideal._search.generation import (
    Forms,
    Problem,
    Search,
    fit_constants,
    same_function,
    with_unit_constants,
)
from polyideal._search.generation.customary_form import as_written
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.normal_form import normal_form

RNG = np.random.default_rng(0)
X = RNG.uniform([1, 1, 1, -2, 0], [5, 5, 5, 2, 3], (200, 5))
X[:40, 4] = 0
NOISE = RNG.normal(size=200)
a, b, c, signed, zeros = X.T


def search(problem, forms, steps):
    found = Search(problem, forms)
    found.run(steps)
    return with_unit_constants(problem, found.ranked()[0].expression)


def exponential(size, rate):
    return Product(size, ((Call("exp", sum_of(Product(rate, ((0, 1),)))), 1),))


@pytest.mark.parametrize(
    ("y", "terms"),
    [
        (a * b / c + b * signed**2, {(1, 1, -1, 0, 0), (0, 1, 0, 2, 0)}),
        (a * zeros - signed + 3, {(1, 0, 0, 0, 1), (0, 0, 0, 1, 0), (0, 0, 0, 0, 0)}),
    ],
)
def test_a_flat_search_finds_whole_exponents(y, terms):
    best = search(Problem(X, y + 0.02 * NOISE), Forms(families=False), steps=40)
    assert set(as_polynomial(best.expression, 5)) == terms


def test_the_target_may_be_a_linear_map_of_the_values():
    averages = np.kron(np.eye(100), [0.5, 0.5])
    problem = Problem(X[:, :2], averages @ (-np.sin(a) - 0.2 * b) + 1e-3 * NOISE[:100], transform=averages)
    best = search(problem, Forms(("sin", "cos")), steps=150)
    assert sorted(constants(best.expression)) == pytest.approx([-1, -0.2], rel=0.01)


def test_constants_agree_with_scipy():
    y = 3 * np.exp(-0.7 * a) + 0.5 * b**1.3 + 0.01 * NOISE
    wanted, _ = curve_fit(lambda _, p, q, r, s: p * np.exp(q * a) + r * b**s, None, y, [3, -0.7, 0.5, 1.3])
    problem = Problem(X, y)
    fit = fit_constants(problem, sum_of(exponential(1.0, -0.3), Product(1.0, ((1, 1.0),))))
    np.testing.assert_allclose(constants(fit.expression), wanted, rtol=1e-4)


def test_an_exponential_far_from_the_origin_is_fitted_in_few_iterations():
    years = np.linspace(1800, 2000, 30)[:, None]
    logistic = lambda m, k: Call("", sum_of(Product(1), exponential(np.exp(-k * m), k)))  # noqa: E731
    y = evaluate(sum_of(Product(300.0, ((logistic(1930, -0.03), -1),))), years)
    fit = fit_constants(Problem(years, y), sum_of(Product(1.0, ((logistic(1900, -0.05), -1),))), 12)
    assert constants(fit.expression)[::2] == pytest.approx([300, -0.03])


def test_a_predicted_gain_is_that_of_least_squares():
    y, column = a * b + NOISE, (b * c)[None]
    model = ConstantsFit(Problem(X, y), sum_of(Product(1.0), Product(1.0, ((0, 1),))), 1).linearization
    gain, size = model.gains(column, column**2, 1.0)
    wanted, squares = np.linalg.lstsq(np.column_stack([column[0], a, a**0]), y)[:2]
    assert (size[0], model.squares - gain[0]) == pytest.approx((wanted[0], squares[0]))


def test_an_identity_gives_the_same_function_and_a_near_miss_does_not():
    def wave(name, exponent):
        return Product(1.0, ((Call(name, sum_of(Product(2.0 / exponent, ((0, 1),)))), exponent),))

    problem = Problem(X, a)
    assert same_function(problem, sum_of(wave("sin", 2)), sum_of(Product(1.0), wave("cos", 1)))
    assert not same_function(problem, sum_of(wave("sin", 2)), sum_of(Product(1.0), wave("sin", 1)))


def column(place, size=1, exponent=1):
    return Product(size, ((place, exponent),))


def call(name, *terms, exponent=1):
    return Call(name, Sum(terms)), exponent


def test_the_exponential_of_a_logarithm_is_a_power():
    written = sum_of(Product(2.0, (call("exp", Product(0.7, (call("log", column(0)),))),)))
    assert normal_form(written, Problem(X, a)) == sum_of(column(0, 2.0, 0.7))


def test_a_series_that_imitates_an_exponential_leads_to_it():
    t = np.linspace(0.05, 8, 100)[:, None]
    truth = sum_of(Product(2.0), exponential(5.0, -0.6))
    problem = Problem(t, evaluate(truth, t) + 1e-3 * NOISE[:100])
    powers = sum_of(*(column(0, 1.0, Fraction(k, 2)) for k in (-1, 1, 3, 5)), column(0, 1.0), Product(1.0))
    found = Search(problem, Forms(("exp",)), fresh=False)
    found.expand(fit_constants(problem, powers).expression)
    assert sorted(constants(found.ranked()[0].expression)) == pytest.approx([-0.6, 2, 5], rel=0.01)


def test_making_constants_exact_ends_though_the_normal_form_frees_one_again():
    first, second = (call("", column(i), column(j, -1.0), exponent=2) for i, j in ((0, 1), (2, 3)))
    slight = call("", Product(1), Product(3e-4, ((2, 1), (3, -1))), exponent=Fraction(-1, 2))
    root = call("", Product(1, (first,)), Product(1.0, (second, slight)), exponent=Fraction(1, 2))
    expression, rows = sum_of(Product(1.0, (root,))), np.random.default_rng(1).uniform(1, 5, (200, 4))
    fit = with_unit_constants(Problem(rows, evaluate(expression, rows) + 1e-3 * NOISE), expression)
    assert len(constants(fit.expression)) < len(constants(expression))


DECAY = call("exp", column(2, -1))


@pytest.mark.parametrize(
    ("terms", "text"),
    [
        ((Product(2.0, (call("", Product(1), column(0, 4.0, -1), exponent=-1),)),), "2*a/(4 + a)"),
        (
            (Product(2.0, (call("", Product(1), Product(3.0, ((0, -1), (1, -1))), exponent=-1),)),),
            "2*a*b/(3 + a*b)",
        ),
        ((Product(3.0, (call("abs", Product(1), column(0, -0.5)),)),), "1.5*abs(2 - a)"),
        ((column(0), Product(1, ((1, 1), DECAY)), Product(-1, ((0, 1), DECAY))), "a + exp(-c)*(b - a)"),
    ],
)
def test_a_form_is_written_as_is_customary(terms, text):
    assert format_expression(as_written(Sum(terms)), "abc") == text


def sums(bases):
    exponents = st.sampled_from([1, 1, -1, 2, -2, Fraction(1, 2), Fraction(-3, 2), 0.7])
    powers = st.lists(st.tuples(bases, exponents), max_size=3).map(tuple)
    terms = st.builds(Product, st.sampled_from([1, -1, 0.3, -0.6, 2.5, 20.0]), powers)
    return st.lists(terms, min_size=1, max_size=3).map(lambda terms: Sum(tuple(terms)))


COLUMNS = st.integers(0, 3)
CALLS = st.builds(
    Call, st.sampled_from(["", "", "", "sin", "cos", "exp", "tanh", "abs", "log"]), sums(COLUMNS)
)


@given(sums(COLUMNS | CALLS))
def test_rewriting_keeps_the_values(expression):
    before = evaluate(expression, X)
    if np.abs(before).max() < 1e6:
        with np.errstate(all="ignore"):
            normal = normal_form(expression, Problem(X, a))
        for rewritten in (normal, as_written(normal)):
            np.testing.assert_allclose(evaluate(rewritten, X), before, rtol=1e-5, atol=1e-6)


def test_two_constants_that_free_each_other_do_not_alternate_for_ever():
    rows = np.linspace(-6, 1.5, 120)[:, None]
    inside = Sum((Product(-5e-9, ((0, 2),)), Product(1, ((0, 1),))))
    expression = Sum((Product(273.15), Product(1.0, ((Call("exp", inside), 1),))))
    target = 273.15 + np.exp(rows[:, 0]) + 1e-7 * np.random.default_rng(1).normal(size=len(rows))
    fit = with_unit_constants(Problem(rows, target), expression)
    assert evaluate(fit.expression, rows) == pytest.approx(target, abs=1e-6)
