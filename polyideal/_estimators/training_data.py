"""Checks of the training data that the estimators share."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from polyideal._data.inputs import is_lazy
from polyideal._fitting.thresholds import thresholds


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
    distinct, rules = len(np.unique(y)), thresholds.learning
    return distinct > max(rules.plausible_classes, len(y) / rules.min_rows_per_class)


def without_gross_errors(X: np.ndarray) -> np.ndarray:
    """`X` with each value that lies very far from the bulk of its column moved to the nearest other value.

    The columns are scaled by their range, so one such value would squeeze all others into a corner. The
    value keeps a margin from the others, by which a small and distant class can still be told.
    """
    rules = thresholds.learning
    tail = max(1, int(rules.gross_error_share * len(X)))
    if len(X) < rules.min_rows_for_gross_errors:
        return X
    low, high = np.partition(X, [tail, -1 - tail], axis=0)[[tail, -1 - tail]]
    reach = np.where(high > low, rules.gross_error_ranges * (high - low), np.inf)
    usual = (low - reach <= X) & (high + reach >= X)
    if usual.all():
        return X
    low, high = X.min(axis=0, where=usual, initial=np.inf), X.max(axis=0, where=usual, initial=-np.inf)
    return np.clip(X, *widened(low, high))


def widened(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The box outside which the polynomials of points between `low` and `high` say nothing."""
    margin = thresholds.learning.box_margin * (high - low)
    return low - margin, high + margin
