"""Regression on targets that are known at each point, whose variables may be noisy."""

from dataclasses import replace

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._fitting.adjusted import Adjusted
from polyideal._fitting.estimate import Estimate, square_factor
from polyideal._fitting.likelihood import RESOLUTION, Regression, Support
from polyideal._fitting.noise import estimate_noise
from polyideal._fitting.thresholds import thresholds
from polyideal._terms.library import Library
from polyideal._terms.polynomials import Polynomials

_MEDIAN_SQUARE = 0.455  # of a standard normal
_NOISE_POINTS = 20_000


class PointForm:
    """The `Form` for targets Y = f(X) in which both X and Y may be measured with errors.

    `noise` is the deviation of the error in each column of X. The errors of Y are not given.
    """

    reweights = False

    def __init__(self, X: np.ndarray, Y: np.ndarray, noise: np.ndarray | None = None) -> None:
        self.points, self.samples, self.scaling = X, len(X), Scaling.standard(X)
        sizes = np.abs(Y).max(axis=0)
        self.units = np.where(sizes > 0, sizes, 1.0)
        self.targets = Y / self.units
        self.noise = np.zeros(X.shape[1]) if noise is None else noise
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
        # Errors that change little from one row to the next are not random (von Neumann's ratio).
        left = (
            self.targets[:, target]
            - self._unbiased(library, (y @ adjusted.basis @ adjusted.weights)[None])[:, 0]
        )
        jitter = np.median(np.diff(left) ** 2) / 2 / _MEDIAN_SQUARE
        whole = np.median(left**2) / _MEDIAN_SQUARE
        random = jitter if jitter < thresholds.dynamics.max_von_neumann_ratio * whole else np.inf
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

    def residual(self, library: Library, target: int, coefficients: np.ndarray) -> np.ndarray:
        self._prepare(library)
        return self.targets[:, target] - self._unbiased(library, (library.plain @ coefficients)[None])[:, 0]

    def _unbiased(self, library: Library, centred: np.ndarray) -> np.ndarray:
        """The values on the points of the Hermite forms of some polynomials, each a row of `centred`."""
        return Polynomials.of(library.terms, centred @ self._hermite.T, self.scaling).values(self.points)

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        squares = self.residual(library, target, coefficients) ** 2
        slopes = library.with_gradient(coefficients, self.points)[1]
        excess = squares - slopes**2 @ (self.noise / self.scaling.scale) ** 2
        chance = thresholds.dynamics.excess_sigmas * excess.std() / np.sqrt(self.samples)
        unexplained = max(0, excess.mean() - chance)
        size = max(self.targets[:, target].var(), RESOLUTION**2)
        return np.sqrt(squares.mean() / size), np.sqrt(unexplained / size)

    def implied_noise(self, library: Library, coefficients: np.ndarray, columns: int) -> np.ndarray:
        """The noise of the first `columns` variables, from how the residuals grow with the gradients.

        Each equation is a relation between the variables and its target, which has noise of its own. The
        answer is zero unless it is far likelier than noise in the targets alone, as it never is for linear
        equations.
        """
        rows, count = slice(None, None, -(-self.samples // _NOISE_POINTS)), len(coefficients)
        residuals = np.transpose([self.residual(library, *each)[rows] for each in enumerate(coefficients)])
        slopes = [library.with_gradient(each, self.points[rows])[1][:, :columns] for each in coefficients]
        own = np.broadcast_to(np.eye(count), (len(residuals), count, count))
        gradients = np.concatenate([np.stack(slopes, axis=1), own], axis=2)
        variances = estimate_noise(residuals, gradients, np.ones(columns + count)).variances
        squares = residuals**2 + RESOLUTION**2
        expected = gradients**2 @ variances + RESOLUTION**2
        gain = np.sum(1 - np.log(expected / squares.mean(axis=0)) - squares / expected)
        if gain <= 2 * (columns + np.log(squares.size)):
            return np.zeros(columns)
        return np.sqrt(variances[:columns]) * self.scaling.scale[:columns]

    def noise_share(self, library: Library, coefficients: np.ndarray, noise: np.ndarray) -> float:
        """The largest factor, at most 1, by which `noise` can be scaled and not exceed the residuals seen.

        `noise` holds the deviations of the first `len(noise)` variables.
        """
        share = 1.0
        for target, equation in enumerate(coefficients):
            slopes = library.with_gradient(equation, self.points)[1][:, : len(noise)]
            caused = np.linalg.norm(slopes * noise / self.scaling.scale[: len(noise)])
            if caused:
                seen = np.linalg.norm(self.residual(library, target, equation))
                share = min(share, thresholds.dynamics.variance_allowance * seen / caused)
        return share
