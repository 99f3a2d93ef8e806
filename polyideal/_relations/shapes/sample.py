"""The points on which the search runs: distinct, in standard units, and not too many."""

from functools import cache

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import term_count
from polyideal._relations.shapes.residuals import PatternTest, is_gaussian
from polyideal._terms.design import Design

SEARCH_ROWS = 3000
FIT_ROWS = 100_000
TERM_BUDGET = 750
_REACH = 4.0  # standard units from the median


class Sample:
    def __init__(self, X: np.ndarray, noise: np.ndarray | None) -> None:
        """`X` has no constant column, and `noise` is known in the same units."""
        X = np.unique(X, axis=0)
        self.scaling = Scaling.robust(X)
        scale = self.scaling.scale
        self.noise = None if noise is None else noise / scale
        self.rounding = max(1e-10, 1e-15 * float(np.max(np.abs(X) / scale)))

        # Rows and columns are ranked by their values, so that the order in which they came does not matter.
        rng, ranking = np.random.default_rng(0), np.argsort(scale)
        X = X[np.lexsort(X[:, ranking].T)]
        self._all = self.scaling.apply(rng.permutation(X))
        # At a high degree, the few points in a long tail would outweigh all the others.
        low, high = np.quantile(X, [0.1, 0.9], axis=0)
        inside = (np.abs(self._all[:, high > low]) < _REACH).all(axis=1)
        if inside.sum() >= max(100, len(X) / 2):
            self._all = self._all[inside]
        self.points = self._all[:SEARCH_ROWS]
        self.count, self.variables = self.points.shape
        self.shuffled = rng.permuted(self.points[:, ranking], axis=0)[:, np.argsort(ranking)]
        self._levels = [np.unique(column) for column in self.points.T]
        self.gaussian = is_gaussian(self.points)
        points = self.points
        self.design = design = cache(lambda degree: Design.up_to(degree, points))
        self._test = cache(lambda degree: PatternTest(design(degree)))

    def pattern_test(self, degree: int) -> PatternTest | None:
        """Two degrees up, because a symmetric shape's misfit skips one; None if one is too many terms."""
        if term_count(self.variables, degree + 2) <= TERM_BUDGET / 2:
            return self._test(degree + 2)
        return self._test(degree + 1) if term_count(self.variables, degree + 1) <= TERM_BUDGET else None

    def for_fitting(self, degree: int, relations: int) -> np.ndarray:
        """As many points as the final fit of so many relations can afford."""
        return self._all[: max(SEARCH_ROWS, 4_000_000 // (relations * term_count(self.variables, degree)))]

    def level_polynomials(self, degree: int) -> list[np.ndarray]:
        """For each column of 3 to `degree` values, the polynomial with those roots, which is no law.

        A column of two values is let through: it is as much a pair of planes.
        """
        blocks = []
        for variable, levels in enumerate(self._levels):
            if 3 <= len(levels) <= degree:
                exponents = np.array(self.design(len(levels)).library.terms)
                blocks.append(np.zeros((len(exponents), 1)))
                blocks[-1][exponents[:, variable] == exponents.sum(axis=1), 0] = np.poly(levels)[::-1]
        return blocks
