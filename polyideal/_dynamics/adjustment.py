"""Maximum likelihood for right-hand sides of any form, by the Gauss-Helmert model.

The unknowns are the constants and the true states. The constraints are the equations, integrated over each
window. This is the problem that multiple shooting solves, with the windows in place of an ODE solver. Each
step linearizes the equations at the current states, fits the constants, and moves the states by the
likeliest noise onto a solution.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from polyideal._algebra.expressions import (
    Sum,
    constant_gradient,
    constants,
    evaluate,
    gradient,
    with_constants,
)
from polyideal._dynamics.banded import Covariance
from polyideal._dynamics.observations import Observations
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.thresholds import thresholds
from polyideal._search.likelihood import Regression, by_chance
from polyideal._search.pointwise import random_variance

_MOST_STEPS, _HALVINGS = 6, 5
_CONVERGED = 0.1  # the chi-square that a step gains
_RANK = 1e-12
_HUGE = 1e50  # a scaled value past this is as good as infinite, and its products would overflow


class UndefinedError(ArithmeticError):
    """A right-hand side or one of its derivatives is not finite at some state."""


class Model(NamedTuple):
    expressions: tuple[Sum, ...]  # of the variables in the user's units
    states: np.ndarray  # the likeliest true values of the variables
    misfits: np.ndarray  # per equation, the variance per sample that the noise does not explain

    def replaced(self, target: int, expression: Sum) -> "Model":
        return self._replace(
            expressions=(*self.expressions[:target], expression, *self.expressions[target + 1 :])
        )


def first_model(data: Observations, expressions: Sequence[Sum]) -> Model:
    model = Model(tuple(expressions), _in_range(data, data.smoothed), least_misfits(data))
    misfits = [
        LinearizedEquations(data, model, [target]).misfit(target) for target in range(len(expressions))
    ]
    return model._replace(misfits=np.array(misfits))


def least_misfits(data: Observations) -> np.ndarray:
    sizes = data.propagation.per_sample(data.targets)
    return thresholds.dynamics.exact_error**2 * np.where(sizes > 0, sizes, 1)


def adjusted(
    data: Observations, model: Model, target: int, quadrature: np.ndarray | None = None
) -> "LinearizedEquations":
    """Fit the constants of the target's group and the states, and return the linearization there.

    Raises:
        UndefinedError: If an expression is undefined at the states.
    """
    local = LinearizedEquations(data, model, data.group(target), quadrature)
    for step in range(_MOST_STEPS):
        model, gain = local.step(target)
        local = LinearizedEquations(data, model, local.group, quadrature)
        if step and gain < _CONVERGED:
            break
    return local


class LinearizedEquations:
    """The residuals of a group of equations near a model, ordered window by window."""

    def __init__(
        self, data: Observations, model: Model, group: list[int], quadrature: np.ndarray | None = None
    ) -> None:
        self.data, self.model, self.group = data, model, group
        self.expressions = [model.expressions[target] for target in group]
        gradients = np.stack([gradient(each, model.states) for each in self.expressions], axis=1)
        gradients *= data.scale / data.units[group, None]
        values = self._values(self.expressions)
        if not (np.abs(gradients).max() < _HUGE and np.abs(values).max() < _HUGE):
            raise UndefinedError
        self.slopes = gradients[:, :, : len(data.propagation.deviations)]
        self.scatter = np.einsum(
            "piv,pv->pi", gradients[:, :, len(data.scale) - data.jumps.shape[1] :] ** 2, data.jumps**2
        )
        self.scatter += data.target_noise[group] ** 2
        self.quadrature = data.propagation.quadrature(values) if quadrature is None else quadrature
        # To first order, f at the measured points is f at the states plus this.
        offsets = np.einsum("piv,pv->pi", gradients, (data.points - model.states) / data.scale)
        self.targets = data.targets[:, group] - data.average @ offsets
        self.residual = self.targets - data.average @ values

    def _values(self, expressions: Sequence[Sum]) -> np.ndarray:
        return (
            np.transpose([evaluate(each, self.model.states) for each in expressions])
            / self.data.units[self.group]
        )

    @cached_property
    def derivatives(self) -> list[np.ndarray]:
        """For each equation, the (samples, constants) derivatives of its right side."""
        pairs = zip(self.expressions, self.data.units[self.group], strict=True)
        return [
            np.nan_to_num(constant_gradient(each, self.model.states) / unit).clip(-_HUGE, _HUGE)
            for each, unit in pairs
        ]

    def design(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """The window averages of each equation's (samples, any) columns, in the group's rows."""
        blocks = block_diag(*(self.data.average @ each for each in columns))
        windows = len(self.residual)
        return blocks.reshape(len(self.group), windows, -1).transpose(1, 0, 2).reshape(self.residual.size, -1)

    def in_equation(self, target: int, averages: np.ndarray) -> np.ndarray:
        """The (windows, any) columns in the rows of one equation, with zeros in the others."""
        columns = np.zeros((*self.residual.shape, averages.shape[1]))
        columns[:, self.group.index(target)] = averages
        return columns.reshape(self.residual.size, -1)

    def covariance(self, misfits: np.ndarray) -> Covariance:
        per_sample = self.scatter + misfits[self.group]
        return Covariance(
            self.data.propagation.covariance(self.group, self.slopes, per_sample, self.quadrature)
        )

    def _alone(self, target: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For one equation alone: the bands of its noise, its errors of integration, and its residual."""
        own = self.group.index(target)
        noise = self.data.propagation.covariance([target], self.slopes[:, [own]], self.scatter[:, [own]])
        return noise, self.quadrature[:, own], self.residual[:, own]

    def misfit(self, target: int) -> float:
        return self.data.propagation.fit_misfit(*self._alone(target), least_misfits(self.data)[target])[0]

    def shares(self, target: int) -> tuple[float, float]:
        """The residual, and its part that the noise does not explain, as shares of the target."""
        data = self.data
        return data.propagation.shares(
            *self._alone(target), data.targets[:, target], least_misfits(data)[target]
        )

    def coarseness(self, target: int) -> float:
        values = self._values(self.expressions)[:, self.group.index(target)]
        return self.data.propagation.coarseness(values, self.data.targets[:, target])

    def step(self, target: int) -> tuple[Model, float]:
        """The model after one Gauss-Newton step, and the chi-square that the step gained."""
        data, misfits = self.data, self.model.misfits.copy()
        misfits[target] = self.misfit(target)
        covariance = self.covariance(misfits)
        before = covariance.whiten(self.residual.ravel())
        change = _influence(covariance.whiten(self.design(self.derivatives))) @ before
        expressions, residual, gain = self.expressions, self.residual, 0.0
        for halving in range(_HALVINGS):
            trial = self._shifted(change / 2**halving)
            with np.errstate(all="ignore"):
                left = self.targets - data.average @ self._values(trial)
                gained = before @ before - np.sum(covariance.whiten(left.ravel()) ** 2)
            if gained > 0:
                expressions, residual, gain = trial, left, gained
                break
        noise = data.propagation.likeliest_noise(self.group, self.slopes, covariance.solve(residual.ravel()))
        states = data.smoothed.copy()
        states[:, : noise.shape[1]] -= noise * data.scale[: noise.shape[1]]
        model = Model(self.model.expressions, _in_range(data, states), misfits)
        for member, expression in zip(self.group, expressions, strict=True):
            model = model.replaced(member, expression)
        return model, gain

    def _shifted(self, change: np.ndarray) -> list[Sum]:
        changes = iter(change.tolist())
        return [
            with_constants(each, [c + next(changes) for c in constants(each)]) for each in self.expressions
        ]

    def random_misfits(self, target: int) -> np.ndarray:
        """The misfits, with only the random part of the target's. The rest counts against its terms.

        Integrals over time have no such part. Given derivatives and maps may have noise of their own.
        """
        misfits = self.model.misfits.copy()
        own = 0.0 if self.data.ticks is not None else random_variance(self.residual[:, 0])
        misfits[target] = np.clip(own, least_misfits(self.data)[target], misfits[target])
        return misfits

    def squares(self, covariance: Covariance, *further: np.ndarray) -> float:
        """The chi-square after a linear fit of the constants and of any `further` columns."""
        design = covariance.whiten(np.hstack([self.design(self.derivatives), *further]))
        residual = covariance.whiten(self.residual.ravel())
        return float(np.sum((residual - design @ (_influence(design) @ residual)) ** 2))

    def deviances(self, target: int, covariance: Covariance, squares: Sequence[float]) -> np.ndarray:
        """-2 log likelihood, up to a constant, for rival chi-squares of one equation."""
        rows, own = self.residual.size, self.group.index(target)
        both = np.column_stack([self.data.average.sum(axis=1), self.targets[:, own]])
        constant, y = covariance.whiten(self.in_equation(target, both)).T
        # A chi-square far below its mean shows that the noise was overstated, and the rest may be systematic.
        random = float(min(squares) > rows / 2)
        regression = Regression(constant[:, None], y, 0, rows, self.resolution(target, covariance), random)
        return regression.deviance(np.minimum(squares, y @ y))

    def explains(self, target: int) -> bool:
        """Whether the residual is what the noise would leave, or too small to be resolved."""
        covariance, rows = self.covariance(self.random_misfits(target)), self.residual.size
        squares = self.squares(covariance)
        return rows / 2 < squares < by_chance(rows) or squares < rows * self.resolution(target, covariance)

    def resolution(self, target: int, covariance: Covariance) -> float:
        """The variance of a whitened residual that the least misfit and the errors of the integrals cause."""
        data, rng = self.data, np.random.default_rng(0)
        errors = data.average @ rng.choice([-1, 1], len(data.points)) * np.sqrt(least_misfits(data)[target])
        errors += rng.choice([-1, 1], len(errors)) * np.sqrt(self.quadrature[:, self.group.index(target)])
        return float(np.sum(covariance.whiten(self.in_equation(target, errors[:, None])) ** 2) / len(errors))

    def estimate(self, target: int) -> Estimate:
        """Of the constants of one equation, which are named by their positions."""
        covariance, own = self.covariance(self.model.misfits), self.group.index(target)
        influence = _influence(covariance.whiten(self.design(self.derivatives)))
        first, count = sum(each.shape[1] for each in self.derivatives[:own]), self.derivatives[own].shape[1]
        deviation = np.sqrt(self.squares(covariance) / max(self.residual.size - len(influence), 1))
        values = np.array(constants(self.expressions[own]))
        return Estimate(tuple(range(count)), values, deviation * influence[first : first + count])


def _influence(design: np.ndarray) -> np.ndarray:
    """The matrix that maps a target to its least-squares coefficients."""
    norms = np.linalg.norm(design, axis=0) + 1e-300
    return np.linalg.pinv(design / norms, rcond=_RANK) / norms[:, None]


def _in_range(data: Observations, states: np.ndarray) -> np.ndarray:
    """Keep a state positive if only noise takes it below zero, so that roots and logarithms exist."""
    count = len(data.propagation.deviations)
    noise, limits = data.propagation.deviations * data.scale[:count], thresholds.dynamics
    positive = (noise > 0) & (data.smoothed[:, :count].min(axis=0) > -limits.positive_sigmas * noise)
    lowest = np.full(states.shape[1], -np.inf)
    lowest[:count][positive] = noise[positive] / 10
    return np.maximum(states, lowest)
