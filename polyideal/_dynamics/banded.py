"""Covariances of overlapping windows, which are banded. Row k of a band array holds diagonal -k."""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded, lapack


def bands(matrix: sparse.csr_array, width: int | None = None) -> np.ndarray:
    """The first `width` diagonals of a symmetric matrix; by default all that have entries."""
    entries = matrix.tocoo()
    offsets = entries.row - entries.col
    lower = offsets >= 0
    result = np.zeros((width or offsets.max() + 1, matrix.shape[0]))
    result[offsets[lower], entries.col[lower]] = entries.data[lower]
    return result


class Covariance:
    def __init__(self, covariance: np.ndarray) -> None:
        lifted = covariance.copy()
        lifted[0] *= 1 + 1e-12  # keeps it positive definite in floats
        self.factor = cholesky_banded(lifted, lower=True, check_finite=False)

    def whiten(self, values: np.ndarray) -> np.ndarray:
        # SciPy's wrapper writes out of bounds if there are no columns.
        return lapack.dtbtrs(self.factor, values, uplo="L")[0] if values.size else values

    def solve(self, values: np.ndarray) -> np.ndarray:
        return cho_solve_banded((self.factor, True), values, check_finite=False)

    @property
    def log_determinant(self) -> float:
        return float(2 * np.log(self.factor[0]).sum())

    def deviance(self, residual: np.ndarray, most: float = 1.0) -> float:
        """-2 log likelihood, up to a constant, under the best multiple of the covariance from 1 to `most`."""
        squares = self.whiten(residual) ** 2
        multiple = np.clip(squares.mean(), 1, most)
        return self.log_determinant + float(np.sum(np.log(multiple) + squares / multiple))

    def draw(self) -> np.ndarray:
        """A random vector with this covariance, which is the same in every call."""
        width, size = self.factor.shape
        lower = sparse.dia_array((self.factor, -np.arange(width)), shape=(size, size))
        return lower @ np.random.default_rng(0).choice([-1, 1], size)
