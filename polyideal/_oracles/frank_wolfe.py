"""The conditional gradient oracle (CGAVI)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from polyideal._algebra.scaling import ROUNDING
from polyideal._checks import check_choice, check_integer, check_number
from polyideal._oracles.base import DEFAULT_RADIUS, ReducedOracle, in_ball, into_ball, least_squares
from polyideal._oracles.panel import Panel, PanelSolutions
from polyideal._oracles.problem import ReducedProblem
from polyideal._oracles.protocol import CANNOT_VANISH, VANISHES, Solution, Trace
from polyideal._oracles.steps.corrective import corrective_steps
from polyideal._oracles.steps.dropping import drop_terms
from polyideal._oracles.steps.first_order import VARIANTS, first_order_steps
from polyideal._oracles.steps.interior import OPERATIONS, interior_fits
from polyideal._oracles.sweep import Sweep

_CORRECTIVE = "fully-corrective"
_NO_THRESHOLD = -1.0  # the psi that tells the steps to go on to the optimum


class _Log:
    """The steps of one run. It counts them, and keeps the iterates if they are wanted."""

    def __init__(self, start: np.ndarray, max_iterations: int, keep: bool) -> None:
        self.steps, self._max_iterations, self._width = 0, max_iterations, len(start) * keep
        self.iterates = [start[None, : self._width].copy()]

    @property
    def steps_left(self) -> int:
        return self._max_iterations - self.steps

    def blank(self, steps: int) -> np.ndarray:
        """Rows for so many more steps, or for as many as are left."""
        return np.empty((min(steps, self.steps_left), self._width))

    def extend(self, iterates: np.ndarray) -> None:
        self.steps += len(iterates)
        self.iterates.append(iterates[:, : self._width])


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
        sweep = panel.sweep(psi)
        vanishing = np.flatnonzero(~sweep.joins)
        coefficients, losses, steps = interior_fits(
            sweep, vanishing, float(self.radius), psi, self.max_iterations, advance=panel.advance
        )
        solutions = PanelSolutions(sweep.joins, coefficients, losses, sweep.losses)
        solutions.iterations = steps
        # The steps on inner products stop short where they would leave the ball or need more digits.
        for row in vanishing[losses[vanishing] > psi].tolist():
            solutions[row] = solution = self._solve(sweep.problem(row), psi)
            if solution.stop_reason != VANISHES:
                return None
            panel.advance(0)
        panel.factor = sweep.factor
        return solutions

    def _with_trace(self, problem: ReducedProblem, solution: Solution, iterates: np.ndarray) -> Solution:
        residuals = problem.target - iterates @ problem.columns
        slopes = residuals @ problem.columns.T
        gaps = 2 * np.maximum(0.0, self.radius * np.abs(slopes).max(axis=1) - np.vecdot(slopes, iterates))
        losses = np.hypot(np.linalg.norm(residuals, axis=1), problem.rest)
        trace = Trace(losses, gaps, np.count_nonzero(iterates, axis=1))
        return replace(solution, trace=trace, iterates=iterates)

    def _solve(
        self, problem: ReducedProblem, psi: float | None, start: np.ndarray | None = None, trace: bool = False
    ) -> Solution:
        x = np.zeros(len(problem)) if start is None else start.copy()
        log = _Log(x, self.max_iterations, trace)
        solution = self._descend(problem, psi, x, log)
        return self._with_trace(problem, solution, np.vstack(log.iterates)) if trace else solution

    def _descend(self, problem: ReducedProblem, psi: float | None, x: np.ndarray, log: _Log) -> Solution:
        if psi is not None and self._excluded_by_least_squares(problem, psi):
            return Solution(x, problem.loss(x), problem.rest, 0, CANNOT_VANISH)
        run = self._corrective if self.variant == _CORRECTIVE else self._first_order
        x, residual, finished = run(problem, _NO_THRESHOLD if psi is None else psi, x, log)
        x = into_ball(x, self.radius)
        loss = problem.loss(x)
        bound = min(loss, problem.bound(residual, self.radius))
        if psi is not None and loss <= problem.threshold(psi, x, radius=self.radius):
            reason = VANISHES
        elif psi is not None and bound > psi:
            reason = CANNOT_VANISH
        else:
            reason = "optimal" if finished else "max_iterations"
        return self._without_noise(problem, Solution(x, loss, bound, log.steps, reason), psi)

    def _excluded_by_least_squares(self, problem: ReducedProblem, psi: float) -> bool:
        """Whether no polynomial vanishes even without the ball, so that no step is needed."""
        if problem.rest <= psi:
            return False
        largest = problem.target_norm + self.radius * problem.norms.max()
        return problem.rest > ROUNDING * largest or problem.rest > problem.threshold(
            psi, least_squares(problem)
        )

    def _corrective(
        self, problem: ReducedProblem, psi: float, x: np.ndarray, log: _Log
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """The last iterate, its residual, and whether the run finished before its steps ran out.

        Steps on inner products are the fastest, so they go first. Wolfe's method takes over where they stop.
        """
        k, radius = len(problem), float(self.radius)
        if not x.any():
            rows, first = log.blank(k + 1), np.zeros(1, np.int64)
            fits, losses, steps = interior_fits(
                Sweep.of(problem), first, radius, max(psi, 0.0), len(rows), rows
            )
            x = fits[0]
            log.extend(rows[: steps[0]])
            if losses[0] <= psi:
                return x, problem.residual(x), True
        data = (problem.columns, problem.target, problem.rest, problem.norms, radius, psi)
        residual, batch = np.empty(k), max(k // 4, min(OPERATIONS // k**2, 10 * k))
        while True:
            rows = log.blank(batch)
            count, finished = corrective_steps(*data, x, residual, rows)
            log.extend(rows[:count])
            if finished or not log.steps_left:
                break
        if psi >= 0 and log.steps_left and (fewer := self._without_spare_terms(problem, psi, x)) is not None:
            x = fewer
            log.extend(x[None])
        return x, residual, finished

    def _without_spare_terms(self, problem: ReducedProblem, psi: float, x: np.ndarray) -> np.ndarray | None:
        """A polynomial in the ball that vanishes with fewer of the terms of `x`, if dropping finds one."""
        used = np.flatnonzero(x)
        if len(used) < 2 or problem.loss(x) > problem.threshold(psi, x):
            return None
        part = problem.restricted(used)
        if not part.has_full_rank:
            return None
        fit = least_squares(part)
        margin = ROUNDING / 2 * part.size(fit)
        slack = max(psi - margin, margin) ** 2 - part.rest**2
        scratch = (np.empty(part.gram.shape), *np.empty((2, len(fit))))
        if not drop_terms(part.columns.T.copy(), fit, len(fit), slack, float(self.radius), *scratch):
            return None
        kept, fewer = used[fit != 0], np.zeros(len(x))
        fewer[kept] = self._refit(problem, kept)[0]  # since the updates lose digits
        return fewer if problem.clearly_vanishes(psi, fewer) and in_ball(fewer, self.radius) else None

    def _first_order(
        self, problem: ReducedProblem, psi: float, x: np.ndarray, log: _Log
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        k, radius = len(problem), float(self.radius)
        spare = max(0.0, radius - np.abs(x).sum())
        weights = np.concatenate([np.maximum(x, 0), np.maximum(-x, 0), [spare]]) / radius
        data = (problem.columns, problem.gram, problem.target, problem.rest, radius, psi)
        while True:
            rows = log.blank(5000)  # each call starts from the weights, which clears the drift of its sums
            steps, finished = first_order_steps(VARIANTS.index(self.variant), *data, weights, rows)
            log.extend(rows[:steps])
            if finished or not log.steps_left:
                x = radius * (weights[:k] - weights[k:-1])
                return x, problem.residual(x), finished
