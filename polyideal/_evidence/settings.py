"""Rows that repeat one setting of an experiment, or one position of a sensor at rest.

Such rows show the noise, but together they are no more evidence for a law than one of them is.
"""

import numpy as np
from scipy.spatial.distance import cdist

from polyideal._algebra.scaling import Scaling

# A cluster's radius must grow by this factor to take in this share of further rows. On a curve, that factor
# would triple their number.
_GAP, _GROWTH = 3.0, 0.25
_LARGEST_RADIUS = 0.4  # in standard units; a flag splits a table into two clusters that are wider
_CHANCE = 0.05  # that a few neighbours on a curve pass for a cluster, which only makes the count cautious
_WIDEST = 5.0  # deviations of the noise, within which most rows of a setting lie from each other
_GRID_STEPS = 4  # fewer may be even by chance
_EXAMINED_ROWS = 400  # clusters are looked for among so many rows, and then all rows are assigned to them


def setting_labels(X: np.ndarray) -> np.ndarray:
    """For each row, the number of the first row of its setting.

    A setting is a cluster of rows that is small beside the empty space around it: a ball that takes in few
    more rows when its radius grows several times. Around a point of a curve or a cloud, the number of rows
    grows at least in proportion to the radius. So no noise level is needed to tell the two apart.

    >>> setting_labels(np.array([[0.0], [0.001], [1.0], [2.0], [2.001], [2.002], [3.0]]))
    array([0, 0, 2, 3, 3, 3, 6])
    """
    points, labels = Scaling.standard(X).apply(X), np.arange(len(X))
    examined = points[:: -(-len(X) // _EXAMINED_ROWS)]
    sizes, radii = _largest_clusters(examined)
    free, unexplained = labels.copy(), sizes > 0
    for row in np.lexsort((radii, -sizes)):
        if unexplained[row]:
            unexplained &= cdist(examined[[row]], examined, "chebyshev")[0] > radii[row]
            inside = cdist(examined[[row]], points[free], "chebyshev")[0] <= radii[row]
            labels[free[inside]], free = free[inside][:1], free[~inside]
    return labels


def are_settings(X: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """For each column, whether it returns to levels that lie further apart than its cells' errors reach."""
    order = np.argsort(X, axis=0)
    gaps = np.diff(np.take_along_axis(X, order, 0), axis=0)
    distinct, apart = (
        np.sum(gaps > least, axis=0) for least in (0, 2 * np.take_along_axis(deviations, order[1:], 0))
    )
    return (2 * distinct < len(X)) & (2 * apart > distinct)


def are_grids(X: np.ndarray) -> np.ndarray:
    """For each column, whether it takes many evenly spaced values equally often, as no measurement does."""
    gaps = np.diff(np.sort(X, axis=0), axis=0)
    steps, largest = gaps > 0, gaps.max(axis=0, initial=0)
    repeats = steps.argmax(axis=0) + 1 if len(gaps) else 1
    expected = (np.arange(1, len(X))[:, None] % repeats == 0) * largest
    return np.all(np.abs(gaps - expected) <= 1e-6 * largest, axis=0) & (steps.sum(axis=0) >= _GRID_STEPS)


def distinct_rows(X: np.ndarray) -> np.ndarray:
    """The number of the first of each set of equal rows, ascending."""
    order = np.lexsort(X.T) if X.size else np.arange(len(X))
    return np.sort(order[np.r_[True, np.any(X[order[1:]] != X[order[:-1]], axis=1)][: len(X)]])


def distinct_settings(X: np.ndarray, slopes: np.ndarray | None = None) -> np.ndarray:
    """The number of one row of each setting. Equal rows are always one setting.

    `slopes` holds a law's gradients in units of its noise. A cluster that is far wider than that noise, as
    the bulk of a long-tailed column is, is no setting: each of its rows tests the law.
    """
    distinct = distinct_rows(X)
    labels = setting_labels(X[distinct])
    if slopes is not None:
        offsets = np.max(np.abs(X[distinct] - X[distinct[labels]]) * slopes[distinct], axis=1)
        is_wide = np.bincount(labels, offsets > _WIDEST) > np.bincount(labels) / 2
        labels = np.where(is_wide[labels], np.arange(len(labels)), labels)
    return distinct[np.unique(labels)]


def _largest_clusters(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the number of other points in the largest cluster about it, and a radius for that."""
    distances = np.sort(cdist(points, points, "chebyshev"), axis=1)
    sizes = np.arange(1, len(points))
    grown = sizes + 1 + (_GROWTH * sizes).astype(int)
    sizes, grown = sizes[grown < len(points)], grown[grown < len(points)]
    # On a curve, the k nearest points lie r times nearer than the next with a chance of r^-k.
    gaps = np.maximum(_GAP, _CHANCE ** (-1 / sizes))
    apart = distances[:, grown] > gaps * distances[:, sizes]
    largest = np.max(sizes * (apart & (distances[:, sizes] < _LARGEST_RADIUS)), axis=1, initial=0)
    # A larger radius takes in the tail of the cluster's noise, as long as it stays clear of the next rows.
    rows, beyond = np.arange(len(points)), np.r_[0, grown][largest]
    return largest, np.minimum(4 * distances[rows, largest], 2 / 3 * distances[rows, beyond])
