"""A robust fit of given terms to the rows that have their cells."""

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from polyideal._algebra.expressions import Product, Sum
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.likelihood import rough_noise
from polyideal._evidence.residuals import Residuals
from polyideal._fitting.estimate import Estimate, square_factor
from polyideal._fitting.robust import robust_deviation
from polyideal._relations.short.monomials import Monomial, columns_of, evaluate
from polyideal._relations.short.sample import Sample

_MOST_REFITS = 6  # each gains a digit or more where there is a law
_SETTLED = 0.25  # deviations; a step that moves the residuals by less changes their noise by 3%
_BIWEIGHT = 5.5  # deviations at which Tukey's weight reaches zero; Gaussian errors lose 3% of efficiency


@dataclass(frozen=True, eq=False)
class TermValues:
    """Terms and their derivatives on some rows of a sample, in its scaled units."""

    sample: Sample
    terms: tuple[Monomial, ...]
    rows: np.ndarray

    @classmethod
    def of(cls, sample: Sample, terms: tuple[Monomial, ...], most: int | None = None) -> Self:
        return cls(sample, terms, sample.fitting_rows(columns_of(terms), most))

    @cached_property
    def columns(self) -> list[int]:
        return columns_of(self.terms)

    @cached_property
    def X(self) -> np.ndarray:
        return self.sample.X[self.rows[:, None], self.columns]

    @cached_property
    def units(self) -> np.ndarray:
        return self.sample.units[self.columns]

    @cached_property
    def _evaluated(self) -> tuple[np.ndarray, np.ndarray]:
        return evaluate(self.terms, self.columns, self.X / self.units)

    @property
    def values(self) -> np.ndarray:
        return self._evaluated[0]

    @property
    def derivatives(self) -> np.ndarray:
        return self._evaluated[1]

    def residuals(self, coefficients: np.ndarray, constants: int = 0) -> Residuals:
        sample, gradients = self.sample, self.derivatives @ coefficients / self.units
        given = None if sample.given is None else sample.given[self.rows[:, None], self.columns]
        precision = sample.precision.select(self.columns)
        return Residuals(self.X, self.values @ coefficients, gradients, precision, constants, given)


