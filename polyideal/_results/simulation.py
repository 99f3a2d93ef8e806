"""Solving a fitted differential equation, with an error that says when its solution ceases to exist."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from polyideal._data.inputs import read_array

_TOLERANCE = 1e-9
_FARTHEST = 1e40  # times the states' spread
_FASTEST = 1e7  # growth rate times the time passed; for (T - t)^-1 it is reached at t = (1 - 1e-7) T
_MOST_STEPS = 50_000  # between two requested times


class BlowUpError(ArithmeticError):
    """The solution grows without bound near `time`."""

    def __init__(self, time: float) -> None:
        super().__init__(time)
        self.time = time

    def __str__(self) -> str:
        return f"The solution blows up near t = {self.time:.6g}; stop before then, or start nearer the data."


def read_times(t: Any) -> np.ndarray:
    """Finite, strictly rising times."""
    if np.ndim(t) != 1:
        raise ValueError(f"t must be a sequence of times, not of shape {np.shape(t)}.")
    times = read_array(t, ["t"])[0][:, 0]
    for row in np.flatnonzero(np.diff(times) <= 0)[:1] + 1:
        fault = "repeats" if times[row] == times[row - 1] else f"runs backwards from {times[row - 1]:.15g} to"
        raise ValueError(
            f"The time {fault} {times[row]:.15g} in row {row} (counted from 0); times must rise, so sort "
            "the rows or give separate trajectories."
        )
    return times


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


def fit_start(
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
        return guess + (least_squares(misses, np.ones(len(guess)), diff_step=1e-5, max_nfev=8).x - 1) * sizes
    except BlowUpError:
        return guess
