"""The unconstrained reference oracle."""

from dataclasses import dataclass

import numpy as np

from polyideal._oracles.base import ReducedOracle, least_squares
from polyideal._oracles.factors import Sweep
from polyideal._oracles.problem import Problem
from polyideal._oracles.protocol import Solution
from polyideal._progress import Progress

_INVISIBLE = 1e-9  # dropping a term this small beside the loss changes the loss by less than rounding


@dataclass(frozen=True)
class LeastSquares(ReducedOracle):
    """Minimize `rmse(y - A x)` over all x. Generators have leading coefficient 1, and are dense."""

    _name = "lstsq"

    def _solve(self, problem: Problem, psi: float | None) -> Solution:
        x = least_squares(problem)
        loss = problem.loss(x)
        solution = Solution(x, loss, loss)
        if psi is not None and loss > problem.threshold(psi, x):
            return solution
        return self._without_noise(problem, solution, psi)

    @property
    def _sweeps(self) -> bool:
        return True

    def _generators(self, sweep: Sweep, psi: float, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        shares = np.abs(sweep.coefficients) * np.sqrt(sweep.factor.gram.diagonal())
        return sweep.coefficients * (shares > _INVISIBLE * sweep.losses[:, None]), sweep.losses
