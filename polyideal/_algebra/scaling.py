"""The change from the user's units x to the fit's coordinates z = (x - shift) / scale."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain
from math import comb, prod
from typing import Any, Self

import numpy as np

from polyideal._algebra.terms import Term, Word, from_word, to_word

SCALES = ("maxabs", "minmax", None)
# A sum this small beside its parts is zero to rounding: 128 units in the last place.
ROUNDING = 2.0**-45


@dataclass(frozen=True, eq=False)
class Scaling:
    shift: np.ndarray
    scale: np.ndarray

    @classmethod
    def of_box(cls, kind: str | None, low: np.ndarray, high: np.ndarray) -> Self:
        """Map the box into [-1, 1] with no shift ("maxabs"), onto [0, 1] ("minmax"), or not at all."""
        if kind is None:
            return cls.identity(len(low))
        shift = low if kind == "minmax" else np.zeros(len(low))
        with np.errstate(over="ignore"):
            scale = np.maximum(high - shift, shift - low)
        if not np.isfinite(scale).all():
            raise ValueError("A column's range is beyond the largest float; use scale='maxabs'.")
        return cls(shift, np.where(scale > 0, scale, 1.0))

    @classmethod
    def standard(cls, X: np.ndarray) -> Self:
        """Give each column mean 0 and deviation 1. A constant column becomes exactly 0."""
        size = np.maximum(np.abs(X).max(axis=0), np.finfo(float).tiny)  # so that no square overflows
        varies = np.ptp(X, axis=0) > 0
        mean, deviation = (X / size).mean(axis=0) * size, (X / size).std(axis=0) * size
        return cls(np.where(varies, mean, X[0]), np.where(varies, deviation, np.where(X[0], size, 1.0)))

    @classmethod
    def robust(cls, X: np.ndarray) -> Self:
        """As `standard`, but about the median, and a long tail does not make the other points look narrow."""
        low, median, high = np.quantile(X, [0.1, 0.5, 0.9], axis=0)
        bulk = np.where(high > low, (high - low) / 2.56, np.inf)  # the deviation, if the column is Gaussian
        return cls(median, np.minimum(cls.standard(X - median).scale, bulk))

    @classmethod
    def identity(cls, variables: int) -> Self:
        return cls(np.zeros(variables), np.ones(variables))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.shift) / self.scale

    def inverse(self) -> Self:
        """The change back, so that its `to_user_units` rewrites a polynomial in x as one in z."""
        return type(self)(-self.shift / self.scale, 1 / self.scale)

    def to_user_units(self, polynomial: Mapping[Term, float | Fraction]) -> dict[Term, Fraction]:
        """Expand a polynomial in z into one in x, exactly, so that nothing overflows or loses digits."""
        expanded = self.expand({to_word(term): value for term, value in polynomial.items()})
        return {from_word(word, len(self.scale)): value for word, value in expanded.items()}

    def expand(self, polynomial: Mapping[Word, Any]) -> dict[Word, Fraction]:
        """As `to_user_units`, with words for terms."""
        sums: dict[Word, Fraction] = {}
        merged = set()
        for word, coefficient in polynomial.items():
            exact = Fraction(coefficient)
            for divisor, factor in self._expansion(word).items():
                if divisor in sums:
                    merged.add(divisor)
                    sums[divisor] += exact * factor
                else:
                    sums[divisor] = exact * factor
        if merged:
            # Where a shift's parts cancel, what is left may be no more than the rounding of the points.
            used = np.bincount(list(chain(*polynomial)), minlength=len(self.scale)) > 0
            noise = Fraction(max(ROUNDING, self.rounding(used)) * sum(map(abs, polynomial.values())))
            for word in merged:
                if abs(sums[word]) * prod(self._largest[variable] for variable in word) <= noise:
                    del sums[word]
        return {word: total for word, total in sums.items() if total}

    def rounding(self, columns: np.ndarray) -> float:
        """The rounding of the points in the masked `columns`, as their shift magnifies it."""
        return float(np.max(ROUNDING / 16 * np.abs(self.shift) / self.scale * columns))

    @cached_property
    def _largest(self) -> list[Fraction]:
        """The largest size of each x while its z lies in [-1, 1]."""
        return list(map(Fraction, np.abs(self.shift) + self.scale))

    @cached_property
    def _expansions(self) -> dict[Word, dict[Word, Fraction]]:
        return {}

    def _expansion(self, word: Word) -> dict[Word, Fraction]:
        """A term in z as a polynomial in x, by the binomial theorem."""
        if word not in self._expansions:
            expansion: dict[Word, Fraction] = {(): Fraction(1)}
            for variable, power in Counter(word).items():
                shift, scale = Fraction(self.shift[variable]), Fraction(self.scale[variable])
                expansion = {
                    part + (variable,) * (power - k): factor * comb(power, k) * (-shift) ** k / scale**power
                    for part, factor in expansion.items()
                    for k in range(power + 1 if shift else 1)
                }
            self._expansions[word] = expansion
        return self._expansions[word]
