"""How noise in the samples reaches the residuals of the windows.

To first order, noise e in the states leaves `derivative @ e_i - average @ (grad f_i . e)` in equation i.
The residuals of a group of equations are ordered window by window, which makes their covariance banded.
Variances *per sample* are of independent errors in a right-hand side, and variances *per window* are of
independent errors in the integrals.
"""

import numpy as np
from scipy import sparse
from scipy.ndimage import maximum_filter1d

from polyideal._dynamics.banded import Covariance, bands
from polyideal._dynamics.windows import Windows
from polyideal._evidence.conventions import MIN_SAVING

_QUADRATURE_MARGIN = 3  # the error of an integral is known only from one refinement, and is not random
_MISFITS = np.r_[0, 3.0 ** np.arange(1, -12, -1)]  # the variances tried, as shares of the residual's


class Propagation:
    """`deviations` are those of the noise in each sample of the first variables, which are scaled.

    Slopes have the shape (samples, equations of the group, noisy variables), in the scaled variables.
    """

    def __init__(self, windows: Windows, deviations: np.ndarray) -> None:
        self.windows, self.deviations = windows, deviations
        derivative, average, _ = windows
        reach = abs(average) + abs(derivative)
        self.width, self.count = len(bands(reach @ reach.T)), average.shape[0]
        self._averages = self._products(average, average)
        self._crossed = self._products(derivative, average), self._products(average, derivative)
        self._derivatives = (self._products(derivative, derivative) @ deviations**2).reshape(
            self.width, self.count, -1
        )
        self.overlap = bands(average @ average.T, self.width)  # the covariance for 1 per sample

    def _products(self, later: sparse.csr_array, earlier: sparse.csr_array) -> sparse.csr_array:
        """Row `k * count + w` is the product, sample by sample, of `later[w + k]` and `earlier[w]`."""
        shifted = (sparse.eye_array(self.count, k=k, format="csr") @ later for k in range(self.width))
        return sparse.vstack([rows * earlier for rows in shifted], format="csr")

    def covariance(
        self,
        group: list[int],
        slopes: np.ndarray,
        per_sample: np.ndarray,
        per_window: np.ndarray | float = 0.0,
    ) -> np.ndarray:
        """The bands of the covariance of the group's residuals. The variances have a column per equation."""
        size, responses = len(group), slopes * self.deviations[:, None]
        inner, own = responses @ responses.transpose(0, 2, 1), np.arange(size)
        inner[:, own, own] += per_sample
        crossed = responses[:, :, group] * self.deviations[:, None, group]
        blocks = self._averages @ inner.reshape(len(slopes), -1)
        blocks -= self._crossed[0] @ crossed.transpose(0, 2, 1).reshape(len(slopes), -1)
        blocks -= self._crossed[1] @ crossed.reshape(len(slopes), -1)
        blocks = blocks.reshape(self.width, self.count, size, size)
        blocks[:, :, own, own] += self._derivatives[:, :, group]
        blocks[0][:, own, own] += per_window
        # Entry (w + k, i), (w, j) of the matrix lies on the diagonal k * size + i - j.
        result = np.zeros((self.width * size, self.count, size))
        for j in range(size):
            result[: self.width * size - j, :, j] = (
                blocks[..., j].transpose(0, 2, 1).reshape(-1, self.count)[j:]
            )
        return result.reshape(self.width * size, -1)

    def likeliest_noise(self, group: list[int], slopes: np.ndarray, weighted: np.ndarray) -> np.ndarray:
        """The (samples, noisy variables) noise behind residuals r, given the inverse covariance times r."""
        derivative, average, _ = self.windows
        weighted = weighted.reshape(self.count, len(group))
        noise = -np.einsum("pi,pij->pj", average.T @ weighted, slopes)
        noise[:, group] += derivative.T @ weighted
        return noise * self.deviations**2

    def quadrature(self, values: np.ndarray) -> np.ndarray:
        """The variance per window of the error that integrating these right-hand sides makes."""
        errors = _QUADRATURE_MARGIN * (self.windows.error @ values)
        return maximum_filter1d(errors**2, 3, axis=0)

    def per_sample(self, values: np.ndarray) -> np.ndarray:
        """The variance per sample that would give the windows the mean square of `values`."""
        return np.mean(values**2, axis=0) / self.overlap[0].mean()

    def fit_misfit(
        self, noise: np.ndarray, quadrature: np.ndarray, residual: np.ndarray, least: float
    ) -> tuple[float, Covariance]:
        """The likeliest variance per sample, from `least` up, that one equation has beyond its known errors.

        `noise` holds the bands of what the noise causes. A variance above the least must pay for itself. The
        whole covariance is returned too.
        """
        known = noise.copy()
        known[0] += quadrature
        levels = least + _MISFITS * self.per_sample(residual)
        trials = ((level, Covariance(known + level * self.overlap)) for level in levels)
        return min(
            trials, key=lambda trial: trial[1].deviance(residual) / 2 + MIN_SAVING * (trial[0] > least)
        )

    def shares(self, misfit: float, residual: np.ndarray, target: np.ndarray) -> tuple[float, float]:
        """One equation's residual, and its part that is a `misfit` per sample, as shares of the target."""
        squares = residual @ residual
        excess = min(misfit * self.overlap[0].sum(), squares)
        explained = np.sum((target - residual) ** 2)
        return np.sqrt(squares / (max(target @ target, squares) or 1)), np.sqrt(
            excess / (excess + explained or 1)
        )
