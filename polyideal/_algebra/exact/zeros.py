"""Recover the points of an exact ideal from its multiplication matrices."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from flint import fmpz_mod_ctx, fmpz_mod_mat, fmpz_mod_poly_ctx

from polyideal._algebra.exact.buchberger_moller import Basis
from polyideal._algebra.exact.modular import reconstruct
from polyideal._algebra.exact.points import Point, RationalPoints, to_flint
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.quotient import Quotient

_PRIMES = [2**bits - 1 for bits in (61, 127, 521, 2203, 9689)]  # Mersenne primes


def exact_zeros(basis: Basis, order: TermOrder, modulus: int | None) -> list[Point]:
    """The points, sorted. Rational ones are found modulo ever larger primes, until the generators vanish."""
    if not basis.inside:
        return []
    for prime in [modulus] if modulus else _PRIMES:
        if any(value.denominator % prime == 0 for each in basis.generators for value in each.values()):
            continue
        zeros = _zeros_modulo(basis, order, prime)
        points = {tuple(Fraction(x) if modulus else reconstruct(x, prime) for x in zero) for zero in zeros}
        complete = len(points) == len(basis.inside)
        if complete and not RationalPoints.of(list(points), modulus).misses(basis.generators).any():
            return sorted(points)
    raise ValueError("The generators are not those of points with fewer than 1,400 digits.")


def _zeros_modulo(basis: Basis, order: TermOrder, prime: int) -> list[tuple[int, ...]]:
    """Split the polynomial 1 into eigenvectors of each variable's matrix in turn.

    Each part is 0 at all points but those whose first coordinates are its eigenvalues.
    """
    field = fmpz_mod_ctx(prime)
    generators = [{term: to_flint(value, prime) for term, value in each.items()} for each in basis.generators]
    parts: dict[tuple[int, ...], Any] = {(): fmpz_mod_mat([[int(not any(t))] for t in basis.inside], field)}
    for entries in Quotient(basis.inside, generators, order, field(1)).matrices:
        matrix = fmpz_mod_mat(entries.tolist(), field)
        parts = {
            (*zero, value): part
            for zero, vector in parts.items()
            for value, part in _eigenvectors(matrix, vector, field)
        }
    return list(parts)


def _eigenvectors(matrix: Any, vector: Any, field: Any) -> Iterator[tuple[int, Any]]:
    """The eigenvalues and eigenvectors of which the vector is a combination, from its minimal polynomial."""
    powers, rank = [vector], 1
    while rank == len(powers):
        for _ in range(rank):
            powers.append(matrix * powers[-1])
        krylov = fmpz_mod_mat([power.entries() for power in powers], field).transpose()
        echelon, rank = krylov.rref()
    polynomial: Any = fmpz_mod_poly_ctx(field)
    minimal = polynomial([*(-echelon[row, rank] for row in range(rank)), 1])
    for root, _ in minimal.roots():
        others = minimal // polynomial([-root, 1])
        yield int(root), krylov * fmpz_mod_mat([[others[power]] for power in range(len(powers))], field)
