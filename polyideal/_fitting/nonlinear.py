"""Bounded nonlinear least squares for the constants of a given form, in one or many groups of rows.

All the work is done on triangles. A group's triangle is the factor R in the QR decomposition of its Jacobian
with its residuals as a last column. It has the same sums of squares and products as the rows themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import least_squares

# From (k, parameters) values, and the group for each of them, to the (k, rows) weighted residuals and their
# (k, rows, parameters) derivatives. The groups of one call have the same number of rows, and may repeat.
Residuals = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_BATCH_ROWS = 2**14
_MAX_STEPS = 200  # of a group's own parameters
_MAX_EVALUATIONS = 100  # of the shared ones
_CLOSE = 0.01  # standard errors; a solver that stops with a shorter way left has converged
_LEAST_RIDGE = 1e-9  # beside a column's length; it keeps a step finite where parameters repeat each other
_TOLERANCE = 1e-13  # on the share of the loss that a step can still gain


@dataclass(frozen=True, eq=False)
class Problem:
    """A sum of squared residuals, in which each group of rows has its own values of the parameters."""

    residuals: Residuals
    sizes: np.ndarray  # the number of rows in each group
    lower: np.ndarray  # for each parameter
    upper: np.ndarray
    linear: np.ndarray  # a mask of parameters in which the residuals are linear, all at once
    rounding: float = 0.0  # the size of a residual that the rounding of floats can cause

    def on_groups(self, chosen: np.ndarray) -> Self:
        return replace(
            self,
            residuals=lambda values, groups: self.residuals(values, chosen[groups]),
            sizes=self.sizes[chosen],
        )

    def triangles(self, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """One for each row of `values`. Its last entry is infinite where the residuals are not finite."""
        width = values.shape[1] + 1
        triangles = np.zeros((len(values), width, width))
        for size in np.unique(self.sizes[groups]):
            alike = np.flatnonzero(self.sizes[groups] == size)
            for batch in np.array_split(alike, min(len(alike), 1 + len(alike) * size // _BATCH_ROWS)):
                residuals, jacobian = self.residuals(values[batch], groups[batch])
                spans = (slice(start, start + _BATCH_ROWS) for start in range(0, size, _BATCH_ROWS))
                parts = [_triangle(np.dstack([jacobian[:, rows], residuals[:, rows]])) for rows in spans]
                triangles[batch, :size] = parts[0] if len(parts) == 1 else _triangle(np.hstack(parts))
        broken = ~np.isfinite(np.sum(triangles**2, axis=(1, 2)))
        triangles[broken], triangles[broken, -1, -1] = 0, np.inf
        return triangles


class Solution(NamedTuple):
    values: np.ndarray  # (groups, parameters); a shared parameter is the same in every row
    loss: float  # the sum of the squared residuals
    converged: bool


class Descent(NamedTuple):
    values: np.ndarray
    triangles: np.ndarray
    converged: np.ndarray

    @property
    def losses(self) -> np.ndarray:
        return _losses(self.triangles)


@np.errstate(all="ignore")  # a guess that overflows or leaves the form's domain has an infinite loss
def descend(
    problem: Problem, guesses: np.ndarray, groups: np.ndarray, steps: int, free: np.ndarray | bool = True
) -> Descent:
    """Take Levenberg-Marquardt steps from many guesses at once, each for its own group.

    The linear parameters are solved for exactly after each step, which is variable projection. Only the
    `free` parameters move. SciPy's solvers take one start at a time, which would cost seconds for hundreds.
    """
    free = np.broadcast_to(free, guesses.shape)
    values, triangles = _with_linear_solved(problem, guesses, groups, free)
    damping, converged = np.full(len(values), 1e-3), np.zeros(len(values), dtype=bool)
    going = np.flatnonzero(np.isfinite(triangles[:, -1, -1]))
    for _ in range(steps):
        own, losses = triangles[going], _losses(triangles[going])
        moving = free[going] & ~_is_held(problem, values[going], own)
        step = _step(own, moving, np.where(problem.linear, 0, np.sqrt(damping[going, None])))
        gain = np.sum((own[:, :, :-1] @ step[..., None]) ** 2, axis=(1, 2))
        converged[going] = gain <= _TOLERANCE * losses + problem.rounding**2
        going, step, losses = (each[~converged[going]] for each in (going, step, losses))
        if not len(going):
            break
        trials, new = _with_linear_solved(problem, values[going] + step, groups[going], free[going])
        better = _losses(new) < losses
        values[going[better]], triangles[going[better]] = trials[better], new[better]
        damping[going] *= np.where(better, 1 / 8, 6)
    return Descent(values, triangles, converged)


@np.errstate(all="ignore")  # the solver shortens a step that leaves the form's domain
def solve(problem: Problem, start: np.ndarray, shared: np.ndarray) -> Solution:
    """The local minimum from a (groups, parameters) start, where the `shared` parameters have one value.

    SciPy's trust-region method moves the shared parameters. At each of its points, every group's own
    parameters are fitted anew, so time and memory grow in proportion to the number of groups.
    """
    groups, shared = np.arange(len(start)), shared | (len(start) == 1)
    best = first = descend(problem, start, groups, _MAX_STEPS, ~shared)
    if not (shared.any() and np.isfinite(first.losses).all()):
        return Solution(first.values, float(first.losses.sum()), bool(first.converged.all()))
    # The solver works in units that each double the loss, so its tolerances need no scale. It starts at 1,
    # because its first step is as long as its start.
    size = max(np.sqrt(first.losses.sum()), problem.rounding, np.finfo(float).tiny)
    lengths = np.linalg.norm(_reduced(first.triangles, ~shared, ~shared)[:, :-1], axis=0)
    full = np.linalg.norm(first.triangles[:, :, :-1], axis=(0, 1))[shared]
    units = np.where(lengths > np.sqrt(_LEAST_RIDGE) * full, lengths, full) / size
    origin, units = (
        first.values[0, shared],
        np.where(
            np.isfinite(1 / units) & (units < np.inf), 1 / units, np.abs(np.spacing(first.values[0, shared]))
        ),
    )
    lower, upper = (1 + (bound[shared] - origin) / units for bound in (problem.lower, problem.upper))

    @lru_cache(1)
    def fitted(point: tuple[float, ...]) -> tuple[Descent, np.ndarray]:
        nonlocal best
        values = best.values.copy()
        values[:, shared] = origin + (np.array(point) - 1) * units
        same = np.array_equal(values, best.values)
        found = best if same else descend(problem, values, groups, _MAX_STEPS, ~shared)
        best = min(found, best, key=lambda each: each.losses.sum())
        moving = ~shared & ~_is_held(problem, found.values, found.triangles)
        return found, _reduced(found.triangles, ~shared, moving) / size

    outcome = least_squares(
        lambda point: fitted(tuple(point))[1][:, -1],
        np.ones(len(origin)),
        lambda point: fitted(tuple(point))[1][:, :-1] * units,
        (lower, upper),
        ftol=_TOLERANCE,
        xtol=1e-9,
        gtol=1e-9,
        max_nfev=_MAX_EVALUATIONS,
    )
    way_left = np.linalg.norm(_triangle(np.c_[outcome.jac, outcome.fun])[:-1, -1])
    is_close = way_left * np.sqrt(problem.sizes.sum()) < _CLOSE * np.linalg.norm(outcome.fun)
    converged = bool((outcome.success or is_close) and best.converged.all())
    return Solution(best.values, float(best.losses.sum()), converged)


def count_values(values: np.ndarray, shared: np.ndarray) -> int:
    """How many numbers of a (groups, parameters) table are fitted."""
    return int(shared.sum() + len(values) * np.sum(~shared))


class Spread(NamedTuple):
    """How a solution changes with independent errors of variance 1 in the residuals.

    Group g has the errors `factors[g] @ e`, for standard normal e. The entries of e at the shared parameters
    are common to all groups, and the others are each group's own.
    """

    factors: np.ndarray  # (groups, parameters, parameters)
    undetermined: np.ndarray  # (groups, parameters): whether other values fit equally well
    rank: int  # how many combinations of the parameters the rows determine


def spread_of(
    problem: Problem, values: np.ndarray, shared: np.ndarray, ridge: float = _LEAST_RIDGE
) -> Spread:
    """The linear approximation at a solution. An undetermined parameter gets a huge but finite error, which
    cancels in any combination that the rows do determine. Inexact slopes need a `ridge` above their error."""
    triangles, count = problem.triangles(values, np.arange(len(values))), int(np.sum(~shared))
    order = np.argsort(shared, kind="stable")

    def factors(ridge: float) -> tuple[np.ndarray, float]:
        """Also the number of directions that only the ridge holds."""
        blocks = _with_ridge(triangles[:, :, np.r_[order, -1]], ridge * ~shared[order])
        lengths = _lengths(triangles.reshape(1, -1, len(shared) + 1))[0, shared]
        # With the own parameters first, the last block of each triangle is its group's evidence on the rest.
        stacked = np.vstack([*blocks[:, count:-1, count:-1], np.diag(ridge * lengths)])
        blocks[:, count:-1, count:-1] = _triangle(stacked)
        found = np.linalg.inv(blocks[:, :-1, :-1])[:, np.argsort(order)][:, :, np.argsort(order)]
        errors = np.linalg.norm(found, axis=2) * ridge
        own = np.sum((errors * _lengths(triangles))[:, ~shared] ** 2)
        return found, own + np.sum((errors[0, shared] * lengths) ** 2)

    # An error that only the ridge limits grows when the ridge shrinks.
    (rough, _), (fine, missing) = factors(ridge / 10), factors(ridge / 100)
    undetermined = np.linalg.norm(fine, axis=2) > 2 * np.linalg.norm(rough, axis=2)
    total = count_values(values, shared)
    return Spread(fine, undetermined, total - round(np.fmin(missing, total)))


def _triangle(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _losses(triangles: np.ndarray) -> np.ndarray:
    return np.sum(triangles[:, :, -1] ** 2, axis=1)


def _lengths(triangles: np.ndarray) -> np.ndarray:
    """Of the Jacobian's columns, with 1 in place of 0."""
    lengths = np.linalg.norm(triangles[:, :, :-1], axis=1)
    return np.where(lengths > 0, lengths, 1)


