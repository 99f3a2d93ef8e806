"""The conditional gradient oracle (CGAVI)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from polyideal._algebra.scaling import ROUNDING
from polyideal._checks import check_choice, check_integer, check_number
from polyideal._oracles.base import DEFAULT_RADIUS, ReducedOracle, in_ball, into_ball, least_squares
from polyideal._oracles.panel import Panel
from polyideal._oracles.problem import Problem
from polyideal._oracles.protocol import CANNOT_VANISH, VANISHES, Solution, Trace
from polyideal._oracles.steps.corrective import corrective_steps
from polyideal._oracles.steps.first_order import VARIANTS, first_order_steps
from polyideal._oracles.steps.greedy import greedy_batch, greedy_steps

_CORRECTIVE = "fully-corrective"
_NO_THRESHOLD = -1.0  # how the compiled steps are told to go on to the optimum
_DENSE_FROM = 50  # a generator with more terms than this, and over half of O, takes in the rest at once
_BURST = 10**9  # operations per compiled call, between which Python can see Ctrl-C


@dataclass(frozen=True)
class FrankWolfe(ReducedOracle):
    """Minimize `rmse(y - A x)` subject to `|x|_1 <= radius`, by conditional gradients.

    Each step adds at most one term, and the search stops once the polynomial vanishes, which makes
    generators sparse.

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
        problem = Problem.of(A, y)
        x = np.zeros(len(problem)) if start is None else np.array(start, dtype=np.float64)
        if x.shape != (len(problem),) or not in_ball(x, self.radius):
            raise ValueError(
                f"start must be {len(problem)} numbers with an L1 norm of at most {self.radius:g}."
            )
        psi = None if psi is None else check_number("psi", psi)
        first = _log_entry(problem, x, self.radius) if trace else None
        solution, logs = self._descend(problem, psi, x)
        if first is None:
            return solution
        loss, gap, nonzeros = np.vstack([first, *logs]).T
        return replace(solution, trace=Trace(loss, gap, nonzeros.astype(int)))

    def _solve(self, problem: Problem, psi: float | None) -> Solution:
        return self._descend(problem, psi, np.zeros(len(problem)))[0]

    def _descend(
        self, problem: Problem, psi: float | None, x: np.ndarray
    ) -> tuple[Solution, list[np.ndarray]]:
        rounding = ROUNDING * (problem.target_norm + self.radius * problem.norms.max())
        if psi is not None and problem.rest > max(psi, rounding):
            return Solution(x, problem.loss(x), problem.rest, 0, CANNOT_VANISH), []
        logs: list[np.ndarray] = []
        run = self._corrective if self.variant == _CORRECTIVE else self._first_order
        x, residual, finished = run(problem, _NO_THRESHOLD if psi is None else psi, x, logs)
        x = into_ball(x, self.radius)
        loss = problem.loss(x)
        bound = min(loss, problem.bound(residual, self.radius))
        if psi is not None and loss <= problem.threshold(psi, x):
            reason = VANISHES
        elif psi is not None and bound > psi:
            reason = CANNOT_VANISH
        else:
            reason = "optimal" if finished else "max_iterations"
        solution = Solution(x, loss, bound, sum(map(len, logs)), reason)
        return self._without_noise(problem, solution, psi), logs

    def _corrective(
        self, problem: Problem, psi: float, x: np.ndarray, logs: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        k, radius = len(problem), float(self.radius)
        if not x.any():
            log, products = np.empty((min(k, self.max_iterations), 3)), problem.columns @ problem.target
            square, work = problem.target_norm**2, np.empty((2, k, k))
            steps, loss = greedy_steps(
                problem.gram, products, square, radius, max(psi, 0.0), x, log, work, True
            )
            logs.append(log[:steps])
            if loss <= psi:
                return x, problem.target - x @ problem.columns, True
            # Once most terms are in use, little sparsity is left to gain. The other terms then enter in one
            # step each, and the coefficients are corrected only after the last.
            if psi >= 0 and steps > max(_DENSE_FROM, k // 2) and self.max_iterations >= k:
                whole = least_squares(problem)
                if in_ball(whole, radius) and problem.loss(whole) <= problem.threshold(psi, whole):
                    log[steps:] = log[steps - 1]
                    log[-1], logs[-1] = _log_entry(problem, whole, radius), log
                    return whole, problem.target - whole @ problem.columns, True
        residual, burst = np.empty(k), max(k // 4, min(_BURST // k**2, 10 * k))
        while True:
            log = self._next_log(logs, burst)
            arguments = (problem.columns, problem.target, problem.rest, problem.norms, radius, psi)
            steps, finished = corrective_steps(*arguments, x, residual, log)
            logs.append(log[:steps])
            if finished or len(log) < burst:
                return x, residual, finished

    def _first_order(
        self, problem: Problem, psi: float, x: np.ndarray, logs: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        k, radius = len(problem), float(self.radius)
        spare = max(0.0, radius - np.abs(x).sum())
        weights = np.concatenate([np.maximum(x, 0), np.maximum(-x, 0), [spare]]) / radius
        burst = 5000  # each call starts from the weights, which also clears the drift of its running sums
        while True:
            log = self._next_log(logs, burst)
            arguments = (problem.columns, problem.gram, problem.target, problem.rest, radius, psi)
            steps, finished = first_order_steps(VARIANTS.index(self.variant), *arguments, weights, log)
            logs.append(log[:steps])
            if finished or len(log) < burst:
                x = radius * (weights[:k] - weights[k:-1])
                return x, problem.target - x @ problem.columns, finished

    def _next_log(self, logs: list[np.ndarray], burst: int) -> np.ndarray:
        return np.empty((min(burst, self.max_iterations - sum(map(len, logs))), 3))

    def solve_many(self, panel: Panel, psi: float) -> list[Solution] | None:
        """Decide a panel by least squares, and then find a sparse generator for each term that vanishes.

        Returns None if the ball holds no generator for one of them: that term must join O after all, which
        changes the problems of the terms after it.
        """
        if self.variant != _CORRECTIVE:
            return None
        sweep = panel.sweep(psi)
        count, k = sweep.products.shape
        coefficients, losses = np.zeros((count, k)), sweep.norms.copy()
        log, work = np.empty((min(k, self.max_iterations), 3)), np.empty((2, k, k))
        vanishing, burst = np.flatnonzero(~sweep.joins), max(1, 4 * _BURST // k**3)
        data = (sweep.factor.gram, sweep.products, sweep.norms**2, sweep.counts, float(self.radius), psi)
        for first in range(0, len(vanishing), burst):
            greedy_batch(vanishing[first : first + burst], *data, coefficients, losses, log, work)
            panel.advance(0)
        rows = (sweep.counts.tolist(), losses.tolist(), sweep.losses.tolist(), sweep.joins.tolist())
        solutions = [
            Solution(x[:count], loss, bound, 0, CANNOT_VANISH if joins else VANISHES)
            for x, count, loss, bound, joins in zip(coefficients, *rows, strict=True)
        ]
        # The compiled steps stop short where they would leave the ball or need more digits.
        for row in vanishing[losses[vanishing] > psi].tolist():
            solutions[row] = self._solve(sweep.problem(row), psi)
            if solutions[row].stop_reason != VANISHES:
                return None
        panel.factor = sweep.factor
        return solutions


def _log_entry(problem: Problem, x: np.ndarray, radius: float) -> np.ndarray:
    slopes = problem.columns @ (problem.target - x @ problem.columns)
    gap = 2 * max(0.0, radius * np.abs(slopes).max() - slopes @ x)
    return np.array([problem.loss(x), gap, np.count_nonzero(x)])
