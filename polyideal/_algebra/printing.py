"""Polynomials as a person would write them, in any notation."""

import math
import sys
from collections.abc import Callable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from itertools import compress

import numpy as np

from polyideal._algebra.notation import TEXT, Notation
from polyideal._algebra.symbolic import Coefficients
from polyideal._algebra.terms import Term, Word, to_word

DIGITS = 4


def format_term(term: Term, names: Sequence[str], notation: Notation = TEXT) -> str:
    """
    >>> format_term((2, 0, 1), "xyz"), format_term((0, 0), "xy")
    ('x^2*z', '1')
    """
    return notation.times.join(format_factors(to_word(term), names, notation)) or "1"


def format_factors(word: Word, names: Sequence[str], notation: Notation) -> list[str]:
    factors = []
    for variable in dict.fromkeys(word):
        base, power = notation.name(names[variable]), word.count(variable)
        if power > 1 and names[variable].endswith("'"):
            base = f"({base})"
        factors.append(base if power == 1 else notation.power(base, str(power)))
    return factors


def format_number(value: float | Fraction, digits: int | None = DIGITS, notation: Notation = TEXT) -> str:
    """A number to `digits` significant digits, or as an exact fraction if that is None.

    >>> [format_number(value) for value in (0.99996, 12345.6, 5e-5, 2.5e9)]
    ['1', '12350', '5e-05', '2.5e+09']
    >>> format_number(Fraction(2, 49), None)
    '2/49'
    """
    top, bottom = value.as_integer_ratio()
    if digits is None:
        # Decimal prints whole numbers of any length, which str refuses.
        above, below = Decimal(top), Decimal(bottom)
        return f"{above}" if bottom == 1 else notation.fraction(f"{above}", f"{below}")
    context = Context(prec=digits)
    rounded = context.divide(Decimal(top), Decimal(bottom)).normalize(context)
    power = rounded.adjusted()
    if -DIGITS <= power < max(6, digits):
        return f"{rounded:f}"
    mantissa = f"{rounded.scaleb(-power, context):f}"
    return notation.scientific(mantissa, power)


def format_polynomial(
    polynomial: Coefficients,
    names: Sequence[str],
    *,
    key: Callable[[Term], tuple[int, ...]] = lambda term: (sum(term), *term),
    digits: int | None = DIGITS,
    notation: Notation = TEXT,
    most: int | None = None,
) -> str:
    """Write the terms in descending order of `key`. After `most` of them, only count the rest.

    >>> format_polynomial({(0, 0): -1.00061, (2, 0): 1.0, (0, 2): 0.998}, "xy")
    'x^2 + 0.998*y^2 - 1.001'
    """
    terms = sorted((term for term, value in polynomial.items() if value), key=key, reverse=True)
    descending = [(to_word(term), polynomial[term]) for term in terms]
    return format_sum(descending, names, digits=digits, notation=notation, most=most)


def format_sum(
    terms: Sequence[tuple[Word, float | Fraction]],
    names: Sequence[str],
    *,
    digits: int | None,
    notation: Notation,
    most: int | None,
) -> str:
    """As `format_polynomial`, for pairs of a word and its coefficient that are in order already."""
    text = ""
    for word, value in terms[:most]:
        number = format_number(-value if value < 0 else value, digits, notation)
        factors = [number] if number != "1" or not word else []
        factors += format_factors(word, names, notation)
        signs = (" + ", f" {notation.minus} ") if text else ("", notation.minus)
        text += signs[int(value < 0)] + notation.times.join(factors)
    if most is not None and len(terms) > most:
        rest = count_of(len(terms) - most, "more term")
        text += f" + {notation.ellipsis}" + notation.words(f" ({rest})")
    return text or "0"


def digits_for(leading_term: Term, low: np.ndarray, high: np.ndarray) -> int:
    """The number of digits to print, so that an equation stays true in the box from `low` to `high`.

    Far from the origin the terms of an equation nearly cancel, so more digits are needed there.
    """
    lost = 0.0
    for variable in compress(range(len(low)), leading_term):
        least, most = float(low[variable]), float(high[variable])
        if most > least:
            ratio = max(abs(least), abs(most)) / min(most - least, sys.float_info.max)
            lost += leading_term[variable] * math.log10(ratio)
    return min(sys.float_info.dig, DIGITS + max(0, round(lost)))


def count_of(count: int, noun: str) -> str:
    """
    >>> count_of(1, "point"), count_of(2000, "point")
    ('1 point', '2,000 points')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
