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
from polyideal._oracles.problem import ReducedProblem
from polyideal._oracles.protocol import Solution, with_one_iterate

DEFAULT_RADIUS = 1000.0
BALL_SLACK = 1e-12  # relative excess of the L1 norm that counts as rounding
# A term may be rounding noise if it is below one of these shares of its polynomial's size. They are tried in
# turn, since poor conditioning magnifies the noise.
_NOISE_SHARES = (1e-6, 1e-9, 1e-12)
_INVISIBLE = 1e-9  # of the loss; a smaller term changes the mean square by under 1e-18 of itself
_EXACT = 1e-9  # a loss below this share of the size marks an exact relation


class ReducedOracle(ABC):
    """A built-in oracle. Its `solve` makes a `ReducedProblem` of `A` and `y`, and `_solve` solves it."""

    normalization: ClassVar[str] = "monic"
    _name: ClassVar[str]

    def solve(self, A: ArrayLike, y: ArrayLike, psi: float | None = None, *, trace: bool = False) -> Solution:
        """Solve for `A` of shape (m, k) and `y` of shape (m,). This oracle always goes on to the optimum."""
        solution = self._solve(ReducedProblem.of(A, y), None if psi is None else check_number("psi", psi))
        return with_one_iterate(solution) if trace else solution

    @abstractmethod
    def _solve(self, problem: ReducedProblem, psi: float | None) -> Solution: ...

    def _refit(self, problem: ReducedProblem, keep: np.ndarray) -> tuple[np.ndarray, float]:
        """The coefficients and leading coefficient of the optimum on the columns `keep`, with no ball."""
        return (least_squares(problem.restricted(keep)) if len(keep) else np.zeros(0)), 1.0

    def _without_noise(self, problem: ReducedProblem, solution: Solution, psi: float | None) -> Solution:
        """Drop terms like 1e-16*x from a generator, if its other terms fit as well to rounding."""
        x, leading = solution.coefficients, solution.leading_coefficient
        size = problem.size(x, leading)
        shares, used = np.abs(x) * problem.norms, np.count_nonzero(x)
        if psi is not None and solution.loss > max(psi, ROUNDING * size):
            return solution
        for share in _NOISE_SHARES[_NOISE_SHARES.index(_noise_share(solution.loss, size)) :]:
            keep = np.flatnonzero(shares > share * size)
            if len(keep) == used:
                break
            fewer = np.zeros(len(x))
            fewer[keep], lead = self._refit(problem, keep)
            fewer = into_ball(fewer, getattr(self, "radius", math.inf))
            loss = problem.loss(fewer, lead)
            vanishes = psi is None or problem.clearly_vanishes(psi, fewer, lead)
            if vanishes and loss <= solution.loss + ROUNDING / 8 * size:
                bound = min(solution.lower_bound, loss)
                return replace(
                    solution, coefficients=fewer, leading_coefficient=lead, loss=loss, lower_bound=bound
                )
        return solution


def visible_terms(term_sizes: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """For the polynomials of a panel, mark the terms without which the loss changes by more than rounding."""
    return term_sizes > _INVISIBLE * losses[:, None]


def has_noise_terms(term_sizes: np.ndarray, losses: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Mark the polynomials of a panel from which `_without_noise` might drop a visible term."""
    small = term_sizes <= (_noise_share(losses, sizes) * sizes)[:, None]
    return np.any(small & visible_terms(term_sizes, losses), axis=1)


def _noise_share(loss: ArrayLike, size: ArrayLike) -> np.ndarray:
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


def least_squares(problem: ReducedProblem) -> np.ndarray:
    """The least-squares coefficients. If the columns are dependent, those of least weighted norm."""
    if problem.has_full_rank:
        return blas.dtrsv(problem.columns.T, problem.target)
    units = np.where(problem.norms > 0, problem.norms, 1.0)
    return np.linalg.lstsq(problem.columns.T / units, problem.target, rcond=ROUNDING)[0] / units
