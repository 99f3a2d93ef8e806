"""Whether the residuals of neighbouring rows are alike, as they are under drift or a wrong form."""

import numpy as np
from scipy import spatial, special

from polyideal._fitting.thresholds import thresholds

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


def serial_correlation(residuals: np.ndarray) -> float:
    """The correlation of each residual with the next, or 0 if it is too weak to matter or may be chance.

    It is computed on ranks, so that a few stray rows do not decide it.

    >>> steps = np.random.default_rng(0).normal(size=500)
    >>> serial_correlation(steps), round(serial_correlation(np.cumsum(steps)), 1)
    (0.0, 1.0)
    """
    limits = thresholds.shapes
    _, places, counts = np.unique(residuals, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[places] - len(residuals) / 2
    if not ranks.any():
        return 0.0
    correlation = float(ranks[1:] @ ranks[:-1] / (ranks @ ranks))
    least = max(limits.min_serial_correlation, limits.serial_sigmas / np.sqrt(len(ranks)))
    return correlation if correlation > least else 0.0


def drift(residuals: np.ndarray, X: np.ndarray) -> float:
    """The largest serial correlation of the residuals of the rows `X`, over the orders that may be time.

    These are the order of the rows, and that of each column of equal steps, such as an index or a clock.
    """
    orders = [np.arange(len(X))]
    for column in X.T:
        steps = np.diff(np.sort(column))
        if len(steps) and steps.min() > 0 and np.quantile(steps, 0.25) < 1.001 * steps.min():
            orders.append(np.argsort(column))
    return max(serial_correlation(residuals[order]) for order in orders)
