"""The algebra of an ideal whose generators have float coefficients in scaled coordinates."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from fractions import Fraction
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from polyideal._algebra.division import remainder
from polyideal._algebra.printing import digits_for
from polyideal._algebra.quotient import Quotient, commutator_size
from polyideal._algebra.scaling import ROUNDING, Scaling
from polyideal._algebra.symbolic import words_to_poly
from polyideal._algebra.terms import Term, Word, divides, to_word
from polyideal._fitting.common_zeros import zeros_of_generators, zeros_of_moments
from polyideal._results.ideal import Ideal
from polyideal._results.matrices import MultiplicationMatrices

if TYPE_CHECKING:
    import sympy

_LEAST_PSI = 1e-9  # what division and eigenvectors may lose to rounding, in place of a smaller psi
_SLACK = (
    1.5  # times psi: a generator may vanish to psi on the points, and a little less well at their centres
)
_SAFE_DECADES = 100  # of a term's unit; within them, a change of units in floats cannot overflow


class FloatIdeal(Ideal):
    _exact = False
    _inside: np.ndarray  # the places of O among the polynomials' terms
    _leading: np.ndarray  # and of each generator's leading term
    _moments: np.ndarray | None = None  # from which `points` finds the zeros of a small ideal

    @cached_property
    def leading_terms(self) -> tuple[Term, ...]:  # type: ignore[override]
        return tuple(self._polynomials.terms[place] for place in self._leading)

    @cached_property
    def order_ideal(self) -> tuple[Term, ...]:  # type: ignore[override]
        return tuple(self._polynomials.terms[place] for place in self._inside)

    def _generator(self, index: int) -> dict[Term, Fraction]:
        return self._polynomials.in_user_units(index)

    def _digits(self, index: int) -> int | None:
        word = self._words[self._leading[index]]  # a variable is listed once for each of its powers
        return digits_for((1,) * len(word), *self._box[:, list(word)])

    def _count(self) -> int:
        return len(self._leading)

    def _symbolic(self, index: int) -> sympy.Poly:
        return words_to_poly(self._user_words(index).items(), self._columns.names)

    def _descending(self, index: int) -> list[tuple[Word, Any]]:
        return sorted(self._user_words(index).items(), key=lambda item: -self._ranks.get(item[0], 0))

    def _user_words(self, index: int) -> Mapping[Word, float | Fraction]:
        """A generator in the user's units. With words for terms, the work does not grow with the columns."""
        matrix, units = self._polynomials.coefficients, self._units
        entries = slice(*matrix.indptr[index : index + 2])
        places, values = matrix.indices[entries], matrix.data[entries]
        values = values if units is None else values / units[places]
        pairs = zip(places.tolist(), values.tolist(), strict=True)
        polynomial = {self._words[place]: value for place, value in pairs if value}
        return self._polynomials.scaling.expand(polynomial) if units is None else polynomial

    @cached_property
    def _words(self) -> list[Word]:
        exponents = self._polynomials.exponents
        words: list[Word] = [()] * len(exponents)
        for place, variable in np.argwhere(exponents > 0).tolist():
            words[place] += (variable,) * int(exponents[place, variable])
        return words

    @cached_property
    def _ranks(self) -> dict[Word, int]:
        """The place of each word in the term order."""
        ascending = np.lexsort(self._order.key(self._polynomials.exponents.T)[::-1])
        return {self._words[place]: rank for rank, place in enumerate(ascending)}

    @cached_property
    def _units(self) -> np.ndarray | None:
        """The scale of each term, or None if dividing by it cannot give the user's units."""
        scaling, exponents = self._polynomials.scaling, self._polynomials.exponents
        if scaling.shift.any() or (exponents @ np.abs(np.log10(scaling.scale))).max() > _SAFE_DECADES:
            return None
        return np.array([scaling.scale[list(word)].prod() for word in self._words])

    def _contains(self, polynomial: dict[Term, Fraction]) -> bool:
        scaling, key = self._polynomials.scaling, self._order.key
        scaled = scaling.inverse().to_user_units(polynomial)
        largest = np.maximum(np.abs(scaling.apply(self._box)).max(axis=0), ROUNDING).tolist()

        def sizes(terms: Mapping[Term, Fraction]) -> list[Fraction]:
            return [abs(value) * Fraction(np.prod(np.power(largest, term))) for term, value in terms.items()]

        @cache
        def generator(lead: Term) -> dict[Term, Fraction]:
            floats = self._polynomials.scaled(self.leading_terms.index(lead))
            return {term: Fraction(value) for term, value in floats.items()}

        # What is left depends on which generator is used first, so each that can start is tried.
        allowed = Fraction(max(self.psi, _LEAST_PSI)) * max(sizes(scaled), default=0)
        top, leading = max(polynomial, key=key), self.leading_terms
        for first in [lead for lead in leading if divides(lead, top)] or [()]:
            divisors = sorted(leading, key=lambda lead: lead != first)
            left = remainder(scaled, divisors, generator, self._order, ROUNDING)
            if sum(sizes(left)) <= allowed:
                return True
        if left.keys() - set(self.order_ideal):
            self._require_whole("Whether this polynomial vanishes")
        return False

    @cached_property
    def _quotient(self) -> Quotient:
        generators = list(map(self._polynomials.scaled, range(self._count())))
        return Quotient(self.order_ideal, generators, self._order, 1.0)

    def _border_basis(self) -> list[dict[Term, float]]:
        matrices, basis = self._user_matrices(), []
        for term in self._quotient.forms:
            variable, parent = self._quotient.parents_inside(term)[0]
            tail = dict(zip(self.order_ideal, (-matrices[variable][:, parent]).tolist(), strict=True))
            basis.append({term: 1.0, **tail})
        return basis

    def _multiplication_matrices(self) -> MultiplicationMatrices:
        commutator = commutator_size(self._quotient.matrices)
        return MultiplicationMatrices(
            self._user_matrices(), commutator, self.order_ideal, self._columns.names
        )

    def _user_matrices(self) -> list[np.ndarray]:
        scaling, inside = self._polynomials.scaling, self.order_ideal
        to_user, to_scaled = (_change_of_basis(inside, each) for each in (scaling, scaling.inverse()))
        return [
            shift * np.eye(len(inside)) + scale * (to_user @ matrix @ to_scaled)
            for matrix, shift, scale in zip(
                self._quotient.matrices, scaling.shift, scaling.scale, strict=True
            )
        ]

    def _points(self, exact: bool) -> np.ndarray:
        if exact:
            raise ValueError("Only an exact ideal has exact points; use exact_ideal, or leave out `exact`.")
        polynomials = self._polynomials
        level = max(self.psi, _LEAST_PSI, ROUNDING * abs(polynomials.coefficients).sum(axis=1).max())
        if self._moments is None:
            zeros = zeros_of_generators(self._quotient.matrices, polynomials)
        else:
            zeros = zeros_of_moments(self._moments, polynomials.scaling, least_share=self.psi**2)
        points = zeros.points
        miss = np.sqrt(zeros.shares @ polynomials.values(points) ** 2).max()
        if max(miss, zeros.commutator) > _SLACK * level:
            message = (
                f"The generators have no {len(points)} common zeros to within psi = {self.psi:g}: their rmse "
                f"at these points reaches {miss:.2g}, and the matrices commute to {zeros.commutator:.2g}. "
                "The data may not lie in tight clusters, or psi may not suit them."
            )
            warnings.warn(message, stacklevel=3)
        # Coordinates that are equal but for rounding must not decide the order of the rows.
        return points[np.lexsort(polynomials.scaling.apply(points).round(8).T[::-1])]


def _change_of_basis(inside: tuple[Term, ...], scaling: Scaling) -> np.ndarray:
    """Column j holds term j of O in scaled coordinates, expanded in the terms of O in the user's units."""
    places = {to_word(term): place for place, term in enumerate(inside)}
    matrix = np.zeros((len(inside), len(inside)))
    for word, column in places.items():
        for divisor, value in scaling.expand({word: 1.0}).items():
            matrix[places[divisor], column] = value
    return matrix
