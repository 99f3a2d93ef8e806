"""The oracle of the approximate vanishing ideal algorithm (AVI, or ABM)."""

import math
from dataclasses import dataclass

import numpy as np

from polyideal._oracles.base import ReducedOracle
from polyideal._oracles.problem import Problem
from polyideal._oracles.protocol import Solution


@dataclass(frozen=True)
class SVD(ReducedOracle):
    """Minimize `rmse(c y - A x)` subject to `c^2 + |x|^2 = 1`: the smallest singular vector of `[A y]`.

    This is another problem than the other oracles solve, so it rightly gives another order ideal.
    """

    normalization = "unit"
    _name = "svd"

    def _solve(self, problem: Problem, psi: float | None) -> Solution:
        x, leading = self._refit(problem)
        loss = problem.loss(x, leading)
        return self._without_noise(problem, Solution(x, loss, loss, leading_coefficient=leading), psi)

    def _refit(self, problem: Problem) -> tuple[np.ndarray, float]:
        vector = np.linalg.svd(np.column_stack(problem.matrices()))[2][-1]
        return -math.copysign(1.0, vector[-1]) * vector[:-1], abs(float(vector[-1]))
