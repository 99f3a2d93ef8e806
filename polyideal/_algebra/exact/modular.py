"""Linear algebra modulo a prime, and the way back from a residue to a fraction."""

from collections.abc import Iterator
from fractions import Fraction
from math import isqrt

import numpy as np
from flint import fmpz

from polyideal._checks import check_integer

# Below this, 8,192 products of residues add up exactly in a float, so BLAS can do the work. A larger
# prime needs Python's integers.
_PRIME_LIMIT = 2**20


def check_modulus(modulus: object) -> int | None:
    """None, which stands for the rationals, or a prime."""
    if modulus is None:
        return None
    prime = check_integer("modulus", modulus, least=2)
    if not fmpz(prime).is_probable_prime():
        raise ValueError(f"modulus must be a prime, which {prime} is not; leave it out for the rationals.")
    return prime


def primes(denominators: np.ndarray) -> Iterator[int]:
    """The primes for `Echelon` that divide none of the denominators, from the largest down."""
    return (n for n in range(_PRIME_LIMIT, 2, -1) if fmpz(n).is_prime() and (denominators % n != 0).all())


class Echelon:
    """Gaussian elimination modulo a prime, on vectors that arrive one at a time.

    >>> echelon = Echelon(length=2, prime=7)
    >>> echelon.add(np.array([1, 2])), echelon.add(np.array([1, 3])), echelon.add(np.array([3, 1]))
    (None, None, array([1, 2]))
    """

    def __init__(self, length: int, prime: int, most: int | None = None) -> None:
        """At most `most` of the vectors are independent. The default is their `length`."""
        most = length if most is None else min(most, length)
        self.prime, kind = prime, float if prime < _PRIME_LIMIT else object
        self._whole = np.int64 if kind is float else object
        self.pivots: list[int] = []  # the independent vectors are independent on these entries alone
        self._rows = np.zeros((most, length), kind)  # each is 1 at its pivot, and 0 at the earlier pivots
        self._inverse = np.zeros((most, most), kind)  # of the triangle that the rows form at the pivots
        self._combinations = np.zeros((most, most), kind)  # each row in terms of the independent vectors

    def add(self, vector: np.ndarray) -> np.ndarray | None:
        """Keep the vector if it is independent. If not, return its coefficients in the vectors kept."""
        rank = len(self.pivots)
        rows, inverse = self._rows[:rank], self._inverse[:rank, :rank]
        weights = self._reduced(vector[self.pivots] @ inverse)
        rest = self._reduced(vector - weights @ rows)
        combination = self._reduced(weights @ self._combinations[:rank, :rank])
        if not rest.any():
            return combination
        pivot = int(np.argmax(rest != 0))
        factor = pow(int(rest[pivot]), -1, self.prime)
        self.pivots.append(pivot)
        self._rows[rank] = self._reduced(rest * factor)
        self._inverse[:rank, rank] = self._reduced(-(inverse @ rows[:, pivot]))
        self._inverse[rank, rank] = 1
        self._combinations[rank, :rank] = self._reduced(-combination * factor)
        self._combinations[rank, rank] = factor
        return None

    def _reduced(self, values: np.ndarray) -> np.ndarray:
        return values.astype(self._whole) % self.prime


def echelon_of(vectors: np.ndarray, prime: int) -> Echelon:
    """Eliminate all the rows of a matrix of residues."""
    echelon = Echelon(vectors.shape[1], prime, len(vectors))
    for vector in vectors:
        echelon.add(vector)
    return echelon


def reconstruct(residue: int, modulus: int) -> Fraction:
    """The fraction with this residue, if its two parts are below sqrt(modulus / 2); otherwise another one.

    >>> reconstruct(-2 * pow(7, -1, 1009) % 1009, 1009)
    Fraction(-2, 7)
    """
    bound, before, now = isqrt(modulus // 2), (modulus, 0), (residue, 1)
    while now[0] > bound:  # Euclid's algorithm, stopped half way
        quotient = before[0] // now[0]
        before, now = now, (before[0] - quotient * now[0], before[1] - quotient * now[1])
    return Fraction(*now)
