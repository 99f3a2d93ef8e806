"""Maximum likelihood for right-hand sides of any form, by the Gauss-Helmert model.

The unknowns are the constants and the true states. The constraints are the equations, integrated over each
window. This is the problem that multiple shooting solves, with the windows in place of an ODE solver. Each
step linearizes the equations at the current states, fits the constants, and moves the states by the
likeliest noise onto a solution.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Product,
    Sum,
    constant_gradient,
    constants,
    evaluate,
    gradient,
    with_constants,
)
from polyideal._dynamics.banded import Covariance
from polyideal._dynamics.observations import Observations
from polyideal._dynamics.track import Track
from polyideal._evidence.conventions import SOLVER_ERROR
from polyideal._evidence.residuals import TINY
from polyideal._evidence.whitened import (
    Shares,
    inflation,
    is_noise,
    likeliest_misfit,
    random_variance,
    rival_lengths,
)
from polyideal._fitting.estimate import Estimate, square_factor
from polyideal._search.likelihood import RESOLUTION, Regression

_MOST_STEPS = 6  # of a fit, and of the halvings of one step
_CONVERGED = 0.1  # the chi-square that a step gains
_POSITIVE = 3  # a state may be truly positive if it falls below zero by no more than so many deviations
_STRETCHES = 4  # of the samples, each of which is tried with constants of its own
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
    misfits = [LinearizedEquations(data, model, [i]).misfit(i) for i in range(len(expressions))]
    return model._replace(misfits=np.array(misfits))


def least_misfits(data: Observations, share: float = RESOLUTION) -> np.ndarray:
    """For each equation, the variance per sample that would put this `share` into its target."""
    sizes = data.propagation.per_sample(data.targets)
    return share**2 * np.where(sizes > 0, sizes, 1)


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
        self.constants = np.concatenate([constants(each) for each in self.expressions])
        self.slopes = gradients[:, :, : data.propagation.deviations.shape[1]]
        self.scatter = np.einsum("piv,pv->pi", gradients**2, data.jumps**2) + data.target_noise[group] ** 2
        self.quadrature = data.propagation.quadrature(values) if quadrature is None else quadrature
        # To first order, f at the measured points is f at the states plus this.
        offsets = np.einsum("piv,pv->pi", gradients, (data.points - model.states) / data.scale)
        self.targets = data.targets[:, group] - data.average @ offsets
        self.residual = self.targets - data.average @ values

    def _values(self, expressions: Sequence[Sum]) -> np.ndarray:
        values = [_sample_values(each, self.model.states, self.data.track) for each in expressions]
        return np.transpose(values) / self.data.units[self.group]

    @cached_property
    def derivatives(self) -> list[np.ndarray]:
        """For each equation, the (samples, constants) derivatives of its right side."""
        pairs = zip(self.expressions, self.data.units[self.group], strict=True)
        return [
            np.nan_to_num(constant_gradient(each, self.model.states) / unit).clip(-_HUGE, _HUGE)
            for each, unit in pairs
        ]

    def design(self, without: int | None = None) -> np.ndarray:
        """The derivatives of the group's rows in its constants, but for those of one equation."""
        pairs = zip(self.group, self.derivatives, strict=True)
        blocks = (self.in_equation(i, self.data.average @ each) for i, each in pairs if i != without)
        return np.hstack([np.empty((self.residual.size, 0)), *blocks])

    def in_equation(self, target: int, averages: np.ndarray) -> np.ndarray:
        """The (windows, any) columns in the rows of one equation, with zeros in the others."""
        columns = np.zeros((*self.residual.shape, averages.shape[1]))
        columns[:, self.group.index(target)] = averages
        return columns.reshape(self.residual.size, -1)

    def covariance(self, misfits: np.ndarray) -> Covariance:
        per_sample, propagation = self.scatter + misfits[self.group], self.data.propagation
        return Covariance(propagation.covariance(self.group, self.slopes, per_sample, self.quadrature))

    def misfit(self, target: int, floor: float = RESOLUTION, understatement: float = 1.0) -> float:
        """The variance per sample that the target has beyond its known errors; at least the share `floor`.

        The variance of those errors may be too low by a factor of up to `understatement`.
        """
        own, propagation = self.group.index(target), self.data.propagation
        residual = self.residual[:, own]
        known = propagation.covariance(
            [target], self.slopes[:, [own]], self.scatter[:, [own]], self.quadrature[:, [own]]
        )
        return likeliest_misfit(
            lambda level: Covariance(known + level * propagation.overlap).deviance(residual, understatement),
            least_misfits(self.data, floor)[target],
            float(propagation.per_sample(residual)),
        )

    def clear_misfit(self, target: int, floor: float) -> float:
        """The part above the floor that no chance error in the estimate of the noise explains."""
        understatement = self.data.understatement(target)
        return self.misfit(target, floor, understatement) - least_misfits(self.data, floor)[target]

    def shares(self, target: int, floor: float = RESOLUTION) -> Shares:
        own, propagation, left = self.group.index(target), self.data.propagation, self.data.targets[:, target]
        errors = propagation.windows.error @ self._values(self.expressions)[:, own]
        misfit = self.clear_misfit(target, floor)
        squares, explained = np.sum(self.residual[:, own] ** 2), np.sum((left - self.residual[:, own]) ** 2)
        excess = min(misfit * propagation.overlap[0].sum(), squares)
        return Shares(
            np.sqrt(squares / (max(left @ left, squares) or 1)),
            np.sqrt(excess / (excess + explained or 1)),
            np.sqrt(errors @ errors / (left @ left or 1)),
        )

    @cached_property
    def weighting(self) -> Covariance:
        """For selecting the terms of a lone equation, which may be off by as much as a solver is."""
        return self.covariance(np.full(len(self.data.units), self.misfit(self.group[0], SOLVER_ERROR)))

    def regression(self, columns: np.ndarray, target: np.ndarray) -> Regression:
        """Of one window average on others, weighted by the errors of a lone equation."""
        whiten, known = self.weighting.whiten, self.covariance(least_misfits(self.data, SOLVER_ERROR))
        # Better terms may remove the misfit above its floor, but not the rest of the variance.
        variance = np.mean(whiten(known.draw()) ** 2)
        return Regression.compressed(whiten(columns), whiten(target), variance, variance)

    def step(self, target: int) -> tuple[Model, float]:
        """The model after one Gauss-Newton step, and the chi-square that the step gained."""
        data, misfits = self.data, self.model.misfits.copy()
        misfits[target] = self.misfit(target)
        covariance = self.covariance(misfits)
        before = covariance.whiten(self.residual.ravel())
        change = influence(covariance.whiten(self.design())) @ before
        expressions, residual, gain = self.expressions, self.residual, 0.0
        for halving in range(_MOST_STEPS):
            values = iter((self.constants + change / 2**halving).tolist())
            trial = [with_constants(each, values) for each in self.expressions]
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

    def random_misfits(self, target: int) -> np.ndarray:
        """The misfits, with only the random part of the target's. The rest counts against its terms.

        Integrals over time have no such part. Given derivatives and maps may have noise of their own.
        """
        misfits = self.model.misfits.copy()
        own = 0.0 if self.data.track else random_variance(self.residual[:, 0])
        misfits[target] = np.clip(own, least_misfits(self.data)[target], misfits[target])
        return misfits

    def squares(self, covariance: Covariance, *further: np.ndarray) -> float:
        """The chi-square after a linear fit of the constants and of any `further` columns."""
        design = covariance.whiten(np.hstack([self.design(), *further]))
        residual = covariance.whiten(self.residual.ravel())
        return float(np.sum((residual - design @ (influence(design) @ residual)) ** 2))

    @property
    def has_converged(self) -> bool:
        """False if a linear step would still remove much, as when the constants run off toward a limit."""
        covariance = self.covariance(self.model.misfits)
        squares = np.sum(covariance.whiten(self.residual.ravel()) ** 2)
        return bool(squares - self.squares(covariance) < len(self.residual) / 2)

    def variation(self, target: int, covariance: Covariance, averages: np.ndarray) -> np.ndarray:
        """A value for each window of one equation, whitened, and less the constant that fits best."""
        both = np.column_stack([self.data.average.sum(axis=1), averages])
        constant, y = covariance.whiten(self.in_equation(target, both)).T
        return y - constant * (y @ constant) / (constant @ constant)

    def lengths(self, target: int, covariance: Covariance, squares: Sequence[float]) -> np.ndarray:
        """Minus the log-likelihood, up to a constant, for rival chi-squares of one equation."""
        y = self.variation(target, covariance, self.targets[:, self.group.index(target)])
        return rival_lengths(squares, len(y), y @ y, self.resolution(target, covariance))

    def gain_by_stretch(self, target: int) -> tuple[float, int]:
        """The nats gained if each stretch of the samples has its own constants, and their extra number."""
        derivatives = self.derivatives[self.group.index(target)]
        stretches = np.arange(len(derivatives)) * _STRETCHES // len(derivatives)
        own = np.hstack([derivatives * (stretches == stretch)[:, None] for stretch in range(1, _STRETCHES)])
        if not 0 < 2 * _STRETCHES * derivatives.shape[1] < len(self.residual):
            return 0.0, 0
        covariance, further = self.covariance(self.random_misfits(target)), self.data.average @ own
        squares = [self.squares(covariance), self.squares(covariance, self.in_equation(target, further))]
        shared, separate = self.lengths(target, covariance, squares)
        return shared - separate, own.shape[1]

    def explains(self, target: int) -> bool:
        """Whether the residual is what the noise would leave, or too small to be resolved."""
        covariance = self.covariance(self.random_misfits(target))
        return is_noise(self.squares(covariance), self.residual.size, self.resolution(target, covariance))

    def resolution(self, target: int, covariance: Covariance) -> float:
        """The variance of a whitened residual that the least misfit and the errors of the integrals cause."""
        data, rng = self.data, np.random.default_rng(0)
        errors = data.average @ rng.choice([-1, 1], len(data.points)) * np.sqrt(least_misfits(data)[target])
        errors += rng.choice([-1, 1], len(errors)) * np.sqrt(self.quadrature[:, self.group.index(target)])
        return float(np.sum(covariance.whiten(self.in_equation(target, errors[:, None])) ** 2) / len(errors))

    def estimate(self, target: int | None = None) -> Estimate:
        """Of the constants of one equation or of the whole group, each named by its equation."""
        covariance = self.covariance(self.model.misfits)
        response = influence(covariance.whiten(self.design()))
        deviation = np.sqrt(self.squares(covariance) / max(self.residual.size - len(response), 1))
        if target_misfits := [i for i in self.group if self.model.misfits[i] > least_misfits(self.data)[i]]:
            innovations = covariance.whiten(self.residual.ravel()).reshape(self.residual.shape).T
            deviation *= max(inflation(innovations[self.group.index(i)]) for i in target_misfits)
        owners = np.repeat(self.group, [each.shape[1] for each in self.derivatives])
        kept = owners == (owners if target is None else target)
        return Estimate(tuple(owners[kept]), self.constants[kept], deviation * square_factor(response[kept]))