@dataclass(frozen=True, eq=False)
class Fit:
    """The polynomial `sum(coefficients * terms)` of the scaled columns, with those columns' errors."""

    design: TermValues
    coefficients: np.ndarray
    errors: ErrorModel
    pivot: int = 0  # the term whose coefficient is held fixed
    exact: tuple[Fraction | None, ...] = ()  # in the user's units, with the pivot's 1: those that are known

    @property
    def terms(self) -> tuple[Monomial, ...]:
        return self.design.terms

    @property
    def columns(self) -> list[int]:
        return self.design.columns

    @property
    def degree(self) -> int:
        return max(map(len, self.terms))

    @property
    def free(self) -> np.ndarray:
        """The places of the coefficients that are fitted."""
        known = self.exact or [None] * len(self.terms)
        return np.array([t for t, value in enumerate(known) if value is None and t != self.pivot], dtype=int)

    @cached_property
    def residuals(self) -> Residuals:
        return self.design.residuals(self.coefficients, len(self.free))

    def at(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its values and gradients on other rows of its own columns."""
        values, derivatives = evaluate(self.terms, self.columns, cells / self.design.units)
        return values @ self.coefficients, derivatives @ self.coefficients / self.design.units

    @property
    def expression(self) -> Sum:
        """In the user's units and in its own columns, with the pivot's coefficient 1."""
        values = (self.coefficients * self.term_units / self.coefficients[self.pivot]).tolist()
        exact = [Fraction(1) if place == self.pivot else None for place in range(len(values))]
        powers = (tuple(Counter(map(self.columns.index, term)).items()) for term in self.terms)
        numbers = (known or value for known, value in zip(self.exact or exact, values, strict=True))
        return Sum(tuple(map(Product, numbers, powers)))

    @cached_property
    def deviations(self) -> np.ndarray:
        return self.residuals.deviations(self.errors)

    @cached_property
    def holds(self) -> np.ndarray:
        return self.residuals.within(self.errors)

    @cached_property
    def scores(self) -> np.ndarray:
        """The residuals in units of their deviations."""
        return np.clip(self.residuals.values / self.deviations, -1e9, 1e9)

    @cached_property
    def weights(self) -> np.ndarray:
        return np.maximum(1 - (self.scores / _BIWEIGHT) ** 2, 0) ** 2

    @cached_property
    def row_scales(self) -> np.ndarray:
        """What each row is multiplied by in the least-squares problem.

        Where the gradient vanishes, so does the deviation; such a row must not outweigh all the others.
        """
        sizes = np.abs(self.design.values * self.coefficients).sum(axis=1)
        typical = np.median(self.deviations[sizes > 0] / sizes[sizes > 0]) if sizes.any() else 0.0
        least = np.where(sizes > 0, 0.1 * typical * sizes, np.inf)
        return np.sqrt(self.weights) / np.maximum(self.deviations, least)

    @cached_property
    def instruments(self) -> np.ndarray:
        """The terms' values at the nearest points that obey the law.

        Noise in a column would otherwise pull its coefficient toward zero.
        """
        moves = np.where(self.weights[:, None] > 0, self.residuals.moves(self.errors), 0) / self.design.units
        return self.design.values - np.einsum("rc,rct->rt", moves, self.design.derivatives)

    @cached_property
    def _response(self) -> np.ndarray:
        """The change in the free coefficients for a unit change in each row's residual."""
        scales = self.row_scales[:, None]
        values = self.design.values[:, self.free] * scales
        norms = column_norms(values)
        basis = np.linalg.qr(self.instruments[:, self.free] * scales / norms)[0]
        return _inverse(basis.T @ (values / norms)) @ (basis * scales).T / norms[:, None]

    def stepped(self) -> Self:
        """After one step of reweighted least squares."""
        if not len(self.free):
            return self
        coefficients = self.coefficients.copy()
        coefficients[self.free] -= self._response @ self.residuals.values
        return replace(self, coefficients=coefficients)

    def with_noise(self) -> Self:
        return replace(self, errors=rough_noise(self.residuals))

    def converged(self) -> Self:
        """Refit the coefficients and the noise in turn, until the residuals stop moving."""
        fit = self
        for _ in range(_MOST_REFITS):
            before, fit = fit, fit.stepped()
            moves = (fit.residuals.values - before.residuals.values) / before.deviations
            if robust_deviation(moves) < _SETTLED:
                break
            fit = fit.with_noise()
        return fit

    def estimate(self) -> Estimate:
        """The coefficients with their sandwich covariance."""
        factor = np.zeros((len(self.terms), len(self.free)))
        if len(self.free):
            used = self.weights > 0
            slopes = np.sqrt(self.weights) * (1 - 5 * (self.scores / _BIWEIGHT) ** 2)
            gain = max(slopes[used].sum() / (self.weights.sum() or 1), 0.5)
            leverage = np.einsum("tr,rt->r", self._response, self.design.values[:, self.free]).clip(0, 0.9)
            arithmetic = self.residuals.deviations(ErrorModel.exact(len(self.columns)))
            sizes = np.hypot(self.residuals.values / np.sqrt(1 - leverage), arithmetic)
            square = square_factor(self._response * sizes / gain)
            factor[self.free, : square.shape[1]] = square
        return Estimate(self.terms, self.coefficients, factor)

    def fitted_constants(self) -> Estimate:
        """The coefficients that are neither round nor the pivot's, in the user's units."""
        matrix = self.estimate().matrix * (self.term_units / self.coefficients[self.pivot])[:, None]
        return Estimate.of_matrix(self.free.tolist(), matrix[self.free])

    def about(self, pivot: int) -> Self:
        """The same polynomial, with another term's coefficient held at 1."""
        return replace(self, coefficients=self.coefficients / self.coefficients[pivot], pivot=pivot, exact=())

    def on(self, design: TermValues, coefficients: np.ndarray, pivot: int = 0) -> Self:
        """A fit of other terms, or on other rows, that starts from these coefficients."""
        return type(self)(design, coefficients, rough_noise(design.residuals(coefficients)), pivot)

    @cached_property
    def term_units(self) -> np.ndarray:
        """What turns each coefficient, divided by the pivot's, into the user's units."""
        powers = np.log2(self.design.sample.units)
        sums = np.array([powers[list(term)].sum() for term in self.terms])
        return 2.0 ** np.clip(sums[self.pivot] - sums, -1020, 1020)


def _inverse(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(matrix, np.eye(len(matrix)), rcond=1e-13)[0]


def column_norms(values: np.ndarray) -> np.ndarray:
    """The length of each column, and 1 for a column of zeros."""
    norms = np.linalg.norm(values, axis=0)
    return np.where(norms > 0, norms, 1.0)
