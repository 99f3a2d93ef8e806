"""A fitted polynomial, with the errors of its coefficients."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from polyideal._algebra.expressions import Product, Sum
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.fractions import Rationals, round_to_fractions, simple_fraction
from polyideal._results import files
from polyideal._terms.polynomials import Polynomials


@dataclass(frozen=True, eq=False)
class FittedPolynomial:
    """A monic polynomial, twice: in the user's units to be read, and in standard units to be evaluated."""

    estimate: Estimate  # in the user's units, with terms ascending in grlex
    scaled: Estimate  # in standard units, with the same independent errors
    rationals: Rationals

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.estimate.terms

    @property
    def coefficients(self) -> dict[Term, float | Fraction]:
        values = zip(self.terms, self.estimate.coefficients.tolist(), self.rationals, strict=True)
        return {term: value if exact is None else exact for term, value, exact in values}

    @property
    def standard_errors(self) -> np.ndarray:
        return self.estimate.standard_errors

    @property
    def constants(self) -> Estimate:
        """The coefficients that are no fractions."""
        free = [place for place, exact in enumerate(self.rationals) if exact is None]
        return Estimate.of_matrix(free, self.estimate.matrix[free])

    @property
    def positions(self) -> list[int]:
        """The columns that it uses."""
        return np.flatnonzero(np.any([*self.terms, *self.scaled.terms], axis=0)).tolist()

    @property
    def expression(self) -> Sum:
        """The tree that the judge prices, whose variables number the columns that it uses."""
        positions = list(enumerate(self.positions))
        powers = (tuple((place, term[p]) for place, p in positions if term[p]) for term in self.terms)
        return Sum(tuple(map(Product, self.coefficients.values(), powers)))

    @classmethod
    def unshifted(cls, estimate: Estimate, rationals: Rationals, scale: np.ndarray) -> Self:
        """From a polynomial in the user's units, with its terms in any order. Standard is x / scale."""
        order = sorted(
            range(len(rationals)), key=lambda place: (sum(estimate.terms[place]), estimate.terms[place])
        )
        user = Estimate.of_matrix([estimate.terms[place] for place in order], estimate.matrix[order])
        with np.errstate(all="ignore"):
            sizes = np.exp2(np.array(user.terms) @ np.log2(scale))
            scaled = Estimate.of_matrix(user.terms, user.matrix * sizes[:, None])
            fitted = cls(user, scaled, tuple(rationals[place] for place in order)).divided(-1)
        if not (
            np.isfinite(fitted.scaled.matrix).all()
            and np.isfinite(fitted.estimate.matrix).all()
            and fitted.scaled.coefficients.all()
        ):
            raise ValueError("A relation's coefficients overflow in these units; rescale the columns.")
        return fitted

    @classmethod
    def of_fractions(cls, polynomial: Mapping[Term, Fraction], scale: np.ndarray) -> Self:
        estimate = Estimate.of_matrix(tuple(polynomial), np.array([*polynomial.values()], float)[:, None])
        return cls.unshifted(estimate, tuple(polynomial.values()), scale)

    def in_units(self, scaling: Scaling) -> Polynomials:
        """`scaling` gives its standard units."""
        return Polynomials.of(self.scaled.terms, self.scaled.coefficients[None], scaling)

    def divided(self, place: int) -> Self:
        """The multiple in which the term at this place has the coefficient 1."""
        divisor, exact = self.estimate.coefficients[place], self.rationals[place]
        change = self.estimate.error_factor[place] / divisor
        estimate, scaled = (
            Estimate(
                each.terms,
                each.coefficients / divisor,
                each.error_factor / divisor - np.outer(each.coefficients / divisor, change),
            )
            for each in (self.estimate, self.scaled)
        )
        estimate.error_factor[place] = 0
        rationals = [value / exact if exact and value is not None else None for value in self.rationals]
        rationals[place] = Fraction(1)
        return type(self)(estimate, scaled, tuple(rationals))

    def rationalized(self, rule: Callable[[float, float], Fraction | None] = simple_fraction) -> Self:
        (estimate, scaled), rationals = round_to_fractions([self.estimate, self.scaled], self.rationals, rule)
        return replace(self, estimate=estimate, scaled=scaled, rationals=rationals)

    def widened(self, positions: Sequence[int] | np.ndarray, columns: int) -> Self:
        """The polynomial in a table of so many columns, of which its own are at `positions`."""

        def widen(estimate: Estimate) -> Estimate:
            exponents = np.zeros((len(estimate.terms), columns), dtype=int)
            exponents[:, positions] = estimate.terms
            return replace(estimate, terms=tuple(map(tuple, exponents.tolist())))

        return replace(self, estimate=widen(self.estimate), scaled=widen(self.scaled))

    def to_document(self) -> dict[str, Any]:
        return {
            "terms": self.terms,
            "user": self.estimate.matrix.tolist(),
            "scaled_terms": self.scaled.terms,
            "scaled": self.scaled.matrix.tolist(),
            "rationals": [exact and exact.as_integer_ratio() for exact in self.rationals],
        }

    @classmethod
    def from_document(cls, document: dict[str, Any], variables: int) -> Self:
        terms, scaled_terms = (
            tuple(map(tuple, files.read_exponents(document[key], variables).tolist()))
            for key in ("terms", "scaled_terms")
        )
        width = max(len(document["user"][0]), 1)
        rationals = tuple(
            None if pair is None else Fraction(pair[0], pair[1]) for pair in document["rationals"]
        )
        if len(rationals) != len(terms):
            raise ValueError("a relation does not have one coefficient per term")
        user = files.read_floats(document["user"], len(terms), width)
        scaled = files.read_floats(document["scaled"], len(scaled_terms), width)
        return cls(Estimate.of_matrix(terms, user), Estimate.of_matrix(scaled_terms, scaled), rationals)
