"""Checks of the training data that the estimators share."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from polyideal._data.frames import is_lazy

# Five folds train on four fifths of the rows, which is close to what the last fit sees.
FOLDS = 5
# Polynomials say nothing far from their points, so a new point is clipped to the training range,
# widened on both sides by this share.
_BOX_MARGIN = 0.25
# A value this many ranges away from the bulk of its column is a gross error, such as 9999 for "missing".
# Heavy tails seldom reach so far, and a nearer value leaves the bulk enough room.
_GROSS_ERROR_RANGES = 10.0
# The bulk is what remains without this share of the rows at each end, so it allows so many errors.
_GROSS_ERROR_SHARE = 0.02
# Fewer rows do not show where the bulk of a column lies.
_MIN_ROWS_FOR_GROSS_ERRORS = 20
# A target holds measurements if it has more distinct values than this, and fewer than
# `min_rows_per_class` rows for each. Nothing can be learned about a class from a single row.
_PLAUSIBLE_CLASSES = 50
_MIN_ROWS_PER_CLASS = 2


def start_fit(estimator: BaseEstimator, y: Any) -> None:
    """Forget an earlier fit, so that a refused one leaves the estimator unfitted, and refuse a sparse `y`."""
    for name in [name for name in vars(estimator) if name.endswith("_") and not name.startswith("__")]:
        delattr(estimator, name)
    if sparse.issparse(y):
        raise ValueError("y is a sparse matrix, which is not supported; convert it with .toarray().")


def validated(estimator: BaseEstimator, *data: Any, **options: Any) -> Any:
    """scikit-learn's `validate_data` for `X`, or `X` and `y`. That alone would ignore a mask."""
    return validate_data(estimator, *map(_unmasked, data), dtype=np.float64, **options)


def _unmasked(data: Any) -> Any:
    """The data in memory, with NaN in the masked cells."""
    data = data.compute() if is_lazy(data) else data
    if not np.ma.isMaskedArray(data) or not np.ma.is_masked(data):
        return data
    if data.dtype.kind not in "biuf":
        raise ValueError("The data have masked values; drop or fill those rows.")
    return np.ma.filled(data.astype(np.float64), np.nan)


def are_measurements(y: np.ndarray) -> bool:
    """Whether a target has so many distinct values that they cannot be meant as classes."""
    distinct = len(np.unique(y))
    return distinct > max(_PLAUSIBLE_CLASSES, len(y) / _MIN_ROWS_PER_CLASS)


def without_gross_errors(X: np.ndarray) -> np.ndarray:
    """`X` with each value that lies very far from the bulk of its column moved to the nearest other value.

    The columns are scaled by their range, so one such value would squeeze all others into a corner. The
    value keeps a margin from the others, by which a small and distant class can still be told.
    """
    tail = max(1, int(_GROSS_ERROR_SHARE * len(X)))
    if len(X) < _MIN_ROWS_FOR_GROSS_ERRORS:
        return X
    low, high = np.partition(X, [tail, -1 - tail], axis=0)[[tail, -1 - tail]]
    reach = np.where(high > low, _GROSS_ERROR_RANGES * (high - low), np.inf)
    usual = (low - reach <= X) & (high + reach >= X)
    if usual.all():
        return X
    low, high = X.min(axis=0, where=usual, initial=np.inf), X.max(axis=0, where=usual, initial=-np.inf)
    return np.clip(X, *widened(low, high))


def widened(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The box outside which the polynomials of points between `low` and `high` say nothing."""
    margin = _BOX_MARGIN * (high - low)
    return low - margin, high + margin
