"""Fill the missing cells that the laws determine."""

from collections.abc import Sequence

import numpy as np

from polyideal._fitting.thresholds import thresholds
from polyideal._repair.equations import ColumnRanges, NoisyEquation
from polyideal._repair.solving import is_determined, solve_cell

_DEPENDENT = 1e-6  # a singular value of unit gradients under this leaves a direction open


def fill_rows(equations: Sequence[NoisyEquation], ranges: ColumnRanges, X: np.ndarray) -> np.ndarray:
    """A copy of the rows. A filled cell may determine further ones, which inherit its error."""
    X, slack = X.copy(), np.zeros(X.shape)
    columns = np.unique(np.concatenate([equation.columns for equation in equations]))
    rows = np.flatnonzero(np.isnan(X[:, columns]).any(axis=1))
    while len(rows):
        before = np.isnan(X[rows]).sum(axis=1)
        for column in columns.tolist():
            if len(empty := rows[np.isnan(X[rows, column])]):
                values, errors = solve_cell(equations, ranges, X[empty], slack[empty], column)
                X[empty, column] = ranges.rounded(column, values)
                slack[empty, column] = np.where(np.isnan(values), 0, errors)
        stuck = rows[np.isnan(X[rows]).sum(axis=1) == before]
        X[stuck], slack[stuck] = _solve_together(equations, ranges, X[stuck], slack[stuck])
        rows = rows[(np.isnan(X[rows]).sum(axis=1) < before) & np.isnan(X[np.ix_(rows, columns)]).any(axis=1)]
    return X


def _solve_together(
    equations: Sequence[NoisyEquation], ranges: ColumnRanges, X: np.ndarray, slack: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the cells that no law gives alone, but that the laws which are linear in them give together."""
    missing = np.isnan(X)
    linear = np.column_stack([_is_linear(equation, missing) for equation in equations])
    rows = np.flatnonzero(linear.sum(axis=1) > 1)
    if not len(rows):
        return X, slack
    limits, missing = thresholds.checking, missing[rows]
    units = np.ptp(ranges.extremes, axis=0).clip(1e-150)
    guess = np.where(missing, ranges.bulk.mean(axis=0), X[rows])
    matrix = np.zeros((len(rows), len(equations), X.shape[1]))
    misses, tolerances = np.zeros((2, len(rows), len(equations)))
    for number, equation in enumerate(equations):
        cells = guess[:, equation.columns]
        values, gradients = equation.at(cells)
        slopes = gradients * (missing * units)[:, equation.columns]
        lengths = np.linalg.norm(slopes, axis=1)
        lengths[~linear[rows, number] | (lengths == 0)] = np.inf
        tolerance = equation.tolerance(cells, gradients, limits.cell_level)
        tolerance += np.sum(np.abs(gradients) * slack[np.ix_(rows, equation.columns)], axis=1)
        matrix[:, number, equation.columns] = slopes / lengths[:, None]
        misses[:, number], tolerances[:, number] = values / lengths, tolerance / lengths
    inverse = np.linalg.pinv(matrix, _DEPENDENT)
    solved = guess - np.einsum("rce,re->rc", inverse, misses) * units
    errors = np.einsum("rce,re->rc", np.abs(inverse), tolerances) * units
    known = missing & (np.einsum("rce,rec->rc", inverse, matrix) > 1 - _DEPENDENT)
    for number, equation in enumerate(equations):
        cells, cell_errors = solved[:, equation.columns], errors[:, equation.columns]
        known[linear[rows, number] & equation.breaks(cells, limits.test_level, cell_errors)] = False
    for column in np.flatnonzero(known.any(axis=0)).tolist():
        take = known[:, column] & is_determined(ranges, column, solved[:, column], errors[:, column])
        X[rows[take], column] = ranges.rounded(column, solved[take, column])
        slack[rows[take], column] = errors[take, column]
    return X, slack


def _is_linear(equation: NoisyEquation, missing: np.ndarray) -> np.ndarray:
    """A mask of the rows in which the law has missing cells, and degree 1 in those."""
    return (missing[:, equation.columns] @ equation.polynomial.exponents.T).max(axis=1) == 1
