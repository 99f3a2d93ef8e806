"""The change from the user's units x to the fit's coordinates z = (x - shift) / scale."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import comb, prod
from typing import Self

import numpy as np

from polyideal._algebra.terms import Term, raised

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

    def to_user_units(self, polynomial: Mapping[Term, float]) -> dict[Term, Fraction]:
        """Expand a polynomial in z into one in x, exactly, so that nothing overflows or loses digits."""
        parts = defaultdict(list)
        for term, coefficient in polynomial.items():
            exact = Fraction(coefficient)
            for divisor, factor in self._expansion(term).items():
                parts[divisor].append(exact * factor)
        sums = {term: sum(values[1:], values[0]) for term, values in parts.items()}
        if merged := [term for term, values in parts.items() if len(values) > 1]:
            # Where a shift's parts cancel, what is left may be no more than the rounding of the points.
            used = np.any(list(polynomial), axis=0)
            noise = Fraction(max(ROUNDING, self.rounding(used)) * sum(map(abs, polynomial.values())))
            reach = list(map(Fraction, np.abs(self.shift) + self.scale))
            for term in merged:
                if (
                    abs(sums[term]) * prod(x**power for x, power in zip(reach, term, strict=True) if power)
                    <= noise
                ):
                    del sums[term]
        return {term: total for term, total in sums.items() if total}

    def rounding(self, columns: np.ndarray) -> float:
        """The rounding of the points in the masked `columns`, as their shift magnifies it."""
        return float(np.max(ROUNDING / 16 * np.abs(self.shift) / self.scale * columns))

    @cached_property
    def _expansions(self) -> dict[Term, dict[Term, Fraction]]:
        return {}

    def _expansion(self, term: Term) -> dict[Term, Fraction]:
        if term not in self._expansions:
            expansion = {term: Fraction(1)}
            for variable, power in enumerate(term):
                if power:
                    shift, scale = Fraction(self.shift[variable]), Fraction(self.scale[variable])
                    expansion = {
                        raised(part, variable, -k): factor * comb(power, k) * (-shift) ** k / scale**power
                        for part, factor in expansion.items()
                        for k in range(power + 1 if shift else 1)
                    }
            self._expansions[term] = expansion
        return self._expansions[term]
