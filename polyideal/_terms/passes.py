"""The two ways to reduce the points to a small matrix in one pass: inner products, or QR."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack

from polyideal._data.points import Points, chunk_rows
from polyideal._terms.kernels import narrow_products
from polyideal._terms.term_table import TermTable

Advance = Callable[[float], None] | None
_NARROW = 96  # terms up to which plain loops beat blocked BLAS and LAPACK
_NARROW_ROWS = 2**15


def inner_products(points: Points, table: TermTable, known: int, advance: Advance = None) -> np.ndarray:
    """Mean products of each term after the first `known` (rows) with every term (columns)."""
    narrow = len(table) <= _NARROW
    rows = _NARROW_ROWS if narrow else chunk_rows(len(table))
    total = points.reduce(partial(_narrow if narrow else _products, table, known), _add, rows, advance)
    total /= points.summary.rows
    return total


def _narrow(table: TermTable, known: int, chunk: np.ndarray) -> np.ndarray:
    return narrow_products(
        chunk, table.scaling.shift, table.scaling.scale, table.parents, table.variables, known
    )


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
    """Lower triangular L whose rows have the terms' mean products, by QR: no digits are lost to squaring."""
    rows = max(chunk_rows(len(table)), min(4 * len(table), 2**24 // len(table)))
    upper = points.reduce(partial(_upper, table), _stack, rows, advance)
    return np.ascontiguousarray(upper.T) / np.sqrt(points.summary.rows)


def _upper(table: TermTable, chunk: np.ndarray) -> np.ndarray:
    values = table.values(chunk).T
    rank = min(values.shape)
    if len(table) <= _NARROW:
        packed = lapack.dgeqrf(values, overwrite_a=True)[0]
    else:
        packed = lapack.dgeqrt(min(rank, 32), values, overwrite_a=True)[0]
    upper = np.zeros((len(table), len(table)), order="F")
    upper[:rank] = np.triu(packed[:rank])
    return upper


def _stack(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return lapack.dtpqrt(len(a), min(len(a), 32), a, b)[0]
