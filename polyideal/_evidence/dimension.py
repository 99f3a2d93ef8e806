"""Whether points have fewer dimensions than their laws leave, which shows that laws are missing."""

import numpy as np
from scipy.spatial import KDTree

from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import Scaling
from polyideal._evidence.conventions import FLAT_RATIO, SINGULAR_SHARE
from polyideal._evidence.doubts import Doubt, doubt

_ROWS, _CENTRES = 5000, 100
_NEIGHBOURS = (4, 12, 36)  # for each dimension; noise hides a shape from few, and curvature from many
MOST_DIMENSIONS = 6  # in more, no table has enough rows for its neighbourhoods to be small


def own_dimension(X: np.ndarray, most: int) -> int:
    """The dimension of most neighbourhoods of the rows, by their principal axes. At most `most`.

    It errs upward: a direction counts unless the neighbourhoods are clearly flat in it.

    >>> t = np.random.default_rng(0).uniform(0, 6, 500)
    >>> own_dimension(np.c_[np.cos(t), np.sin(t), t], 3), own_dimension(np.c_[t, t[::-1]], 2)
    (1, 2)
    """
    X = X[~np.isnan(X).any(axis=1)]
    X = np.unique(X[:: len(X) // _ROWS + 1], axis=0)
    # The rows of a column with few values lie on flat sheets, which no law needs to explain.
    if not 1 < most <= MOST_DIMENSIONS or any(2 * len(np.unique(column)) <= len(X) for column in X.T):
        return most
    points, found = Scaling.standard(X).apply(X), most
    tree, centres = KDTree(points), points[:: len(points) // _CENTRES + 1]
    for count in (each * most for each in _NEIGHBOURS if each * most < len(points) / 4):
        near = points[tree.query(centres, count)[1]]
        axes = np.linalg.svd(near - near.mean(axis=1, keepdims=True), compute_uv=False)
        found = min(found, np.quantile(np.sum(axes > FLAT_RATIO * axes[:, :1], axis=1), 1 - SINGULAR_SHARE))
    return int(np.ceil(found))


def doubts_of_dimension(X: np.ndarray, dimension: int) -> list[Doubt]:
    """A doubt if the rows have fewer dimensions than their laws leave them."""
    own = own_dimension(X, dimension)
    return [doubt("missing", own=count_of(own, "dimension"), left=dimension)] if own < dimension else []
