"""Turn what each search finds in some of a table's columns into laws of the whole table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._data.columns import Columns
from polyideal._evidence.doubts import Doubt
from polyideal._evidence.errors import ErrorModel
from polyideal._fitting.estimate import Estimate
from polyideal._relations.short.acceptance import ShortLaw
from polyideal._relations.short.monomials import exponents_of
from polyideal._results.fitted import FittedPolynomial
from polyideal._results.law import Law


@dataclass(frozen=True)
class Subtable:
    """Some columns of a table, in ascending order of position."""

    columns: Columns  # all of the table's
    positions: Sequence[int]

    def law(
        self,
        fitted: FittedPolynomial,
        scaling: Scaling,
        errors: ErrorModel,
        solved_for: int | None = None,
        doubts: Sequence[Doubt] = (),
    ) -> Law:
        """A law of the table from one in these columns. It has not been measured on any rows yet."""
        count, positions = len(self.columns.names), list(self.positions)
        wide = Scaling.identity(count)
        wide.shift[positions], wide.scale[positions] = scaling.shift, scaling.scale
        used = fitted.positions
        errors = errors.select(used).widened([positions[place] for place in used], count)
        solved_for = None if solved_for is None else positions[solved_for]
        return Law(fitted.widened(positions, count), wide, self.columns, errors, solved_for, tuple(doubts))

    def select(self, places: Sequence[int]) -> "Subtable":
        return Subtable(self.columns, [self.positions[place] for place in places])

    def short_law(self, law: ShortLaw) -> Law:
        fit = law.fit
        terms = tuple(map(tuple, exponents_of(fit.terms, fit.columns).tolist()))
        factors = fit.term_units / fit.coefficients[fit.pivot]
        with np.errstate(over="ignore"):
            estimate = Estimate.of_matrix(terms, fit.estimate().matrix * factors[:, None])
            estimate = replace(estimate, error_factor=law.inflation * estimate.error_factor)
        rationals = fit.exact or tuple(
            Fraction(1) if place == fit.pivot else None for place in range(len(terms))
        )
        scale = fit.design.units
        solved_for = None if law.solved_for is None else fit.columns.index(law.solved_for)
        fitted = FittedPolynomial.unshifted(estimate, rationals, scale)
        return self.select(fit.columns).law(
            fitted, Scaling(0 * scale, scale), fit.errors, solved_for, law.doubts
        )

    def constant_law(
        self, place: int, value: float, errors: ErrorModel | None = None, standard_error: float = 0.0
    ) -> Law:
        """The law that one of these columns always has this value: exactly, or else up to these errors."""
        exact, start = Fraction(repr(value)), int(abs(value) <= 3 * standard_error)
        rationals = (-exact if errors is None and exact.denominator <= 10**12 else None, Fraction(1))
        matrix = np.array([[-value, standard_error], [1, 0]])[:, : 1 + (errors is not None)]
        scaled = Estimate.of_matrix(((0,), (1,)), matrix)
        fitted = FittedPolynomial(
            Estimate.of_matrix(scaled.terms[start:], matrix[start:]), scaled, rationals[start:]
        )
        solved_for = 0 if value and errors is None else None
        return self.select([place]).law(
            fitted, Scaling.identity(1), errors or ErrorModel.exact(1), solved_for
        )

    def copy_law(self, original: int, copy: int) -> Law:
        """The law that a later one of these columns repeats an earlier one."""
        fitted = FittedPolynomial.of_fractions({(0, 1): Fraction(-1), (1, 0): Fraction(1)}, np.ones(2))
        return self.select([original, copy]).law(fitted, Scaling.identity(2), ErrorModel.exact(2), 1)
