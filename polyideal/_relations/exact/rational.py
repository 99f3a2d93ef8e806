"""Propose polynomials that vanish on rational points, which is proved on all of them."""

import math
from itertools import combinations

import numpy as np

from polyideal._algebra.exact.buchberger_moller import ModularBasis, Relation, exact_basis, solve_exactly
from polyideal._algebra.exact.points import Polynomial, RationalPoints, whole_coefficients
from polyideal._algebra.orders import TermOrder

_MOST_PAIRED_COLUMNS = 8  # in a wider table, searching every pair takes too long
_PAIR_DEGREE = 10
_SHORT = 24  # terms of a relation, beside its leading term
_MOST_SUPPORT = 0.8  # of the points; a relation with more terms than that all but interpolates them
# A polynomial that only interpolates has determinants for coefficients, which are many times longer than the
# values of its terms.
_COEFFICIENT_LENGTH = 1.25
_SMALL_NUMBER = 16  # a coefficient may be this large, however small the points are


def rational_laws(
    points: RationalPoints, order: TermOrder, max_degree: int, most_terms: int, *, pairs: bool
) -> tuple[list[Polynomial], int]:
    """The laws, and the degree up to which all were found.

    Where the points or `most_terms` run out before `max_degree`, `pairs` searches each column that is in no
    law further, paired with each other column. If the points are few even for a pair, one of its columns may
    still be a polynomial in the other.
    """
    laws, degree = _search(points, order, max_degree, most_terms)
    highest = min(max_degree, _PAIR_DEGREE)
    if pairs and degree < highest and 1 < points.variables <= _MOST_PAIRED_COLUMNS:
        explained = {column for law in laws for term in law for column, power in enumerate(term) if power}
        for pair in combinations(range(points.variables), 2):
            if explained.issuperset(pair):
                continue
            part = RationalPoints(points.numerators[:, pair], points.denominators)
            found = _pair_laws(part, order._restricted(pair), highest, most_terms)
            laws += [embedded(law, pair, points.variables) for law in found]
    return laws, degree


def embedded(law: Polynomial, columns: tuple[int, ...], variables: int) -> Polynomial:
    """A law in some columns, as a law in all."""
    exponents = np.zeros((len(law), variables), dtype=int)
    exponents[:, columns] = list(law)
    return dict(zip(map(tuple, exponents.tolist()), law.values(), strict=True))


def _pair_laws(points: RationalPoints, order: TermOrder, degree: int, most_terms: int) -> list[Polynomial]:
    laws, reached = _search(points, order, degree, most_terms)
    if laws or reached == degree:
        return laws
    # In a lexicographic order all the powers of one column come first, so the other is fitted by them alone.
    for ranking in ((0, 1), (1, 0)):
        laws += _search(points, TermOrder("lex", ranking), None, most_terms)[0]
    return [law for law in laws if max(map(sum, law)) <= degree]


def _search(
    points: RationalPoints, order: TermOrder, max_degree: int | None, most_terms: int
) -> tuple[list[Polynomial], int]:
    distinct = points[points.distinct_rows()]
    basis = exact_basis(distinct, order, max_degree, most_terms=most_terms, select=_promising)
    laws = [law for law in basis.generators if not _is_too_long(law, distinct)]
    if len(basis.inside) == len(distinct):  # the points ran out within the last degree of O
        return laws, max(sum(basis.inside[-1]) - 1, 0)
    return laws, (max_degree or 0) if basis.cut_at is None else basis.cut_at


def _promising(found: ModularBasis) -> list[Relation]:
    """The relations that are worth lifting to the rationals.

    One long relation with long coefficients shows that the points no longer tell all the terms apart. The
    long ones after it would be no better, and are slow to lift.
    """
    promising, long_ones_hold = [], True
    for relation in found.relations:
        size = len(relation.support)
        if size > _MOST_SUPPORT * len(found.points) and sum(relation.lead) > 1:
            continue
        if size > _SHORT and long_ones_hold:
            long_ones_hold = not _is_too_long(solve_exactly(found, [relation])[0], found.points)
        if size <= _SHORT or long_ones_hold:
            promising.append(relation)
    return promising


def _is_too_long(law: Polynomial, points: RationalPoints) -> bool:
    """Whether its coefficients are as long as those that interpolate a few curves, such as runs of a loop."""
    largest = max(int(np.abs(points.numerators).max()), int(points.denominators.max()), _SMALL_NUMBER)
    term_bits = max(map(sum, law)) * math.log2(largest)
    coefficient_bits = max(abs(value) for value in whole_coefficients(law).values()).bit_length()
    return coefficient_bits > _COEFFICIENT_LENGTH * term_bits
