"""Orthogonal distance regression: the parameters that minimize the squared distances to the zero set."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import least_squares

from polyideal._fitting.projection import Projection, orthogonal_distances
from polyideal._fitting.robust import MEDIAN_SIZE
from polyideal._fitting.thresholds import thresholds
from polyideal._terms.parametric import ParametricEquation

_MAX_EVALUATIONS = 200
_MAX_TRIMMINGS = 20


class DistanceJacobian(NamedTuple):
    distances: np.ndarray
    jacobian: np.ndarray  # of the distances in the parameters
    nearest: Projection


@dataclass(frozen=True, eq=False)
class DistanceProblem:
    equation: ParametricEquation
    X: np.ndarray
    deviations: np.ndarray  # for each column, the unit in which its part of a distance is measured
    scale: np.ndarray  # the spread of each column

    def on_rows(self, rows: np.ndarray | slice) -> Self:
        return replace(self, X=self.X[rows])

    @property
    def rounding(self) -> float:
        """The distance that the rounding of floats can cause."""
        moving = self.deviations > 0
        return 1e-13 * float(np.min(np.abs(self.X).max(axis=0)[moving] / self.deviations[moving])) + 1e-300

    def linearize(self, parameters: np.ndarray) -> DistanceJacobian:
        system = self.equation.with_parameters(parameters)
        distances, nearest = orthogonal_distances(system, self.X, self.deviations, self.scale)
        _, slopes, responses = self.equation.at(nearest.points, parameters)
        with np.errstate(all="ignore"):
            jacobian = responses / np.linalg.norm(slopes * self.deviations, axis=1, keepdims=True)
        return DistanceJacobian(distances, np.nan_to_num(jacobian, posinf=0, neginf=0), nearest)


class ParameterFit(NamedTuple):
    parameters: np.ndarray
    holds: np.ndarray  # a mask of the rows that were fitted; the others are stray
    loss: float  # the mean square distance, of the nearest half of the rows if the fit is robust
    converged: bool


def solve(problem: DistanceProblem, start: np.ndarray) -> ParameterFit:
    """Minimize the sum of squared distances of all rows, by SciPy's trust-region method."""
    linearized = lru_cache(1)(lambda parameters: problem.linearize(np.array(parameters)))
    first, everywhere = linearized(tuple(start)), np.ones(len(problem.X), dtype=bool)
    if not np.isfinite(first.distances).all():
        return ParameterFit(start, everywhere, np.inf, False)
    # The solver moves from the start in units of about one standard error, so its tolerances need no scale.
    size = max(float(np.linalg.norm(first.distances)), problem.rounding)
    lengths = np.linalg.norm(first.jacobian, axis=0)
    units = size / np.where(lengths > 0, lengths, np.inf)
    with np.errstate(all="ignore"):  # the solver shortens a step that leaves the equation's domain
        found = least_squares(
            lambda move: linearized(tuple(start + move * units)).distances / size,
            np.zeros(len(start)),
            lambda move: linearized(tuple(start + move * units)).jacobian * units / size,
            ftol=1e-13,
            xtol=1e-10,
            gtol=1e-10,
            max_nfev=_MAX_EVALUATIONS,
        )
    return ParameterFit(start + found.x * units, everywhere, np.mean(found.fun**2) * size**2, found.success)


def solve_robustly(problem: DistanceProblem, start: np.ndarray) -> ParameterFit:
    """Alternate between setting the far rows aside and fitting the others, until those stay the same."""
    solution = ParameterFit(start, np.zeros(len(problem.X), dtype=bool), np.inf, False)
    for _ in range(_MAX_TRIMMINGS):
        distances = np.nan_to_num(np.abs(problem.linearize(solution.parameters).distances), nan=np.inf)
        holds = near_rows(distances, len(start), problem.rounding)
        if np.array_equal(holds, solution.holds):
            break
        solution = solve(problem.on_rows(holds), solution.parameters)._replace(holds=holds)
    half = np.sort(distances)[: (len(distances) + len(start) + 1) // 2]
    return solution._replace(loss=float(np.mean(half**2)))


def near_rows(distances: np.ndarray, parameters: int, rounding: float) -> np.ndarray:
    """A mask of the absolute `distances` that are not outliers beside the median of those in the mask."""
    near = np.isfinite(distances)
    while (freedom := int(near.sum()) - parameters) > 1:
        # The factor is Rousseeuw and Leroy's: a fit to few rows pulls their median distance down.
        deviation = np.median(distances[near]) / MEDIAN_SIZE * (1 + 5 / freedom)
        fewer = near & (distances <= max(thresholds.checking.stray_sigmas * deviation, rounding))
        if fewer.sum() == near.sum():
            break
        near = fewer
    return near
