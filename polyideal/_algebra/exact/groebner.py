"""Gröbner bases of given generators, and what they decide: elimination, intersection and membership."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import chain, count
from typing import Any

from flint import fmpq_mpoly, fmpz_mpoly_ctx, fmpz_mpoly_vec

from polyideal._algebra.border import standard_terms, with_divisors
from polyideal._algebra.exact.buchberger_moller import Basis
from polyideal._algebra.exact.points import Polynomial, to_fraction, whole_coefficients
from polyideal._algebra.orders import TermOrder, resolve_order
from polyideal._algebra.terms import Term, divides

_MOST_COMPARISONS = 2e7  # of terms, in one run of Buchberger's algorithm: some seconds
# FLINT gives up on a basis with more polynomials, more terms in one, or more bits in a coefficient.
_FLINT_LIMITS = (60, 500, 2000)


def groebner_basis(
    generators: Sequence[Polynomial], order: TermOrder, modulus: int | None = None
) -> list[Polynomial]:
    """The reduced Gröbner basis, ascending. SymPy computes it, since FLINT knows only the named orders."""
    import sympy

    if not generators:
        return []
    key, comparisons = cache(order.key), count()

    def limited_key(term: Term) -> Any:
        if next(comparisons) > _MOST_COMPARISONS:
            raise ValueError(
                "This Gröbner basis takes too long here; use the order 'grevlex', leave out columns and "
                "call exact_ideal again, or go on in Singular with to_singular()."
            )
        return key(term)

    variables, field = sympy.symbols(f"x:{len(order._ranking)}"), sympy.GF(modulus) if modulus else sympy.QQ
    given = [sympy.Poly.from_dict(whole_coefficients(each), variables, domain=field) for each in generators]
    basis = sympy.groebner(given, *variables, order=limited_key, domain=field).polys
    return [{t: to_fraction(c, modulus) for t, c in each.as_dict().items()} for each in reversed(basis)]


def remaining_columns(variables: Any, names: Sequence[str]) -> list[int]:
    """The columns that are left once the user's `variables`, which are names or symbols, are eliminated."""
    is_one = isinstance(variables, str) or not isinstance(variables, Iterable)
    removed = set(map(str, [variables] if is_one else variables))
    if unknown := sorted(removed - set(names)):
        raise ValueError(f"{', '.join(unknown)} is not among the variables {', '.join(names)}.")
    if removed.issuperset(names):
        raise ValueError("At least one variable must remain; eliminate fewer.")
    return [column for column, name in enumerate(names) if name not in removed]


def eliminated(
    generators: Sequence[Polynomial], kept: Sequence[int], order: TermOrder, modulus: int | None = None
) -> list[Polynomial]:
    """The reduced Gröbner basis of the ideal's members in the `kept` columns, which `order` numbers anew."""
    if not generators:
        return []
    removed = [column for column in range(len(next(iter(generators[0])))) if column not in kept]
    blocks = TermOrder.block(len(removed), (order, len(kept)))
    ranking = [*removed, *(kept[column] for column in order._ranking)]
    return [
        {tuple(term[column] for column in kept): value for term, value in polynomial.items()}
        for polynomial in groebner_basis(generators, resolve_order(blocks, ranking), modulus)
        if not any(term[column] for term in polynomial for column in removed)
    ]


def intersection(
    first: Sequence[Polynomial], second: Sequence[Polynomial], order: TermOrder, modulus: int | None = None
) -> list[Polynomial]:
    """The reduced Gröbner basis of the intersection of I and J, by eliminating t from t I + (1 - t) J."""

    def times(polynomial: Polynomial, power: int, sign: int = 1) -> Polynomial:
        return {(*term, power): sign * value for term, value in polynomial.items()}

    mixed = [*(times(each, 1) for each in first), *(times(each, 0) | times(each, 1, -1) for each in second)]
    return eliminated(mixed, range(len(order._ranking)), order, modulus)


def cut_basis(generators: Sequence[Polynomial], order: TermOrder, degree: int) -> Basis:
    """A reduced Gröbner basis with its O: the terms up to `degree`, and those that the generators need."""
    leading = tuple(max(generator, key=order.key) for generator in generators)
    inside = with_divisors(chain(*generators)).union(standard_terms(leading, len(order._ranking), degree))
    return Basis(tuple(sorted(inside - set(leading), key=order.key)), leading, tuple(generators), degree)


def follows_from(polynomial: Polynomial, generators: Sequence[Polynomial]) -> bool:
    """Whether the polynomial is in the ideal of the generators. False if that takes too long to show."""
    terms = {term for generator in generators for term in generator}
    if not all(any(divides(divisor, term) for divisor in terms) for term in polynomial):
        return False
    target = _to_flint(polynomial)
    given = fmpz_mpoly_vec(list(map(_to_flint, generators)), target.context())
    if target.reduction_primitive_part(given).is_zero():
        return True
    basis, _ = given.buchberger_naive(limits=_FLINT_LIMITS)
    return bool(target.reduction_primitive_part(basis).is_zero())


def irreducible_factors(polynomial: Mapping[Term, Any]) -> list[dict[Term, int]]:
    """Those of a rational polynomial, each once and with whole coefficients."""
    # Over the integers, python-flint 0.9 overflows when it sorts factors with large coefficients.
    factors = fmpq_mpoly(_to_flint(polynomial)).factor()[1]
    return [{term: int(value) for term, value in factor.terms()} for factor, _ in factors]


def _to_flint(polynomial: Mapping[Term, Fraction]) -> Any:
    """The polynomial times its common denominator, in grevlex."""
    variables = len(next(iter(polynomial)))
    return fmpz_mpoly_ctx.get(("x", variables), "degrevlex").from_dict(whole_coefficients(polynomial))
