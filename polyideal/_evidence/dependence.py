"""Whether the residuals of neighbouring rows are alike, as they are under drift or a wrong form."""

import numpy as np
from scipy import spatial, special

_MAX_QUERIES = 2500  # rows whose neighbours are looked up; more would cost seconds in many dimensions


def neighbour_pairs(points: np.ndarray, count: int) -> np.ndarray:
    """The (2, pairs) positions of rows and about their `count` nearest neighbours, each pair once."""
    rows = len(points)
    asked = np.arange(0, rows, -(-rows // _MAX_QUERIES))
    near = spatial.KDTree(points).query(points[asked], min(count + 1, rows), eps=0.5)[1]
    pairs = np.sort([np.repeat(asked, near.shape[1]), near.ravel()], axis=0)
    return np.array(np.divmod(np.unique((pairs[0] * rows + pairs[1])[pairs[0] < pairs[1]]), rows))


def neighbour_correlation(residuals: np.ndarray, pairs: np.ndarray) -> float:
    """The correlation within the pairs. It estimates the share of the residuals' variance that is misfit."""
    first, second = residuals[pairs]
    return float(2 * first @ second / (first @ first + second @ second + 1e-300))


def neighbour_log_p_value(residuals: np.ndarray, pairs: np.ndarray) -> float:
    """The logarithm of the chance that independent noise is as alike within the pairs (Moran's test)."""
    products = residuals[pairs].prod(axis=0)
    return float(special.log_ndtr(-products.sum() / np.sqrt(products @ products + 1e-300)))
