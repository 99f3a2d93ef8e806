"""Solving fitted equations, with an error that says when their solution ceases to exist."""

import math
from collections.abc import Callable, Collection

import numpy as np
from scipy.interpolate import CubicSpline, PPoly

_TOLERANCE = 1e-9
_FARTHEST = 1e40  # times the states' spread
_FASTEST = 1e7  # growth rate times the time passed; for (T - t)^-1 it is reached at t = (1 - 1e-7) T
_SPIKE = 0.05  # a sample that is this share of a state's range off pulls less on the fitted start
_MOST_STEPS = 50_000  # between two requested times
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
    coefficients = np.zeros((4, len(t), values.shape[1]))  # the highest power first
    for place, column in enumerate(values.T):
        times, seen = t[~np.isnan(column)], column[~np.isnan(column)]
        if len(seen) < 2 or place in held or _steps(seen):
            coefficients[-1, :, place] = seen[np.maximum(np.searchsorted(times, t, side="right") - 1, 0)]
        else:
            spline, inside = CubicSpline(times, seen), t.clip(times[0], times[-1])
            coefficients[:-1, :, place] = [spline(t, k) / math.factorial(k) for k in (3, 2, 1)]
            coefficients[:-1, (t < times[0]) | (t >= times[-1]), place] = 0
            coefficients[-1, :, place] = spline(inside)
    return PPoly(coefficients, breaks)


def _steps(values: np.ndarray) -> bool:
    """Whether most of the change comes in lone jumps."""
    changes = np.abs(np.diff(values.astype(float)))
    beside = np.pad(changes, 1, constant_values=np.inf)
    is_jump = changes > _LONE * np.minimum(beside[:-2], beside[2:])
    return bool(np.linalg.norm(changes[is_jump]) > np.linalg.norm(changes[~is_jump]))


def iterate(
    rule: Callable[[float, np.ndarray], np.ndarray], start: np.ndarray, t: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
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


def integrate(
    rates: Callable[[float, np.ndarray], np.ndarray],
    start: np.ndarray,
    t: np.ndarray,
    sizes: np.ndarray,
    step: float,
) -> np.ndarray:
    """The solution at the times `t`. `sizes` are typical of the unknowns, and `step` is the longest one."""
    from scipy.integrate import LSODA

    def scaled_rates(passed: float, z: np.ndarray) -> np.ndarray:
        return rates(t[0] + passed, z * sizes) / sizes

    times, solution = t - t[0], np.tile(start, (len(t), 1))
    solver = LSODA(
        scaled_rates, 0, start / sizes, times[-1], max_step=step, rtol=_TOLERANCE, atol=_TOLERANCE / 1000
    )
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
            raise ArithmeticError(
                f"The solver makes no headway near t = {t[0] + solver.t:.6g}; ask for closer times."
            )
        last, reached = size, int(np.searchsorted(times, solver.t, side="right"))
        if reached > done:
            solution[done:reached] = solver.dense_output()(times[done:reached]).T * sizes
            done, steps = reached, 0
    return solution


def solution_near(
    solve: Callable[[np.ndarray, np.ndarray], np.ndarray], states: np.ndarray, t: np.ndarray, order: int
) -> tuple[np.ndarray, str]:
    """The simulated states from the first complete row on, NaN where there are none, and words for them."""
    complete = np.flatnonzero(np.isfinite(states).all(axis=1))
    start, first = _fit_start(solve, states[complete], t[complete], order), complete[0]
    try:
        solution, label = solve(start, t[first:]), "simulation"
    except BlowUpError as error:
        solution = solve(start, t[first : max(first + 1, np.searchsorted(t, error.time) - 1)])
        label = f"simulation, which blows up near t = {error.time:.4g}"
    curves = np.full_like(states, np.nan)
    curves[first : first + len(solution)] = solution[:, : states.shape[1]]
    return curves, label


def _fit_start(
    solve: Callable[[np.ndarray, np.ndarray], np.ndarray], states: np.ndarray, t: np.ndarray, order: int
) -> np.ndarray:
    """The start whose solution is nearest the first samples. One noisy sample would soon lead it astray."""
    from scipy.optimize import least_squares

    rows, count = max(10, len(t) // 20), states.shape[1]
    spread = np.where(np.ptp(states, axis=0) > 0, np.ptp(states, axis=0), 1)
    near = max(order + 1, rows // 10)
    taylor = np.polynomial.polynomial.polyfit(t[:near] - t[0], states[:near], order)[:order]
    guess = (taylor * np.array([math.factorial(k) for k in range(order)])[:, None]).ravel()
    sizes = np.outer((t[near - 1] - t[0]) ** -np.arange(order), spread).ravel()

    def misses(change: np.ndarray) -> np.ndarray:
        return ((solve(guess + (change - 1) * sizes, t[:rows])[:, :count] - states[:rows]) / spread).ravel()

    try:
        fit = least_squares(
            misses, np.ones(len(guess)), loss="soft_l1", f_scale=_SPIKE, diff_step=1e-5, max_nfev=8
        )
        return guess + (fit.x - 1) * sizes
    except ArithmeticError:
        return guess
