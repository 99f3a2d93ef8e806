"""Regression on targets that are known at each point, whose variables may be noisy."""

import numpy as np
from scipy.optimize import nnls

from polyideal._algebra.scaling import Scaling
from polyideal._fitting.adjusted import Adjusted
from polyideal._fitting.likelihood import RESOLUTION, Regression, Support
from polyideal._terms.library import Library
from polyideal._terms.polynomials import Polynomials

_MEDIAN_SQUARE = 0.455  # of a standard normal
_NOISE_POINTS = 20_000


class PointForm:
    """Y = f(X - errors) + other errors, where `noise` is the deviation of the first in each column."""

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
        random = jitter if jitter < np.median(left**2) / _MEDIAN_SQUARE / 4 else np.inf
        return adjusted.problem(y, np.zeros(len(library)), self.samples, RESOLUTION**2, random)

    def errors(self, library: Library, target: int, problem: Regression, support: Support) -> np.ndarray:
        """White's sandwich errors, but no less than the usual ones, which are safer on few points."""
        residual = self.residual(library, target, problem.refit(support))
        influence = self._unbiased(library, problem.influence(support) @ self._adjusted.weights)
        return np.maximum(np.linalg.norm(influence * residual[:, None], axis=0), problem.errors(support))

    def residual(self, library: Library, target: int, coefficients: np.ndarray) -> np.ndarray:
        self._prepare(library)
        return self.targets[:, target] - self._unbiased(library, (library.plain @ coefficients)[None])[:, 0]

    def _unbiased(self, library: Library, centred: np.ndarray) -> np.ndarray:
        return Polynomials.of(library.terms, centred @ self._hermite.T, self.scaling).values(self.points)

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        squares = self.residual(library, target, coefficients) ** 2
        slopes = library.with_gradient(coefficients, self.points)[1]
        excess = squares - slopes**2 @ (self.noise / self.scaling.scale) ** 2
        unexplained = max(0, excess.mean() - 3 * excess.std() / np.sqrt(self.samples))
        size = max(self.targets[:, target].var(), RESOLUTION**2)
        return np.sqrt(squares.mean() / size), np.sqrt(unexplained / size)

    def implied_noise(self, library: Library, coefficients: np.ndarray, columns: int) -> np.ndarray:
        """The noise of the first `columns` variables, from how the residuals grow with the gradients.

        A residual's variance is a constant plus the sum of (noise * slope)^2. The answer is zero unless that
        is far likelier than a constant alone, as it never is for linear equations.
        """
        rows, count = slice(None, None, -(-self.samples // _NOISE_POINTS)), len(coefficients)
        blocks, parts = [], []
        for target, equation in enumerate(coefficients):
            squares = self.residual(library, target, equation)[rows] ** 2 + RESOLUTION**2
            slopes = library.with_gradient(equation, self.points[rows])[1][:, :columns]
            constant = np.broadcast_to(np.eye(count)[target], (len(squares), count))
            blocks.append(np.hstack([slopes**2 / squares.mean(), constant]))
            parts.append(squares / squares.mean())
        design, squares = np.vstack(blocks), np.concatenate(parts)
        variances = np.ones(len(squares))
        for _ in range(3):
            basis, factor = np.linalg.qr(design / variances[:, None])
            weights = nnls(factor, squares / variances @ basis)[0]
            variances = np.maximum(design @ weights, 0.01)
        gain = np.sum(1 - np.log(variances) - squares / variances)
        if gain <= 2 * (columns + np.log(len(squares))):
            return np.zeros(columns)
        return np.sqrt(weights[:columns]) * self.scaling.scale[:columns]

    def noise_share(self, library: Library, coefficients: np.ndarray, noise: np.ndarray) -> float:
        """The share of `noise`, in the first variables, for which the residuals have room."""
        share = 1.0
        for target, equation in enumerate(coefficients):
            slopes = library.with_gradient(equation, self.points)[1][:, : len(noise)]
            caused = np.linalg.norm(slopes * noise / self.scaling.scale[: len(noise)])
            if caused:
                share = min(share, 1.1 * np.linalg.norm(self.residual(library, target, equation)) / caused)
        return share
