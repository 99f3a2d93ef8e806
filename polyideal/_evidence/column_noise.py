"""Estimate each column's noise from the residuals of some relations.

A column's noise adds most to a residual where the relation is steep in that column. So the columns can be
told apart wherever the gradient changes its direction from point to point.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

# The prior deviation of the columns' log variances. It decides where the points cannot tell them apart.
_PRIOR_DEVIATION = 1.5
_LEAST_UNCERTAINTY = 0.03  # no variance is taken to be known better than to this share
_MOST_VALUES = 150_000  # entries of the gradients that are used, which bounds the time
_POOLING_LEVEL = 1e-3  # of the test that all columns have the same noise in the user's units


class Noise(NamedTuple):
    variances: np.ndarray  # in standard units
    uncertainty: np.ndarray  # of each variance, as a share of it


def estimate_noise(
    values: np.ndarray, gradients: np.ndarray, scale: np.ndarray, known: np.ndarray | None = None
) -> Noise:
    """Fit mean(g^2) = sum_j variance_j (dg/dx_j)^2 point by point, by quasi-likelihood.

    `values` is (points, relations), `gradients` is (points, relations, variables), and `scale` holds
    the columns' standard units. Of a `known` noise only the proportions are kept.
    """
    relations, variables = gradients.shape[1:]
    rows = slice(max(_MOST_VALUES // (relations * variables), 300))
    values, gradients = values[rows], gradients[rows]
    energy = np.mean(values**2, axis=0) + 1e-36 * np.mean(gradients**2, axis=(0, 2)) + 1e-300
    squares, slopes = (values**2 / energy).ravel(), (gradients**2 / energy[:, None]).reshape(-1, variables)
    if known is not None and (slopes @ known).any():
        return Noise(known**2 / np.mean(slopes @ known**2), np.full(variables, _LEAST_UNCERTAINTY))
    shares = np.mean(gradients**2, axis=0)
    used = (shares > 0.01 * shares.max(axis=1, keepdims=True)).any(axis=0)
    centering = np.eye(variables) - np.outer(np.ones(variables), used / used.sum())
    prior = centering.T @ centering / _PRIOR_DEVIATION**2
    floor = 0.2  # keeps singular points, where the first-order formula fails, from deciding the fit

    def loss(logs: np.ndarray, weight: float) -> float:
        expected = slopes @ np.exp(logs) + floor
        offsets = (centering @ logs)[used] / _PRIOR_DEVIATION
        return weight * np.sum(np.log(expected) + (squares + floor) / expected) + offsets @ offsets / 2

    logs = np.full(variables, -np.log(slopes.sum(axis=1).mean()))
    for _ in range(40):
        parts = slopes * np.exp(logs)
        expected = parts.sum(axis=1) + floor
        parts /= expected[:, None]
        errors = (squares + floor) / expected - 1
        # The relations share each point's noise, so together they count as one observation.
        weight = 1 / (relations * max(np.mean(errors**2), 0.5))
        information = weight * parts.T @ parts + prior + 1e-6 * np.eye(variables)
        step = np.linalg.solve(information, weight * parts.T @ errors - prior @ logs)
        logs += np.clip(step, -1, 1)
        if np.abs(step).max() < 0.02:
            break
    uncertainty = np.sqrt(np.diag(np.linalg.inv(information)).clip(_LEAST_UNCERTAINTY**2, 1))

    # Columns often share one noise level in the user's units. That is assumed unless a test rejects it.
    pooled = -2 * np.log(scale / scale[used].min())
    pooled[~used] = np.minimum(pooled[~used], pooled[used].max())
    pooled -= np.log(np.mean(slopes @ np.exp(pooled)))
    if 2 * (loss(pooled, weight) - loss(logs, weight)) < special.chdtri(
        max(used.sum() - 1, 1), _POOLING_LEVEL
    ):
        # The test confirms the shared level only for columns whose own estimates were precise.
        return Noise(np.exp(pooled), np.where(uncertainty < 0.25, _LEAST_UNCERTAINTY, uncertainty))
    return Noise(np.exp(logs), uncertainty)


def noise_in_variables(residuals: np.ndarray, slopes: np.ndarray, resolution: float) -> np.ndarray:
    """Each variable's noise, from how the (rows, equations) residuals grow with their slopes in it.

    Each equation is a relation between the variables and its target, which has noise of its own. The answer
    is zero unless it is far likelier than noise in the targets alone, as it never is for constant slopes.
    A residual below the `resolution` counts as zero.
    """
    rows, count, columns = slopes.shape
    gradients = np.concatenate([slopes, np.broadcast_to(np.eye(count), (rows, count, count))], axis=2)
    variances = estimate_noise(residuals, gradients, np.ones(columns + count)).variances
    squares, expected = residuals**2 + resolution**2, gradients**2 @ variances + resolution**2
    gain = np.sum(1 - np.log(expected / squares.mean(axis=0)) - squares / expected)
    return np.sqrt(variances[:columns]) * (gain > 2 * (columns + np.log(squares.size)))
