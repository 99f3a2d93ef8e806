"""The standard deviation of Gaussian errors, estimated so that stray rows do not matter."""

import numpy as np
from scipy import special

MEDIAN_SIZE = float(special.ndtri(0.75))  # of a standard normal number
_TRIMMED = 3.5  # deviations, beyond which lies one Gaussian error in 2,000
_SHARE = 0.55  # a little over half, so that a fit through half of the rows cannot make it zero
_SIZE_AT_SHARE = float(special.ndtri((1 + _SHARE) / 2))


def medians(values: np.ndarray) -> np.ndarray:
    """Of the finite cells along the first axis, and NaN where there are none."""
    finite = np.isfinite(values)
    ordered, counts = np.sort(np.where(finite, values, np.nan), axis=0), finite.sum(axis=0, keepdims=True)
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    return np.take_along_axis(ordered, np.concatenate([(counts - 1) // 2, counts // 2]), axis=0).mean(axis=0)


def robust_deviation(errors: np.ndarray) -> float:
    """The errors' standard deviation if they are Gaussian. It stays bounded whatever two fifths of them do.

    >>> round(robust_deviation(np.random.default_rng(0).normal(0, 3, 10_000)), 1)
    3.0
    """
    return float(robust_deviations(errors))


def robust_deviations(errors: np.ndarray) -> np.ndarray:
    """The same for each set of errors along the last axis."""
    place = int(_SHARE * errors.shape[-1])
    return np.partition(np.abs(errors), place)[..., place] / _SIZE_AT_SHARE


def near_rows(distances: np.ndarray, parameters: int, rounding: float) -> np.ndarray:
    """A mask of the absolute `distances` that a trimmed fit keeps, by the median of those that it keeps."""
    near = np.isfinite(distances)
    while (freedom := int(near.sum()) - parameters) > 1:
        # The factor is Rousseeuw and Leroy's: a fit to few rows pulls their median distance down.
        deviation = np.median(distances[near]) / MEDIAN_SIZE * (1 + 5 / freedom)
        fewer = near & (distances <= max(_TRIMMED * deviation, rounding))
        if fewer.sum() == near.sum():
            break
        near = fewer
    return near


def strict_weights(errors: np.ndarray, deviation: np.ndarray | float) -> np.ndarray:
    """Geman and McClure's weights, under which a row that lies many deviations out counts for nothing."""
    return 1 / (1 + (errors / (2.5 * deviation)) ** 2) ** 2


def elemental_fits(A: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """The coefficients of `count` fits of `y` by `A`, each through as many random rows as it has unknowns.

    Some of them meet no stray row, however far out the strays lie, which reweighting cannot promise.
    """
    size = A.shape[1]
    rows = np.random.default_rng(0).integers(len(y), size=(count, size))
    transposed = A[rows].swapaxes(1, 2)
    grams = transposed @ A[rows]
    # A small ridge gives an answer where the rows coincide or a column is zero on them.
    grams += (1e-13 * grams + 1e-100) * np.eye(size)
    return np.linalg.solve(grams, transposed @ y[rows][..., None])[..., 0]
