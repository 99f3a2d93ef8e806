"""Least squares on terms of noisy variables, without the bias that the noise would cause.

Under Gaussian noise of deviation s, the Hermite polynomial He_k(x; s) has the clean x^k as its mean. That
makes the columns unbiased. Their products are still too large by the covariance of the columns' noise, which
is subtracted from the normal equations: this is adjusted least squares (Kukush, Markovsky and Van Huffel).
"""

from typing import NamedTuple

import numpy as np

from polyideal._search.likelihood import Regression
from polyideal._terms.library import Library

_RANK = 1e-14


class Adjusted(NamedTuple):
    """The normal equations A'y - cross = (A'A - excess) x, weighted by the inverse of their covariance A'A.

    `excess` is what the noise adds to A'A on average, and `cross` is what it adds to A'y.

    The adjusted matrix may be indefinite, so it cannot serve as a loss. The misfit of these equations can:
    it is a generalized method of moments, and is ordinary least squares where there is no noise.
    """

    basis: np.ndarray  # of the span of A, orthonormal
    weights: np.ndarray  # maps A'y to that basis
    capped: np.ndarray  # the same, shrunk in the directions that vary less than their noise should
    matrix: np.ndarray  # the weighted A'A - excess, with a column for each plain term

    @classmethod
    def of(cls, library: Library, A: np.ndarray, excess: np.ndarray) -> "Adjusted":
        """`A` holds the unbiased centred terms, and `excess` what noise adds to A'A."""
        left, values, right = np.linalg.svd(A, full_matrices=False)
        rank = np.count_nonzero(values > _RANK * values[0])
        left, values, right = left[:, :rank], values[:rank], right[:rank]
        weights, factor = right / values[:, None], values[:, None] * right
        if not excess.any():
            return cls(left, weights, weights, factor @ library.plain)
        # A direction may vary far less than its noise should, by chance or because the noise was overstated.
        # Its correction is capped. A first cap along the singular vectors keeps the matrix well scaled for
        # the eigendecomposition, which then caps every direction.
        capped = weights * _caps(np.sum(weights @ excess * weights, axis=1))[:, None]
        shares, directions = np.linalg.eigh(capped @ excess @ capped.T)
        capped = directions * _caps(shares) @ directions.T @ capped
        return cls(left, weights, capped, (factor - capped @ excess @ capped.T @ factor) @ library.plain)

    def problem(
        self, y: np.ndarray, cross: np.ndarray, rows: int, variance: float, random: float
    ) -> Regression:
        """`cross` is what noise adds to A'y."""
        inside = y @ self.basis
        rest = float(np.sum((y - self.basis @ inside) ** 2))
        return Regression(self.matrix, inside - self.capped @ cross, rest, rows, variance, random)


def _caps(shares: np.ndarray) -> np.ndarray:
    """The factors that cap the correction, so that no direction holds over twice the variance seen in it."""
    return np.maximum(shares / 2, 1) ** -0.5
