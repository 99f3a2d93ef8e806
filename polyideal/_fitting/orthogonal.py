"""The distances from rows to the zero set of a form, with their derivatives in the form's parameters."""

from typing import NamedTuple

import numpy as np

from polyideal._fitting.projection import CHUNK_ROWS, orthogonal_distances
from polyideal._terms.parametric import ParametricForm


class Distances(NamedTuple):
    values: np.ndarray  # signed, in units of the deviations
    jacobian: np.ndarray
    nearest: np.ndarray  # the nearest point to each row, or the row itself if none was found


def distances_to(
    form: ParametricForm, X: np.ndarray, values: np.ndarray, deviations: np.ndarray, scale: np.ndarray
) -> Distances:
    """`values` and `deviations` have one row, or one for each row of `X`. `scale` is the columns' spread."""
    found = Distances(np.empty(len(X)), np.empty((len(X), form.count)), np.empty(X.shape))
    deviations = np.broadcast_to(deviations, X.shape)
    for rows in (slice(start, start + CHUNK_ROWS) for start in range(0, len(X), CHUNK_ROWS)):
        if len(values) == 1:
            own, problem = values[0], (form.with_parameters(values[0]), X[rows], deviations[rows], scale)
        else:  # the parameters travel with their rows, as columns without errors
            own, exact = values[rows], ((0, 0), (0, form.count))
            joint = ParametricForm(form.expression, form.columns + form.count, 0).with_parameters(np.empty(0))
            problem = joint, np.c_[X[rows], own], np.pad(deviations[rows], exact), np.pad(scale, exact[1])
        found.values[rows], projection = orthogonal_distances(*problem)
        found.nearest[rows] = projection.points[:, : form.columns]
        _, slopes, responses = form.at(found.nearest[rows], own)
        with np.errstate(all="ignore"):
            jacobian = responses / np.linalg.norm(slopes * deviations[rows], axis=1, keepdims=True)
        found.jacobian[rows] = np.where(np.isfinite(jacobian), jacobian, 0)
    return found


def taubin_distances(
    form: ParametricForm, X: np.ndarray, values: np.ndarray, deviations: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A cheap stand-in for (k, rows, columns) points and (k, parameters) values, with its Jacobian.

    It is the form's value over the root mean square of its slope on those rows.
    """
    found, slopes, responses = form.at(X, values[:, None])
    steepness = np.sqrt(np.sum((slopes * deviations) ** 2, axis=2).mean(axis=1))[:, None, None]
    steepness[np.isinf(steepness)] = np.nan  # an overflow would make every residual 0
    # The derivative of the steepness in the parameters is that of the responses along the gradient.
    direction = slopes * deviations**2 / steepness
    length = 1e-6 / np.abs(direction / scale).max(axis=(1, 2), keepdims=True)
    change = (form.in_parameters(X + length * direction, values[:, None])[1] - responses) / length
    residuals = found[..., None] / steepness
    return residuals[..., 0], (responses - residuals * change.mean(axis=1, keepdims=True)) / steepness
