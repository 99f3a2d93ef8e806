"""The rows that are searched, and an expression measured on all of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from polyideal._algebra.expressions import Product, Sum, constants, evaluate, sum_of
from polyideal._evidence.precision import FLOAT_DIGITS, half_steps, precision_of
from polyideal._fitting.thresholds import thresholds
from polyideal._formulas.noise import TargetNoise, fit_noise
from polyideal._formulas.residuals import ResidualTests
from polyideal._formulas.units import extreme_units
from polyideal._search.generation import Problem, fit_constants
from polyideal._search.generation.costs import repeated_constants
from polyideal._search.generation.starts import envelopes, linear_starts

SMALL_TABLE = 100  # rows
_FEW_LEVELS = 6  # a target with fewer distinct values is a flag or a grade, and not a rounded measurement


@dataclass(frozen=True, eq=False)
class Data:
    """Complete rows, sorted by the target so that their order in the table decides nothing."""

    X: np.ndarray
    y: np.ndarray
    rounding: np.ndarray  # the deviation that the printed digits of the target cause
    units: np.ndarray  # the user's columns are these multiples of X
    target_unit: float

    @classmethod
    def scaled(cls, X: np.ndarray, y: np.ndarray) -> Self:
        units, (target_unit,) = extreme_units(X), extreme_units(y[:, None])
        step, digits = precision_of(y)
        if len(np.unique(y)) < _FEW_LEVELS:
            step, digits = 0.0, FLOAT_DIGITS
        rounding = half_steps(y[:, None], np.array([step]), np.array([digits]))[:, 0] / np.sqrt(3)
        y = y / target_unit
        arithmetic = thresholds.formulas.exact_error * (
            np.abs(y) + (np.quantile(np.abs(y), 0.1) or np.abs(y).mean() or 1.0)
        )
        return cls(
            np.asfortranarray(X / units), y, rounding / target_unit + arithmetic, units, float(target_unit)
        )

    @cached_property
    def tests(self) -> ResidualTests:
        return ResidualTests(self.X)

    def repeated_constants(self, expression: Sum) -> tuple[int, int]:
        """Outer and inner ones. None count on a small table, where chance often makes constants equal."""
        if len(self.y) <= SMALL_TABLE:
            return 0, 0
        return repeated_constants(expression, self.X[:: len(self.y) // SMALL_TABLE])

    def problem(self, noise: TargetNoise, rows: np.ndarray | slice = slice(None)) -> Problem:
        weights = noise.weights[rows]
        floor = float(np.mean((self.rounding[rows] * weights)[weights > 0] ** 2))
        return Problem(self.X[rows], self.y[rows], weights, variance=floor / 2)


class FullFit:
    """An expression on all the rows, with the noise that its residuals imply."""

    def __init__(self, data: Data, expression: Sum) -> None:
        self.data, self.expression = data, expression
        self.fitted = evaluate(expression, data.X)
        self.noise = fit_noise(data.y, self.fitted, len(constants(expression)), data.rounding)
        self.scaled = (data.y - self.fitted) / self.noise.deviations

    def refitted(self) -> "FullFit":
        """With the constants that suit its own noise and stray rows."""
        fit = fit_constants(self.data.problem(self.noise), self.expression, 10)
        return FullFit(self.data, fit.expression) if fit else self

    def score(self) -> float:
        """Comparable between fits with different noise: the deviance plus the cost of the formula."""
        fit = fit_constants(self.data.problem(self.noise), self.expression, 0)
        return self.noise.deviance + (fit.cost if fit else np.inf)

    @cached_property
    def exact(self) -> bool:
        """Whether the residuals are no larger than the rounding of the target."""
        kept = ~self.noise.stray
        errors = (self.data.y - self.fitted)[kept] / self.data.rounding[kept]
        return bool(np.mean(errors**2) < thresholds.formulas.rounding_excess and kept.mean() > 0.99)

    @cached_property
    def explains(self) -> bool:
        """Whether the residuals are noise alone."""
        return self.exact or self.data.tests.log_p_value(
            self.scaled, self.fitted / self.noise.deviations
        ) > np.log(thresholds.formulas.misfit_level)

    @cached_property
    def misfit_share(self) -> float:
        return max(self.data.tests.misfit_share(self.scaled), 0.0)


def initial_fit(data: Data) -> FullFit:
    """The best of a constant, a linear fit and a power law, each fitted without its stray rows."""
    middle = FullFit(data, sum_of(Product(float(np.median(data.y)))))
    problem = data.problem(middle.noise)
    with np.errstate(all="ignore"):
        linear = [
            fit.expression for start in linear_starts(problem) if (fit := fit_constants(problem, start))
        ]
        starts = [*linear[1:], *list(envelopes(Problem(data.X, data.y)))[1:]]
    usable = [start for start in starts if np.isfinite(evaluate(start, data.X)).all()]
    fits = [middle, *(FullFit(data, start).refitted().refitted() for start in usable)]
    return min(fits, key=lambda fit: fit.noise.deviance + 4 * len(constants(fit.expression)))
