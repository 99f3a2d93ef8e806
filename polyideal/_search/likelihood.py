"""A least-squares problem in compressed form, and the deviance by which its fits are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._fitting.estimate import Estimate, square_factor
from polyideal._fitting.thresholds import thresholds

Support = tuple[int, ...]

RESOLUTION = 1e-7  # a residual below this share of the target counts as zero, so single precision is exact


def by_chance(rows: float) -> float:
    """The largest chi-square that random errors reach. What exceeds it is a systematic error."""
    limits = thresholds.dynamics
    return limits.variance_allowance * rows + limits.chi_square_sigmas * np.sqrt(2 * rows)


def error_variance(known: float, seen: float) -> float:
    """The variance for standard errors. Few residuals can be small by luck, but not far too small."""
    return max(seen, min(known, thresholds.dynamics.max_overstatement * seen), 1e-20 * known)


@dataclass(frozen=True, eq=False)
class Regression:
    """Least squares on `rows` observations, whose sum of squares is |y - A x|^2 + rest.

    `A` and `y` may have far fewer rows than that, as they do after a QR factorization. `rest` is the part of
    the sum that no coefficients can lower. With `random`, the first column of `A` must be the constant.
    """

    A: np.ndarray
    y: np.ndarray
    rest: float
    rows: float
    variance: float  # the least variance of an observation; a residual below it is no further evidence
    random: float = np.inf  # the largest variance of the random errors; a residual above it is systematic

    @cached_property
    def norms(self) -> np.ndarray:
        norms = np.linalg.norm(self.A, axis=0)
        return np.where(norms > 0, norms, 1.0)

    @cached_property
    def unit(self) -> np.ndarray:
        """`A` with its columns scaled to length 1."""
        return self.A / self.norms

    def deviance(self, squares: np.ndarray | float) -> np.ndarray:
        """-2 log likelihood, up to a constant, where |y - A x|^2 is `squares`."""
        return np.interp(squares + self.rest, *self._deviances)

    @cached_property
    def _deviances(self) -> tuple[np.ndarray, np.ndarray]:
        """A table of sums of squares S and their deviances, which are the integral of dS / variance(S).

        With the usual variance(S) = S / rows, the deviance is rows * log(S). A larger variance makes a fall
        in S count for less. It is used where S is below the least variance, and where S is too large for
        random errors, since any term can absorb part of a systematic one.
        """
        limits = thresholds.dynamics
        total, least = self.y @ self.y + self.rest, self.rows * self.variance
        sums = np.r_[0, np.geomspace(least, 2 * max(total, least), 1000)]
        middles = (sums[1:] + sums[:-1]) / 2
        varying = total - (self.y @ self.unit[:, 0]) ** 2
        systematic = np.minimum(
            (middles - by_chance(self.rows) * self.random) / limits.systematic_rows,
            limits.substantial_variance * varying,
        )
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

    def estimate(self, support: Support, terms: Sequence[Term]) -> Estimate:
        """The fit of `support` if all observations have the same variance. `terms` name the columns of A."""
        influence = self.influence(support)
        coefficients = influence @ self.y
        squares = np.sum((self.y - self.A[:, list(support)] @ coefficients) ** 2) + self.rest
        deviation = np.sqrt(error_variance(self.variance, squares / (self.rows - len(support))))
        names = tuple(terms[place] for place in support)
        return Estimate(names, coefficients, deviation * square_factor(influence))
