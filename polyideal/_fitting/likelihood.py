"""A reduced regression, and how much evidence a fall in its residual is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

Support = tuple[int, ...]

RESOLUTION = 1e-7  # a residual below this share of the target counts as zero, so single precision is exact

# An error that is not random, such as a solver's, is one that any term can soak some of. Against it, a term
# must about halve the sum of squares or carry 2% of the target. These give that for a cost near 25.
_SYSTEMATIC_ROWS = 30
_SUBSTANTIAL = 0.02**2 / 25


@dataclass(frozen=True, eq=False)
class Regression:
    """Least squares on `rows` observations, reduced: the sum of squares is |y - A x|^2 + rest.

    The first column of `A` is the constant term.
    """

    A: np.ndarray
    y: np.ndarray
    rest: float
    rows: float
    variance: float  # of an observation, at the least: a smaller residual is no evidence
    random: float = np.inf  # of an observation's random error, at the most: a larger residual is systematic

    @cached_property
    def norms(self) -> np.ndarray:
        norms = np.linalg.norm(self.A, axis=0)
        return np.where(norms > 0, norms, 1.0)

    @cached_property
    def unit(self) -> np.ndarray:
        return self.A / self.norms

    def deviance(self, squares: np.ndarray | float) -> np.ndarray:
        """-2 log likelihood, up to a constant, where |y - A x|^2 is `squares`."""
        return np.interp(squares + self.rest, *self._deviances)

    @cached_property
    def _deviances(self) -> tuple[np.ndarray, np.ndarray]:
        """The integral of d(sum of squares) / variance, with the variance that each sum implies."""
        total, least = self.y @ self.y + self.rest, self.rows * self.variance
        sums = np.r_[0, np.geomspace(least, 2 * max(total, least), 1000)]
        middles = (sums[1:] + sums[:-1]) / 2
        # A chi-square that is hardly ever exceeded, even if the variance was estimated 10% too low.
        chance = 1.1 * self.rows + 4 * np.sqrt(2 * self.rows)
        varying = total - (self.y @ self.unit[:, 0]) ** 2
        systematic = np.minimum((middles - chance * self.random) / _SYSTEMATIC_ROWS, _SUBSTANTIAL * varying)
        variances = np.maximum(np.maximum(middles / self.rows, self.variance), systematic)
        return sums, np.r_[0, np.cumsum(np.diff(sums) / variances)]

    def influence(self, support: Support) -> np.ndarray:
        """The matrix that maps `y` to the least-squares coefficients of `support`."""
        chosen = list(support)
        return np.linalg.pinv(self.unit[:, chosen], rcond=0) / self.norms[chosen, None]

    def refit(self, support: Support) -> np.ndarray:
        coefficients = np.zeros(self.A.shape[1])
        coefficients[list(support)] = self.influence(support) @ self.y
        return coefficients

    def errors(self, support: Support) -> np.ndarray:
        """The standard errors of `refit`, if all observations have the same variance."""
        squares = np.sum((self.y - self.A @ self.refit(support)) ** 2) + self.rest
        variance = max(self.variance, squares / (self.rows - len(support)))
        return np.sqrt(variance) * np.linalg.norm(self.influence(support), axis=1)
