"""One relation's coefficients and their errors, without the bias that noise brings."""

import numpy as np

from polyideal._fitting.estimate import Estimate, square_factor
from polyideal._fitting.noise import Noise
from polyideal._terms.design import Design


class Fitter:
    """Adjusted least squares, with sandwich errors."""

    def __init__(self, design: Design, noise: Noise, rounding: float) -> None:
        self.design, self.noise, self.rounding = design, noise, rounding
        self._noise_moments = design.library.noise_moments(design.moments, noise.variances)
        self._sharpening = design.library.blurred(np.eye(len(design)), -noise.variances) - np.eye(len(design))

    def __call__(self, start: np.ndarray, basis: np.ndarray, inflation: float = 1.0) -> Estimate:
        """The best polynomial near `start` in the span of the orthonormal `basis`.

        `inflation` multiplies the covariance, for residuals that are not independent.
        """
        design, count = self.design, len(self.design.points)
        polynomial = basis @ (basis.T @ start)
        free = (
            basis
            @ np.linalg.qr((basis.T @ design.gradient_moments @ polynomial)[:, None], "complete")[0][:, 1:]
        )
        level = 0.0  # this relation's noise variance, as a multiple of the estimate; it may well be exact
        for _ in range(5):
            form, directions = (p + level * (self._sharpening @ p) for p in (polynomial, free))
            residuals, noisy = design.values @ form, self._noise_moments @ form
            level = min(np.mean(residuals**2) / max(form @ noisy, 1e-300), 1e2)
            curvature = directions.T @ (design.moments - level * self._noise_moments) @ directions
            response = free @ np.linalg.pinv(curvature, 1e-14, hermitian=True)
            polynomial = polynomial - response @ (
                directions.T @ (design.values.T @ residuals / count - level * noisy)
            )

        # Each point's own residual allows for any noise model; the expected one steadies it on few points.
        parts = design.at(form[:, None])[1][:, 0] ** 2 * self.noise.variances
        expected = parts.sum(axis=1) + 1e-300
        squares = (residuals**2 + expected * np.mean(residuals**2) / expected.mean()) / 2
        squares = squares * inflation * count / max(count - free.shape[1], 1) + count * self.rounding**2
        scores = (design.values @ directions) * np.sqrt(squares)[:, None] / count
        sampling = response @ square_factor(scores.T)
        # The bias that was removed is only as sure as each column's share of the noise.
        variances = level * self.noise.variances
        shares = np.mean(parts, axis=0) / expected.mean()
        shifts = (np.diag(variances) - np.outer(shares, variances)) * self.noise.uncertainty[:, None]
        bias = response @ directions.T @ design.noise_slopes(form) @ shifts.T
        return Estimate(design.library.terms, polynomial, square_factor(np.hstack([sampling, bias])))
