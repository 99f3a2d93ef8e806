"""The compiled loops over a chunk of points."""

from functools import partial

import numpy as np
from numba import types

from polyideal._compile import CHUNK, compiled

_VECTOR = types.Array(types.float64, 1, "A", readonly=True)
_INDICES = types.Array(types.int64, 1, "A", readonly=True)


@partial(compiled, signature=(CHUNK, _VECTOR, _VECTOR, _INDICES, _INDICES))
def term_values(
    chunk: np.ndarray, shift: np.ndarray, scale: np.ndarray, parents: np.ndarray, variables: np.ndarray
) -> np.ndarray:
    """Row t is term t on the scaled chunk: row `parents[t]` times a variable. Row 0 is the constant."""
    rows = chunk.shape[0]
    scaled = np.empty((chunk.shape[1], rows))
    for column in range(chunk.shape[1]):
        target, offset, unit = scaled[column], shift[column], scale[column]
        for row in range(rows):
            target[row] = chunk[row, column]
        for row in range(rows):
            target[row] = (target[row] - offset) / unit
    values = np.empty((len(parents), rows))
    for row in range(rows):
        values[0, row] = 1.0
    for term in range(1, len(parents)):
        target, parent, variable = values[term], values[parents[term]], scaled[variables[term]]
        for row in range(rows):
            target[row] = parent[row] * variable[row]
    return values


@partial(compiled, signature=(CHUNK, _VECTOR, _VECTOR, _INDICES, _INDICES, types.int64))
def narrow_products(
    chunk: np.ndarray,
    shift: np.ndarray,
    scale: np.ndarray,
    parents: np.ndarray,
    variables: np.ndarray,
    known: int,
) -> np.ndarray:
    """Summed products of each term after the first `known` with every term.

    For a few terms BLAS spends most of its time on packing. Here 3 x 3 sums stay in registers instead.
    """
    last = len(parents) - 1
    sums = np.zeros((last + 3 - known, last + 3))
    for start in range(0, len(chunk), 512):
        values = term_values(chunk[start : start + 512], shift, scale, parents, variables)
        for i in range(known, last + 1, 3):
            a, b, c = values[i], values[min(i + 1, last)], values[min(i + 2, last)]
            for j in range(0, min(i + 2, last) + 1, 3):
                p, q, r = values[j], values[min(j + 1, last)], values[min(j + 2, last)]
                ap = aq = ar = bp = bq = br = cp = cq = cr = 0.0
                for n in range(len(a)):
                    ap, aq, ar = ap + a[n] * p[n], aq + a[n] * q[n], ar + a[n] * r[n]
                    bp, bq, br = bp + b[n] * p[n], bq + b[n] * q[n], br + b[n] * r[n]
                    cp, cq, cr = cp + c[n] * p[n], cq + c[n] * q[n], cr + c[n] * r[n]
                for place, total in enumerate((ap, aq, ar, bp, bq, br, cp, cq, cr)):
                    sums[i - known + place // 3, j + place % 3] += total
    products = np.empty((last + 1 - known, last + 1))
    for i in range(known, last + 1):
        for j in range(last + 1):
            products[i - known, j] = sums[i - known, j] if j <= i else sums[j - known, i]
    return products


@compiled
def add_sparse(
    starts: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
    first: int,
) -> None:
    """Add a compressed-row matrix times `values` to the columns of `out` from `first` on."""
    for polynomial in range(len(starts) - 1):
        target = out[polynomial, first:]
        for entry in range(starts[polynomial], starts[polynomial + 1]):
            weight, source = weights[entry], values[terms[entry]]
            for row in range(len(source)):
                target[row] += weight * source[row]
