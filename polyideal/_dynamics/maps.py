"""Maps: the next states as a regression on the last ones, where both sides hold the same noise."""

import numpy as np

from polyideal._dynamics.inputs import Series
from polyideal._search.equations import Stage
from polyideal._search.pointwise import PointForm, noise_in_variables


def transitions(series: Series, lags: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows n that have `lags` states and a successor, their variables, and their next states.

    The variables are x[n], x[n-1], ..., and then the controls at n.
    """
    rows = np.concatenate([np.arange(piece.start + lags - 1, piece.stop - 1) for piece in series.pieces])
    past = [series.states[rows - lag] for lag in range(lags)]
    return rows, np.hstack([*past, series.controls[rows]]), series.states[rows + 1]


def map_noise(form: PointForm, stage: Stage, rows: np.ndarray, lags: int) -> np.ndarray:
    """The noise of the measured states, as opposed to disturbances that drive the map.

    A state's noise enters one residual as the target and the next as a variable, and a disturbance enters
    only one. The sums and the differences of consecutive residuals tell them apart, even for a linear map.
    """
    count, scale = len(form.units), form.scaling.scale
    residuals, slopes = form.residuals_and_slopes(stage.library, stage.coefficients, slice(None))
    # How the residuals respond to noise of deviation 1, by (row, equation, step from n + 1 back, state).
    past = -(slopes / scale)[:, :, : count * lags].reshape(len(rows), count, lags, count)
    own = np.broadcast_to(np.diag(1 / form.units)[:, None], (len(rows), count, 1, count))
    responses = np.concatenate([own, past], axis=2) * scale[:count]
    early, late = slice(0, len(rows) - 1, 2), slice(1, len(rows), 2)
    separate = np.sum(responses[early] ** 2 + responses[late] ** 2, axis=2)
    shared = 2 * np.sum(responses[early, :, :-1] * responses[late, :, 1:], axis=2)
    shared[rows[late] != rows[early] + 1] = 0
    combined = np.stack([residuals[late] + residuals[early], residuals[late] - residuals[early]], axis=1)
    variances = np.stack([separate + shared, separate - shared], axis=1).clip(0)
    shares = noise_in_variables(combined.reshape(-1, count), np.sqrt(variances).reshape(-1, count, count))
    return shares * scale[:count]
