"""What a law must beat: each column described alone, with its repeated values, its clusters and its drift."""

import numpy as np

from polyideal._evidence.conventions import DRIFT_MARGIN
from polyideal._evidence.likelihood import ErrorFit
from polyideal._evidence.residuals import TINY


def cell_chances(X: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each cell, the chance of its value to within its step, given the other values of its column.

    A repeated value has the share of its repeats. Elsewhere the density follows from the spacing of the
    sorted values, as in Vasicek's estimate of entropy, so clusters and long tails need no model.
    """
    count, chances = len(X), np.empty(X.shape)
    reach = int(np.sqrt(count) / 2) + 1
    for place, (column, step) in enumerate(zip(X.T, steps.T, strict=True)):
        ordered = np.sort(column)
        first, last = np.searchsorted(ordered, column - step / 2), np.searchsorted(ordered, column + step / 2)
        low, high = np.maximum(first - reach, 0), np.minimum(last - 1 + reach, count - 1)
        spaced = (high - low) * step / (ordered[high] - ordered[low] + step)
        chances[:, place] = np.maximum(last - first - 1, spaced) / max(count - 1, 1)
    return chances.clip(TINY, 1)


def savings(errors: ErrorFit, rows: np.ndarray, alone: np.ndarray) -> np.ndarray:
    """For each cell of these rows, the nats saved by taking it from the law and the rest of its row.

    `alone` holds the cells' chances under the baseline, which also describes the stray rows.
    """
    residuals, slopes = errors.residuals, np.abs(errors.residuals.gradients[rows])
    density = (errors.chances / residuals.resolution)[rows, None]
    by_law = np.where(slopes > 0, np.minimum(density * slopes * residuals.steps[rows], 1), alone)
    strays = np.clip(errors.strays[rows].mean(), 0.1 / len(rows), 0.5)
    return np.log((1 - strays) * by_law / alone + strays)


def banding(errors: ErrorFit, rows: np.ndarray) -> float:
    """The nats on each of these rows by which the residuals' own spacing beats their noise, beyond chance.

    This is Vasicek's test of a distribution. Rows that hold exactly are left out, as they show no band.
    """
    residuals = errors.residuals
    are_off = np.abs(residuals.values[rows]) > residuals.least_deviations[rows]
    if len(rows := rows[are_off]) < 2:
        return 0.0
    steps = residuals.resolution[rows] / errors.deviations[rows]
    alone = cell_chances(errors.scores[rows, None], steps[:, None])[:, 0] * are_off.mean()
    return float(np.mean(np.log(alone / (errors.chances[rows] + TINY))) - 2 / np.sqrt(len(rows)))


def saving_over_walks(errors: ErrorFit, order: np.ndarray, correlation: float, integrals: int = 1) -> float:
    """The nats saved beside columns that are random walks in this order, each with a steady step.

    The residuals would then take the steps of all the columns together. Under the law, its errors have this
    `correlation` from row to row. With two `integrals` the steps are a walk too, so the columns are smooth.
    """
    residuals, order = errors.residuals, order[errors.holds[order]]
    if (count := len(order)) <= integrals + 1:
        return 0.0
    slopes = (residuals.gradients / errors.deviations[:, None])[order[integrals:]]
    steps, scores = np.diff(residuals.X[order], integrals, axis=0), errors.scores[order]
    changes = np.abs((steps - np.median(steps, axis=0)) * slopes).mean(axis=0)
    innovations = scores[1:] - correlation * scores[:-1]
    # Medians of two nearly equal series would differ by chance, and each row would multiply that.
    innovation = np.abs(innovations - np.median(innovations)).mean()
    saved = np.log((np.linalg.norm(changes) + TINY) / (innovation + TINY))
    if correlation:
        return float(count * (saved - DRIFT_MARGIN))
    # A walk is mostly a few slow waves, of which the k-th has the size count / (pi k). Each constant takes
    # one away, and so flatters the law.
    waves = np.arange(1, max(residuals.constants, residuals.X.shape[1], 2))
    flattery = np.log(count) / 2 + np.log(np.maximum(count / (np.pi * waves), 1)).sum()
    return float((count - len(waves) - 1) * saved - flattery)
