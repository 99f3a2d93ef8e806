"""What the built-in oracles share."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from polyideal._algebra.scaling import ROUNDING
from polyideal._checks import check_number
from polyideal._oracles.panel import Panel, PanelSolutions
from polyideal._oracles.problem import SOLVER_ERROR, ReducedProblem
from polyideal._oracles.protocol import Solution, with_one_iterate

DEFAULT_RADIUS = 1000.0
BALL_SLACK = 1e-12  # relative excess of the L1 norm that counts as rounding
NEGLIGIBLE_LOSS = ROUNDING / 8  # of a polynomial's size: a rise of the loss that leaves room for `verify`
# A term of an exact relation may be rounding noise if it is below one of these shares of the polynomial's
# size. They are tried in turn, since poor conditioning magnifies the noise. Other polynomials get the last.
_NOISE_SHARES = (math.sqrt(BALL_SLACK), SOLVER_ERROR, BALL_SLACK)


class ReducedOracle:
    """A built-in oracle. Its `solve` makes a `ReducedProblem` of `A` and `y`, and `_solve` solves it."""

    normalization: ClassVar[str] = "monic"
    _name: ClassVar[str]

    def solve(self, A: ArrayLike, y: ArrayLike, psi: float | None = None, *, trace: bool = False) -> Solution:
        """Solve for `A` of shape (m, k) and `y` of shape (m,). This oracle always goes on to the optimum."""
        solution = self._solve(ReducedProblem.of(A, y), None if psi is None else check_number("psi", psi))
        return with_one_iterate(solution) if trace else solution

    def _solve(self, problem: ReducedProblem, psi: float | None) -> Solution:
        x, leading = self._optimum(problem, np.arange(len(problem)))
        loss = problem.loss(x, leading)
        return self._without_noise(problem, Solution(x, loss, loss, leading_coefficient=leading), psi)

    def _optimum(self, problem: ReducedProblem, keep: np.ndarray) -> tuple[np.ndarray, float]:
        """The coefficients and leading coefficient of the optimum on the columns `keep`, with no ball."""
        return (problem.restricted(keep).least_squares() if len(keep) else np.zeros(0)), 1.0

    def _without_noise(self, problem: ReducedProblem, solution: Solution, psi: float | None) -> Solution:
        """Drop terms like 1e-16*x from a generator, if its other terms fit as well to rounding."""
        x = solution.coefficients
        size = problem.size(x, solution.leading_coefficient)
        if psi is not None and solution.loss > max(psi, ROUNDING * size):
            return solution
        for share in _NOISE_SHARES if solution.loss <= SOLVER_ERROR * size else _NOISE_SHARES[-1:]:
            keep = np.flatnonzero(np.abs(x) * problem.norms > share * size)
            if len(keep) == np.count_nonzero(x):
                break
            fewer = np.zeros(len(x))
            fewer[keep], lead = self._optimum(problem, keep)
            fewer = into_ball(fewer, getattr(self, "radius", math.inf))
            loss = problem.loss(fewer, lead)
            vanishes = psi is None or problem.clearly_vanishes(psi, fewer, lead)
            if vanishes and loss <= solution.loss + NEGLIGIBLE_LOSS * size:
                bound = min(solution.lower_bound, loss)
                return replace(
                    solution, coefficients=fewer, leading_coefficient=lead, loss=loss, lower_bound=bound
                )
        return solution

    def _all_without_noise(self, panel: Panel, solutions: PanelSolutions, psi: float) -> PanelSolutions:
        """The same for a panel. A term that changes no digit of the mean square needs no second fit."""
        factor, losses, sizes = solutions.factor, solutions.losses, solutions.sizes()
        parts = np.abs(solutions.coefficients) * factor.norms[factor.inside]
        matters = parts > SOLVER_ERROR * losses[:, None]
        solutions.coefficients *= matters
        least = sizes * np.where(losses <= SOLVER_ERROR * sizes, _NOISE_SHARES[0], _NOISE_SHARES[-1])
        is_noisy = np.any(matters & (parts <= least[:, None]), axis=1)
        for row in np.flatnonzero(is_noisy & ~solutions.joins).tolist():
            solutions[row] = self._solve(factor.problem(factor.known + row, panel.terms), psi)
        return solutions


def in_ball(x: np.ndarray, radius: float) -> bool:
    return bool(np.abs(x).sum() <= radius * (1 + BALL_SLACK))


def into_ball(x: np.ndarray, radius: float) -> np.ndarray:
    """Shrink `x`, if need be, until its exact L1 norm is at most `radius`."""
    sizes = np.abs(x)
    if sizes.sum() < radius * (1 - BALL_SLACK) or math.fsum([radius, *-sizes]) >= 0:
        return x
    return x * (radius / math.fsum(sizes) * (1 - 2 * math.ulp(1)))
