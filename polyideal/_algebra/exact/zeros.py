"""Recover the rational points of an exact ideal from its multiplication matrices."""

import random
from typing import Any

import numpy as np
from flint import fmpz_mod_ctx, fmpz_mod_mat, fmpz_mod_poly_ctx

from polyideal._algebra.exact.buchberger_moller import Basis
from polyideal._algebra.exact.modular import reconstruct
from polyideal._algebra.exact.points import Point, RationalPoints
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.quotient import Quotient

_PRIMES = [2**bits - 1 for bits in (61, 127, 521, 2203, 9689)]  # Mersenne primes


def rational_zeros(basis: Basis, order: TermOrder) -> list[Point]:
    """The points, sorted. They are found modulo ever larger primes, until the generators vanish on them."""
    for prime in _PRIMES:
        try:
            points = sorted(set(_zeros_modulo(basis, order, prime)))
        except ZeroDivisionError:  # the prime divides a denominator, or makes two points equal
            continue
        if len(points) == len(basis.inside) and not RationalPoints.of(points).misses(basis.generators).any():
            return points
    raise ValueError("The generators are not those of rational points with fewer than 1,400 digits.")


def _zeros_modulo(basis: Basis, order: TermOrder, prime: int) -> list[Point]:
    """A random linear form L takes another value at each point, so each variable is a polynomial in L.

    The values of L are the eigenvalues of its multiplication matrix.
    """
    field, size, draw = fmpz_mod_ctx(prime), len(basis.inside), random.Random(0)
    generators = [
        {term: field(value.numerator) / field(value.denominator) for term, value in generator.items()}
        for generator in basis.generators
    ]
    matrices = Quotient(basis.inside, generators, order, field(1)).matrices
    weights = np.array([field(draw.randrange(prime)) for _ in matrices])
    form = fmpz_mod_mat(np.tensordot(weights, matrices, 1).tolist(), field)
    powers = [fmpz_mod_mat([[int(place == 0)] for place in range(size)], field)]
    for _ in range(size):
        powers.append(form * powers[-1])
    *lower, highest = (power.entries() for power in powers)
    wanted = fmpz_mod_mat([highest, *matrices[:, :, 0].tolist()], field).transpose()
    reduced, *variables = fmpz_mod_mat(lower, field).transpose().solve(wanted).transpose().tolist()
    polynomial: Any = fmpz_mod_poly_ctx(field)
    values = [root for root, _ in polynomial([*(-value for value in reduced), 1]).roots()]
    columns = [
        [reconstruct(int(each(value)), prime) for value in values] for each in map(polynomial, variables)
    ]
    return list(zip(*columns, strict=True))
