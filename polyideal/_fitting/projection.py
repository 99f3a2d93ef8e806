"""The nearest points on the zero set of some equations, where each cell moves in units of its own noise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polyideal._data.points import chunks
from polyideal._fitting.distance import signed_distances

# From (rows, columns) points to the values (rows, equations) and gradients (rows, equations, columns).
Equations = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_MAX_STEPS = 100
_RESTARTS, _NEWTON_STEPS, _RADII = 12, 20, np.geomspace(1, 1e-3, 7)  # the radii are shares of the scale
CHUNK_ROWS = 16_384  # whose steps stay in the cache
_TOLERANCE = 1e-10  # on the last step, as a share of the column's scale
_DEPENDENT = 1e-8  # a singular value of unit gradients under this means that the equations repeat each other


class Projection(NamedTuple):
    points: np.ndarray  # a row that did not converge is left as it was
    converged: np.ndarray


def points_on(
    equations: Equations, X: np.ndarray, deviations: np.ndarray, scale: np.ndarray, rank: int
) -> Projection:
    """As `nearest_points`, and for a row that is drawn to a singular point, a regular point beside that.

    Newton's steps never settle at a cusp. So they start again from scattered points, in smaller and smaller
    balls about the nearest zero so far.
    """
    points, converged = nearest_points(equations, X, deviations, scale, rank)
    rows, rng = np.flatnonzero(~converged), np.random.default_rng(0)
    units, least = np.broadcast_to(deviations, X.shape)[rows], np.full(len(rows), np.inf)
    with np.errstate(all="ignore"):
        reach = units / np.max(units / scale, axis=1, keepdims=True)
        for radius in _RADII:
            if not len(rows):
                break
            starts = points[rows] + radius * reach * rng.normal(size=(_RESTARTS, 1, X.shape[1]))
            zeros = _newton(equations, np.vstack(starts), np.tile(units, (_RESTARTS, 1)), scale, rank)
            for found in zeros.reshape(starts.shape):
                lengths = np.linalg.norm((found - X[rows]) / np.where(units > 0, units, 1), axis=1)
                closer = lengths < least
                points[rows[closer]], least[closer] = found[closer], lengths[closer]
                converged[rows[closer]] = True
    return Projection(points, converged)


def _newton(
    equations: Equations, X: np.ndarray, units: np.ndarray, scale: np.ndarray, rank: int
) -> np.ndarray:
    """The zeros that Newton's shortest steps reach from the rows, and NaN where they reach none."""
    for _ in range(_NEWTON_STEPS):
        values, gradients = equations(X)
        step = _steps(values, gradients * units[:, None], np.zeros(X.shape), rank)[0] * units
        X = X + step
    return np.where(np.all(np.abs(step) <= _TOLERANCE**1.5 * scale, axis=1, keepdims=True), X, np.nan)


def nearest_points(
    equations: Equations, X: np.ndarray, deviations: np.ndarray, scale: np.ndarray, rank: int = 1
) -> Projection:
    """For each row x, minimize `|(p - x) / deviations|` over the points p at which the equations are zero.

    Each step has two parts: Newton's step onto the zero set, and a step along it toward x, whose length
    follows Barzilai and Borwein. The answer is the minimum that these steps reach from x.

    Args:
        deviations: One per column, or one per cell. A cell with deviation 0 stays where it is.
        scale: The typical spread of each column, against which a step counts as negligible.
        rank: How many directions the equations fix. Equations with estimated coefficients are never exactly
            dependent, so this cannot be left to a tolerance.
    """
    points, converged = X.copy(), np.zeros(len(X), dtype=bool)
    rows, units = np.arange(len(X)), np.broadcast_to(deviations, X.shape)
    start, moves = X, np.zeros(X.shape)
    last_slope, last_step = np.zeros(X.shape), np.zeros(X.shape)
    with np.errstate(all="ignore"):  # a row whose steps overflow is reported as not converged
        for _ in range(_MAX_STEPS):
            values, gradients = equations(start + moves * units)
            across, slope = _steps(values, gradients * units[:, None], moves, rank)
            curvature = _dot(last_step, last_slope - slope)
            length = np.where(curvature > 0, _dot(last_step, last_step) / curvature, 1.0).clip(1e-3, 10)
            last_slope, last_step = slope, slope * length[:, None]
            moves = moves + across + last_step
            changes = (np.abs(across) + np.abs(slope)) * units
            done = ~(changes > _TOLERANCE * scale + 8 * np.spacing(np.abs(start))).any(axis=1)
            finite = np.isfinite(moves).all(axis=1)
            arrived = done & finite
            points[rows[arrived]], converged[rows[arrived]] = (start + moves * units)[arrived], True
            if not (going := finite & ~done).any():
                break
            rows, start, units, moves, last_slope, last_step = (
                array[going] for array in (rows, start, units, moves, last_slope, last_step)
            )
    return Projection(points, converged)


def orthogonal_distances(
    equation: Equations, X: np.ndarray, deviations: np.ndarray, scale: np.ndarray
) -> tuple[np.ndarray, Projection]:
    """Each row's signed distance from the zero set of one equation, in `deviations`, and its nearest point.

    Where the search for the nearest point does not converge, the distance is the first-order one.
    """
    nearest = nearest_points(equation, X, deviations, scale)
    with np.errstate(all="ignore"):
        values, gradients = (array[:, 0] for array in equation(nearest.points))
        return signed_distances(values + _dot(gradients, X - nearest.points), gradients * deviations), nearest


def signed_distances_to(equation: Equations, block: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The orthogonal distances of any number of rows, in the user's units."""
    parts = (
        orthogonal_distances(equation, X, np.ones(len(scale)), scale)[0] for X in chunks(block, CHUNK_ROWS)
    )
    return np.concatenate([np.empty(0), *parts])


def _steps(
    values: np.ndarray, gradients: np.ndarray, moves: np.ndarray, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    """The shortest step onto the linearized zero set, and the part of the way back to x that lies in it."""
    lengths = np.linalg.norm(gradients, axis=2)
    lengths[(lengths == 0) & (values == 0)] = 1  # this equation holds, and restricts nothing
    values, normals = values / lengths, gradients / lengths[..., None]
    if values.shape[1] > 1:
        usable = np.isfinite(normals).all(axis=(1, 2), keepdims=True)
        left, singular, normals = np.linalg.svd(np.where(usable, normals, 0), full_matrices=False)
        kept = (singular > _DEPENDENT) & (np.arange(singular.shape[1]) < rank)
        values = np.einsum("rek,re->rk", left, values) / np.where(kept, singular, np.inf)
        normals = np.where(usable, normals * kept[..., None], np.nan)
    normal_part = np.einsum("rk,rkc->rc", np.einsum("rkc,rc->rk", normals, moves), normals)
    return -np.einsum("rk,rkc->rc", values, normals), normal_part - moves


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("rc,rc->r", a, b)
