"""The unconstrained reference oracle."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from polyideal._algebra.scaling import ROUNDING
from polyideal._oracles.base import ReducedOracle
from polyideal._oracles.factor import GramFactor, GrowingFactor, solve_lower
from polyideal._oracles.panel import Panel, PanelSolutions


@dataclass(frozen=True)
class LeastSquares(ReducedOracle):
    """Minimize `rmse(y - A x)` over all x. Generators have leading coefficient 1, and are dense."""

    _name = "lstsq"

    def solve_many(self, panel: Panel, psi: float) -> PanelSolutions:
        """Decide all the terms of a panel with one sweep."""
        return self._all_without_noise(panel, panel.sweep(partial(least_squares_sweep, psi), psi), psi)


def least_squares_sweep(psi: float, factor: GrowingFactor) -> PanelSolutions:
    """Take the border terms in order. One whose fit by O misses by more than psi and rounding joins O."""
    known = factor.known
    for term in (known + (factor.distances[known:] > psi).nonzero()[0]).tolist():  # distances only fall
        if (distance := factor.distances[term]) <= psi:
            continue
        # Inner products resolve no loss near rounding, which their caller checks.
        problem = None if isinstance(factor, GramFactor) else factor.problem(term)
        if problem is None or distance > ROUNDING * problem.size(problem.least_squares()):
            factor.add(term)
    preceding = np.array(factor.inside) < np.arange(known, len(factor.rows))[:, None]
    coordinates = factor.rows[known:, : len(factor.inside)] * preceding
    x = solve_lower(factor.lower.T[::-1, ::-1], coordinates.T[::-1])[::-1].T
    return PanelSolutions(factor, x, np.ones(len(x)), factor.distances[known:])
