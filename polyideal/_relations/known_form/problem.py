"""A known form on its rows: where the errors lie, and the least-squares problem that follows from that."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from polyideal._algebra.expressions import evaluate
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.residuals import Residuals
from polyideal._fitting.jumps import moves_for, with_jump_errors, with_jumps_placed
from polyideal._fitting.nonlinear import Problem, Solution, Spread, regression, rows_of, solve, spread_of
from polyideal._fitting.orthogonal import distances_to, taubin_distances
from polyideal._terms.parametric import ParametricEquation

_FAR = 1e100  # stands for a residual that is not finite
_ROUNDING = 1e-13  # of a distance, beside the size of the columns


@dataclass(frozen=True, eq=False)
class Measurements:
    equation: ParametricEquation
    X: np.ndarray  # the equation's columns, sorted by group
    codes: np.ndarray  # the group of each row
    deviations: np.ndarray  # in the shape of X: the unit in which each cell's error is measured
    scale: np.ndarray  # the spread of each column
    bounds: np.ndarray  # the parameters' lower bounds, and then their upper ones
    is_vertical: bool  # whether all errors lie in the equation's target
    is_uniform: bool  # whether those errors are equal in the target's side, which may be a function of it

    def on_rows(self, rows: np.ndarray | slice) -> Self:
        return replace(self, X=self.X[rows], codes=self.codes[rows], deviations=self.deviations[rows])

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)

    @property
    def members(self) -> list[np.ndarray]:
        """The rows of each group."""
        return np.split(np.arange(len(self.X)), self.sizes.cumsum()[:-1])

    @cached_property
    def target(self) -> np.ndarray:
        """The values of the target's side of the equation, or zeros if it has none."""
        curve = self.equation.solved
        return evaluate(curve.side, self.X) if curve else np.zeros(len(self.X))

    @cached_property
    def weights(self) -> np.ndarray:
        """For the residuals in the target's side. They ignore the errors of the other columns."""
        curve = self.equation.solved
        if not curve or self.is_uniform or not self.deviations[:, curve.target].all():
            return np.ones(len(self.X))
        return 1 / np.abs(curve.slopes(self.X) * self.deviations[:, curve.target])

    @cached_property
    def noisy(self) -> np.ndarray:
        """A mask of the columns that have errors."""
        return np.asarray(self.deviations.any(axis=0))

    def of_rows(self, values: np.ndarray) -> np.ndarray:
        """(groups, parameters) values in a shape that broadcasts against the rows."""
        return values[self.codes] if len(values) > 1 else values

    def rough_problem(self) -> Problem:
        """One that is cheap enough for hundreds of guesses, with about the same optimum."""
        if curve := self.equation.solved:
            return regression(curve.form, self.X, self.target, self.weights, self.sizes, self.bounds)

        def residuals(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            rows = rows_of(self.sizes, groups)
            return taubin_distances(
                self.equation.form, self.X[rows], values, self.deviations[rows], self.scale
            )

        return replace(self._orthogonal_problem, residuals=residuals)

    def problem(self) -> Problem:
        return self.rough_problem() if self.is_vertical else self._orthogonal_problem

    def solve(self, start: np.ndarray, shared: np.ndarray) -> Solution:
        found = solve(self.problem(), start, shared)
        if self.equation.form.can_jump and np.isfinite(found.loss):
            return with_jumps_placed(self.problem(), found, shared, moves_for(self.scale, len(self.X)))
        return found

    def spread(self, solution: Solution, shared: np.ndarray) -> Spread:
        found = spread_of(self.problem(), solution.values, shared, triangles=solution.triangles)
        if not self.equation.form.can_jump:
            return found
        level, moves = np.sqrt(solution.loss / len(self.X)), moves_for(self.scale, len(self.X))
        return with_jump_errors(
            self.problem(), solution.values, shared, moves, found, max(level, self.problem().rounding)
        )

    def misses(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For (groups, parameters) values: the residuals, their Jacobian, and the nearest points."""
        own = self.of_rows(values)
        if not self.is_vertical:
            return distances_to(self.equation.form, self.X, own, self.deviations, self.scale)
        curve = self.equation.solved
        assert curve
        fitted, slopes = curve.form.in_parameters(self.X, own)
        nearest = self.X.copy()
        with np.errstate(all="ignore"):
            nearest[:, curve.target] -= np.nan_to_num(
                (self.target - fitted) / curve.slopes(self.X), posinf=0, neginf=0
            )
        return (self.target - fitted) * self.weights, -slopes * self.weights[:, None], nearest

    def residuals(self, values: np.ndarray, constants: int, given: np.ndarray) -> Residuals:
        """For the judge. `given` is a mask of the columns whose deviations the user gave."""
        misses, _, nearest = self.misses(values)
        noisy = self.noisy
        own = self.of_rows(values)
        slopes = self.equation.form.in_columns(self.X if self.is_vertical else nearest, own)[1][:, noisy]
        if self.is_vertical and self.equation.solved:
            misses, slopes = misses / self.weights, self.equation.solved.slopes(self.X)[:, None]
        else:
            misses = misses * np.linalg.norm(slopes * self.deviations[:, noisy], axis=1)
        stated = np.where(given, self.deviations, np.nan)[:, noisy] if given[noisy].any() else None
        cells = self.X[:, noisy]
        misses = np.nan_to_num(misses, nan=_FAR).clip(-_FAR, _FAR)
        slopes = np.nan_to_num(slopes, posinf=0, neginf=0)
        return Residuals(cells, misses, slopes, ErrorModel.of_digits(cells), constants, stated)

    @cached_property
    def _orthogonal_problem(self) -> Problem:
        def residuals(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            shape = len(values), self.sizes[groups[0]], self.X.shape[1]
            X, deviations = (
                np.broadcast_to(each[rows_of(self.sizes, groups)], shape).reshape(-1, shape[2])
                for each in (self.X, self.deviations)
            )
            own = np.repeat(values, shape[1], axis=0) if len(values) > 1 else values
            found = distances_to(self.equation.form, X, own, deviations, self.scale)
            return found.values.reshape(shape[:2]), found.jacobian.reshape(*shape[:2], -1)

        typical = self.deviations.mean(axis=0)
        rounding = _ROUNDING * np.min(np.abs(self.X).max(axis=0)[typical > 0] / typical[typical > 0])
        nonlinear = np.zeros(self.equation.form.count, dtype=bool)
        return Problem(residuals, self.sizes, self.bounds[0], self.bounds[1], nonlinear, rounding)
