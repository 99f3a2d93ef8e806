"""How freely a form could have been bent to the data, judged from the form alone."""

from itertools import combinations

import numpy as np

from polyideal._algebra.expressions import Call, Number, Sum, all_powers, constants
from polyideal._evidence.conventions import MAX_FITTED_TERMS, MAX_FREE_NUMBERS
from polyideal._evidence.prior import is_plain


def has_plain_numbers(expression: Sum) -> bool:
    """Whether it has no fitted constant, its coefficients are like 3, 1/2 or 100, and its powers are low."""
    is_low = all(abs(float(exponent)) <= 4 for _, exponent in all_powers(expression))
    return (
        is_low and not constants(expression) and all(is_plain(term.coefficient) for term in expression.terms)
    )


def is_elementary(expression: Sum) -> bool:
    """Whether it is a sum of columns, or equates two products, with plain numbers beside a constant term."""
    terms = [term for term in expression.terms if term.powers]
    is_sum = all([exponent for _, exponent in term.powers] == [1] for term in terms)
    return (is_sum or len(expression.terms) <= 2) and has_plain_numbers(Sum(tuple(terms)))


def is_flexible(expression: Sum) -> bool:
    """Whether it can follow almost any smooth function, so that fitting one well says little of its form.

    That is so for a series with fitted numbers, and for functions with many free numbers. An unusual
    exponent counts as a free number, and so does a mixture of different functions.
    """
    powers = list(all_powers(expression))
    unusual = sum(_is_unusual(*power) for power in powers)
    calls = [base.function for base, _ in powers if isinstance(base, Call)]
    is_mixed = len({name.replace("cos", "sin") for name in calls if name}) > 1
    if calls and len(constants(expression)) + unusual + is_mixed > MAX_FREE_NUMBERS:
        return True
    return bool(unusual and len(expression.terms) + len(calls) > 2) or _has_series(expression)


def bends_freely(polynomial: Sum, is_crowded: bool) -> bool:
    """Whether a polynomial has the free constants to follow an arc of another curve.

    Those of its lower degrees only place it, if its top degree is a plain form such as that of a circle.
    But where it `is_crowded` by other polynomials within the noise, one of them is likely to look plain.
    """
    degrees = [sum(exponent for _, exponent in term.powers) for term in polynomial.terms]
    top = [
        term.coefficient for term, own in zip(polynomial.terms, degrees, strict=True) if own == max(degrees)
    ]
    plain = sum(map(is_plain, top))
    is_placed = plain > max(2, len(top) - 2) if max(degrees) > 2 else len(top) > 1 and {*top} == {1}
    return len(constants(polynomial)) > 1 and (is_crowded or not is_placed)


def _is_unusual(base: int | Call, exponent: Number) -> bool:
    """Any exponent but a whole number, 1/2 or 3/2; or a power of a bracket so high that it imitates exp."""
    if isinstance(exponent, float) or not isinstance(exponent, int) and abs(2 * exponent) not in (1, 3):
        return True
    return isinstance(base, Call) and abs(float(exponent)) > 4


def _has_series(expression: Sum) -> bool:
    """Whether four of its terms are powers of one thing, and at least three have fitted numbers."""
    terms = [dict(term.powers) for term in expression.terms]
    fitted = np.array([isinstance(term.coefficient, float) for term in expression.terms])
    if len(terms) < 4 or fitted.sum() < 3:
        return False
    if fitted.sum() > MAX_FITTED_TERMS:
        return True  # so many follow anything, whatever their powers
    bases = list({base: None for term in terms for base in term})
    exponents = np.array([[float(term.get(base, 0)) for base in bases] for term in terms])
    for first, second in combinations(exponents, 2):
        step, offsets = second - first, exponents - first
        on_line = np.isclose((offsets @ step) ** 2, np.sum(offsets**2, axis=1) * (step @ step))
        if on_line.sum() > 3 and fitted[on_line].sum() > 2 and step.any():
            return True
    return False