def rewritten(expression: Sum, change: Callable[[Call], int | Call]) -> Sum:
    """Without its terms that are 0, and with the `change` made to each of its functions and brackets."""
    terms = (
        Product(size, tuple((change(b) if isinstance(b, Call) else b, power) for b, power in powers))
        for size, powers in expression.terms
    )
    return Sum(tuple(term for term in terms if term.coefficient))


def _sample_values(expression: Sum, states: np.ndarray, track: Track | None) -> np.ndarray:
    """A sign jumps between two samples. Its mean over each sample's step keeps the integrals accurate."""
    columns = list(states.T)

    def mean_sign(call: Call) -> int | Call:
        if call.function != "sign" or not track:
            return call
        u = evaluate(call.argument, states)
        half_steps = np.concatenate([np.abs(np.gradient(u[piece])) / 2 for piece in track.pieces])
        columns.append(u / np.maximum(np.abs(u), half_steps).clip(TINY))
        return len(columns) - 1

    expression = rewritten(expression, mean_sign)
    return evaluate(expression, states if len(columns) == states.shape[1] else np.transpose(columns))


def influence(design: np.ndarray) -> np.ndarray:
    """The matrix that maps a target to its least-squares coefficients."""
    norms = np.linalg.norm(design, axis=0) + np.finfo(float).tiny
    return np.linalg.pinv(design / norms, rcond=RESOLUTION**2) / norms[:, None]


def _in_range(data: Observations, states: np.ndarray) -> np.ndarray:
    """Keep a state positive if only noise takes it below zero, so that roots and logarithms exist."""
    count = data.propagation.deviations.shape[1]
    noise, states = data.propagation.deviations * data.scale[:count], states.copy()
    positive = noise.any(axis=0) & np.all(data.smoothed[:, :count] > -_POSITIVE * noise, axis=0)
    states[:, :count] = np.maximum(states[:, :count], np.where(positive, noise / 10, -np.inf))
    return states
