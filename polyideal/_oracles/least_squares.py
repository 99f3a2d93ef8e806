"""The unconstrained reference oracle."""

from dataclasses import dataclass

import numpy as np

from polyideal._oracles.base import ReducedOracle, least_squares, noise_share
from polyideal._oracles.panel import Panel
from polyideal._oracles.problem import Problem
from polyideal._oracles.protocol import CANNOT_VANISH, VANISHES, Solution, decided

_INVISIBLE = 1e-9  # dropping a term this small beside the loss changes the loss by less than rounding


@dataclass(frozen=True)
class LeastSquares(ReducedOracle):
    """Minimize `rmse(y - A x)` over all x. Generators have leading coefficient 1, and are dense."""

    _name = "lstsq"

    def _solve(self, problem: Problem, psi: float | None) -> Solution:
        x = least_squares(problem)
        loss = problem.loss(x)
        return self._without_noise(problem, Solution(x, loss, loss), psi)

    def solve_many(self, panel: Panel, psi: float) -> list[Solution]:
        """Decide all the terms of a panel with one least-squares sweep."""
        sweep = panel.sweep(psi)
        visible = sweep.term_sizes > _INVISIBLE * sweep.losses[:, None]
        rows = (
            sweep.coefficients * visible,
            sweep.counts.tolist(),
            sweep.losses.tolist(),
            sweep.joins.tolist(),
        )
        solutions = [
            Solution(x[:count], loss, loss, 0, CANNOT_VANISH if joins else VANISHES)
            for x, count, loss, joins in zip(*rows, strict=True)
        ]
        # A generator with a term that may be rounding noise is solved again alone, which removes such terms.
        noise = noise_share(sweep.losses, sweep.sizes) * sweep.sizes
        noisy = (visible & (sweep.term_sizes <= noise[:, None])).any(axis=1)
        for row in np.flatnonzero(noisy & ~sweep.joins).tolist():
            solutions[row] = decided(self._solve(sweep.problem(row), psi), vanishes=True)
        panel.factor = sweep.factor
        return solutions
