"""The numbers that people put in formulas: simple fractions, but also 1/6, 10000 and 2.54."""

import math
from fractions import Fraction

from polyideal._fitting.fractions import FRACTION_SIGMAS, simple_fraction

_CHANCE = 0.05  # the largest chance of lying so near a short decimal, or the inverse of a whole number


def round_number(value: float, error: float, sharpness: float = 1.0) -> Fraction | None:
    """A simple fraction, the inverse of a whole number, or a short decimal, that lies within the error.

    The result is None unless such a number is unlikely to lie so near `value` by chance. A caller that
    goes on to test the number `sharpness` times more finely than `error` leaves that much less to chance.

    >>> [str(round_number(value, 2e-5 * value)) for value in (0.16667, 9999.5, 0.0025401, 133408.0)]
    ['1/6', '10000', '127/50000', 'None']
    """
    width = FRACTION_SIGMAS * error + 1e-13 * abs(value)
    if not width < abs(value) / 4 or not 1e-100 < abs(value) < 1e100:
        return None
    if fraction := simple_fraction(value, error):
        return fraction
    chance = _CHANCE * sharpness
    if abs(value) < 1 and abs(1 / round(1 / value) - value) <= width < chance * value**2:
        return Fraction(1, round(1 / value))
    for digits in range(9):
        step = Fraction(10) ** (math.floor(math.log10(abs(value) + width)) - digits)
        nearest = round(Fraction(value) / step) * step
        if abs(nearest - value) <= width < chance * step * (1 / digits if digits else 4):
            return nearest
    return None
