"""Solving fitted equations, with an error that says when their solution ceases to exist."""

import math
from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np
from scipy.interpolate import CubicSpline, PPoly

from polyideal._algebra.scaling import Scaling
from polyideal._fitting.flow import SMALL

Rule = Callable[[float, np.ndarray], np.ndarray]  # from a time and the unknowns to their rates or successors
Solver = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from a start and some times, to the solution

_TOLERANCE = 1e-9  # of the solver, relative; far below the errors of any fitted constant
_FARTHEST = 1e40  # times the states' spread
_FASTEST = 1e7  # growth rate times the time passed; for (T - t)^-1 it is reached at t = (1 - 1e-7) T
_FEW = 10  # the least rows to which a plot's start is fitted, and the most steps of that fit
_MOST_STEPS = 50_000  # between two requested times
_DEGREE = 3  # of the spline through a control
_LONE = 20  # a change in a control is a jump if it is so many times the change before it or after it


class BlowUpError(ArithmeticError):
    """The solution grows without bound near `time`."""

    def __init__(self, time: float) -> None:
        super().__init__(time)
        self.time = time

    def __str__(self) -> str:
        return f"The solution blows up near t = {self.time:.6g}; stop before then, or start nearer the data."


def _undefined_at(time: float) -> ArithmeticError:
    return ArithmeticError(
        f"The equations are undefined at the state reached near t = {time:.6g}; stop before then."
    )


def interpolate_controls(t: np.ndarray, values: np.ndarray, held: Collection[int] = ()) -> PPoly:
    """The (rows, controls) values at rising times as a function of time, for fits and simulations alike.

    A control that steps keeps each value until the next sample, as do those at the places `held`. Any
    other follows a cubic spline. Missing cells are passed over.

    >>> interpolate_controls(np.arange(4.0), np.array([[0, 0], [1, 0], [4, 5], [9, 5]]))(1.5).round(9)
    array([2.25, 0.  ])
    """
    breaks = np.append(t, t[-1] + (np.ptp(t) or 1))  # the last value also has a stretch in which it holds
    coefficients = np.zeros((_DEGREE + 1, len(t), values.shape[1]))  # the highest power first
    for place, column in enumerate(values.T):
        times, seen = t[~np.isnan(column)], column[~np.isnan(column)]
        if len(seen) < 2 or place in held or _steps(seen):
            coefficients[-1, :, place] = seen[np.maximum(np.searchsorted(times, t, side="right") - 1, 0)]
        else:
            spline, inside = CubicSpline(times, seen), t.clip(times[0], times[-1])
            coefficients[:-1, :, place] = [spline(t, k) / math.factorial(k) for k in range(_DEGREE, 0, -1)]
            coefficients[:-1, (t < times[0]) | (t >= times[-1]), place] = 0
            coefficients[-1, :, place] = spline(inside)
    return PPoly(coefficients, breaks)


def _steps(values: np.ndarray) -> bool:
    """Whether most of the change comes in lone jumps."""
    changes = np.abs(np.diff(values.astype(float)))
    beside = np.pad(changes, 1, constant_values=np.inf)
    is_jump = changes > _LONE * np.minimum(beside[:-2], beside[2:])
    return bool(np.linalg.norm(changes[is_jump]) > np.linalg.norm(changes[~is_jump]))


def iterate(rule: Rule, start: np.ndarray, t: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The orbit of a map, with a step from each time to the next. `sizes` are typical of the states."""
    orbit = np.tile(start, (len(t), 1))
    for row in range(1, len(t)):
        with np.errstate(over="ignore", invalid="ignore"):
            orbit[row] = rule(t[row - 1], orbit[row - 1])
        if np.isnan(orbit[row]).any():
            raise _undefined_at(t[row - 1])
        if np.abs(orbit[row] / sizes).max() > _FARTHEST:
            raise BlowUpError(float(t[row]))
    return orbit


def integrate(rates: Rule, start: np.ndarray, t: np.ndarray, sizes: np.ndarray, step: float) -> np.ndarray:
    """The solution at the times `t`. `sizes` are typical of the unknowns, and `step` is the longest one."""
    from scipy.integrate import LSODA

    def scaled_rates(passed: float, z: np.ndarray) -> np.ndarray:
        return rates(t[0] + passed, z * sizes) / sizes

    times, solution = t - t[0], np.tile(start, (len(t), 1))
    least = SMALL * _TOLERANCE
    solver = LSODA(scaled_rates, 0, start / sizes, times[-1], max_step=step, rtol=_TOLERANCE, atol=least)
    done, steps, last = 1, 0, np.abs(solver.y).max()
    far = 10 * max(last, 1)
    while done < len(t):
        with np.errstate(over="ignore", invalid="ignore"):
            solver.step()
        size, steps = np.abs(solver.y).max(), steps + 1
        stuck = solver.status == "failed" or steps > _MOST_STEPS
        if np.isnan(size) and last <= far:
            raise _undefined_at(t[0] + solver.t)
        racing = size > far and (stuck or (size - last) * solver.t > _FASTEST * size * solver.step_size)
        if racing or not size < _FARTHEST:
            raise BlowUpError(float(t[0] + solver.t))
        if stuck:
            raise ArithmeticError(f"The solver sticks near t = {t[0] + solver.t:.6g}; ask for closer times.")
        last, reached = size, int(np.searchsorted(times, solver.t, side="right"))
        if reached > done:
            solution[done:reached] = solver.dense_output()(times[done:reached]).T * sizes
            done, steps = reached, 0
    return solution


def solution_near(solve: Solver, states: np.ndarray, t: np.ndarray, order: int) -> tuple[np.ndarray, str]:
    """The simulated states from the first complete row on, NaN where there are none, and words for them.

    The start is fitted to the first samples, since one noisy sample would soon lead the solution astray.
    """
    from scipy.optimize import least_squares

    complete, count = np.flatnonzero(np.isfinite(states).all(axis=1)), states.shape[1]
    first, rows = complete[0], complete[: max(_FEW, len(complete) // (2 * _FEW))]
    spread, step = Scaling.standard(states[complete]).scale, _TOLERANCE**0.5
    start = np.pad(states[first], (0, count * (order - 1)))
    sizes = np.outer(np.ptp(t[rows]) ** -np.arange(order), spread).ravel()

    def misses(change: np.ndarray) -> np.ndarray:
        return ((solve(start + (change - 1) * sizes, t[rows])[:, :count] - states[rows]) / spread).ravel()

    with suppress(ArithmeticError):
        fit = least_squares(misses, np.ones(len(start)), loss="soft_l1", diff_step=step, max_nfev=_FEW)
        start = start + (fit.x - 1) * sizes
    try:
        solution, label = solve(start, t[first:]), "simulation"
    except BlowUpError as error:
        solution = solve(start, t[first : max(first + 1, np.searchsorted(t, error.time) - 1)])
        label = f"simulation, which blows up near t = {error.time:.4g}"
    curves = np.full_like(states, np.nan)
    curves[first : first + len(solution)] = solution[:, :count]
    return curves, label
