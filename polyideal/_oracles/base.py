"""What the built-in oracles share."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas

from polyideal._algebra.scaling import ROUNDING
from polyideal._checks import check_number
from polyideal._oracles.problem import Problem
from polyideal._oracles.protocol import Solution, Trace

DEFAULT_RADIUS = 1000.0
BALL_SLACK = 1e-12  # relative excess of the L1 norm that counts as rounding
# A term may be rounding noise if it is below one of these shares of its polynomial's size. They are tried in
# turn, since poor conditioning magnifies the noise.
_NOISE_SHARES = (1e-6, 1e-9, 1e-12)
_EXACT = 1e-9  # a loss below this share of the size marks an exact relation


class ReducedOracle(ABC):
    """A built-in oracle. Its `solve` reduces `A` and `y` to a `Problem`, and `_solve` does the work."""

    normalization: ClassVar[str] = "monic"
    _name: ClassVar[str]

    def solve(self, A: ArrayLike, y: ArrayLike, psi: float | None = None, *, trace: bool = False) -> Solution:
        """Solve for `A` of shape (m, k) and `y` of shape (m,). This oracle always goes on to the optimum."""
        problem = Problem.of(A, y)
        solution = self._solve(problem, None if psi is None else check_number("psi", psi))
        if not trace:
            return solution
        gap = solution.loss**2 - solution.lower_bound**2
        entries = (solution.loss, gap, np.count_nonzero(solution.coefficients))
        return replace(solution, trace=Trace(*(np.array([entry]) for entry in entries)))

    @abstractmethod
    def _solve(self, problem: Problem, psi: float | None) -> Solution: ...

    def _refit(self, problem: Problem) -> tuple[np.ndarray, float]:
        """The unconstrained optimum in this oracle's normalization: coefficients and leading coefficient."""
        return least_squares(problem), 1.0

    def _without_noise(self, problem: Problem, solution: Solution, psi: float | None) -> Solution:
        """Drop terms like 1e-16*x from a generator, if its other terms fit as well to rounding."""
        x, leading = solution.coefficients, solution.leading_coefficient
        size = problem.size(x, leading)
        shares, used = np.abs(x) * problem.norms, np.count_nonzero(x)
        ceiling = solution.loss + ROUNDING / 8 * size
        if psi is not None:
            threshold = max(psi, ROUNDING * size)
            if solution.loss > threshold:
                return solution
            ceiling = min(ceiling, threshold)
        for share in _NOISE_SHARES[_NOISE_SHARES.index(noise_share(solution.loss, size)) :]:
            keep = np.flatnonzero(shares > share * size)
            if len(keep) == used:
                break
            fewer, lead = np.zeros(len(x)), 1.0
            if len(keep):
                fewer[keep], lead = self._refit(problem.restricted(keep))
            fewer = into_ball(fewer, getattr(self, "radius", math.inf))
            loss = problem.loss(fewer, lead)
            if loss <= ceiling:
                bound = min(solution.lower_bound, loss)
                return replace(
                    solution, coefficients=fewer, leading_coefficient=lead, loss=loss, lower_bound=bound
                )
        return solution


def noise_share(loss: ArrayLike, size: ArrayLike) -> np.ndarray:
    """The largest share of a polynomial's size at which a term may be rounding noise."""
    return np.where(np.less_equal(loss, np.multiply(_EXACT, size)), _NOISE_SHARES[0], _NOISE_SHARES[-1])


def in_ball(x: np.ndarray, radius: float) -> bool:
    return bool(np.abs(x).sum() <= radius * (1 + BALL_SLACK))


def into_ball(x: np.ndarray, radius: float) -> np.ndarray:
    """Shrink `x`, if need be, until its exact L1 norm is at most `radius`."""
    sizes = np.abs(x)
    if sizes.sum() < radius * (1 - BALL_SLACK) or math.fsum([radius, *-sizes]) >= 0:
        return x
    return x * (radius / math.fsum(sizes) * (1 - 2.0**-51))


def least_squares(problem: Problem) -> np.ndarray:
    """The least-squares coefficients. If the columns are dependent, those of least weighted norm."""
    if (np.abs(problem.columns.diagonal()) > ROUNDING * problem.norms).all():
        return blas.dtrsv(problem.columns.T, problem.target)
    units = np.where(problem.norms > 0, problem.norms, 1.0)
    return np.linalg.lstsq(problem.columns.T / units, problem.target, rcond=ROUNDING)[0] / units
