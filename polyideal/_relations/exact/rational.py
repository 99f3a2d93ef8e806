"""The laws of rational points, proved on all of them."""

import math
from functools import partial
from itertools import combinations

import numpy as np

from polyideal._algebra.exact.buchberger_moller import ModularBasis, Relation, exact_basis, solve_exactly
from polyideal._algebra.exact.modular import echelon_of
from polyideal._algebra.exact.points import Polynomial, RationalPoints, whole_coefficients
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.terms import Term
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.exact.evidence import Levels, is_plain_sum, lists_cases

_MOST_PAIRED_COLUMNS = 8  # in a wider table, searching every pair takes too long
_PAIR_DEGREE = 10
_SHORT = 24  # terms of a relation, beside its leading term
_SMALL_NUMBER = 16  # a coefficient may be this large, however small the points are


def rational_laws(
    points: RationalPoints, order: TermOrder, max_degree: int, most_terms: int
) -> tuple[list[Polynomial], int]:
    """The laws, and the degree up to which all were found.

    Where the points or `most_terms` run out before `max_degree`, each column that is in no law is searched
    further, paired with each other column. If the points are few even for a pair, one of its columns may
    still be a polynomial in the other.
    """
    laws, degree = _search(points, order, max_degree, most_terms)
    highest = min(max_degree, _PAIR_DEGREE)
    if degree < highest and 1 < points.variables <= _MOST_PAIRED_COLUMNS:
        explained = {column for law in laws for term in law for column, power in enumerate(term) if power}
        for pair in combinations(range(points.variables), 2):
            if explained.issuperset(pair):
                continue
            part = RationalPoints(points.numerators[:, pair], points.denominators)
            for law in _pair_laws(part, order._restricted(pair), highest, most_terms):
                laws.append({embedded(term, pair, points.variables): value for term, value in law.items()})
    return laws, degree


def embedded(term: Term, columns: tuple[int, ...], variables: int) -> Term:
    """A term in some columns, as a term in all."""
    powers = dict(zip(columns, term, strict=True))
    return tuple(powers.get(column, 0) for column in range(variables))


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
    select = partial(_confirmed, rows=len(points))
    basis = exact_basis(distinct, order, max_degree, most_terms=most_terms, select=select)
    laws = [law for law in basis.generators if not (lists_cases(law) or _is_too_long(law, distinct))]
    if len(basis.inside) == len(distinct):  # the points ran out within the last degree of O
        return laws, max(sum(basis.inside[-1]) - 1, 0)
    return laws, (max_degree or 0) if basis.cut_at is None else basis.cut_at


def _confirmed(found: ModularBasis, rows: int) -> list[Relation]:
    """The relations that the points confirm.

    One long relation that fails shows that the points no longer tell all the terms apart. The long ones after
    it would fail too, and are slow to test, so from there on only short ones are tested.
    """
    if not found.relations:
        return []
    levels, confirmed, long_ones_hold = Levels(found.points.residues(found.prime)), [], True
    for relation in found.relations:
        if len(relation.support) <= _SHORT:
            holds = _is_confirmed(relation, found, levels, rows)
        else:
            holds = long_ones_hold = (
                long_ones_hold
                and _is_confirmed(relation, found, levels, rows)
                and not _is_too_long(solve_exactly(found, [relation])[0], found.points)
            )
        confirmed += [relation] * holds
    return confirmed


def _is_confirmed(relation: Relation, found: ModularBasis, levels: Levels, rows: int) -> bool:
    terms = [found.inside[place] for place in relation.support]
    residues = dict(zip(terms, (-relation.coefficients % found.prime).tolist(), strict=True))
    if is_plain_sum({relation.lead: 1, **residues}, rows):
        return True
    if len(terms) == len(found.points):
        return False
    values = found.values[relation.support]

    def row_basis(rows: np.ndarray) -> np.ndarray:
        return rows[echelon_of(values[:, rows], found.prime).pivots]

    return levels.confirm([relation.lead, *terms], relation.candidates, row_basis)


def _is_too_long(law: Polynomial, points: RationalPoints) -> bool:
    """Whether its coefficients are as long as those that interpolate a few curves, such as runs of a loop."""
    largest = max(int(np.abs(points.numerators).max()), int(points.denominators.max()), _SMALL_NUMBER)
    term_bits = max(map(sum, law)) * math.log2(largest)
    coefficient_bits = max(abs(value) for value in whole_coefficients(law).values()).bit_length()
    return coefficient_bits > thresholds.exact.coefficient_length_ratio * term_bits
