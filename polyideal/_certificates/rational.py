"""Vanishing and maximality of an exact ideal, in the arithmetic of its field."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq_mat, fmpz_mat, fmpz_mod_ctx, fmpz_mod_mat

from polyideal._algebra.exact.points import Point, RationalPoints, to_fraction
from polyideal._algebra.terms import Term
from polyideal._certificates.outcome import FAILED, PASSED, Outcome


def check_vanishing(
    points: RationalPoints, generators: Sequence[Mapping[Term, Fraction]], leading: Sequence[Term]
) -> Outcome:
    misses = np.argwhere(points.misses(generators).T)
    if not len(misses):
        return Outcome(PASSED, 0.0, "every generator is exactly 0 at every point")
    index, row = misses[0]
    message = f"the generator of {{}} is not 0 at the point in row {row}"
    return Outcome(FAILED, None, message, (leading[index],), generators[index])


def check_independence(points: RationalPoints, inside: Sequence[Term]) -> Outcome:
    """`inside` is O in ascending order. Terms that are independent on some points are so on all."""
    distinct = points[np.random.default_rng(0).permutation(points.distinct_rows())]
    rows = np.arange(min(len(distinct), 2 * len(inside)))
    while inside and (witness := _first_dependence(distinct[rows], inside)):
        missed = np.flatnonzero(distinct.misses([witness]))
        if not len(missed):
            message = "{} is in O but leads a vanishing polynomial"
            return Outcome(FAILED, None, message, (next(iter(witness)),), witness)
        rows = np.append(rows, missed[: len(inside)])
    return Outcome(PASSED, None, "the terms of O are linearly independent on the points")


def check_count_and_box(points: RationalPoints, rows: int, corners: tuple[Point, ...]) -> Outcome:
    """The generalization bound rests on these stored figures."""
    if (len(points), points.box()) == (rows, corners):
        return Outcome(PASSED, None, "the number of points and their box are as the ideal states")
    cause = "it was edited, or has other points"
    return Outcome(FAILED, None, f"the number of points or their box is not as the ideal states; {cause}")


def _first_dependence(points: RationalPoints, terms: Sequence[Term]) -> dict[Term, Fraction] | None:
    """The first term that is a combination of the earlier ones, less that combination."""
    values, modulus = points.term_values(terms).tolist(), points.modulus
    matrix: Any = fmpz_mod_mat(values, fmpz_mod_ctx(modulus)) if modulus else fmpz_mat(values)
    if matrix.rank() == len(terms):
        return None
    echelon, rank = (matrix if modulus else fmpq_mat(matrix)).rref()
    first = next(j for j in range(len(terms)) if j == rank or echelon[j, j] == 0)
    tail = {terms[i]: to_fraction(-echelon[i, first], modulus) for i in range(first)}
    return {terms[first]: Fraction(1), **tail}
