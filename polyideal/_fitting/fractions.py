"""Round estimated coefficients to simple fractions, where their errors make a coincidence unlikely."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from polyideal._fitting.estimate import Estimate

Rationals = tuple[Fraction | None, ...]  # for each coefficient, its exact value if it has one
# A coefficient may be a fraction that lies within this many standard errors. The true one is missed once in
# 2,000 times.
FRACTION_SIGMAS = 3.5
_CHANCE = 0.25  # the largest chance of lying so near a whole number by accident
_ROUND_CHANCE = 0.05  # and so near a short decimal, or the inverse of a whole number
_MOST_DIGITS, _HUGE = 8, 1e100  # people write no longer decimals, and no larger ones
_LARGEST_DENOMINATOR = 1000  # beyond it, a fraction is no easier to read than the decimal
_FLOAT_ERROR = 1e-13  # relative: what a computed coefficient may lose to rounding, however exact the data


def simple_fraction(value: float, error: float) -> Fraction | None:
    """The fraction within the error of `value`, if its denominator q is too small for that to be chance.

    A random number lies within w of a fraction of denominator up to q with a chance of about w q^2. The
    limit on that chance falls as 1 / q^2, so that its sum over all q stays small too.

    >>> simple_fraction(0.4991, 0.001), simple_fraction(1.8769, 0.001)
    (Fraction(1, 2), None)
    """
    width = FRACTION_SIGMAS * error + _FLOAT_ERROR * abs(value)
    largest = min(int(math.sqrt(math.sqrt(_CHANCE / (width + 1 / _HUGE)))), _LARGEST_DENOMINATOR)
    if not largest:
        return None
    fraction = Fraction(value).limit_denominator(largest)
    return fraction if abs(fraction - value) <= width else None


def round_number(value: float, error: float, sharpness: float = 1.0) -> Fraction | None:
    """A simple fraction, the inverse of a whole number, or a short decimal, that lies within the error.

    The result is None unless such a number is unlikely to lie so near `value` by chance. A caller that
    goes on to test the number `sharpness` times more finely than `error` leaves that much less to chance.

    >>> [str(round_number(value, 2e-5 * value)) for value in (0.16667, 9999.5, 0.0025401, 133408.0)]
    ['1/6', '10000', '127/50000', 'None']
    """
    width = FRACTION_SIGMAS * error + _FLOAT_ERROR * abs(value)
    if not width < _CHANCE * abs(value) or not 1 / _HUGE < abs(value) < _HUGE:
        return None
    if fraction := simple_fraction(value, error):
        return fraction
    chance = _ROUND_CHANCE * sharpness
    if abs(value) < 1 and abs(1 / round(1 / value) - value) <= width < chance * value**2:
        return Fraction(1, round(1 / value))
    for digits in range(_MOST_DIGITS + 1):
        step = Fraction(10) ** (math.floor(math.log10(abs(value) + width)) - digits)
        nearest = round(Fraction(value) / step) * step
        if abs(nearest - value) <= width < chance * step / (digits or _CHANCE):
            return nearest
    return None


def round_to_fractions(
    estimates: Sequence[Estimate],
    known: Rationals | None = None,
    rule: Callable[[float, float], Fraction | None] = simple_fraction,
) -> tuple[list[Estimate], Rationals]:
    """Fix the surest coefficient at its fraction, move the others as their covariance says, and repeat.

    The coefficients of the first estimate are rounded, except those that are `known` already. Any further
    estimates share its errors, as the same polynomial in other units does, and move along with it.
    `rule` gives the fraction for a value and its standard error, or None.
    """
    moved, rationals = list(estimates), list(known or [None] * len(estimates[0].terms))
    while True:
        first, errors = moved[0], moved[0].standard_errors
        choices = [
            (errors[place] * fraction.denominator**2, place, fraction)
            for place, exact in enumerate(rationals)
            if exact is None and (fraction := rule(first.coefficients[place], errors[place]))
        ]
        if not choices:
            return moved, tuple(rationals)
        _, place, fraction = min(choices)
        rationals[place] = fraction
        constraint = first.constraint(np.eye(len(rationals))[[place]], float(fraction))
        moved = [estimate.given(constraint) for estimate in moved]
        moved[0].coefficients[place], moved[0].error_factor[place] = fraction, 0
