"""The value that the laws give to one cell of a row, from the row's other cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyideal._fitting.thresholds import thresholds
from polyideal._repair.equations import ColumnRanges, NoisyEquation
from polyideal._terms.polynomials import Polynomials

_NEGLIGIBLE = 1e-12  # a coefficient under this share of the largest is zero to rounding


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
    limits = thresholds.checking
    best = Solved(np.full(len(X), np.nan), np.full(len(X), np.inf))
    involved = [equation for equation in equations if column in equation.columns]
    for equation in involved:
        place = equation.columns.tolist().index(column)
        roots = _real_parts_of_roots(equation.polynomial, X[:, equation.columns], place)
        errors, valid = np.empty(roots.shape), ~np.isnan(roots)
        for root, error, obeys in zip(roots, errors, valid, strict=True):
            trial, trial_slack = X.copy(), slack.copy()
            trial[:, column], trial_slack[:, column] = root, 0
            error[:] = _error(equation, trial, trial_slack, place)
            for other in involved:
                trial_slack[:, column] = 0 if other is equation else np.nan_to_num(error, posinf=0)
                obeys &= ~other.breaks(
                    trial[:, other.columns], limits.test_level, trial_slack[:, other.columns]
                )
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
    return errors <= thresholds.checking.max_cell_error * np.where(sizes > 0, sizes, 1)


def _error(equation: NoisyEquation, X: np.ndarray, slack: np.ndarray, place: int) -> np.ndarray:
    """How far the errors of the row's cells can move the root. It is infinite where g ignores that cell."""
    cells = X[:, equation.columns]
    with np.errstate(all="ignore"):
        gradients = equation.at(cells)[1]
        level = thresholds.checking.cell_level
        miss = equation.tolerance(cells, gradients, level) + equation.further_tolerance(cells, level)
        miss += np.sum(np.abs(gradients) * slack[:, equation.columns], axis=1)
        return np.nan_to_num(miss / np.abs(gradients[:, place]), nan=np.inf, posinf=np.inf)


def _real_parts_of_roots(polynomial: Polynomials, cells: np.ndarray, place: int) -> np.ndarray:
    """For each row, the roots of g in the cell at `place`, of shape (degree, rows) and padded with NaN.

    Noise can turn a double root into a complex pair, so each pair is returned as its real part.
    """
    powers, others = polynomial.exponents[:, place], polynomial.exponents.copy()
    others[:, place] = 0
    by_power = (powers == np.arange(powers.max() + 1)[:, None]) * polynomial.coefficients.toarray()
    terms = list(map(tuple, others.tolist()))
    coefficients = Polynomials.of(terms, by_power, polynomial.scaling).values(cells)
    # A coefficient whose terms cancel, as that of AVG in AVG * AB - H does where AB is 0, is zero.
    significant = np.abs(coefficients) > _NEGLIGIBLE * np.abs(by_power).sum(axis=1)
    degrees = (significant * np.arange(len(by_power))).max(axis=1) * np.isfinite(coefficients).all(axis=1)
    roots = np.full((len(by_power) - 1, len(cells)), np.nan)
    for degree in np.unique(degrees[degrees > 0]).tolist():
        rows = degrees == degree
        companion = np.tile(np.eye(degree, k=-1), (rows.sum(), 1, 1))
        companion[:, :, -1] = -coefficients[rows, :degree] / coefficients[rows, degree, None]
        found = companion[:, 0] if degree == 1 else np.linalg.eigvals(companion)
        roots[:degree, rows] = np.where(found.imag >= 0, found.real, np.nan).T
    return roots * polynomial.scaling.scale[place] + polynomial.scaling.shift[place]
