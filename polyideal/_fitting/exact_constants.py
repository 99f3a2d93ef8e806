"""Replace an expression's fitted constants by fractions and multiples of π, where their errors allow."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from polyideal._algebra.expressions import (
    PI,
    Call,
    Number,
    Power,
    Product,
    Sum,
    constants,
    evaluate,
    reduced,
    sum_of,
)
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.fractions import round_to_fractions, simple_fraction

_TWO_PI = Call("", sum_of(Product(2, ((PI, 1),))))
_UNITS: tuple[Power, ...] = (
    *((PI, exponent) for exponent in (1, -1, 2, -2)),
    *((base, Fraction(sign, 2)) for base in (_TWO_PI, PI) for sign in (1, -1)),
)
_Exact = tuple[Number, tuple[Power, ...]]  # a coefficient, and the power of π that it multiplies


def with_exact_constants(expression: Sum, error_factor: np.ndarray) -> tuple[Sum, np.ndarray]:
    """The expression, and the error factor of the constants that are left, which move as their errors say."""
    values = np.array(constants(expression))
    if not len(values):
        return expression, error_factor
    # A term that the search kept is not zero, however large its error is.
    known = tuple(
        Fraction(0) if simple_fraction(v, e) == 0 else None
        for v, e in zip(values, np.hypot.reduce(error_factor, axis=1), strict=True)
    )
    (estimate,), rationals = round_to_fractions([Estimate(tuple(values), values, error_factor)], known)
    exact: dict[int, _Exact] = {place: (reduced(value), ()) for place, value in enumerate(rationals) if value}
    for place, is_coefficient in enumerate(_are_coefficients(expression)):
        value, error = estimate.coefficients[place], estimate.standard_errors[place]
        if place not in exact and is_coefficient and (multiple := _multiple_of_pi(value, error)):
            exact[place] = multiple
            wanted = float(evaluate(sum_of(Product(*multiple)), np.empty(0)))
            estimate = estimate.given(estimate.constraint(np.eye(len(values))[[place]], wanted))
    numbers = [exact.get(place, (value, ())) for place, value in enumerate(estimate.coefficients.tolist())]
    left = [place for place in range(len(values)) if place not in exact]
    return _substituted(expression, iter(numbers)), estimate.error_factor[left]


def _multiple_of_pi(value: float, error: float) -> _Exact | None:
    """Each unit is one more chance of a coincidence, so the fraction must stay simple at a wider error."""
    for unit in _UNITS:
        size = float(evaluate(sum_of(Product(1, (unit,))), np.empty(0)))
        fraction = simple_fraction(value / size, error / size)
        if fraction and fraction == simple_fraction(value / size, len(_UNITS) / 2 * error / size):
            return reduced(fraction), (unit,)
    return None


def _are_coefficients(expression: Sum) -> Iterator[bool]:
    """For each fitted constant in turn, whether it is a coefficient rather than an exponent."""
    for coefficient, powers in expression.terms:
        yield from [True] * isinstance(coefficient, float)
        for base, exponent in powers:
            yield from _are_coefficients(base.argument) if isinstance(base, Call) else ()
            yield from [False] * isinstance(exponent, float)


def _substituted(expression: Sum, numbers: Iterator[_Exact]) -> Sum:
    terms = []
    for coefficient, powers in expression.terms:
        coefficient, unit = next(numbers) if isinstance(coefficient, float) else (coefficient, ())
        factors = list(unit)
        for base, exponent in powers:
            inner = (
                Call(base.function, _substituted(base.argument, numbers)) if isinstance(base, Call) else base
            )
            factors.append((inner, next(numbers)[0] if isinstance(exponent, float) else exponent))
        terms.append(Product(coefficient, tuple(factors)))
    return Sum(tuple(terms))
