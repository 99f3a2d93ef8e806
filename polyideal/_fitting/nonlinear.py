"""Bounded nonlinear least squares for the constants of a given form, in one or many groups of rows.

All the work is done on triangles. A group's triangle is the factor R in the QR decomposition of its Jacobian
with its residuals as a last column. It has the same sums of squares and products as the rows themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polyideal._terms.parametric import ParametricForm

# From (k, parameters) values, and the group for each of them, to the (k, rows) weighted residuals and their
# (k, rows, parameters) derivatives. The groups of one call have the same number of rows, and may repeat.
Residuals = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_BATCH_ROWS = 16_384  # whose Jacobian stays in the cache
_MAX_STEPS = 200
_DAMPING, _DAMPING_FACTOR = 1e-3, 7  # of the first step; it shrinks so after a gain, and grows after a loss
_LEAST_RIDGE = 1e-9  # beside a column's length; it keeps a step finite where parameters repeat each other
_ROUNDING = 1e-14  # of a residual, beside the size of its terms
_CLOSE = 1e-4  # standard errors, within which a descent may end after a failed step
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


def rows_of(sizes: np.ndarray, groups: np.ndarray, count: int | None = None) -> np.ndarray | tuple[None, ...]:
    """An index to the (groups, rows) of groups of one size, or to `count` rows spread through each.

    The rows are sorted by their group, and `sizes` counts those of all groups.
    """
    if len(sizes) == 1 and count is None:
        return (None,)  # a view, which broadcasts
    count = count or sizes[groups[0]]
    return (sizes.cumsum() - sizes)[groups, None] + np.arange(count) * sizes[groups, None] // count


def regression(
    form: ParametricForm,
    X: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    bounds: np.ndarray,
) -> Problem:
    """Least squares of `weights * (target - form)`. `bounds` holds the lower and the upper ones."""

    def residuals(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = rows_of(sizes, groups)
        fitted, slopes = form.in_parameters(X[rows], values[:, None])
        return (target[rows] - fitted) * weights[rows], slopes * -weights[rows][..., None]

    rounding = _ROUNDING * float(np.sqrt(np.mean((target * weights) ** 2)))
    return Problem(residuals, sizes, bounds[0], bounds[1], form.linear, rounding)


class Solution(NamedTuple):
    values: np.ndarray  # (groups, parameters); a shared parameter is the same in every row
    loss: float  # the sum of the squared residuals
    converged: bool
    triangles: np.ndarray | None = None  # at these values, if they are known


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
    damping, converged = np.full(len(values), _DAMPING), np.zeros(len(values), dtype=bool)
    failed, going = converged.copy(), np.flatnonzero(np.isfinite(triangles[:, -1, -1]))
    for _ in range(steps):
        own, losses = triangles[going], _losses(triangles[going])
        moving = free[going] & ~_is_held(problem, values[going], own)
        step = _step(own, moving, np.where(problem.linear, 0, np.sqrt(damping[going, None])))
        gain = np.sum((own[:, :, :-1] @ step[..., None]) ** 2, axis=(1, 2))
        # Once a step has failed, the residuals' own inaccuracy may be what is left.
        rows = problem.sizes[groups[going]]
        inaccuracy = failed[going] * (_CLOSE**2 * losses / rows + rows * problem.rounding**2)
        converged[going] = gain <= _TOLERANCE * losses + problem.rounding**2 + inaccuracy
        going, step, losses = (each[~converged[going]] for each in (going, step, losses))
        if not len(going):
            break
        trials, new = _with_linear_solved(problem, values[going] + step, groups[going], free[going])
        better = _losses(new) < losses
        failed[going] = ~better
        values[going[better]], triangles[going[better]] = trials[better], new[better]
        damping[going] *= np.where(better, 1 / _DAMPING_FACTOR, _DAMPING_FACTOR)
    return Descent(values, triangles, converged)


def solve(problem: Problem, start: np.ndarray, shared: np.ndarray) -> Solution:
    """The local minimum from a (groups, parameters) start, where the `shared` parameters have one value.

    Those descend in a problem of their own, at each of whose points every group's own parameters are fitted
    anew. So time and memory grow in proportion to the number of groups.
    """
    groups, own = np.arange(len(start)), ~shared | (len(start) == 1)
    best = descend(problem, start, groups, _MAX_STEPS, own)
    if own.all() or not np.isfinite(best.losses).all():
        return Solution(best.values, float(best.losses.sum()), bool(best.converged.all()), best.triangles)

    def residuals(values: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nonlocal best
        table = best.values.copy()
        table[:, shared] = values
        found = descend(problem, table, groups, _MAX_STEPS, own)
        best = min(found, best, key=lambda each: each.losses.sum())
        rows = _reduced(found.triangles, own, own & ~_is_held(problem, found.values, found.triangles))
        return rows[None, :, -1], rows[None, :, :-1]

    size, bounds = len(start) * (shared.sum() + 1), (problem.lower[shared], problem.upper[shared])
    outer = Problem(residuals, np.array([size]), *bounds, own[shared], problem.rounding)
    converged = descend(outer, best.values[:1, shared], groups[:1], _MAX_STEPS).converged.all()
    return Solution(best.values, float(best.losses.sum()), bool(converged and best.converged.all()))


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
    problem: Problem,
    values: np.ndarray,
    shared: np.ndarray,
    ridge: float = _LEAST_RIDGE,
    triangles: np.ndarray | None = None,
) -> Spread:
    """The linear approximation at a solution. An undetermined parameter gets a huge but finite error, which
    cancels in any combination that the rows do determine. Inexact slopes need a `ridge` above their error."""
    triangles = problem.triangles(values, np.arange(len(values))) if triangles is None else triangles
    order, count = np.argsort(shared, kind="stable"), int(np.sum(~shared))

    def factors(ridge: float) -> tuple[np.ndarray, np.ndarray, float]:
        """Also the standard errors, and the number of directions that only the ridge holds."""
        blocks = _with_ridge(triangles[:, :, np.r_[order, -1]], ridge * ~shared[order])
        lengths = _lengths(triangles.reshape(1, -1, len(shared) + 1))[0, shared]
        # With the own parameters first, the last block of each triangle is its group's evidence on the rest.
        stacked = np.vstack([*blocks[:, count:-1, count:-1], np.diag(ridge * lengths)])
        blocks[:, count:-1, count:-1] = _triangle(stacked)
        found = np.linalg.inv(blocks[:, :-1, :-1])[:, np.argsort(order)][:, :, np.argsort(order)]
        sizes = np.hypot.reduce(found, axis=2, initial=0.0)
        errors = sizes * ridge
        own = np.sum((errors * _lengths(triangles))[:, ~shared] ** 2)
        return found, sizes, own + np.sum((errors[0, shared] * lengths) ** 2)

    # An error that only the ridge limits grows when the ridge shrinks.
    (_, rough_errors, _), (fine, fine_errors, missing) = factors(ridge / 10), factors(ridge / 100)
    undetermined = fine_errors > 2 * rough_errors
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
