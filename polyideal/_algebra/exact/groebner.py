"""Gröbner bases of given generators, for a change of order, for elimination and for minimal generators."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import count
from typing import Any

from flint import fmpz_mpoly_ctx, fmpz_mpoly_vec

from polyideal._algebra.border import corners_above
from polyideal._algebra.exact.buchberger_moller import Basis
from polyideal._algebra.exact.points import Polynomial, to_fraction, whole_coefficients
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.terms import Term, Word, divides, from_word, parents, to_word

_MOST_COMPARISONS = 2 * 10**7  # of terms, in one run of Buchberger's algorithm: some seconds
# FLINT gives up on a basis with more polynomials, more terms in one, or more bits in a coefficient.
_FLINT_LIMITS = (60, 500, 2000)


def groebner_basis(generators: Sequence[Polynomial], order: TermOrder) -> list[Polynomial]:
    """The reduced Gröbner basis, ascending. SymPy computes it, since FLINT knows only the named orders."""
    from sympy import QQ, symbols
    from sympy.polys.groebnertools import groebner
    from sympy.polys.rings import PolyRing

    key, comparisons = cache(order.key), count()

    def limited_key(term: Term) -> Any:
        if next(comparisons) > _MOST_COMPARISONS:
            raise ValueError(
                "This Gröbner basis takes too long here; use the order 'grevlex', leave out columns and "
                "call exact_ideal again, or go on in Singular with to_singular()."
            )
        return key(term)

    ring = PolyRing(symbols(f"x:{len(order._ranking)}"), QQ, limited_key)
    given = [ring({t: QQ(c.numerator, c.denominator) for t, c in each.items()}) for each in generators]
    return [{t: to_fraction(c) for t, c in each.items()} for each in reversed(groebner(given, ring))]


def cut_basis(generators: Sequence[Polynomial], order: TermOrder, degree: int) -> Basis:
    """A reduced Gröbner basis with its O: the terms up to `degree`, and those that the generators need."""
    variables = len(order._ranking)
    leading = tuple(max(generator, key=order.key) for generator in generators)
    leads = set(map(to_word, leading))
    words: set[Word] = set()
    pending: list[Word] = [()]
    while pending:
        if (word := pending.pop()) not in leads:
            words.add(word)
            pending += corners_above(word, words, variables) if len(word) < degree else ()
    inside = {from_word(word, variables) for word in words}
    needed = {term for generator in generators for term in generator}
    while needed := needed - inside:
        inside |= needed
        needed = {parent for term in needed for parent in parents(term)}
    return Basis(tuple(sorted(inside - set(leading), key=order.key)), leading, tuple(generators), degree)


def follows_from(polynomial: Polynomial, generators: Sequence[Polynomial]) -> bool:
    """Whether the polynomial is in the ideal of the generators. False if that takes too long to show."""
    terms = {term for generator in generators for term in generator}
    if not all(any(divides(divisor, term) for divisor in terms) for term in polynomial):
        return False
    target = to_flint_polynomial(polynomial)
    given = fmpz_mpoly_vec(list(map(to_flint_polynomial, generators)), target.context())
    if target.reduction_primitive_part(given).is_zero():
        return True
    basis, _ = given.buchberger_naive(limits=_FLINT_LIMITS)
    return bool(target.reduction_primitive_part(basis).is_zero())


def to_flint_polynomial(polynomial: Mapping[Term, Fraction]) -> Any:
    """The polynomial times its common denominator, in grevlex."""
    variables = len(next(iter(polynomial)))
    return fmpz_mpoly_ctx.get(("x", variables), "degrevlex").from_dict(whole_coefficients(polynomial))
