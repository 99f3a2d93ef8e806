"""Measure laws on a table: on how many rows each holds, how closely, and how many digits it needs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from polyideal._algebra.printing import DIGITS
from polyideal._data.points import ColumnPoints, Points, chunk_rows
from polyideal._evidence.conventions import HOLDING_LEVEL
from polyideal._evidence.prior import Prior
from polyideal._evidence.selection import Statement
from polyideal._results.law import Law

_TYPICAL_ROWS = 2000
_MOST_DIGITS = 15


def measured(laws: Sequence[Law], points: Points, rows: np.ndarray) -> list[Law]:
    """The laws with their counts from one pass over the points, and their typical sizes from some `rows`."""
    if not laws:
        return []
    width = max(len(points.names), *(len(law._fitted.scaled.terms) for law in laws))
    totals = points.reduce(partial(_totals, laws), _added, 16 * chunk_rows(width))
    return [
        replace(
            _with_sizes(law, rows),
            rows=int(count),
            share=float(holding / count) if count else 1.0,
            _undefined=int(undefined),
            _distance=float(values / gradients) if gradients else 0.0,
        )
        for law, (count, holding, undefined, values, gradients) in zip(laws, totals, strict=True)
    ]


def measured_on(law: Law, rows: np.ndarray) -> Law:
    return measured([law], ColumnPoints(list(rows.T), law._columns), rows)[0]


def price_of(law: Law, rows: int, columns: int) -> float:
    return Prior(rows, columns).in_any_units(law._rounded.expression)


def statement_of(law: Law, price: float, columns: list[int] | None = None) -> Statement:
    """For the choice among laws. `columns` are its positions, if it is placed in another table."""
    exponents = np.array(law._fitted.terms)[:, law._positions]
    equation, is_solved = law._equation, law._solved_for is not None
    return Statement(
        columns or law._positions, exponents, equation.at, equation.error, price, law.doubts, is_solved
    )


def share_of(law: Law, rows: np.ndarray) -> float:
    """The share of some of the rows with the law's cells on which it holds."""
    holds = _on_cells(law, _complete_cells(law, rows))[3]
    return float(holds.mean()) if len(holds) else 0.0


def bulk_of(laws: Sequence[Law], rows: np.ndarray) -> np.ndarray:
    """Each column's 1% and 99% quantiles, without its cells in the rows that break a law."""
    rows = rows[:: -(-len(rows) // (5 * _TYPICAL_ROWS))]
    kept = ~np.isnan(rows)
    for law in laws:
        complete, _, _, _, holds = on_rows(law, rows)
        kept[np.ix_(np.flatnonzero(complete)[~holds], law._positions)] = False
    columns = (
        column[mask] if mask.any() else np.zeros(1) for column, mask in zip(rows.T, kept.T, strict=True)
    )
    return np.column_stack([np.quantile(column, [0.01, 0.99], method="nearest") for column in columns])


def noise_of(laws: Sequence[Law], rows: np.ndarray) -> np.ndarray:
    """Each column's typical error under the law that allows it most, and NaN for a column in no law."""
    noise = np.full(rows.shape[1], np.nan)
    for law in laws:
        cells, errors = _complete_cells(law, rows), law._error.select(law._positions)
        exact = errors.kind == "exact" or not len(cells)
        levels = 0.0 if exact else np.median(errors.deviations(cells), axis=0)
        noise[law._positions] = np.fmax(noise[law._positions], levels)
    return noise


def _complete_cells(law: Law, rows: np.ndarray) -> np.ndarray:
    cells = rows[:, law._positions]
    cells = cells[~np.isnan(cells).any(axis=1)]
    return cells[:: max(1, len(cells) // _TYPICAL_ROWS)]


def on_rows(law: Law, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A mask of the rows that have the law's cells, and then what `_on_cells` gives for those."""
    cells = rows[:, law._positions]
    complete = ~np.isnan(cells).any(axis=1)
    return complete, *_on_cells(law, cells if complete.all() else cells[complete])


def _on_cells(law: Law, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    with np.errstate(over="ignore", invalid="ignore"):
        values, gradients = law._equation.at(cells)
        holds = np.abs(values) <= law._equation.error.tolerances(cells, gradients)
        if not law._error.is_noisy:  # the errors of fitted coefficients can carry a row past a sharp bound
            holds[~holds] = ~law._equation.breaks(cells[~holds], HOLDING_LEVEL)
    return cells, values, gradients, holds & np.isfinite(values)


def _totals(laws: Sequence[Law], chunk: np.ndarray) -> np.ndarray:
    """For each law, the rows that have its cells, that hold, and that hold as 0 = 0; and two norms."""
    totals = np.zeros((len(laws), 5))
    for row, law in zip(totals, laws, strict=True):
        _, cells, values, gradients, holds = on_rows(law, chunk)
        values, gradients = values[holds], gradients[holds]
        undefined = 0
        if law._solved_for is not None:
            place = law._positions.index(law._solved_for)
            is_linear = max(term[law._solved_for] for term in law._fitted.terms) == 1
            undefined = is_linear * int(np.sum(gradients[:, place] == 0))
        row[:] = len(cells), len(values), undefined, _norm(values), _norm(gradients)
    return totals


def _added(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.hstack([first[:, :3] + second[:, :3], np.hypot(first[:, 3:], second[:, 3:])])


def _norm(values: np.ndarray) -> float:
    largest = np.abs(values).max(initial=0.0)
    return float(largest and largest * np.linalg.norm(values / largest))


def _with_sizes(law: Law, rows: np.ndarray) -> Law:
    """Add the solved column's typical error, and the digits that the coefficients need beside the errors."""
    cells, _, gradients, holds = _on_cells(law, _complete_cells(law, rows))
    cells, gradients = cells[holds], gradients[holds]
    deviations = law._error.select(law._positions).residual_deviations(cells, gradients)
    if not np.any(deviations > 0):
        return replace(law, _digits=_MOST_DIGITS)
    cells, gradients, deviations = (array[deviations > 0] for array in (cells, gradients, deviations))
    exponents, estimate = np.array(law._fitted.terms)[:, law._positions], law._fitted.estimate
    with np.errstate(all="ignore"):
        # Logarithms keep the terms' sizes from overflowing.
        logs = np.log10(np.abs(cells) + 1e-300) @ exponents.T + np.log10(np.abs(estimate.coefficients))
        multiple = (
            np.abs(law._polynomials.coefficients.data).max()
            / np.abs(law._polynomials.normalized().coefficients.data).max()
        )
        lost = np.quantile(logs.max(axis=1) - np.log10(deviations) - np.log10(multiple), 0.5, method="lower")
        law = replace(law, _digits=min(max(math.ceil(lost + 1.3), DIGITS), _MOST_DIGITS))
        if law._solved_for is None:
            return law
        place = law._positions.index(law._solved_for)
        misses = deviations / np.abs(gradients[:, place])
        sizes = np.column_stack([misses, misses / np.abs(cells[:, place])])
    sizes = sizes[np.isfinite(sizes).all(axis=1)]
    if not len(sizes):
        return law
    # The miss is told in the column's units or as a share of it, whichever varies less from row to row.
    is_relative = bool(np.argmin(np.log(sizes).std(axis=0)))
    return replace(law, _miss=float(np.median(sizes[:, int(is_relative)])), _miss_is_relative=is_relative)
