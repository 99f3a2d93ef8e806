"""The vanishing ideal of rational points, by the Buchberger-Möller algorithm."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz

from polyideal._algebra.orders import ORDERS, TermOrder
from polyideal._algebra.terms import Term, parents, raised
from polyideal._checks import check_choice
from polyideal._data.rationals import Point, exact_term_matrix, read_rationals, to_fraction
from polyideal._results.exact_ideal import ExactIdeal
from polyideal._results.ideal import Ideal

MOST_POINTS, MOST_VARIABLES = 500, 50
MOST_DIGITS = 10**8  # of the whole basis, by Hadamard's bound on its determinants


def exact_ideal(points: Any, order: str = "grlex", *, names: Iterable[str] | None = None) -> Ideal:
    """The reduced Gröbner basis, over the rationals, of all polynomials that are 0 at every point.

    Args:
        points: Rows of integers, fractions, or strings such as "0.1" and "1/3". A float stands for the
            decimal that it prints as. Points may repeat; up to 500 are distinct, in up to 50 variables.
        order: "grlex", "grevlex" or "lex". The first column is the largest variable.
        names: One per column. The default is a frame's labels, or x1, x2, ...

    >>> print(exact_ideal([(0, 0), (1, "1/2"), (2, 2)], "lex", names=["x", "y"]))
    Exact ideal of 3 points in x, y (lex): 2 generators, 3 terms in O
      y^3 - 5/2*y^2 + y = 0
      x + 2/3*y^2 - 7/3*y = 0
    """
    check_choice("order", order, ORDERS)
    given, columns = read_rationals(points, names)
    distinct, variables = list(dict.fromkeys(given)), len(columns.names)
    if len(distinct) > MOST_POINTS or variables > MOST_VARIABLES:
        raise ValueError(
            f"exact_ideal takes up to {MOST_POINTS} distinct points in {MOST_VARIABLES} variables, not "
            f"{len(distinct):,} in {variables}; use vanishing_ideal."
        )
    term_order = TermOrder(order, tuple(range(variables)))
    attempts = (_basis(distinct, term_order, prime) for prime in _primes(distinct))
    inside, leading, generators = next(filter(None, attempts))
    low, high = (tuple(map(extreme, zip(*distinct, strict=True))) for extreme in (min, max))
    return ExactIdeal(columns, term_order, inside, leading, generators, len(given), (low, high))


def _basis(
    points: list[Point], order: TermOrder, prime: int
) -> tuple[tuple[Term, ...], tuple[Term, ...], tuple[dict[Term, Fraction], ...]] | None:
    """Find the terms modulo a prime, and the coefficients over the rationals. None if the prime misled.

    Terms that are independent modulo the prime are independent. So if there is one for each point, and each
    generator's other terms are smaller than its leading term, the basis is proved right.
    """
    inside, leading = _terms_modulo(points, order, prime)
    if len(inside) < len(points):
        return None
    _check_digits(points, inside, len(leading))
    solution = (
        exact_term_matrix(points, inside).solve(exact_term_matrix(points, leading)).transpose().tolist()
    )
    generators = []
    for lead, row in zip(leading, solution, strict=True):
        generator = {term: -to_fraction(value) for term, value in zip(inside, row, strict=True) if value != 0}
        if any(order.key(term) > order.key(lead) for term in generator):
            return None
        generators.append({**generator, lead: Fraction(1)})
    return tuple(inside), tuple(leading), tuple(generators)


def _terms_modulo(points: list[Point], order: TermOrder, prime: int) -> tuple[list[Term], list[Term]]:
    """Buchberger-Möller: take the smallest border term; it leads a generator if it depends on O."""
    residues = np.array(
        [[c.numerator * pow(c.denominator, -1, prime) % prime for c in point] for point in points]
    )
    one = (0,) * residues.shape[1]
    inside: dict[Term, np.ndarray] = {}
    leading: list[Term] = []
    echelon = np.zeros((len(points), len(points)), np.int64)
    pivots: list[int] = []
    border = [(order.key(one), one, np.ones(len(points), np.int64))]
    while border:
        _, term, values = heapq.heappop(border)
        rank = len(pivots)
        rest = (values - values[pivots] @ echelon[:rank]) % prime
        if not rest.any():
            leading.append(term)
            continue
        pivots.append(int(np.flatnonzero(rest)[0]))
        echelon[rank] = rest * pow(int(rest[pivots[-1]]), -1, prime) % prime
        echelon[:rank] = (echelon[:rank] - np.outer(echelon[:rank, pivots[-1]], echelon[rank])) % prime
        inside[term] = values
        for variable, column in enumerate(residues.T):
            child = raised(term, variable)
            if all(parent in inside for parent in parents(child)):
                heapq.heappush(border, (order.key(child), child, values * column % prime))
    return list(inside), leading


def _primes(points: list[Point]) -> Iterator[int]:
    """Primes that divide no denominator, so small that 500 products of residues add up within 64 bits."""
    denominators = {coordinate.denominator for point in points for coordinate in point}
    return (n for n in range(2**26, 2, -1) if fmpz(n).is_prime() and all(d % n for d in denominators))


def _check_digits(points: list[Point], inside: Sequence[Term], generators: int) -> None:
    bits = np.array([[max(abs(c.numerator), c.denominator).bit_length() for c in point] for point in points])
    digits = 0.301 * float(np.sum(np.array(inside) @ bits.mean(axis=0))) * len(inside) * generators
    if digits > MOST_DIGITS:
        raise ValueError(
            f"The exact basis could have {digits:.0e} digits, above the limit of {MOST_DIGITS:.0e}; use "
            "fewer points or shorter numbers, a graded order, or vanishing_ideal."
        )
