"""A few hundred rows that stand for the whole table in a search."""

import numpy as np
from scipy import spatial

from polyideal._algebra.expressions import evaluate
from polyideal._evidence.patterns import unit_ranks
from polyideal._formulas.candidates import Candidate
from polyideal._search.generation import Problem

_SAMPLE = 320
_CELLS_PER_COLUMN, _MIN_CELLS, _MAX_CELLS = 160, 240, 800


def spread_rows(current: Candidate, size: int = _SAMPLE) -> np.ndarray:
    """Evenly spaced rows, of which half are spaced by how far the fitted value stands out of the noise."""
    rows = len(current.fitted)
    if rows <= 1.5 * size:
        return np.arange(rows)
    signal = (current.fitted / current.errors.deviations) ** 2
    order = np.argsort(current.fitted, kind="stable")
    density = np.cumsum(1 + np.minimum(signal[order] / (signal.mean() + 1e-300), 2 * rows / size))
    return np.sort(order[np.unique(np.searchsorted(density, (np.arange(size) + 0.5) * density[-1] / size))])


def cell_means(current: Candidate) -> Problem:
    """One row for each cell of neighbouring rows, which keeps the evidence of all of them.

    A cell's target is the fitted value at its centre plus the mean residual in it. Only the present
    misfit is averaged, so the bias is small where this is needed: when noise hides that misfit in a sample.
    """
    data, masses = current.data, current.search_weights**2
    size = int(np.clip(_CELLS_PER_COLUMN * data.X.shape[1], _MIN_CELLS, _MAX_CELLS))
    if len(data.y) <= 1.5 * size:
        return current.problem(current.search_weights)
    ranks = unit_ranks(data.X)
    cells = spatial.KDTree(ranks[spread_rows(current, size)]).query(ranks)[1]
    totals = np.bincount(cells, masses)
    *centre, residuals = (
        np.bincount(cells, masses * values) / totals for values in (*data.X.T, data.y - current.fitted)
    )
    # An exact zero stays one, so that no expression with a pole there can enter the search.
    X = np.column_stack(centre)
    targets = evaluate(current.expression, X) + residuals
    usable, zeros = np.isfinite(targets), np.argmin(np.abs(data.X), axis=0)
    return Problem(
        np.vstack([X[usable], data.X[zeros]]),
        np.concatenate([targets[usable], data.y[zeros]]),
        np.concatenate([np.sqrt(totals[usable]), np.zeros(len(zeros))]),
    )
