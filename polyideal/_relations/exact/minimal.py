"""Leave out the laws that follow from the others."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from polyideal._algebra.exact.groebner import follows_from
from polyideal._algebra.terms import Term, monomials, product, term_count

Law = dict[Term, Any]  # of fractions, or of floats

_MOST_PRODUCTS = 600  # of laws and monomials, in the test for laws with float coefficients
_IN_SPAN = 1e-7  # the relative residual of a law that is a combination of such products
_RANK_TOLERANCE = 1e-9  # of a Jacobian whose rows have length 1


def minimal_places(laws: Sequence[Law], scale: np.ndarray) -> list[int]:
    """The places of laws that generate all, and of which none follows from the rest.

    Laws of low degree, and then short ones, are preferred. `scale` is the typical size of each column.
    """

    def cost(place: int) -> tuple[int, int, int]:
        law = laws[place]
        digits = sum(value.denominator.bit_length() for value in law.values() if isinstance(value, Fraction))
        return _degree(law), len(law), digits

    def follows(place: int, others: list[int]) -> bool:
        law, given = laws[place], [laws[other] for other in others if other != place]
        if all(map(_is_rational, [law, *given])):
            return follows_from(law, given)
        return _follows_numerically(law, given, scale)

    chosen: list[int] = []
    for place in sorted(range(len(laws)), key=cost):
        if not follows(place, chosen):
            chosen.append(place)
    for place in chosen[-2::-1]:
        if follows(place, chosen):
            chosen.remove(place)
    return chosen


def jacobian_rank(laws: Sequence[Law], point: Sequence[Fraction], scale: np.ndarray) -> int:
    """How many independent directions the laws pin down at a point."""
    rows = []
    for law in laws:
        gradient = [Fraction(0)] * len(point)
        for term, value in law.items():
            used = [variable for variable, power in enumerate(term) if power]
            for variable in used:
                slope = Fraction(value) * term[variable] * Fraction(scale[variable])
                for other in used:
                    slope *= point[other] ** (term[other] - (other == variable))
                gradient[variable] += slope
        largest = max(map(abs, gradient)) or 1
        rows.append([float(slope / largest) for slope in gradient])
    return int(np.linalg.matrix_rank(np.array(rows), tol=_RANK_TOLERANCE))


def _follows_numerically(law: Law, given: Sequence[Law], scale: np.ndarray) -> bool:
    """Whether the law is a combination of the given ones times monomials, up to two degrees above its own."""
    variables = len(scale)

    def multipliers(degree: int) -> int:
        return sum(term_count(variables, degree - _degree(each)) for each in given if _degree(each) <= degree)

    degrees = [d for d in range(_degree(law), _degree(law) + 3) if 0 < multipliers(d) <= _MOST_PRODUCTS]
    if not degrees:
        return False
    polynomials = [_scaled(law, scale)] + [
        {product(term, factor): value for term, value in each.items()}
        for each in (_scaled(each, scale) for each in given)
        for extra in range(degrees[-1] - _degree(each) + 1)
        for factor in monomials(variables, extra)
    ]
    places = {term: place for place, term in enumerate({term for each in polynomials for term in each})}
    matrix = np.zeros((len(places), len(polynomials)))
    for column, polynomial in enumerate(polynomials):
        matrix[[places[term] for term in polynomial], column] = list(polynomial.values())
    target, products = matrix[:, 0], matrix[:, 1:]
    weights = np.linalg.lstsq(products, target, rcond=_IN_SPAN)[0]
    return bool(np.linalg.norm(target - products @ weights) <= _IN_SPAN)


def _scaled(law: Law, scale: np.ndarray) -> dict[Term, float]:
    """The law in the columns divided by their scale, with largest coefficient 1."""
    sizes = list(map(Fraction, scale))
    scaled = {term: Fraction(value) * math.prod(map(pow, sizes, term)) for term, value in law.items()}
    largest = max(map(abs, scaled.values()))
    return {term: float(value / largest) for term, value in scaled.items()}


def _degree(law: Law) -> int:
    return max(map(sum, law))


def _is_rational(law: Law) -> bool:
    return all(isinstance(value, Fraction) for value in law.values())
