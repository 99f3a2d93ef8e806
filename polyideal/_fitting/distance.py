"""The distance from points to a polynomial's zero set, to first order: |g| / |grad g|.

`values` has one row per point, and `gradients` has the same shape with one more axis for the variables.
"""

import numpy as np
from scipy import special

_BAND = 0.95  # of the points, which leaves out only the tails of noise
_TINY = 1e-150  # keeps a quotient finite where a gradient is zero


def signed_distances(values: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """Each point's signed distance from each zero set (Sampson's distance)."""
    return values / (np.sqrt(np.einsum("...v,...v", gradients, gradients)) + _TINY)


def taubin_distance(values: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """rmse(g) / rms(|grad g|) for each polynomial. It stays finite where a gradient vanishes at a point."""
    return signed_distances(np.linalg.norm(values, axis=0), np.linalg.norm(gradients, axis=0))


def thickness(values: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """The width of the band that holds 95% of the points, as a standard deviation, for each polynomial.

    For a true relation with Gaussian noise this equals Taubin's distance. A zero set that folds many times
    through a solid cloud has a small Taubin distance too. But its gradient vanishes between the folds, where
    |g| / |grad g| is large, so its thickness is much greater.
    """
    distances = np.abs(signed_distances(values, gradients))
    return np.asarray(np.quantile(distances, _BAND, axis=0) / special.ndtri((1 + _BAND) / 2))
