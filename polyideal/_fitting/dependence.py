"""Whether errors drift, so that neighbouring rows are not independent evidence."""

import numpy as np

from polyideal._fitting.thresholds import thresholds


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
