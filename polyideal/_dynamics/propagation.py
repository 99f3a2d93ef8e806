"""How noise in the samples reaches the residuals of the windows.

To first order, noise e in the states leaves `derivative @ e_i - average @ (grad f_i . e)` in equation i.
The residuals of a group of equations are ordered window by window, which makes their covariance banded.
Variances *per sample* are of independent errors in a right-hand side, and variances *per window* are of
independent errors in the integrals.
"""

import numpy as np
from scipy import sparse
from scipy.ndimage import maximum_filter1d

from polyideal._dynamics.banded import bands
from polyideal._dynamics.windows import Windows

_QUADRATURE_MARGIN = 3  # the error of an integral is known only from one refinement, and is not random


class Propagation:
    """`deviations` are those of the noise in each sample of the first variables, which are scaled.

    Slopes have the shape (samples, equations of the group, noisy variables), in the scaled variables.
    """

    def __init__(self, windows: Windows, deviations: np.ndarray) -> None:
        self.windows, self.deviations = windows, deviations
        derivative, average, *_ = windows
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
        derivative, average, *_ = self.windows
        weighted = weighted.reshape(self.count, len(group))
        noise = -np.einsum("pi,pij->pj", average.T @ weighted, slopes)
        noise[:, group] += derivative.T @ weighted
        return noise * self.deviations**2

    def quadrature(self, values: np.ndarray) -> np.ndarray:
        """The variance per window of the error that integrating these right-hand sides makes.

        Around a kink the changes of the last refinement cancel and the error stays, so they count singly too.
        """
        together = maximum_filter1d((self.windows.error @ values) ** 2, 3, axis=0)
        singly = self._averages[: self.count] @ (self.windows.local_error @ values) ** 2
        return _QUADRATURE_MARGIN**2 * np.maximum(together, singly)

    def per_sample(self, values: np.ndarray) -> np.ndarray:
        """The variance per sample that would give the windows the mean square of `values`."""
        return np.mean(values**2, axis=0) / self.overlap[0].mean()
