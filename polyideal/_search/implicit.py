"""Fit an implicit equation g(x) = 0 to points with noise in every column, without the bias of that noise.

This is adjusted least squares: the part that the noise adds to the moments of the terms is subtracted. The
covariance is White's sandwich, plus the effect of the error in the noise levels.
"""

import numpy as np

from polyideal._evidence.column_noise import Noise
from polyideal._evidence.conventions import ARITHMETIC_ERROR
from polyideal._evidence.residuals import TINY
from polyideal._fitting.estimate import Estimate, square_factor
from polyideal._terms.design import Design

_MOST_STEPS, _SETTLED = 5, 1e-3  # each step gains digits, and three digits of the noise level are enough
_HIGHEST_LEVEL = (
    100.0  # a polynomial that misses by ten times the noise is no relation, and must not overflow
)


class ImplicitFit:
    def __init__(self, design: Design, noise: Noise, rounding: float, inflation: float = 1.0) -> None:
        """`rounding` is the error that floats leave in the value of an exact relation.

        `inflation` multiplies the covariance, for residuals that are not independent.
        """
        self.design, self.noise, self.rounding, self.inflation = design, noise, rounding, inflation
        library, identity = design.library, np.eye(len(design))
        self._noise_moments = library.noise_moments(design.moments, noise.variances)
        self._to_hermite = library.blurred(identity, -noise.variances) - identity

    def __call__(self, start: np.ndarray, basis: np.ndarray) -> Estimate:
        """The best polynomial near `start` in the span of the orthonormal `basis`."""
        design, count = self.design, len(self.design.points)
        polynomial = basis @ (basis.T @ start)
        # A polynomial's scale is arbitrary. The free directions keep the mean square of its gradient.
        scale_direction = basis.T @ (design.gradient_moments @ polynomial)
        free = basis @ np.linalg.qr(scale_direction[:, None], "complete")[0][:, 1:]
        level = 0.0  # this relation's noise variance over the estimated one, which is 0 if it is exact
        for _ in range(_MOST_STEPS):
            # The Hermite forms of the polynomial and of the free directions, for the noise at this level.
            form, directions = (p + level * (self._to_hermite @ p) for p in (polynomial, free))
            residuals, from_noise = design.values @ form, self._noise_moments @ form
            previous, level = (
                level,
                min(np.mean(residuals**2) / max(form @ from_noise, TINY**2), _HIGHEST_LEVEL),
            )
            curvature = directions.T @ (design.moments - level * self._noise_moments) @ directions
            response = free @ np.linalg.pinv(curvature, ARITHMETIC_ERROR / 2, hermitian=True)
            slope = directions.T @ (design.values.T @ residuals / count - level * from_noise)
            polynomial = polynomial - response @ slope
            if abs(level - previous) < _SETTLED * level:
                break

        by_column = design.at(form[:, None])[1][:, 0] ** 2 * self.noise.variances
        deviations = self._residual_deviations(residuals, by_column.sum(axis=1), free.shape[1])
        sampling = response @ square_factor((design.values @ directions).T * deviations / count)
        # The bias that was removed is only as sure as each column's share of the noise. If one column's
        # variance is in fact larger, those of the others are smaller.
        variances, shares = level * self.noise.variances, by_column.sum(axis=0) / (by_column.sum() + TINY**2)
        changes = (np.diag(variances) - np.outer(shares, variances)) * self.noise.uncertainty[:, None]
        bias = response @ (directions.T @ design.noise_slopes(form) @ changes.T)
        return Estimate(design.library.terms, polynomial, square_factor(np.hstack([sampling, bias])))

    def _residual_deviations(self, residuals: np.ndarray, expected: np.ndarray, fitted: int) -> np.ndarray:
        """The deviation of each point's residual, from its square and its `expected` variance in equal parts.

        The point's own residual allows for any kind of noise. The expected one is steadier on few points.
        """
        count, expected = len(residuals), expected + TINY**2
        squares = (residuals**2 + expected * np.mean(residuals**2) / expected.mean()) / 2
        # Rounding is the same in the data and in the fit, so it does not average out.
        rounding = count * self.rounding**2
        return np.sqrt(squares * self.inflation * count / max(count - fitted, 1) + rounding)
