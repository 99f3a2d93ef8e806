"""Vanishing and maximality of an exact ideal, in rational arithmetic."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from polyideal._algebra.terms import Term
from polyideal._certificates.outcome import FAILED, PASSED, Outcome
from polyideal._data.rationals import Point, exact_term_matrix, exact_values, to_fraction


def check_exactly(
    points: Sequence[Point],
    generators: Sequence[Mapping[Term, Fraction]],
    leading: Sequence[Term],
    inside: Sequence[Term],
) -> tuple[Outcome, Outcome]:
    """`inside` is O in ascending order."""
    distinct = list(dict.fromkeys(points))
    vanishing = Outcome(PASSED, 0.0, "every generator is exactly 0 at every point")
    values = exact_values(distinct, generators)
    for index, (lead, generator) in enumerate(zip(leading, generators, strict=True)):
        if misses := [point for row, point in enumerate(distinct) if values[row, index] != 0]:
            message = f"the generator of {{}} is not 0 at the point in row {points.index(misses[0])}"
            vanishing = Outcome(FAILED, None, message, (lead,), generator)
            break

    matrix = exact_term_matrix(distinct, inside)
    if matrix.rank() == len(inside):
        return vanishing, Outcome(PASSED, None, "the terms of O are linearly independent on the points")
    echelon, rank = matrix.rref()
    first = next(j for j in range(len(inside)) if j == rank or echelon[j, j] == 0)
    witness = {
        inside[first]: Fraction(1),
        **{inside[i]: -to_fraction(echelon[i, first]) for i in range(first)},
    }
    return vanishing, Outcome(
        FAILED, None, "{} is in O but leads a vanishing polynomial", (inside[first],), witness
    )
