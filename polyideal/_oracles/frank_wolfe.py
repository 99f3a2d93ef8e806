"""The conditional gradient oracle (CGAVI)."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from polyideal._algebra.scaling import ROUNDING
from polyideal._checks import check_choice, check_integer, check_number
from polyideal._compile import compiled
from polyideal._oracles.base import DEFAULT_RADIUS, ReducedOracle, in_ball, into_ball
from polyideal._oracles.factor import GRAM_RESOLUTION
from polyideal._oracles.least_squares import least_squares_sweep
from polyideal._oracles.panel import Panel, PanelSolutions
from polyideal._oracles.problem import ReducedProblem
from polyideal._oracles.protocol import CANNOT_VANISH, VANISHES, Solution, Trace
from polyideal._oracles.steps.corrective import corrective_steps
from polyideal._oracles.steps.dropping import LONG_RUN, drop_terms
from polyideal._oracles.steps.first_order import VARIANTS, first_order_steps
from polyideal._oracles.steps.interior import interior_fits

_CORRECTIVE = "fully-corrective"
_NO_THRESHOLD = -1.0  # the psi that tells the steps to go on to the optimum
_BATCH = 100_000  # steps times terms in one compiled call, between which Python can see Ctrl-C
_drop_terms = compiled(drop_terms)


@dataclass(frozen=True)
class FrankWolfe(ReducedOracle):
    """Minimize `rmse(y - A x)` subject to `|x|_1 <= radius`, by conditional gradients.

    Each step adds at most one term: the vertex of the linear oracle, which has the largest entry of the
    gradient. The search stops once the polynomial vanishes, which makes generators sparse. The fully
    corrective variant then takes one last step, which drops the terms that the polynomial can spare.

    Args:
        variant: "fully-corrective" (the fastest and sparsest), "blended-pairwise", "pairwise", "away-step"
            or "vanilla".
        max_iterations: Steps per problem. A run that reaches it has the stop reason "max_iterations".
    """

    radius: float = DEFAULT_RADIUS
    variant: str = _CORRECTIVE
    max_iterations: int = 100_000
    _name = "frank-wolfe"

    def __post_init__(self) -> None:
        check_number("radius", self.radius, positive=True)
        check_choice("variant", self.variant, (*VARIANTS, _CORRECTIVE))
        check_integer("max_iterations", self.max_iterations)

    def solve(
        self,
        A: ArrayLike,
        y: ArrayLike,
        psi: float | None = None,
        *,
        start: ArrayLike | None = None,
        trace: bool = False,
    ) -> Solution:
        """Solve for `A` of shape (m, k) and `y` of shape (m,), from zero or from `start` in the ball.

        Given `psi`, stop as soon as the loss is at most `psi` or the lower bound is above it.
        """
        problem = ReducedProblem.of(A, y)
        x = np.zeros(len(problem)) if start is None else np.array(start, dtype=np.float64)
        if x.shape != (len(problem),) or not in_ball(x, self.radius):
            raise ValueError(
                f"start must be {len(problem)} numbers with an L1 norm of at most {self.radius:g}."
            )
        return self._solve(problem, None if psi is None else check_number("psi", psi), x, trace)

    def solve_many(self, panel: Panel, psi: float) -> PanelSolutions | None:
        """Decide a panel by least squares, and then find a sparse generator for each term that vanishes.

        Returns None if the ball holds no generator for one of them: that term must join O after all, which
        changes the problems of the terms after it.
        """
        if self.variant != _CORRECTIVE:
            return None
        solutions = panel.sweep(partial(least_squares_sweep, psi), psi)
        factor = solutions.factor
        solutions.coefficients, solutions.losses = interior_fits(
            factor, solutions.joins, float(self.radius), psi, self.max_iterations, panel.advance
        )
        # The steps on inner products stop short where they would leave the ball or need more digits.
        for row in np.isinf(solutions.losses).nonzero()[0]:
            solutions[row] = solution = self._solve(factor.problem(factor.known + row), psi)
            if solution.stop_reason != VANISHES:
                return None
            panel.advance(0)
        return solutions

    def _solve(
        self, problem: ReducedProblem, psi: float | None, start: np.ndarray | None = None, trace: bool = False
    ) -> Solution:
        x = np.zeros(len(problem)) if start is None else start.copy()
        iterates = [x[None].copy()]
        # Where no polynomial vanishes even without the ball, no step is needed.
        if psi is not None and psi < problem.rest > problem.threshold(psi, problem.least_squares()):
            solution = Solution(x, problem.loss(x), problem.rest, 0, CANNOT_VANISH)
        else:
            solution = self._descend(problem, psi, x, iterates if trace else None)
        return self._with_trace(problem, solution, np.vstack(iterates)) if trace else solution

    def _descend(
        self, problem: ReducedProblem, psi: float | None, x: np.ndarray, iterates: list[np.ndarray] | None
    ) -> Solution:
        """Take steps from `x`, and add them to the `iterates` if those are wanted."""
        k, radius, is_corrective = len(problem), float(self.radius), self.variant == _CORRECTIVE
        run = corrective_steps if is_corrective else partial(first_order_steps, VARIANTS.index(self.variant))
        data = problem.columns, problem.target, problem.rest, radius, _NO_THRESHOLD if psi is None else psi
        residual, steps, finished = np.empty(k), 0, False
        while not finished and steps < self.max_iterations:
            # Each call starts from the iterate alone, which clears the drift of its sums.
            log = np.empty((min(max(k, _BATCH // k), self.max_iterations - steps), k if iterates else 0))
            count, finished = run(*data, x, residual, log)
            steps += count
            if iterates:
                iterates.append(log[:count])
        if psi is not None and is_corrective and steps < self.max_iterations:
            x, before = self._without_spare_terms(problem, psi, x), x
            steps += x is not before
            if iterates and x is not before:
                iterates.append(x[None])
        x = into_ball(x, radius)
        loss = problem.loss(x)
        bound = min(loss, problem.bound(residual, radius))
        if psi is not None and loss <= problem.threshold(psi, x, radius=radius):
            reason = VANISHES
        elif psi is not None and bound > psi:
            reason = CANNOT_VANISH
        else:
            reason = "optimal" if finished else "max_iterations"
        return self._without_noise(problem, Solution(x, loss, bound, steps, reason), psi)

    def _without_spare_terms(self, problem: ReducedProblem, psi: float, x: np.ndarray) -> np.ndarray:
        """A polynomial in the ball that vanishes with fewer of the terms of `x`, or else `x` itself."""
        used, loss = np.flatnonzero(x), problem.loss(x)
        # A long run has much to spare only where its terms cancel to many digits, and psi leaves room.
        may_spare = len(used) < LONG_RUN or (psi > 0 and loss < GRAM_RESOLUTION * problem.size(x))
        if len(used) < 2 or not may_spare or loss > problem.threshold(psi, x):
            return x
        if not (part := problem.restricted(used)).has_full_rank:
            return x
        fit = part.least_squares()
        margin = ROUNDING / 2 * part.size(fit)
        slack = max(psi - margin, margin) ** 2 - part.rest**2
        scratch = (np.empty(part.columns.shape), *np.empty((2, len(fit))))
        if not _drop_terms(part.columns.T.copy(), fit, len(fit), slack, float(self.radius), *scratch):
            return x
        kept, fewer = used[fit != 0], np.zeros(len(x))
        fewer[kept] = self._optimum(problem, kept)[0]  # since the updates lose digits
        return fewer if problem.clearly_vanishes(psi, fewer) and in_ball(fewer, self.radius) else x

    def _with_trace(self, problem: ReducedProblem, solution: Solution, iterates: np.ndarray) -> Solution:
        residuals = problem.target - iterates @ problem.columns
        slopes = residuals @ problem.columns.T
        gaps = 2 * np.maximum(0.0, self.radius * np.abs(slopes).max(axis=1) - np.vecdot(slopes, iterates))
        losses = np.hypot(np.linalg.norm(residuals, axis=1), problem.rest)
        trace = Trace(losses, gaps, np.count_nonzero(iterates, axis=1))
        return replace(solution, trace=trace, iterates=iterates)
