"""Points over the rationals or a prime field, and the exact values of polynomials on them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import Any, Self

import numpy as np
from flint import fmpq, fmpz_mat, fmpz_mod_ctx

from polyideal._algebra.terms import Term, Word, to_word

Point = tuple[Fraction, ...]
Polynomial = dict[Term, Fraction]
INT64_LIMIT = 2**63
_CHUNK_VALUES = 2**18  # of terms on rows, held at one time
_prime_field = cache(fmpz_mod_ctx)  # making one tests its modulus for primality


@dataclass(frozen=True, eq=False)
class RationalPoints:
    """Point i is `numerators[i] / denominators[i]`, and equal points are stored alike.

    The arrays hold int64 where that is wide enough, and Python's integers otherwise. With a `modulus`,
    the coordinates are residues from 0 up, and the values of polynomials are residues too.
    """

    numerators: np.ndarray  # (points, variables)
    denominators: np.ndarray  # (points,)
    modulus: int | None = None

    @classmethod
    def of(cls, points: Sequence[Sequence[Fraction]], modulus: int | None = None) -> Self:
        if modulus:
            residues = [[int(to_flint(value, modulus)) for value in point] for point in points]
            return cls(np.array(residues, dtype=object), np.ones(len(points), dtype=object), modulus)
        units = [math.lcm(*(value.denominator for value in point)) for point in points]
        whole = [
            [value.numerator * (unit // value.denominator) for value in point]
            for point, unit in zip(points, units, strict=True)
        ]
        return cls(np.array(whole, dtype=object), np.array(units, dtype=object))

    def __len__(self) -> int:
        return len(self.denominators)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, numerators=self.numerators[rows], denominators=self.denominators[rows])

    @property
    def variables(self) -> int:
        return self.numerators.shape[1]

    def fractions(self) -> list[Point]:
        rows = zip(self.numerators.tolist(), self.denominators.tolist(), strict=True)
        return [tuple(Fraction(value, unit) for value in row) for row, unit in rows]

    def distinct_rows(self) -> np.ndarray:
        """The first row of each distinct point."""
        cells = np.column_stack([self.numerators, self.denominators])
        order = np.lexsort(cells.T)
        return np.sort(order[np.r_[True, np.any(cells[order[1:]] != cells[order[:-1]], axis=1)]])

    def box(self) -> tuple[Point, Point]:
        """The least and the greatest coordinates."""
        if (self.denominators == self.denominators[0]).all():
            extremes = np.stack([self.numerators.min(axis=0), self.numerators.max(axis=0)])
            low, high = type(self)(extremes, self.denominators[[0, 0]]).fractions()
            return low, high
        columns = list(zip(*self.fractions(), strict=True))
        return tuple(map(min, columns)), tuple(map(max, columns))

    def residues(self, prime: int) -> np.ndarray:
        """The (points, variables) coordinates modulo a prime that divides no denominator."""
        if self.modulus:
            return self.numerators.astype(np.int64 if prime**2 < INT64_LIMIT else object)
        inverses = np.array([pow(unit, -1, prime) for unit in self.denominators.tolist()])
        return (self.numerators % prime).astype(np.int64) * inverses[:, None] % prime

    def term_values(self, terms: Sequence[Term], dtype: Any = object) -> np.ndarray:
        """The (points, terms) values as integers: each row is multiplied by a power of its denominator.

        That power is the highest degree of the terms.
        """
        columns, units = self.numerators.T.astype(dtype), self.denominators.astype(dtype)
        known: dict[Word, np.ndarray] = {(): np.ones(len(self), dtype)}
        words = list(map(to_word, terms))
        for word in words:
            for length in range(1, len(word) + 1):
                if word[:length] not in known:
                    known[word[:length]] = known[word[: length - 1]] * columns[word[length - 1]]
        if (units == 1).all():
            return np.column_stack([known[word] for word in words])
        degree, power = max(map(len, words)), cache(lambda exponent: units**exponent)
        return np.column_stack([known[word] * power(degree - len(word)) for word in words])

    def misses(self, polynomials: Sequence[Mapping[Term, Fraction]]) -> np.ndarray:
        """The (points, polynomials) mask of the values that are not exactly 0."""
        if not polynomials:
            return np.zeros((len(self), 0), bool)
        chunks = self._whole_values(polynomials)
        if self.modulus:
            chunks = (values.astype(object) % self.modulus for values in chunks)
        return np.concatenate([values != 0 for values in chunks])

    def values(self, polynomials: Sequence[Mapping[Term, Fraction]]) -> np.ndarray:
        """The (points, polynomials) values, worked out exactly. Rational ones are then rounded to floats."""
        if not polynomials:
            return np.zeros((len(self), 0))
        degree = max(sum(term) for polynomial in polynomials for term in polynomial)
        units = np.array(list(map(common_denominator, polynomials)), dtype=object)
        whole = np.concatenate(list(self._whole_values(polynomials))).astype(object)
        if self.modulus:
            return (whole % self.modulus).astype(np.int64 if self.modulus < INT64_LIMIT else object)
        return (whole / np.outer(self.denominators.astype(object) ** degree, units)).astype(np.float64)

    def _whole_values(self, polynomials: Sequence[Mapping[Term, Fraction]]) -> Iterator[np.ndarray]:
        """Chunks of the values, with the denominators of the points and of the coefficients cleared."""
        terms = list(dict.fromkeys(term for polynomial in polynomials for term in polynomial))
        cleared = list(map(whole_coefficients, polynomials))
        coefficients = [[polynomial.get(term, 0) for polynomial in cleared] for term in terms]
        in_int64, matrix = self._largest_value(cleared) < INT64_LIMIT, fmpz_mat(coefficients)
        rows = max(_CHUNK_VALUES // len(terms), 1)
        for start in range(0, len(self), rows):
            chunk = self[start : start + rows]
            if in_int64:
                yield chunk.term_values(terms, np.int64) @ np.array(coefficients, np.int64)
                continue
            product = fmpz_mat(chunk.term_values(terms).tolist()) * matrix
            if product.is_zero():
                yield np.zeros((len(chunk), len(cleared)), np.int64)
            else:
                yield np.array(list(map(int, product.entries())), dtype=object).reshape(len(chunk), -1)

    def _largest_value(self, polynomials: Sequence[Mapping[Term, int]]) -> int:
        """A bound on every number that arises when integer polynomials are evaluated."""
        extremes = zip(
            self.numerators.min(axis=0).tolist(), self.numerators.max(axis=0).tolist(), strict=True
        )
        sizes, unit = [max(-low, high, 1) for low, high in extremes], int(self.denominators.max())
        degree = max(sum(term) for polynomial in polynomials for term in polynomial)
        ceiling = cache(lambda term: math.prod(map(pow, sizes, term)) * unit ** (degree - sum(term)))
        sums = (sum(abs(value) * ceiling(term) for term, value in each.items()) for each in polynomials)
        return max(*sizes, unit, *sums)


def common_denominator(polynomial: Mapping[Term, Fraction]) -> int:
    return math.lcm(*(value.denominator for value in polynomial.values()))


def whole_coefficients(polynomial: Mapping[Term, Fraction]) -> dict[Term, int]:
    """The polynomial times its common denominator."""
    unit = common_denominator(polynomial)
    return {term: value.numerator * (unit // value.denominator) for term, value in polynomial.items()}


def to_flint(value: Fraction, modulus: int | None = None) -> Any:
    """FLINT's element of the rationals, or of a prime field."""
    if not modulus:
        return fmpq(value.numerator, value.denominator)
    if value.denominator % modulus == 0:
        raise ValueError(f"{value} has no value modulo {modulus}, which divides its denominator.")
    return _prime_field(modulus)(value.numerator) / value.denominator


def to_fraction(value: Any, modulus: int | None = None) -> Fraction:
    """From a number of FLINT or SymPy. A residue becomes the integer nearest to 0, as Singular prints it."""
    if modulus:
        residue = int(value) % modulus
        return Fraction(residue - modulus if 2 * residue > modulus else residue)
    return Fraction(int(value.numerator), int(value.denominator))


def in_field(polynomial: Mapping[Term, Fraction], modulus: int | None) -> Polynomial:
    """The polynomial with its coefficients taken modulo a prime, if one is given."""
    values = {term: to_fraction(to_flint(value, modulus), modulus) for term, value in polynomial.items()}
    return {term: value for term, value in values.items() if value}
