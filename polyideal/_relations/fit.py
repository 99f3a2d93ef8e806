"""One relation's coefficients and their errors, without the bias that noise brings."""

from typing import NamedTuple

import numpy as np

from polyideal._relations.noise import Noise
from polyideal._relations.space import Space


class Fit(NamedTuple):
    polynomial: np.ndarray
    errors: np.ndarray  # errors @ errors.T is the covariance of the coefficients


class Fitter:
    """Adjusted least squares, with sandwich errors."""

    def __init__(self, space: Space, noise: Noise, rounding: float) -> None:
        self.space, self.noise, self.rounding = space, noise, rounding
        self._noise_moments = space.noise_moments(space.moments, noise.variances)
        self._sharpening = space.blurred(np.eye(len(space)), -noise.variances) - np.eye(len(space))

    def __call__(self, start: np.ndarray, basis: np.ndarray, inflation: float = 1.0) -> Fit:
        """The best polynomial near `start` in the span of the orthonormal `basis`.

        `inflation` multiplies the covariance, for residuals that are not independent.
        """
        space, count = self.space, len(self.space.points)
        polynomial = basis @ (basis.T @ start)
        free = (
            basis
            @ np.linalg.qr((basis.T @ space.gradient_moments @ polynomial)[:, None], "complete")[0][:, 1:]
        )
        level = 0.0  # this relation's noise variance, as a multiple of the estimate; it may well be exact
        for _ in range(5):
            form, directions = (p + level * (self._sharpening @ p) for p in (polynomial, free))
            residuals, noisy = space.values @ form, self._noise_moments @ form
            level = min(np.mean(residuals**2) / max(form @ noisy, 1e-300), 1e2)
            curvature = directions.T @ (space.moments - level * self._noise_moments) @ directions
            response = free @ np.linalg.pinv(curvature, 1e-14, hermitian=True)
            polynomial = polynomial - response @ (
                directions.T @ (space.values.T @ residuals / count - level * noisy)
            )

        # Each point's own residual allows for any noise model; the expected one steadies it on few points.
        parts = space.at(form[:, None])[1][:, 0] ** 2 * self.noise.variances
        expected = parts.sum(axis=1) + 1e-300
        squares = (residuals**2 + expected * np.mean(residuals**2) / expected.mean()) / 2
        squares = squares * inflation * count / max(count - free.shape[1], 1) + count * self.rounding**2
        scores = (space.values @ directions) * np.sqrt(squares)[:, None] / count
        sampling = response @ _factor(scores.T)
        # The bias that was removed is only as sure as each column's share of the noise.
        variances = level * self.noise.variances
        shares = np.mean(parts, axis=0) / expected.mean()
        shifts = (np.diag(variances) - np.outer(shares, variances)) * self.noise.uncertainty[:, None]
        bias = response @ directions.T @ space.noise_slopes(form) @ shifts.T
        return Fit(polynomial, _factor(np.hstack([sampling, bias])))


def _factor(wide: np.ndarray) -> np.ndarray:
    """A matrix F with F @ F.T = wide @ wide.T, and no more columns than rows."""
    return np.transpose(np.linalg.qr(wide.T, mode="r"))
