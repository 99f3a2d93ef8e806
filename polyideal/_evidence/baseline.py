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


def saving_under_drift(errors: ErrorFit, order: np.ndarray, correlation: float) -> float:
    """The nats saved in the best column, where both the law and the baseline know the previous row.

    The errors of a law that has drifted say little that the last row's value did not. So a random walk
    saves nothing by following a line in time.
    """
    residuals, scores = errors.residuals, errors.scores[order]
    innovations = scores[1:] - correlation * scores[:-1]
    steps = np.diff(residuals.X[order], axis=0)
    changes = (steps - np.median(steps, axis=0)) * (residuals.gradients / errors.deviations[:, None])[
        order[1:]
    ]
    # Medians of two nearly equal series would differ by chance, and each row would multiply that.
    innovation, alone = np.abs(innovations - np.median(innovations)).mean(), np.abs(changes).mean(axis=0)
    return float(len(scores) * (np.log((alone.max() + TINY) / (innovation + TINY)) - DRIFT_MARGIN))
