"""The noise of sampled signals, their time scale, and a smooth curve through them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import BSpline, make_interp_spline

from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.banded import Covariance, bands

ORDERS = (2, 4, 6, 8)  # of the differences that measure noise
_SPLINE_DEGREE = 5
FAINT = 0.01  # of a signal's deviation; fainter features set no time scale, and make no control rough


def pieces_of(numbers: np.ndarray) -> list[slice]:
    """The rows of each run of equal numbers."""
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1), len(numbers)])]


def rms(X: np.ndarray) -> np.ndarray:
    """The root mean square of each column, without overflow."""
    size = np.abs(X).max(axis=0)
    return size * np.sqrt(np.mean((X / np.where(size > 0, size, 1)) ** 2, axis=0))


def difference_weights(t: np.ndarray, order: int, stride: int = 1) -> np.ndarray:
    """Row j holds the weights of the divided difference on `order + 1` samples from number `j * stride`."""
    nodes = sliding_window_view(t, order + 1)[::stride]
    gaps = nodes[:, :, None] - nodes[:, None, :] + np.eye(order + 1)
    return 1 / gaps.prod(axis=2)


def unit_differences(
    t: np.ndarray, X: np.ndarray, order: int, stride: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and values of divided differences, scaled so that white noise keeps its deviation.

    A smooth signal nearly cancels in them.
    """
    weights = difference_weights(t, order, stride)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return weights, np.einsum("jk,jck->jc", weights, sliding_window_view(X, order + 1, axis=0)[::stride])


def centred_differences(t: np.ndarray, X: np.ndarray, pieces: Sequence[slice], order: int) -> np.ndarray:
    """How far each value lies from a smooth curve through its neighbours, as a unit difference."""
    parts = [X[:0]]
    for piece in (piece for piece in pieces if piece.stop > piece.start):
        half = min(order, len(t[piece]) - 1) // 2
        differences = unit_differences(t[piece], X[piece], 2 * half)[1] * (half > 0)
        parts.append(np.pad(differences, ((half, half), (0, 0)), mode="symmetric"))
    return np.vstack(parts)


def noise_from_differences(
    t: np.ndarray, X: np.ndarray, pieces: Sequence[slice], shape: np.ndarray | float = 1.0
) -> np.ndarray:
    """The deviation of each column's white noise, as a multiple of `shape`.

    Whatever signal survives a difference raises the estimate, so the least over several orders is returned.
    """
    orders = [order for order in ORDERS if 3 * order <= len(X)] or [2]  # few differences may be small by luck
    sizes = [np.mean((centred_differences(t, X, pieces, order) / shape) ** 2, axis=0) for order in orders]
    return np.sqrt(np.min(sizes, axis=0))


def rough_columns(X: np.ndarray, pieces: Sequence[slice]) -> np.ndarray:
    """A mask of the columns that jump from sample to sample, as a control that is held between them does."""
    return noise_from_differences(np.arange(len(X)), Scaling.standard(X).apply(X), pieces) > FAINT


def knots(t: np.ndarray, intervals: int, degree: int) -> np.ndarray:
    """Clamped knots with equally many samples between them."""
    inner = np.interp(np.linspace(0, len(t) - 1, max(intervals, 1) + 1), np.arange(len(t)), t)
    return np.pad(inner, degree, mode="edge")


def _spline(t: np.ndarray, X: np.ndarray, stride: float) -> BSpline:
    """The least-squares spline with a knot at every `stride` samples."""
    degree, intervals = min(_SPLINE_DEGREE, len(t) - 1), max(1, round(len(t) / stride))
    if intervals + degree >= 0.9 * len(t):
        return make_interp_spline(t, X, degree)
    # SciPy's make_lsq_spline takes time in proportion to samples times knots.
    breaks = knots(t, intervals, degree)
    basis = BSpline.design_matrix(t, breaks, degree)
    return BSpline(breaks, Covariance(bands(basis.T @ basis)).solve(basis.T @ X), degree)


def smooth(
    t: np.ndarray, X: np.ndarray, pieces: Sequence[slice], strides: np.ndarray, orders: Sequence[int]
) -> np.ndarray:
    """The derivatives of the smoothed columns, one block of columns for each of `orders`."""
    curves = np.empty((len(X), len(orders), X.shape[1]))
    for stride in np.unique(strides) if orders else ():
        columns = strides == stride
        for piece in pieces:
            spline = _spline(t[piece], X[piece, columns], stride)
            for block, order in enumerate(orders):
                curves[piece, block, columns] = spline(t[piece], order)
    return curves.reshape(len(X), len(orders) * X.shape[1])


class Scales(NamedTuple):
    """Numbers of samples between the knots of a spline, for each column."""

    smoothing: np.ndarray  # the number that best separates the signal from the noise
    features: np.ndarray  # the largest number at which the spline still follows the signal's main features


def time_scales(t: np.ndarray, X: np.ndarray, pieces: Sequence[slice], noise: np.ndarray) -> Scales:
    """Compare splines by Mallows' Cp, the estimated mean square error against the clean signal."""
    longest = max(len(t[piece]) for piece in pieces)
    strides = 2 ** np.arange(0, np.log2(longest) + 0.5, 0.5)
    risks, negligible = [noise**2], FAINT**2 * X.var(axis=0)
    for stride in strides[1:]:
        splines = [(_spline(t[piece], X[piece], stride), piece) for piece in pieces]
        squares = sum(np.sum((spline(t[piece]) - X[piece]) ** 2, axis=0) for spline, piece in splines)
        freedom = sum(len(spline.c) for spline, _ in splines)
        risks.append((squares + (2 * freedom - len(X)) * noise**2) / len(X))
        # Once a spline misses far more than the best one, wider knots can only miss more.
        if np.all(risks[-1] > 4 * (np.min(risks, axis=0) + negligible)):
            break
    strides = strides[: len(risks)]
    excess = np.array(risks) - np.min(risks, axis=0)
    adequate = excess <= negligible
    return Scales(strides[excess.argmin(axis=0)], np.where(adequate, strides[:, None], 1).max(axis=0))
