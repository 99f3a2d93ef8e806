"""The value that the laws give to one cell of a row, from the row's other cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyideal._evidence.conventions import CELL_LEVEL, LEVEL
from polyideal._repair.equations import ColumnRanges, NoisyEquation

_MAX_ERROR = 0.25  # a cell whose error is over this share of its column's range is not determined


class Solved(NamedTuple):
    values: np.ndarray  # NaN where the laws leave the cell open, contradict each other, or allow two branches
    errors: np.ndarray  # how far off the value may be


def solve_cell(
    equations: Sequence[NoisyEquation], ranges: ColumnRanges, X: np.ndarray, slack: np.ndarray, column: int
) -> Solved:
    """Solve each law for `column`, keep the roots that obey all the laws, and take the sharpest.

    What `X` holds in that column is ignored. `slack` is the further error of cells that were themselves
    filled in. A law with several such roots gives a value only if just one is in the column's range.
    """
    best = Solved(np.full(len(X), np.nan), np.full(len(X), np.inf))
    involved = [equation for equation in equations if column in equation.columns]
    for equation in involved:
        place = equation.columns.tolist().index(column)
        roots = equation.roots(X[:, equation.columns], place)
        errors, valid = np.empty(roots.shape), ~np.isnan(roots)
        for root, error, obeys in zip(roots, errors, valid, strict=True):
            trial, trial_slack = X.copy(), slack.copy()
            trial[:, column], trial_slack[:, column] = root, 0
            error[:] = root_errors(equation, trial, trial_slack, place)
            for other in involved:
                trial_slack[:, column] = 0 if other is equation else np.nan_to_num(error, posinf=0)
                obeys &= ~other.breaks(trial[:, other.columns], LEVEL, trial_slack[:, other.columns])
        plausible = valid & ranges.is_plausible(column, roots, np.nan_to_num(errors, posinf=0))
        chosen = np.where(plausible.any(axis=0), plausible, valid)
        value, error = (array[chosen.argmax(axis=0), np.arange(len(X))] for array in (roots, errors))
        better = (
            (chosen.sum(axis=0) == 1) & (error < best.errors) & is_determined(ranges, column, value, error)
        )
        best.values[better], best.errors[better] = value[better], error[better]
    return best


def is_determined(ranges: ColumnRanges, column: int, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Whether the errors are small beside the column's range, or beside values that are larger still."""
    sizes = np.maximum(np.ptp(ranges.extremes[:, column]), np.abs(values))
    return errors <= _MAX_ERROR * np.where(sizes > 0, sizes, 1)


def root_errors(equation: NoisyEquation, X: np.ndarray, slack: np.ndarray, place: int) -> np.ndarray:
    """How far the errors of the row's cells can move the root. It is infinite where g ignores that cell."""
    cells = X[:, equation.columns]
    with np.errstate(all="ignore"):
        gradients = equation.at(cells)[1]
        miss = equation.limit(cells, gradients, CELL_LEVEL, slack[:, equation.columns])
        return np.nan_to_num(miss / np.abs(gradients[:, place]), nan=np.inf, posinf=np.inf)