def _with_ridge(triangles: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """The triangles with one more row for each parameter, which resists its moving."""
    rows = (ridge * _lengths(triangles))[..., None] * np.eye(*np.subtract(triangles.shape[1:], (1, 0)))
    return _triangle(np.concatenate([triangles, rows], axis=1))


def _without(triangles: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The triangles with zeros in the columns of the parameters that do not move."""
    return np.dstack([triangles[:, :, :-1] * moving[..., None, :], triangles[:, :, -1]])


def _step(triangles: np.ndarray, moving: np.ndarray, ridge: np.ndarray | float = 0.0) -> np.ndarray:
    damped = _with_ridge(_without(triangles, moving), np.maximum(ridge, _LEAST_RIDGE))
    return -np.linalg.solve(damped[:, :-1, :-1], damped[:, :-1, -1:])[..., 0] * moving


def _reduced(triangles: np.ndarray, own: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The rows of the problem in the shared parameters, if each group's `moving` ones follow them."""
    order, count = np.argsort(~own, kind="stable"), int(own.sum())
    blocks = _with_ridge(
        _without(triangles, moving | ~own)[:, :, np.r_[order, -1]], _LEAST_RIDGE * own[order]
    )
    return blocks[:, count:, count:].reshape(-1, len(own) + 1 - count)


def _is_held(problem: Problem, values: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Which parameters lie at a bound, with the loss falling beyond it."""
    slopes = np.einsum("krp,kr->kp", triangles[:, :, :-1], triangles[:, :, -1])
    return np.where(slopes > 0, values <= problem.lower, values >= problem.upper)


def _with_linear_solved(
    problem: Problem, guesses: np.ndarray, groups: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The guesses within the bounds and with their best linear parameters, and their triangles."""
    values, linear = guesses.clip(problem.lower, problem.upper), free & problem.linear
    if linear.any():
        values = np.where(linear, 0, values)
        triangles = problem.triangles(values, groups)
        solved = values + _step(triangles, linear)
        if (outside := linear & ((solved < problem.lower) | (solved > problem.upper))).any():
            # Those outside go to their bound, and the others make up for it.
            moves = np.where(outside, solved.clip(problem.lower, problem.upper), 0)
            triangles[:, :, -1:] += triangles[:, :, :-1] @ moves[..., None]
            solved = values + moves + _step(triangles, linear & ~outside)
        values = solved.clip(problem.lower, problem.upper)
    return values, problem.triangles(values, groups)
