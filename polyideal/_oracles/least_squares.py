"""The unconstrained reference oracle."""

from dataclasses import dataclass

import numpy as np

from polyideal._oracles.base import ReducedOracle, has_noise_terms, least_squares, visible_terms
from polyideal._oracles.panel import Panel, PanelSolutions
from polyideal._oracles.problem import ReducedProblem
from polyideal._oracles.protocol import Solution


@dataclass(frozen=True)
class LeastSquares(ReducedOracle):
    """Minimize `rmse(y - A x)` over all x. Generators have leading coefficient 1, and are dense."""

    _name = "lstsq"

    def _solve(self, problem: ReducedProblem, psi: float | None) -> Solution:
        x = least_squares(problem)
        loss = problem.loss(x)
        return self._without_noise(problem, Solution(x, loss, loss), psi)

    def solve_many(self, panel: Panel, psi: float) -> PanelSolutions:
        """Decide all the terms of a panel with one least-squares sweep."""
        sweep = panel.sweep(psi)
        coefficients = sweep.coefficients * visible_terms(sweep.term_sizes, sweep.losses)
        solutions = PanelSolutions(sweep.joins, coefficients, sweep.losses, sweep.losses)
        noisy = has_noise_terms(sweep.term_sizes, sweep.losses, sweep.sizes)
        for row in np.flatnonzero(noisy & ~sweep.joins).tolist():
            solutions[row] = self._solve(sweep.problem(row), psi)
        panel.factor = sweep.factor
        return solutions
