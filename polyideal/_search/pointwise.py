"""Regression on targets that are known at each point, whose variables may be noisy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._evidence.whitened import random_variance
from polyideal._fitting.estimate import Estimate, square_factor
from polyideal._search.adjusted import Adjusted
from polyideal._search.likelihood import RESOLUTION, Regression, Support
from polyideal._terms.library import Library
from polyideal._terms.polynomials import Polynomials
from polyideal._terms.term_table import term_matrix

_MOST_ROWS = 10_000  # that estimate the noise or price terms, which bounds the memory


class PointForm:
    """The `Form` for targets Y = f(X) in which both X and Y may be measured with errors.

    `noise` is the deviation of the errors in each column of X, and `target_noise` is what is known of the
    other errors in each column of Y.
    """

    reweights = False

    def __init__(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        noise: np.ndarray | None = None,
        target_noise: np.ndarray | float = 0.0,
    ) -> None:
        self.points, self.samples, self.scaling = X, len(X), Scaling.standard(X)
        sizes = np.abs(Y).max(axis=0)
        self.units = np.where(sizes > 0, sizes, 1.0)
        self.targets = Y / self.units
        self.noise = np.zeros(X.shape[1]) if noise is None else noise
        self.target_noise = target_noise / self.units
        self.some_rows = slice(None, None, -(-self.samples // _MOST_ROWS))
        self._library: Library | None = None

    def _prepare(self, library: Library) -> None:
        if library is not self._library:
            factor, noise = library.factor(self.points, self.targets), self.noise / self.scaling.scale
            self._library, self._hermite = library, library.hermite(noise)
            columns, self._reduced = factor[:, : len(library)] @ self._hermite, factor[:, len(library) :]
            self._adjusted = Adjusted.of(
                library, columns, library.noise_moments(columns.T @ columns, noise**2)
            )

    def problem(self, library: Library, target: int, coefficients: np.ndarray) -> Regression:
        self._prepare(library)
        y, adjusted = self._reduced[:, target], self._adjusted
        whole = self._unbiased(library, (y @ adjusted.basis @ adjusted.weights)[None])[:, 0]
        random = random_variance(self.targets[:, target] - whole)
        return adjusted.problem(y, np.zeros(len(library)), self.samples, RESOLUTION**2, random)

    def estimate(self, library: Library, target: int, problem: Regression, support: Support) -> Estimate:
        """The fit with White's sandwich covariance, which allows for rows of unequal noise.

        That covariance is too small on few points, so no standard error may fall below the ordinary one.
        """
        usual = problem.estimate(support, library.terms)
        residual = self.residual(library, target, problem.refit(support))
        influence = self._unbiased(library, problem.influence(support) @ self._adjusted.weights)
        sandwich = replace(usual, error_factor=square_factor(influence.T * residual))
        sizes = sandwich.standard_errors
        if not sizes.all():
            return usual
        widening = np.maximum(usual.standard_errors / sizes, 1)
        return replace(usual, error_factor=sandwich.error_factor * widening[:, None])

    def weighted(
        self, library: Library, target: int, coefficients: np.ndarray, others: Sequence[Term]
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = self.some_rows
        columns = term_matrix(self.points[rows], [*library.terms, *others], self.scaling)
        return columns, self.targets[rows, target]

    def residual(self, library: Library, target: int, coefficients: np.ndarray) -> np.ndarray:
        self._prepare(library)
        return self.targets[:, target] - self._unbiased(library, (library.plain @ coefficients)[None])[:, 0]

    def _unbiased(self, library: Library, centred: np.ndarray) -> np.ndarray:
        """The values on the points of the Hermite forms of some polynomials, each a row of `centred`."""
        return Polynomials.of(library.terms, centred @ self._hermite.T, self.scaling).values(self.points)

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        squares = self.residual(library, target, coefficients) ** 2
        slopes = library.with_gradient(coefficients, self.points)[1]
        excess = squares - slopes**2 @ (self.noise / self.scaling.scale) ** 2 - self.target_noise[target] ** 2
        size = max(self.targets[:, target].var(), RESOLUTION**2)
        return np.sqrt(squares.mean() / size), np.sqrt(max(excess.mean(), 0) / size)
