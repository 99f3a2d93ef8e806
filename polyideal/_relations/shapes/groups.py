"""Split a table into groups of columns that depend on each other, so that each is searched alone.

The number of terms grows so fast with the columns that a few unrelated ones would hide a shape.
"""

from math import comb

import numpy as np
from scipy import sparse, special

from polyideal._evidence.patterns import unit_ranks

_POWERS = 4  # dependence is looked for between polynomials of the columns' ranks up to this degree
_LEVEL = 1e-3  # the chance that two independent groups are searched as one, which only costs time


def dependent_groups(points: np.ndarray) -> list[np.ndarray]:
    """The numbers of the columns in each group of two or more that is independent of all other columns."""
    count, variables = points.shape
    scores = _rank_polynomials(points)
    linked = _are_dependent(scores, scores)
    # In x*y*z = 1 or z = x*y with signs, any two columns may be independent although all three are not.
    ranks = scores[:, :, 0]
    critical = -special.ndtri(_LEVEL / 2 / max(comb(variables, 3), 1))
    for column in range(variables if variables > 2 else 0):
        products = ranks[:, [column]] * ranks
        with np.errstate(invalid="ignore"):
            sigmas = products.T @ ranks / np.sqrt((products**2).T @ ranks**2)
        np.fill_diagonal(sigmas, 0)
        sigmas[column] = sigmas[:, column] = 0
        linked[column] |= (np.abs(sigmas) > critical).any(axis=0)
    labels = sparse.csgraph.connected_components(linked, directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def predictors_of(residuals: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A mask of the columns of `points` on which some column of `residuals` depends."""
    return np.asarray(_are_dependent(_rank_polynomials(residuals), _rank_polynomials(points)).any(axis=0))


def _rank_polynomials(points: np.ndarray) -> np.ndarray:
    """Legendre's polynomials of each column's ranks, standardized: (points, columns, degrees)."""
    ranks = 2 * unit_ranks(points) - 1
    values = np.polynomial.legendre.legvander(ranks, _POWERS)[:, :, 1:]
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)


def _are_dependent(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of columns, whether any of their polynomials are correlated beyond chance."""
    sigmas = np.tensordot(first, second, axes=(0, 0)) / np.sqrt(len(first))
    critical = -special.ndtri(_LEVEL / 2 / sigmas.size)
    return np.asarray((np.abs(sigmas) > critical).any(axis=(1, 3)))
