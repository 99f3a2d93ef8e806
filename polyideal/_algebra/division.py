"""Division of a polynomial by several."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from polyideal._algebra.orders import TermOrder
from polyideal._algebra.terms import Term, divides, product, quotient


def remainder(
    polynomial: Mapping[Term, Fraction],
    leading_terms: Sequence[Term],
    divisor: Callable[[Term], Mapping[Term, Fraction]],
    order: TermOrder,
    tolerance: float = 0.0,
) -> dict[Term, Fraction]:
    """Subtract multiples of the divisors until no term is a multiple of a leading term, and return the rest.

    `divisor(lead)` gives the polynomial that has one of the `leading_terms`. A coefficient that a
    subtraction shrinks to `tolerance` times its size counts as zero.
    """
    pending, left = dict(polynomial), {}
    relative_tolerance = Fraction(tolerance)
    while pending:
        term = max(pending, key=order.key)
        coefficient = pending.pop(term)
        lead = next((lead for lead in leading_terms if divides(lead, term)), None)
        if lead is None:
            left[term] = coefficient
            continue
        generator = divisor(lead)
        multiple, factor = quotient(term, lead), coefficient / generator[lead]
        if tolerance:  # only a float's worth of digits is meaningful, and exact ones would pile up
            factor = _rounded(factor)
        for other, value in generator.items():
            if other != lead:
                target = product(other, multiple)
                before = pending.pop(target, Fraction(0))
                after = before - factor * value
                if abs(after) > relative_tolerance * abs(before):
                    pending[target] = after
    return left


def _rounded(value: Fraction) -> Fraction:
    """Round to 64 significant bits. Unlike a float, the result cannot overflow."""
    unit = Fraction(2) ** (value.numerator.bit_length() - value.denominator.bit_length() - 64)
    return round(value / unit) * unit
