"""The compiled loops over a chunk of points. Importing them loads Numba, so it is left to their first use."""

from functools import partial

import numpy as np
from numba import types

from polyideal._compile import compiled

# One type serves C-ordered, Fortran-ordered, strided and read-only input, so the loop compiles once.
_CHUNK = types.Array(types.float64, 2, "A", readonly=True)
_VECTOR = types.Array(types.float64, 1, "A", readonly=True)
_INDICES = types.Array(types.int64, 1, "A", readonly=True)
_STRIP_ROWS = 512  # the values of a few terms on so many points stay in the nearest caches


@partial(compiled, signature=(_CHUNK, _VECTOR, _VECTOR, _INDICES, _INDICES))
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


@compiled
def narrow_products(
    chunk: np.ndarray,
    shift: np.ndarray,
    scale: np.ndarray,
    parents: np.ndarray,
    variables: np.ndarray,
    products: np.ndarray,
    tile: np.ndarray,
) -> None:
    """Add to `products` the inner products of the last terms with themselves and all earlier terms.

    For a few terms BLAS spends most of its time on packing. Here a 3 x 3 `tile` of sums stays in registers.
    """
    last, known = len(parents) - 1, len(parents) - len(products)
    for start in range(0, len(chunk), _STRIP_ROWS):
        values = term_values(chunk[start : start + _STRIP_ROWS], shift, scale, parents, variables)
        for i in range(known, last + 1, 3):
            a, b, c = values[i], values[min(i + 1, last)], values[min(i + 2, last)]
            for j in range(0, min(i + 2, last) + 1, 3):
                p, q, r = values[j], values[min(j + 1, last)], values[min(j + 2, last)]
                ap = aq = ar = bp = bq = br = cp = cq = cr = 0.0
                for n in range(len(a)):
                    ap, aq, ar = ap + a[n] * p[n], aq + a[n] * q[n], ar + a[n] * r[n]
                    bp, bq, br = bp + b[n] * p[n], bq + b[n] * q[n], br + b[n] * r[n]
                    cp, cq, cr = cp + c[n] * p[n], cq + c[n] * q[n], cr + c[n] * r[n]
                tile[0, 0], tile[0, 1], tile[0, 2] = ap, aq, ar
                tile[1, 0], tile[1, 1], tile[1, 2] = bp, bq, br
                tile[2, 0], tile[2, 1], tile[2, 2] = cp, cq, cr
                for place in range(9):
                    row, column = i + place // 3, j + place % 3
                    if column <= row <= last:
                        products[row - known, column] += tile[place // 3, place % 3]
                        if column >= known:
                            products[column - known, row] = products[row - known, column]
