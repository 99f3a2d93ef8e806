"""A generator of an approximate ideal, with some coefficients of its monic form replaced by fractions."""

import math
from fractions import Fraction
from typing import Any, Self

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._fitting.fractions import FRACTION_SIGMAS, simple_fraction
from polyideal._results import files
from polyideal._results.ideal import Ideal

_ROUNDING = 1e-12  # of scaled coefficients, from a fit of points that have no noise


class RoundedGenerator:
    """Changing a coefficient changes the rmse by at most that change times the term's largest size."""

    def __init__(self, fit: Ideal, index: int) -> None:
        generator, self._fit, self._index = fit._generator(index), fit, index
        lead, largest = max(generator, key=fit._order.key), np.abs(fit._box).max(axis=0).tolist()
        self._leading, self.fractions = generator[lead], {lead: Fraction(1)}
        self._monic = {term: value / self._leading for term, value in generator.items()}
        self._sizes = {
            t: math.prod(Fraction(x) ** p for x, p in zip(largest, t, strict=True) if p) for t in generator
        }

    @classmethod
    def of(cls, fit: Ideal, index: int) -> Self:
        """Round the coefficients that move the generator least, for as long as it surely vanishes to psi.

        One move may be as large as the generator's rmse, since the noise behind that could have caused it.
        """
        self, rmse = cls(fit, index), fit.rmse[index]
        rounding = _ROUNDING * sum(map(abs, fit._polynomials.scaled(index).values()))
        budget = Fraction(max(fit.psi - rmse, rounding)) / abs(self._leading)
        largest_move, choices = min(budget, Fraction(max(rmse, rounding)) / abs(self._leading)), []
        for term in self._monic.keys() - self.fractions.keys():
            value, size = self._monic[term], self._sizes[term]
            if abs(value) * size <= largest_move:
                choices.append((abs(value) * size, term, Fraction(0)))
            elif max(abs(value), largest_move / size) < 1 / math.ulp(1):
                fraction = simple_fraction(float(value), float(largest_move / size) / FRACTION_SIGMAS)
                choices += [] if fraction is None else [(abs(fraction - value) * size, term, fraction)]
        for move, term, fraction in sorted(choices):
            if (budget := budget - move) >= 0:
                self.fractions[term] = fraction
        return self

    @property
    def coefficients(self) -> dict[Term, Fraction]:
        """In the user's units."""
        return {term: value for term, value in (self._monic | self.fractions).items() if value}

    @property
    def rmse(self) -> float:
        """An upper bound: the fit's rmse, plus the most that the fractions can add."""
        moves = (abs(value - self._monic[term]) * self._sizes[term] for term, value in self.fractions.items())
        return float(Fraction(self._fit.rmse[self._index]) / abs(self._leading) + sum(moves))

    def scaled(self, *, monic: bool) -> dict[Term, float]:
        """In the fit's coordinates. Only the moves are converted, since the rest would lose digits."""
        polynomials, divisor = self._fit._polynomials, self._leading if monic else 1
        moves = {term: (value - self._monic[term]) * self._leading for term, value in self.fractions.items()}
        own, moved = polynomials.scaled(self._index), polynomials.scaling.inverse().to_user_units(moves)
        return {t: float((Fraction(own.get(t, 0)) + moved.get(t, 0)) / divisor) for t in own.keys() | moved}

    def to_document(self) -> dict[str, Any]:
        ratios = [value.as_integer_ratio() for value in self.fractions.values()]
        return {"terms": list(self.fractions), "fractions": ratios}

    @classmethod
    def from_document(cls, fit: Ideal, index: int, document: dict[str, Any]) -> Self:
        self, terms = cls(fit, index), files.read_exponents(document["terms"], len(fit._columns.names))
        values = (Fraction(top, bottom) for top, bottom in document["fractions"])
        self.fractions = dict(zip(map(tuple, terms.tolist()), values, strict=True))
        if not self.fractions.keys() <= self._monic.keys():
            raise ValueError("a fraction belongs to no term of its generator")
        return self
