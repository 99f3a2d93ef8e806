"""The checker's own pass over the points, with its own term values and its own QR factor."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, Word, to_word
from polyideal._engine.points import Points, chunk_rows
from polyideal._engine.polynomials import Polynomials


class Measurement(NamedTuple):
    upper: np.ndarray  # R, with R'R the mean products of the terms of O
    rmse: np.ndarray  # of each generator
    sizes: np.ndarray  # of each generator: the summed rms of its terms, the scale of its rounding errors


def recipe(terms: Sequence[Term]) -> tuple[list[tuple[int, int]], list[int]]:
    """Steps (earlier row, variable) that build `terms` from the constant in row 0, and each term's row."""
    rows: dict[Word, int] = {(): 0}
    steps, words = [], list(map(to_word, terms))
    for word in words:
        for start in reversed(range(len(word))):
            if word[start:] not in rows:
                steps.append((rows[word[start + 1 :]], word[start]))
                rows[word[start:]] = len(steps)
    return steps, [rows[word] for word in words]


def measure(points: Points, polynomials: Polynomials, inside: Sequence[Term] = ()) -> Measurement:
    steps, rows = recipe([*inside, *polynomials.terms])
    matrix, count = polynomials.coefficients, len(steps) + 1
    places = np.array(rows[len(inside) :])[matrix.indices]
    matrix = sparse.csr_array((matrix.data, places, matrix.indptr), (len(polynomials), count), copy=True)
    weights = matrix.toarray() if 20 * matrix.nnz > count * len(polynomials) else matrix
    function = partial(_measure_chunk, polynomials.scaling, steps, rows[: len(inside)], weights)
    upper, terms, values = points.reduce(function, _combine, 2 * chunk_rows(count))
    total = points.summary.rows
    if not (np.isfinite(terms).all() and np.isfinite(values).all()):
        raise ValueError("The terms overflow on these points, which lie far outside those that were fitted.")
    square = np.zeros((len(inside), len(inside)))
    square[: len(upper)] = upper / np.sqrt(total)
    return Measurement(square, np.sqrt(values / total), abs(matrix) @ np.sqrt(terms / total))


def _measure_chunk(
    scaling: Scaling, steps: list[tuple[int, int]], inside: list[int], weights: np.ndarray, chunk: np.ndarray
) -> tuple[np.ndarray, ...]:
    scaled = np.array(chunk.T, order="C")
    terms = np.empty((len(steps) + 1, len(chunk)))
    terms[0] = 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        scaled -= scaling.shift[:, None]
        scaled /= scaling.scale[:, None]
        for row, (earlier, variable) in enumerate(steps, 1):
            np.multiply(terms[earlier], scaled[variable], out=terms[row])
        values = weights @ terms
        return _upper(terms[inside].T), np.vecdot(terms, terms), np.vecdot(values, values)


def _combine(a: tuple[np.ndarray, ...], b: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    return _upper(np.vstack([a[0], b[0]])), a[1] + b[1], a[2] + b[2]


def _upper(matrix: np.ndarray) -> np.ndarray:
    rank = min(matrix.shape)
    if not rank:
        return matrix[:0]
    return np.triu(lapack.dgeqrf(matrix, lwork=64 * matrix.shape[1], overwrite_a=True)[0][:rank])
