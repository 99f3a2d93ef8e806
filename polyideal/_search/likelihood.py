"""A least-squares problem in compressed form, and the deviance by which its fits are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._evidence.whitened import SquaresLikelihood, error_variance
from polyideal._fitting.estimate import Estimate, square_factor

Support = tuple[int, ...]

RESOLUTION = 1e-7  # a residual below this share of the target counts as zero, so single precision is exact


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

    @classmethod
    def compressed(cls, A: np.ndarray, y: np.ndarray, variance: float, random: float) -> Self:
        """With no more rows than columns."""
        R, size = np.asarray(np.linalg.qr(np.c_[A, y], mode="r")), A.shape[1]
        return cls(R[:size, :-1], R[:size, -1], float(np.sum(R[size:, -1] ** 2)), len(y), variance, random)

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
        return 2 * self._likelihood.length(squares + self.rest)

    @cached_property
    def _likelihood(self) -> SquaresLikelihood:
        total = self.y @ self.y + self.rest
        varying = total - (self.y @ self.unit[:, 0]) ** 2
        return SquaresLikelihood(self.rows, total, varying, self.variance, self.random)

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
