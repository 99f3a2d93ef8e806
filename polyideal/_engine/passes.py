"""The two ways to reduce the points to a small matrix in one pass: inner products, or QR."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack

from polyideal._engine.points import Points, chunk_rows
from polyideal._engine.term_table import TermTable

Advance = Callable[[float], None] | None
_SYMMETRIC_FROM = 48  # new terms from which using the product's symmetry pays for a second BLAS call


def inner_products(points: Points, table: TermTable, known: int, advance: Advance = None) -> np.ndarray:
    """Mean products of each term after the first `known` (rows) with every term (columns)."""
    total = points.reduce(partial(_products, table, known), _add, chunk_rows(len(table)), advance)
    total /= points.summary.rows
    return total


def _products(table: TermTable, known: int, chunk: np.ndarray) -> np.ndarray:
    values = table.values(chunk)
    new = values[known:]
    with np.errstate(over="ignore", invalid="ignore"):  # the caller looks for infinities
        if len(new) < _SYMMETRIC_FROM:
            return new @ values.T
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
    packed, _, _ = lapack.dgeqrt(min(rank, 32), values, overwrite_a=True)
    upper = np.zeros((len(table), len(table)), order="F")
    upper[:rank] = np.triu(packed[:rank])
    return upper


def _stack(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return lapack.dtpqrt(len(a), min(len(a), 32), a, b)[0]
