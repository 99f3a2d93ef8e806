"""Replace an expression's fitted constants by fractions and multiples of π, where their errors allow."""

from fractions import Fraction
from typing import Any

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expressions import PI, Call, Power, Product, Sum, evaluate, reduced, sum_of
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.fractions import round_to_fractions, simple_fraction

_TWO_PI = Call("", sum_of(Product(2, ((PI, 1),))))
_UNITS: tuple[Power, ...] = (
    *((PI, exponent) for exponent in (1, -1, 2, -2)),
    *((base, Fraction(sign, 2)) for base in (_TWO_PI, PI) for sign in (1, -1)),
)


def with_exact_constants(expression: Sum, error_factor: np.ndarray) -> tuple[Sum, np.ndarray]:
    """The expression, and the error factor of the constants that are left, which move as their errors say."""
    values = np.array(expressions.constants(expression))
    if not len(values):
        return expression, error_factor
    (estimate,), rationals = round_to_fractions([Estimate(tuple(values), values, error_factor)])
    exact: dict[int, Any] = {place: reduced(value) for place, value in enumerate(rationals) if value}
    numbered = expressions.with_constants(expression, map(float, range(len(values))))
    exponents = {int(e) for _, e in expressions.all_powers(numbered) if isinstance(e, float)}
    for place in sorted(set(range(len(values))) - exponents - exact.keys()):
        if multiple := _multiple_of_pi(estimate.coefficients[place], estimate.standard_errors[place]):
            exact[place], wanted = multiple, float(evaluate(sum_of(multiple), np.empty(0)))
            estimate = estimate.given(estimate.constraint(np.eye(len(values))[[place]], wanted))

    numbers = (exact.get(place, value) for place, value in enumerate(estimate.coefficients.tolist()))
    return expressions.substituted(expression, numbers), np.delete(estimate.error_factor, list(exact), axis=0)


def _multiple_of_pi(value: float, error: float) -> Product | None:
    """Each unit is one more chance of a coincidence, so the fraction must stay simple at a wider error."""
    for unit in _UNITS:
        size = float(evaluate(sum_of(Product(1, (unit,))), np.empty(0)))
        fraction = simple_fraction(value / size, error / size)
        if fraction and fraction == simple_fraction(value / size, len(_UNITS) / 2 * error / size):
            return Product(reduced(fraction), (unit,))
    return None
