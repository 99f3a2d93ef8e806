"""The core on its own: it names the errors that were planted, and its prior is a distribution."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from polyideal._algebra.expressions import Call, Product, Sum
from polyideal._evidence.likelihood import fit_errors
from polyideal._evidence.prior import Prior
from polyideal._evidence.residuals import Residuals

RNG = np.random.default_rng(0)
TRUE = 2.3 * RNG.uniform(1, 30, 2000)
NOISE = RNG.normal(size=2000)


def errors_of(y, **options):
    return fit_errors(Residuals.of_target(y, TRUE, 0, **options))


@pytest.mark.parametrize(
    ("y", "kind", "additive", "relative"),
    [
        (TRUE, "exact", 0, 0),
        (TRUE.round(1), "rounding", 0, 0),
        (TRUE + 0.5 * NOISE, "additive", 0.5, 0),
        ((TRUE + 0.03 * NOISE).round(1), "additive", 0.03, 0),
        (TRUE * (1 + 0.03 * NOISE), "relative", 0, 0.03),
        (TRUE + np.hypot(0.5, 0.03 * TRUE) * NOISE, "relative", 0.5, 0.03),
    ],
)
def test_the_planted_errors_are_named(y, kind, additive, relative):
    fit = errors_of(y)
    assert fit.model.kind == kind and not fit.strays.any()
    assert [*fit.model.additive, *fit.model.relative] == pytest.approx([additive, relative], rel=0.25)


def test_heavy_tails_are_told_from_stray_rows():
    assert errors_of(TRUE + np.random.default_rng(1).standard_t(3, 2000)).model.degrees_of_freedom < 5
    wrong = np.arange(2000) % 5 == 0
    fit = errors_of(TRUE + np.where(wrong, 30 * np.sign(NOISE) + NOISE, 0.5 * NOISE))
    assert np.isinf(fit.model.degrees_of_freedom) and fit.strays[wrong].all()
    assert fit.strays[~wrong].mean() < 0.01


def test_given_errors_stand_unless_the_rows_exceed_them():
    sigma = np.linspace(0.1, 2, 2000)
    fit = errors_of(TRUE + sigma * NOISE, given=sigma)
    assert fit.chi_square == pytest.approx(NOISE @ NOISE) and fit.excess == 1
    assert errors_of(TRUE + 3 * sigma * NOISE, given=sigma).excess == pytest.approx(3, rel=0.15)


def test_the_chances_of_many_expressions_sum_to_less_than_one():
    prior, exponents = Prior(rows=1, columns=1), [0, 1, -1, 2, -2, 3, Fraction(1, 2)]
    monomials = [((0, exponent),) if exponent else () for exponent in exponents]
    terms = [Product(value, powers) for value in (2.0, 1, -1, 2) for powers in monomials]
    sums = [Sum(each) for count in (1, 2, 3) for each in itertools.combinations(terms, count)]
    calls = [(Call(name, each), 1) for each in sums[:400] for name in ("sin", "exp", "log")]
    sums += [Sum((Product(value, (call,)),)) for call in calls for value in (2.0, 1, -1)]
    assert 0.1 < sum(math.exp(-prior.of(each)) for each in sums) < 1
