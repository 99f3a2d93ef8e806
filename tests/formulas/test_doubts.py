from fractions import Fraction

import numpy as np
import pytest

from polyideal._algebra.expressions import Call, Product, Sum, constants, sum_of
from polyideal._fitting.estimate import Estimate
from polyideal._formulas.doubts import doubts_of_fit, doubts_of_form
from polyideal._formulas.full_fit import Data, FullFit

X = np.linspace(1, 5, 200)[:, None]
NOISE = np.random.default_rng(0).normal(size=200)


def power(exponent=1):
    return Product(2.0, ((0, exponent),))


def call(name, *terms, exponent=1):
    return Product(2.0, ((Call(name, Sum(terms)), exponent),))


def doubts(*terms, error=0.01, exact=False):
    values = np.array(constants(Sum(terms)))
    estimate = Estimate(tuple(range(len(values))), values, np.diag(error * values))
    return " ".join(doubts_of_form(Sum(terms), estimate, X, exact))


@pytest.mark.parametrize(
    ("terms", "flexible"),
    [
        ((Product(1.0), call("exp", power()), call("exp", power())), False),
        ((Product(1.0), call("exp", power()), call("cos", power())), True),
        ((call("exp", power()), call("exp", power()), call("exp", power())), True),
        ((power(0.71),), False),
        ((power(Fraction(3, 2)), call("exp", power())), False),
        ((power(Fraction(7, 2)), call("exp", power())), True),
        ((power(), call("", Product(1), power(), exponent=-2)), False),
        ((power(), call("", Product(1), power(), exponent=-9)), True),
    ],
)
def test_a_flexible_form_is_doubtful_unless_it_is_exact(terms, flexible):
    assert ("flexible" in doubts(*terms)) == flexible
    assert not doubts(*terms, exact=True)


def test_a_constant_with_a_large_error_is_a_doubt():
    assert "hardly fix the constant 2" in doubts(power(), error=0.2)


@pytest.mark.parametrize(
    ("errors", "words"),
    [(5 * NOISE, "nearly as large"), (NOISE * np.where(np.arange(200) % 3, 0.01, 50), "fails on 3")],
)
def test_large_errors_are_a_doubt(errors, words):
    fit = FullFit(Data.scaled(X, 2 * X[:, 0] + errors), sum_of(power()))
    assert words in " ".join(doubts_of_fit(fit))
