"""The weak form of x^(k) = f on sampled times: `derivative @ x = average @ f`, one row per window.

A k-th divided difference of x is exactly the integral of f against a B-spline (Peano's kernel). A window is
a smooth sum of many of them, so that x is differenced only through the window's slope. The one
approximation is the integral of f, for which its samples are interpolated.
"""

from collections.abc import Sequence
from math import factorial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.interpolate import BSpline

from polyideal._dynamics.signals import difference_weights, knots

_STENCILS = (2, 4, 6, 8)


class Windows(NamedTuple):
    derivative: sparse.csr_array
    average: sparse.csr_array
    error: sparse.csr_array  # `error @ f` is what the last refinement of the integrals changed
    local_error: sparse.csr_array  # the same for the interpolation of f after each sample


def make_windows(t: np.ndarray, pieces: Sequence[slice], order: int, stride: float, gain: float) -> Windows:
    """Windows that start every `stride` samples. Interpolation may amplify noise by at most `gain`."""
    blocks = [_piece_windows(t[piece], order, stride, gain) for piece in pieces]
    *matrices, local_error = [sparse.block_diag(parts, format="csr") for parts in zip(*blocks, strict=True)]
    # Windows at an end or on close times magnify noise, and would swamp every plain sum over the windows.
    gains = np.sqrt(matrices[0].power(2).sum(axis=1))
    scale = sparse.diags_array(np.minimum(1, np.median(gains) / gains))
    return Windows._make([*((scale @ matrix).tocsr() for matrix in matrices), local_error])


def _piece_windows(t: np.ndarray, order: int, stride: float, gain: float) -> Windows:
    count = len(t) - order
    weights = difference_weights(t, order) * (t[order:] - t[:-order])[:, None] * factorial(order - 1)
    differences = _banded(weights, np.arange(count), len(t))

    nodes, shares = np.polynomial.legendre.leggauss((max(_STENCILS) + order) // 2)
    half = np.diff(t)[:, None] / 2
    points = t[:-1, None] + half * (1 + nodes)
    kernels = BSpline.design_matrix(points.ravel(), np.pad(t, order - 1, mode="edge"), order - 1)
    integrals = kernels[:, order - 1 : order - 1 + count].T * (half * shares).ravel()

    # At Greville's abscissae, the kernels' sum is as smooth as the window, however uneven the times.
    spans = sliding_window_view(t, order + 1)
    centres = (spans[:, 1:-1] if order > 1 else spans).mean(axis=1)
    intervals = round(count / stride)
    if intervals + 3 < count * 0.75:
        sums = BSpline.design_matrix(centres, knots(centres, intervals, 3), 3).T.tocsr()
        differences, integrals = sums @ differences, sums @ integrals
    fine, coarse = _interpolation(t, points, gain)
    matrices = differences, integrals @ fine, integrals @ (fine - coarse)
    scale = sparse.diags_array(1 / integrals.sum(axis=1))
    middles = np.arange(len(t)).clip(max=len(t) - 2) * len(nodes) + len(nodes) // 2
    return Windows._make([*((scale @ matrix).tocsr() for matrix in matrices), (fine - coarse)[middles]])


def _interpolation(
    t: np.ndarray, points: np.ndarray, gain: float
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Matrices from samples to `points`, of which row j lies between samples j and j + 1.

    The first uses the widest stencil within `gain`, as close pairs of times make wide ones wild. The second
    uses the next narrower one, or the samples' mean where there is none.
    """
    width = min(max(_STENCILS), len(t))
    intervals = np.arange(len(points))
    first = np.clip(intervals - width // 2 + 1, 0, len(t) - width)
    fine, coarse = np.zeros((2, *points.shape, width))
    fine[intervals, :, intervals - first] = fine[intervals, :, intervals - first + 1] = 0.5
    for size in sorted({min(size, width) for size in _STENCILS}):
        start = np.clip(intervals - size // 2 + 1, first, first + width - size)
        stencil = start[:, None] + np.arange(size)
        offsets = points[:, :, None] - t[stencil][:, None, :]
        lagrange = (
            offsets.prod(axis=2, keepdims=True) / offsets * difference_weights(t, size - 1)[start, None]
        )
        wider = np.zeros_like(fine)
        np.put_along_axis(wider, (stencil - first[:, None])[:, None, :], lagrange, axis=2)
        tame = np.abs(lagrange).sum(axis=2).max(axis=1) <= gain
        coarse[tame], fine[tame] = fine[tame], wider[tame]
    first = np.repeat(first, points.shape[1])
    return _banded(fine.reshape(-1, width), first, len(t)), _banded(coarse.reshape(-1, width), first, len(t))


def _banded(rows: np.ndarray, first: np.ndarray, columns: int) -> sparse.csr_array:
    """The matrix whose row j holds `rows[j]` from column `first[j]` on."""
    count, width = rows.shape
    places = (first[:, None] + np.arange(width)).ravel()
    return sparse.csr_array((rows.ravel(), places, np.arange(count + 1) * width), shape=(count, columns))
