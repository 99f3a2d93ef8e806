"""The result of `Ideal.rationalize`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._fitting.fractions import FRACTION_SIGMAS, simple_fraction
from polyideal._results import files
from polyideal._results.bound import Bound
from polyideal._results.float_ideal import FloatIdeal
from polyideal._results.ideal import Ideal
from polyideal._results.verification import Verification
from polyideal._terms.polynomials import Polynomials

_ROUNDING = 1e-12  # of scaled coefficients, from a fit of points that have no noise


@dataclass(frozen=True, eq=False, repr=False)
class RationalizedIdeal(FloatIdeal):
    """A fitted ideal, with some coefficients of its monic generators replaced by fractions."""

    _kind = "rationalized ideal"

    _fit: Any  # an ApproximateIdeal
    _fractions: tuple[dict[Term, Fraction], ...]  # for each generator, the coefficients that were replaced

    @classmethod
    def of(cls, fit: Ideal) -> Self:
        return cls(fit, tuple(_nearby_fractions(fit, index) for index in range(fit._count())))

    def __post_init__(self) -> None:
        for name in {field.name for field in fields(self._fit)} - {"_polynomials"}:
            object.__setattr__(self, name, getattr(self._fit, name))

    @property
    def rmse(self) -> np.ndarray:
        """An upper bound for each monic generator: the fit's rmse, plus the most that rounding can add."""
        bounds = []
        for index, rmse in enumerate(self._fit.rmse):
            monic, leading = _monic(self._fit, index)
            moves = (abs(c - monic[t]) * _term_size(self._fit, t) for t, c in self._fractions[index].items())
            bounds.append(float(Fraction(rmse) / abs(leading) + sum(moves)))
        return np.array(bounds)

    def evaluate(self, X: Any) -> Any:
        return self._monic.evaluate(X)

    def generalization_bound(self, delta: float = 0.05, *, held_out: Any = None) -> Bound:
        return self._monic.generalization_bound(delta, held_out=held_out)

    def verify(self, X: Any, *, exact: bool = False) -> Verification:
        """Vanishing is checked on the rounded generators, and the other guarantees on the fit."""
        rounded = replace(self._fit, _polynomials=self._polynomials).verify(X, exact=exact)
        return replace(self._fit.verify(X, exact=exact), vanishing=rounded.vanishing)

    @cached_property
    def _polynomials(self) -> Polynomials:  # type: ignore[override]
        """The rounded generators with the fit's leading coefficients, to which psi applies."""
        return self._scaled([_monic(self._fit, index)[1] for index in range(self._count())])

    @cached_property
    def _monic(self) -> Ideal:
        return replace(self._fit, _polynomials=self._scaled([Fraction(1)] * self._count()), _rmse=self.rmse)

    def _scaled(self, factors: Sequence[Fraction]) -> Polynomials:
        """The monic generators times `factors`, in the fit's coordinates."""
        fitted = self._fit._polynomials
        places, inverse = {term: place for place, term in enumerate(fitted.terms)}, fitted.scaling.inverse()
        matrix = fitted.coefficients.toarray()
        for index, factor in enumerate(factors):
            monic, leading = _monic(self._fit, index)
            matrix[index] *= float(factor / leading)
            moves = {term: (value - monic[term]) * factor for term, value in self._fractions[index].items()}
            for term, value in inverse.to_user_units(moves).items():
                matrix[index, places[term]] += float(value)
        return Polynomials.of(fitted.terms, matrix, fitted.scaling)

    def _generator(self, index: int) -> dict[Term, Fraction]:
        coefficients = _monic(self._fit, index)[0] | self._fractions[index]
        return {term: value for term, value in coefficients.items() if value}

    def _digits(self, index: int) -> int | None:
        is_rational = self._generator(index).keys() <= self._fractions[index].keys()
        return None if is_rational else super()._digits(index)

    _symbolic, _descending = Ideal._symbolic, Ideal._descending  # from `_generator`, with its fractions

    def _heading(self) -> str:
        return self._describe("Rationalized ideal", f"psi = {self.psi:g}, {self._rules.name}")

    def _to_document(self) -> dict[str, Any]:
        fractions = [
            {"terms": list(each), "fractions": [value.as_integer_ratio() for value in each.values()]}
            for each in self._fractions
        ]
        return {"fit": self._fit._to_document(), "rounded": fractions}

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        fit, fractions = document["fit"], []  # `load` has opened the fit
        for index, row in zip(range(fit._count()), document["rounded"], strict=True):
            terms = map(tuple, files.read_exponents(row["terms"], len(fit._columns.names)).tolist())
            values = (Fraction(top, bottom) for top, bottom in row["fractions"])
            fractions.append(dict(zip(terms, values, strict=True)))
            if not fractions[-1].keys() <= fit._generator(index).keys():
                raise ValueError("a fraction belongs to no term of its generator")
        return cls(fit, tuple(fractions))


def _nearby_fractions(fit: Ideal, index: int) -> dict[Term, Fraction]:
    """Round the coefficients that move the generator least, for as long as it surely vanishes to psi.

    Changing a coefficient changes the rmse by at most that change times the term's largest size. One change
    may be as large as the generator's own rmse, since the noise behind that rmse could have caused it.
    """
    (monic, leading), lead = _monic(fit, index), fit.leading_terms[index]
    rounding = _ROUNDING * sum(map(abs, fit._polynomials.scaled(index).values()))
    budget = Fraction(max(fit.psi - fit.rmse[index], rounding)) / abs(leading)
    largest_move = min(budget, Fraction(max(fit.rmse[index], rounding)) / abs(leading))
    choices = []
    for term, value in monic.items():
        size = _term_size(fit, term)
        if abs(value) * size <= largest_move:
            fraction: Fraction | None = Fraction(0)
        elif max(abs(value), largest_move / size) < 2**53:
            error = float(largest_move / size) / FRACTION_SIGMAS
            fraction = simple_fraction(float(value), error)
        else:
            continue
        if fraction is not None and term != lead:
            choices.append((abs(fraction - value) * size, term, fraction))
    fractions = {lead: Fraction(1)}
    for move, term, fraction in sorted(choices):
        if (budget := budget - move) >= 0:
            fractions[term] = fraction
    return fractions


def _monic(fit: Ideal, index: int) -> tuple[dict[Term, Fraction], Fraction]:
    """A generator in the user's units divided by its leading coefficient, and that coefficient."""
    generator = fit._generator(index)
    leading = generator[max(generator, key=fit._order.key)]
    return {term: value / leading for term, value in generator.items()}, leading


def _term_size(fit: Ideal, term: Term) -> Fraction:
    """The largest size of a term on the box of the points."""
    largest = np.abs(fit._box).max(axis=0).tolist()
    return math.prod((Fraction(x) ** p for x, p in zip(largest, term, strict=True) if p), start=Fraction(1))
