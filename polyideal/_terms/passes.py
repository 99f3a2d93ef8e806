"""The two ways to reduce the points to a small matrix in one pass: inner products, or QR."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from scipy.linalg import blas, lapack

from polyideal._data.points import Points, chunk_rows
from polyideal._terms.term_table import TermTable

Advance = Callable[[float], None] | None  # moves a progress bar on
_NARROW = 96  # terms up to which plain loops beat blocked BLAS and LAPACK
_MANY_ROWS = 5000  # on fewer, the plain loops save too little to be worth compiling
_CHUNKS_PER_BLOCK = 16
_BLOCK_VALUES = 2**17  # a block of points may be copied, so it holds no more numbers than this
_MAX_WHITENED_SQUARE = 16  # a whitened term up to 4 times too long magnifies rounding errors at most as much


def inner_products(points: Points, table: TermTable, known: int, advance: Advance = None) -> np.ndarray:
    """Mean products of each term after the first `known` (rows) with every term (columns)."""
    narrow = len(table) <= _NARROW and points.summary.rows >= _MANY_ROWS
    products = _narrow_products if narrow else _products
    rows = _BLOCK_VALUES // len(points.names) if narrow else chunk_rows(len(table))
    total = points.reduce(partial(products, table, known), _add, max(rows, 1), advance)
    total /= points.summary.rows
    return total


def _narrow_products(table: TermTable, known: int, chunk: np.ndarray) -> np.ndarray:
    from polyideal._terms.kernels import narrow_products

    products, scaling = np.zeros((len(table) - known, len(table))), table.scaling
    chunk = np.require(chunk, requirements=["C", "W"])  # so that the loop is compiled for one type alone
    narrow_products(
        chunk, scaling.shift, scaling.scale, table.parents, table.variables, products, np.empty((3, 3))
    )
    return products


def _products(table: TermTable, known: int, chunk: np.ndarray) -> np.ndarray:
    values = table.values(chunk)
    new = values[known:]
    with np.errstate(over="ignore", invalid="ignore"):  # the caller looks for infinities
        products = np.empty((len(new), len(values)))
        np.matmul(new, values[:known].T, out=products[:, :known])
        np.matmul(new, new.T, out=products[:, known:])
    return products


def _add(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return a + b


def triangular_factor(points: Points, table: TermTable, advance: Advance = None) -> np.ndarray:
    """The lower triangular L for which `L @ L.T` holds the mean products of the terms.

    It comes from a QR factorization of the values, so no digits are lost to squaring them.
    """
    rows = max(chunk_rows(len(table)), min(4 * len(table), 2**24 // len(table)))
    block = max(rows, min(_CHUNKS_PER_BLOCK * rows, _BLOCK_VALUES // len(points.names)))
    upper = points.reduce(partial(_block_factor, table, rows), _stack, block, advance)
    return np.ascontiguousarray(upper.T) / np.sqrt(points.summary.rows)


def _block_factor(table: TermTable, rows: int, block: np.ndarray) -> np.ndarray:
    """The upper triangular factor of a block of points, which is split into interleaved chunks.

    Householder QR is slow, so only the first chunk gets it. Its factor makes the terms nearly orthonormal on
    the other chunks, where inner products then lose no digits (preconditioned Cholesky QR). A chunk on which
    that fails, because it holds an outlier for instance, gets Householder QR too.
    """
    count = -(-len(block) // rows)
    first = _householder(table.values(block[::count]).T)
    if count == 1:
        return first
    gram, others = np.eye(len(table), order="F"), []
    for start in range(1, count):
        whitened = blas.dtrsm(1.0, first, table.values(block[start::count]).T, side=1, overwrite_b=True)
        products = blas.dsyrk(1.0, whitened, trans=1)
        if products.diagonal().max() <= _MAX_WHITENED_SQUARE:
            gram += products
        else:
            others.append(start)
    upper = blas.dtrmm(1.0, lapack.dpotrf(gram)[0], first)
    return reduce(_stack, (_householder(table.values(block[start::count]).T) for start in others), upper)


def _householder(values: np.ndarray) -> np.ndarray:
    rank, terms = min(values.shape), values.shape[1]
    if terms <= _NARROW:
        packed = lapack.dgeqrf(values, overwrite_a=True)[0]
    else:
        packed = lapack.dgeqrt(min(rank, 32), values, overwrite_a=True)[0]
    upper = np.zeros((terms, terms), order="F")
    upper[:rank] = np.triu(packed[:rank])
    return upper


def _stack(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The upper triangular factor of two sets of rows together, from the factor of each."""
    return lapack.dtpqrt(len(a), min(len(a), 32), a, b)[0]
