"""The polynomials that vanish on rational points, by the Buchberger-Möller algorithm.

The terms of each generator are found modulo a prime, on a sample of the points. Its coefficients are then
solved for over the rationals, and it is evaluated exactly on all the points. That proves the result: terms
that are independent on a sample modulo a prime are independent, and the generators vanish. Where the proof
fails, the points that were missed join the sample, and the next prime is tried. Over a prime field, the
search gives the coefficients too.
"""

import heapq
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import repeat
from typing import NamedTuple

import numpy as np
from flint import fmpz_mat

from polyideal._algebra.border import corners_above
from polyideal._algebra.exact.modular import Echelon, echelon_of, primes
from polyideal._algebra.exact.points import Polynomial, RationalPoints, to_fraction
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.terms import Term, Word, from_word, term_count

MOST_TERMS = 3000  # in O; Echelon's arithmetic is exact up to 8,192
MOST_DIGITS = 1e8  # of a basis that interpolates the points, by Hadamard's bound on its determinants
_SPARE_ROWS = 200  # in a sample, beyond one for each term


class Basis(NamedTuple):
    inside: tuple[Term, ...]  # O, ascending
    leading: tuple[Term, ...]  # ascending
    generators: tuple[Polynomial, ...]
    cut_at: int | None  # the last degree that was searched, if the border was not exhausted


class Relation(NamedTuple):
    """Modulo the prime, the term `lead` is a combination of the terms of O at the places `support`."""

    lead: Term
    support: np.ndarray
    coefficients: np.ndarray
    candidates: int  # the number of smaller terms in O


class ModularBasis(NamedTuple):
    points: RationalPoints
    prime: int
    inside: tuple[Term, ...]
    values: np.ndarray  # (terms of O, points) residues
    relations: list[Relation]
    cut_at: int | None


def exact_basis(
    points: RationalPoints,
    order: TermOrder,
    max_degree: int | None = None,
    *,
    most_terms: int = MOST_TERMS,
    select: Callable[[ModularBasis], list[Relation]] = lambda found: found.relations,
) -> Basis:
    """The members of the reduced Gröbner basis of distinct points, up to `max_degree` if one is given.

    With a `max_degree`, the order must compare total degrees first, and the search also stops before a
    degree that could take O past `most_terms`. Only the relations that `select` returns become generators.
    """
    terms = len(points) if max_degree is None else min(term_count(points.variables, max_degree), most_terms)
    shuffled = np.random.default_rng(0).permutation(len(points))
    sample = shuffled[: terms + _SPARE_ROWS]
    for prime in repeat(points.modulus) if points.modulus else primes(points.denominators):
        found = _search(points[sample], prime, order, max_degree, most_terms)
        relations = select(found)
        if len(found.inside) == len(points) and not points.modulus:
            _check_digits(found, relations)
        generators = solve_exactly(found, relations)
        # A generator with one other term for each point was solved for on all of them.
        unproved = [generator for generator in generators if len(generator) <= len(points)]
        missed = shuffled[points.misses(unproved)[shuffled].any(axis=1)]
        leading = tuple(relation.lead for relation in relations)
        if not len(missed) and leading == tuple(max(each, key=order.key) for each in generators):
            return Basis(found.inside, leading, tuple(generators), found.cut_at)
        sample = np.union1d(sample, missed[: terms + _SPARE_ROWS])
    raise ValueError("Every prime that was tried divides a denominator; use shorter fractions.")


def _search(
    points: RationalPoints, prime: int, order: TermOrder, max_degree: int | None, most_terms: int
) -> ModularBasis:
    """Take the smallest border term. It leads a generator if it depends on O, and joins O otherwise."""
    variables, columns = points.variables, points.residues(prime).T.copy()
    echelon = Echelon(len(points), prime, most_terms)
    inside: dict[Word, np.ndarray] = {}
    relations, degree, cut_at = [], 0, None
    border: list[tuple[tuple[int, ...], Word]] = [((), ())]
    while border:
        word = heapq.heappop(border)[1]
        if len(word) > degree:
            if min(len(inside) + len(border) + 1, len(points)) > most_terms:
                cut_at = degree
                break
            degree = len(word)
        values = inside[word[:-1]] * columns[word[-1]] % prime if word else np.ones(len(points), np.int64)
        if (combination := echelon.add(values)) is not None:
            support = np.flatnonzero(combination)
            relations.append(Relation(from_word(word, variables), support, combination[support], len(inside)))
            continue
        inside[word] = values
        if len(word) != max_degree:
            for corner in corners_above(word, inside, variables):
                heapq.heappush(border, (order.key(from_word(corner, variables)), corner))
    last = (word for word in inside if len(word) == max_degree)
    if any(True for word in last for _ in corners_above(word, inside, variables)):
        cut_at = max_degree
    terms = tuple(from_word(word, variables) for word in inside)
    return ModularBasis(points, prime, terms, np.array(list(inside.values())), relations, cut_at)


def solve_exactly(found: ModularBasis, relations: Sequence[Relation]) -> list[Polynomial]:
    """Solve for the exact coefficients. Each short generator has its own system; the long ones share one."""
    if modulus := found.points.modulus:
        return [
            {found.inside[j]: to_fraction(-value, modulus) for j, value in zip(support, values, strict=True)}
            | {lead: Fraction(1)}
            for lead, support, values, _ in relations
        ]
    long = [relation for relation in relations if 4 * len(relation.support) > len(found.inside)]
    leads = {relation.lead for relation in long}
    groups = [[relation] for relation in relations if relation.lead not in leads] + [long] * bool(long)
    solved = {}
    for group in groups:
        support = np.unique(np.concatenate([relation.support for relation in group]))
        terms = [found.inside[place] for place in support]
        rows = echelon_of(found.values[support], found.prime).pivots
        values = found.points[rows].term_values([*terms, *(relation.lead for relation in group)])
        left, right = (
            fmpz_mat(len(rows), len(p.T), p.ravel().tolist()) for p in np.hsplit(values, [len(rows)])
        )
        solution = left.solve(right)  # FLINT lifts the solution modulo a prime, and reconstructs fractions
        for column, relation in enumerate(group):
            tail = {term: -to_fraction(solution[row, column]) for row, term in enumerate(terms)}
            solved[relation.lead] = {**{t: c for t, c in tail.items() if c}, relation.lead: Fraction(1)}
    return [solved[relation.lead] for relation in relations]


def _check_digits(found: ModularBasis, relations: Sequence[Relation]) -> None:
    bits = [
        [max(abs(value.numerator), value.denominator).bit_length() for value in point]
        for point in found.points.fractions()
    ]
    term_digits = np.log10(2) * np.array(found.inside) @ np.mean(bits, axis=0)
    digits = sum(len(relation.support) * term_digits[relation.support].sum() for relation in relations)
    if digits > MOST_DIGITS:
        raise ValueError(
            f"The exact basis could have {digits:.0e} digits, above the limit of {MOST_DIGITS:.0e}; use "
            "fewer points or shorter numbers, a graded order, a lower max_degree, or vanishing_ideal."
        )
