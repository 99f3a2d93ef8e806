"""The distance from points to a polynomial's zero set, to first order: |g| / |grad g|.

`values` has one row per point, and `gradients` has the same shape with one more axis for the variables.
"""

import operator
from functools import partial

import numpy as np

from polyideal._data.points import Points, chunk_rows
from polyideal._terms.gradients import Gradients
from polyideal._terms.polynomials import Polynomials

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
    return np.quantile(np.abs(signed_distances(values, gradients)), 0.95, axis=0) / 1.96


def distance_to_points(polynomials: Polynomials, points: Points) -> np.ndarray:
    """Taubin's distance of each polynomial in the user's units, in one pass over all the points."""
    if not len(polynomials):
        return np.empty(0)
    gradients = Gradients(polynomials.normalized())
    width = len(polynomials) * (1 + len(points.names))
    sizes = np.sqrt(points.reduce(partial(_sums_of_squares, gradients), operator.add, 4 * chunk_rows(width)))
    return sizes[:, 0] / np.hypot.reduce(sizes[:, 1:] / polynomials.scaling.scale, axis=1)


def _sums_of_squares(gradients: Gradients, chunk: np.ndarray) -> np.ndarray:
    values, slopes = gradients.at(chunk)
    return np.column_stack([np.einsum("rp,rp->p", values, values), np.einsum("rpv,rpv->pv", slopes, slopes)])
