"""The oracles that fix a norm of all the coefficients, and so find a smallest singular vector."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from polyideal._algebra.scaling import ROUNDING
from polyideal._oracles.base import ReducedOracle
from polyideal._oracles.factor import GrowingFactor
from polyideal._oracles.panel import Panel, PanelSolutions
from polyideal._oracles.problem import ReducedProblem, term_weights
from polyideal._oracles.protocol import Solution

# A smaller psi, beside the terms' size, is left to one SVD for each term.
_CLEAR_OF_ROUNDING = 1000 * ROUNDING


@dataclass(frozen=True)
class SVD(ReducedOracle):
    """Minimize `rmse(c y - A x)` subject to `c^2 + |x|^2 = 1`: the smallest singular vector of `[A y]`.

    This is another problem than the other oracles solve, so it rightly gives another order ideal.
    """

    normalization = "unit"
    _name = "svd"

    def _optimum(self, problem: ReducedProblem, keep: np.ndarray) -> tuple[np.ndarray, float]:
        columns = np.append(keep, len(problem))
        values, weights = problem.stacked[:, columns], problem.weights(self.normalization)[columns]
        # The norm does not count a term of weight 0, so least squares gives its coefficient.
        free, vector = weights == 0, np.empty(len(columns))
        offsets = np.linalg.pinv(values[:, free]) @ values[:, ~free]
        reduced = (values[:, ~free] - values[:, free] @ offsets) / weights[~free]
        vector[~free] = np.linalg.svd(reduced, full_matrices=False)[2][-1] / weights[~free]
        vector[free] = -offsets @ vector[~free]
        return -math.copysign(1.0, vector[-1]) * vector[:-1], abs(float(vector[-1]))

    def solve_many(self, panel: Panel, psi: float) -> PanelSolutions | None:
        """Decide a panel with one SVD for each term that joins O. Returns None if psi is near rounding."""

        def decide(factor: GrowingFactor) -> PanelSolutions | None:
            return _singular_sweep(factor, term_weights(self.normalization, panel.terms, factor.norms), psi)

        solutions = panel.sweep(decide, psi)
        return solutions and self._all_without_noise(panel, solutions, psi)


@dataclass(frozen=True)
class GradientWeighted(SVD):
    """Minimize `rmse(c y - A x)` among the polynomials of gradient-weighted norm 1, after Kera.

    That norm is the 2-norm of the coefficients, each multiplied by its term's weight, which is the size of
    the term's gradient on the points. The loss is then in the units of the points, like a distance.
    """

    normalization = "gradient"
    _name = "gradient"

    def solve(  # type: ignore[override]
        self, A: ArrayLike, y: ArrayLike, psi: float | None = None, *, terms: list[tuple[int, ...]]
    ) -> Solution:
        """Solve for `A` and `y`, whose columns hold the values of `terms`. These include their divisors."""
        return self._solve(ReducedProblem.of(A, y, terms), psi)


def _singular_sweep(factor: GrowingFactor, weights: np.ndarray, psi: float) -> PanelSolutions | None:
    """Take the border terms in order, each divided by its weight. None if rounding could decide.

    Let O have the singular values s. Let a term have the coordinates u along their singular vectors, and the
    distance r from their span. The term's least squared loss is then the root L, below every s^2, of the
    secular equation `L (1 + sum(u^2 / (s^2 - L))) = r^2`. The left side rises with L, so its value at psi^2
    decides the term.
    """
    # Where the constant has weight 0, leaving out its coordinate subtracts each term's mean.
    first, known, count = int(weights[0] == 0), factor.known, len(weights)
    if psi <= _CLEAR_OF_ROUNDING * np.linalg.norm(factor.norms[first:] / weights[first:]):
        return None
    x, leading, losses, term = np.zeros((count, count)), np.empty(count), np.empty(count), known
    while True:
        size, units = len(factor.inside), weights[factor.inside[first:]]
        left, values, right = np.linalg.svd(factor.lower[first:, first:] / units[:, None])
        if values.min(initial=np.inf) <= psi:
            return None
        if term > known:  # the term that has just joined O leads the smallest singular vector
            vector = left[:, -1] * math.copysign(1.0, left[-1, -1]) / units
            x[term - 1, first : size - 1], leading[term - 1] = -vector[:-1], vector[-1]
            losses[term - 1] = values[-1]
        u = factor.rows[term:, first:size] @ right.T / weights[term:, None]
        r2, s2 = (factor.distances[term:] / weights[term:]) ** 2, values**2
        vanishes = r2 <= psi**2 * (1 + u**2 @ (1 / (s2 - psi**2)))
        if run := int(np.append(vanishes, False).argmin()):  # the generators before the next term that joins
            rows, roots = slice(term, term + run), _secular_roots(u[:run] ** 2, r2[:run], s2, psi**2)
            ratios = u[:run] / (s2 - roots[:, None])
            lengths = np.sqrt(1 + ratios**2 @ s2)
            x[rows, first:size] = (ratios * values) @ left.T / np.outer(lengths, units)
            leading[rows], losses[rows] = 1 / (lengths * weights[rows]), np.sqrt(roots)
        if term + run == count:
            break
        factor.add(term + run)
        term += run + 1
    x, means = x[known:, :size], factor.rows[:, 0] / factor.rows[0, 0]
    if first:
        x[:, 0] = leading[known:] * means[known:] - x @ means[factor.inside]
    return PanelSolutions(factor, x, leading[known:], losses[known:])


def _secular_roots(u2: np.ndarray, r2: np.ndarray, s2: np.ndarray, ceiling: float) -> np.ndarray:
    """Solve the secular equation for each row by Newton's method.

    The left side is convex, so from a start above the root the iterates fall steadily towards it. Near a pole
    each step doubles the distance from it, so two steps for each bit are enough.
    """
    roots = np.minimum(ceiling, r2 / (1 + u2 @ (1 / s2)))
    for _ in range(2 * np.finfo(float).nmant):
        inverses = 1 / (s2 - roots[:, None])
        parts = u2 * inverses
        factor = 1 + parts.sum(axis=1)
        steps = (roots * factor - r2) / (factor + roots * np.vecdot(parts, inverses))
        roots = roots - steps
        if (steps <= 2 * math.ulp(1) * roots).all():
            break
    return roots
