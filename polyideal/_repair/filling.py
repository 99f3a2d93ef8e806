"""Fill the missing cells that the laws determine."""

from collections.abc import Sequence

import numpy as np

from polyideal._data.cells import LARGEST_EXACT_INTEGER
from polyideal._data.points import chunks
from polyideal._data.table import Table
from polyideal._evidence.conventions import CELL_LEVEL, LEVEL
from polyideal._repair.blocks import cells_of, storage_errors
from polyideal._repair.equations import ColumnRanges, NoisyEquation, columns_of
from polyideal._repair.scope import Scope
from polyideal._repair.solving import is_determined, solve_cell

_DEPENDENT = 1e-6  # a singular value of unit gradients under this leaves a direction open
_CHUNK_ROWS = 8192


def fill_block(equations: Sequence[NoisyEquation], table: Table, scope: Scope, width: int) -> np.ndarray:
    """The cells of a table in memory, with those filled in that the laws which suit each row determine.

    The columns after the first `width` are computed ones, which are never filled.
    """
    X, storage, columns, ranges = cells_of(table), storage_errors(table), columns_of(equations), scope.ranges
    unknown = np.zeros(X.shape, dtype=bool)  # cells that are not missing, but whose exact number we lack
    for column in columns:
        lost_digits = (np.abs(X[:, column]) >= LARGEST_EXACT_INTEGER) & (ranges.last_digits[column] == 1)
        is_text = np.isnan(X[:, column]) & _holds_text(table.original(column))
        unknown[:, column] = table.unreadable(column) | is_text | lost_digits | (column in table.absent)
    unknown[:, width:] |= np.isnan(X[:, width:])
    rows = np.flatnonzero(np.isnan(X[:, [column for column in columns if column < width]]).any(axis=1))
    usable = scope.suits(table, rows)
    for mask, equation in zip(usable.T, equations, strict=True):
        mask &= ~unknown[np.ix_(rows, equation.columns)].any(axis=1)

    filled = X.copy()
    patterns, groups = np.unique(usable, axis=0, return_inverse=True)
    for number in np.flatnonzero(patterns.any(axis=1)):
        chosen = [equation for equation, use in zip(equations, patterns[number], strict=True) if use]
        for part in chunks(rows[groups.ravel() == number], _CHUNK_ROWS):
            part = part.astype(int)
            new = _fill_rows(chosen, ranges, X[part], storage)
            filled[part] = _where_laws_hold(equations, X[part], new, storage)
    return filled


def _holds_text(cells: np.ndarray) -> np.ndarray | bool:
    """Words such as "n/a" are read as missing, but they are still the user's cells."""
    return cells.dtype.kind in "OU" and np.array([isinstance(cell, str) for cell in cells])


def _where_laws_hold(
    equations: Sequence[NoisyEquation], X: np.ndarray, filled: np.ndarray, storage: np.ndarray
) -> np.ndarray:
    """The filled rows, but the rows of `X` where `check` would object to a filled cell."""
    objected, slack = np.zeros(len(X), dtype=bool), np.abs(filled) * storage
    for equation in equations:
        own = equation.columns
        breaks = equation.breaks(filled[:, own], LEVEL, slack[:, own])
        objected |= breaks & np.isnan(X[:, own]).any(axis=1)
    return np.where(objected[:, None], X, filled)


def _fill_rows(
    equations: Sequence[NoisyEquation], ranges: ColumnRanges, X: np.ndarray, storage: np.ndarray
) -> np.ndarray:
    """A copy of the rows. A filled cell may determine further ones, which inherit its error."""
    X, slack, columns = X.copy(), np.nan_to_num(np.abs(X)) * storage, columns_of(equations)
    rows = np.flatnonzero(np.isnan(X[:, columns]).any(axis=1))
    while len(rows):
        before = np.isnan(X[rows]).sum(axis=1)
        for column in columns:
            if len(empty := rows[np.isnan(X[rows, column])]):
                values, errors = solve_cell(equations, ranges, X[empty], slack[empty], column)
                X[empty, column], slack[empty, column] = _written(ranges, column, values, errors)
        stuck = rows[np.isnan(X[rows]).sum(axis=1) == before]
        X[stuck], slack[stuck] = _solve_together(equations, ranges, X[stuck], slack[stuck])
        rows = rows[(np.isnan(X[rows]).sum(axis=1) < before) & np.isnan(X[rows][:, columns]).any(axis=1)]
    return X


def _written(
    ranges: ColumnRanges, column: int, values: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values as they are written, and their errors. One far outside the column's range stays missing."""
    values = ranges.rounded(column, values, errors)
    near = ranges.is_writable(column, values)
    return np.where(near, values, np.nan), np.where(near, errors, 0)


def _solve_together(
    equations: Sequence[NoisyEquation], ranges: ColumnRanges, X: np.ndarray, slack: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the cells that no law gives alone, but that the laws which are linear in them give together."""
    missing = np.isnan(X)
    linear = np.column_stack([equation.is_linear_in(missing[:, equation.columns]) for equation in equations])
    rows = np.flatnonzero(linear.sum(axis=1) > 1)
    if not len(rows):
        return X, slack
    missing = missing[rows]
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
        tolerance = equation.limit(cells, gradients, CELL_LEVEL, slack[np.ix_(rows, equation.columns)])
        matrix[:, number, equation.columns] = slopes / lengths[:, None]
        misses[:, number], tolerances[:, number] = values / lengths, tolerance / lengths
    inverse = np.linalg.pinv(matrix, _DEPENDENT)
    solved = guess - np.einsum("rce,re->rc", inverse, misses) * units
    errors = np.einsum("rce,re->rc", np.abs(inverse), tolerances) * units
    known = missing & (np.einsum("rce,rec->rc", inverse, matrix) > 1 - _DEPENDENT)
    for number, equation in enumerate(equations):
        cells, cell_errors = solved[:, equation.columns], errors[:, equation.columns]
        known[linear[rows, number] & equation.breaks(cells, LEVEL, cell_errors)] = False
    for column in np.flatnonzero(known.any(axis=0)).tolist():
        take = known[:, column] & is_determined(ranges, column, solved[:, column], errors[:, column])
        written = _written(ranges, column, solved[take, column], errors[take, column])
        X[rows[take], column], slack[rows[take], column] = written
    return X, slack
