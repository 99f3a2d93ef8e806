"""Rows that repeat one setting of an experiment, or one position of a sensor at rest.

Such rows show the noise, but together they are no more evidence for a law than one of them is.
"""

import numpy as np
from scipy.spatial.distance import cdist

from polyideal._algebra.scaling import Scaling
from polyideal._fitting.thresholds import thresholds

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


def distinct_settings(X: np.ndarray) -> np.ndarray:
    """The number of one row of each setting. Equal rows are always one setting."""
    distinct = np.unique(X, axis=0, return_index=True)[1]
    return np.sort(distinct[np.unique(setting_labels(X[distinct]))])


def _largest_clusters(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the number of other points in the largest cluster about it, and a radius for that."""
    limits = thresholds.shapes
    distances = np.sort(cdist(points, points, "chebyshev"), axis=1)
    sizes = np.arange(1, len(points))
    grown = sizes + 1 + (limits.cluster_growth * sizes).astype(int)
    sizes, grown = sizes[grown < len(points)], grown[grown < len(points)]
    # On a curve, the k nearest points lie r times nearer than the next with a chance of r^-k.
    gaps = np.maximum(limits.cluster_gap, limits.cluster_chance ** (-1 / sizes))
    apart = distances[:, grown] > gaps * distances[:, sizes]
    largest = np.max(sizes * (apart & (distances[:, sizes] < limits.max_cluster_radius)), axis=1, initial=0)
    # A larger radius takes in the tail of the cluster's noise, as long as it stays clear of the next rows.
    rows, beyond = np.arange(len(points)), np.r_[0, grown][largest]
    return largest, np.minimum(4 * distances[rows, largest], 2 / 3 * distances[rows, beyond])
