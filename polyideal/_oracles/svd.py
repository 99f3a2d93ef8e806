"""The oracles that fix a norm of all the coefficients, and so find a smallest singular vector."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from polyideal._algebra.scaling import ROUNDING
from polyideal._oracles.base import ReducedOracle, has_noise_terms, visible_terms
from polyideal._oracles.panel import Panel, PanelSolutions
from polyideal._oracles.problem import ReducedProblem, gradient_weights
from polyideal._oracles.protocol import Solution
from polyideal._oracles.sweep import Factor, GrowingQR, gram_resolves


@dataclass(frozen=True)
class SVD(ReducedOracle):
    """Minimize `rmse(c y - A x)` subject to `c^2 + |x|^2 = 1`: the smallest singular vector of `[A y]`.

    This is another problem than the other oracles solve, so it rightly gives another order ideal.
    """

    normalization = "unit"
    _name = "svd"

    def _solve(self, problem: ReducedProblem, psi: float | None) -> Solution:
        x, leading = self._refit(problem, np.arange(len(problem)))
        loss = problem.loss(x, leading)
        return self._without_noise(problem, Solution(x, loss, loss, leading_coefficient=leading), psi)

    def _refit(self, problem: ReducedProblem, keep: np.ndarray) -> tuple[np.ndarray, float]:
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
        lower = panel.cholesky_factor(psi)
        solutions = None if lower is None else self._sweep(panel, lower, psi, from_products=True)
        return solutions or self._sweep(panel, panel.triangular_factor, psi, from_products=False)

    def _sweep(
        self, panel: Panel, lower: np.ndarray, psi: float, from_products: bool
    ) -> PanelSolutions | None:
        """Sweep the terms divided by their weights, and convert the results back."""
        norms, weights = np.linalg.norm(lower, axis=1), np.ones(len(lower))
        if self.normalization == "gradient":
            weights = gradient_weights(panel.terms, norms)
        # Where the constant has weight 0, leaving out its coordinate subtracts each term's mean.
        first = int(weights[0] == 0)
        if psi <= 1000 * ROUNDING * np.linalg.norm(norms[first:] / weights[first:]):
            return None
        found = _singular_sweep(lower[first:, first:] / weights[first:, None], panel.known - first, psi)
        if found is None:
            return None
        joins, vectors, leading, losses = found
        inside = np.flatnonzero(np.append(np.ones(panel.known, bool), joins))
        x, leading = np.zeros((len(joins), len(inside))), leading / weights[panel.known :]
        x[:, first:] = vectors[:, : len(inside) - first] / weights[inside[first:]]
        if first:
            means = lower[:, 0] / lower[0, 0]
            x[:, 0] = leading * means[panel.known :] - x @ means[inside]
        term_sizes = np.abs(x) * norms[inside]
        sizes = leading * norms[panel.known :] + term_sizes.sum(axis=1)
        if from_products and not gram_resolves(losses, sizes, psi):
            return None

        solutions = PanelSolutions(joins, x * visible_terms(term_sizes, losses), losses, losses)
        solutions.leading = leading
        for row in np.flatnonzero(has_noise_terms(term_sizes, losses, sizes) & ~joins).tolist():
            places = [*inside[: solutions.counts[row]], panel.known + row]
            problem = ReducedProblem.of_factor(lower[places].T, [panel.terms[place] for place in places])
            solutions[row] = self._solve(problem, psi)
        triangle = np.transpose(np.linalg.qr(lower[inside].T, mode="r"))
        panel.factor = Factor(triangle, triangle @ triangle.T)
        return solutions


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


def _singular_sweep(lower: np.ndarray, known: int, psi: float) -> tuple[np.ndarray, ...] | None:
    """For each term of a panel: whether it joins O, and the coefficients, leading coefficient and loss.

    Let O have the singular values s. Let a term have the coordinates u along their singular vectors, and the
    distance r from their span. The term's least squared loss is then the root L, below every s^2, of the
    secular equation `L (1 + sum(u^2 / (s^2 - L))) = r^2`. The left side rises with L, so its value at psi^2
    decides the term. The result is None if rounding has put a singular value of O at or below psi.
    """
    qr, count = GrowingQR(lower, known), len(lower) - known
    joins, x = np.zeros(count, bool), np.zeros((count, len(lower)))
    leading, losses, first = np.empty(count), np.empty(count), 0
    while True:
        left, values, right = np.linalg.svd(qr.lower)
        if qr.size and values[-1] <= psi:
            return None
        if first:  # the term that has just joined O leads the smallest singular vector
            vector = left[:, -1] * math.copysign(1.0, left[-1, -1])
            x[first - 1, : qr.size - 1], leading[first - 1] = -vector[:-1], vector[-1]
            losses[first - 1] = values[-1]
        u, outside = qr.rows[first:, : qr.size] @ right.T, qr.rows[first:, qr.size :]
        r2, s2 = np.vecdot(outside, outside), values**2
        vanishes = r2 <= psi**2 * (1 + u**2 @ (1 / (s2 - psi**2)))
        run = int(np.append(vanishes, False).argmin())  # the generators up to the next term that joins
        if run:
            rows, u = slice(first, first + run), u[:run]
            roots = _secular_roots(u**2, r2[:run], s2, psi**2)
            ratios = u / (s2 - roots[:, None])
            leading[rows] = 1 / np.sqrt(1 + ratios**2 @ s2)
            x[rows, : qr.size] = (ratios * values) @ left.T * leading[rows, None]
            losses[rows] = np.sqrt(roots)
        first += run
        if first == count:
            return joins, x, leading, losses
        joins[first] = True
        qr.add(first)
        first += 1


def _secular_roots(u2: np.ndarray, r2: np.ndarray, s2: np.ndarray, ceiling: float) -> np.ndarray:
    """Solve the secular equation for each row by Newton's method.

    The left side is convex, so from a start above the root the iterates fall steadily towards it. Near a pole
    each step doubles the distance from it, so 100 steps are enough in double precision.
    """
    roots = np.minimum(ceiling, r2 / (1 + u2 @ (1 / s2)))
    for _ in range(100):
        inverses = 1 / (s2 - roots[:, None])
        parts = u2 * inverses
        factor = 1 + parts.sum(axis=1)
        steps = (roots * factor - r2) / (factor + roots * np.vecdot(parts, inverses))
        roots = roots - steps
        if (steps <= 4e-16 * roots).all():
            break
    return roots
