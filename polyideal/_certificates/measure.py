"""The checker's own passes over the points, with its own term values and its own factors."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, Word, raised, to_word
from polyideal._data.points import Points, chunk_rows
from polyideal._terms.polynomials import Polynomials, dense_if_full

Recipe = list[tuple[int, int]]  # steps (earlier row, variable) that build terms from the constant in row 0


class Measurement(NamedTuple):
    gram: np.ndarray  # the mean products of the terms of O
    rmse: np.ndarray  # of each generator
    sizes: np.ndarray  # of each generator: the summed rms of its terms, the scale of its rounding errors


def recipe(terms: Sequence[Term]) -> tuple[Recipe, list[int]]:
    """The steps that build `terms`, and each term's row."""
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
    weights = dense_if_full(matrix)
    # O comes first in the recipe, so its rows are one block unless it lacks a divisor or repeats a term.
    own = slice(len(inside)) if rows[: len(inside)] == list(range(len(inside))) else rows[: len(inside)]
    of_chunk = partial(_sums, polynomials.scaling, steps, own, weights)
    sums = points.reduce(of_chunk, lambda a, b: list(map(np.add, a, b)), 2 * chunk_rows(count))
    gram, terms, values = (total / points.summary.rows for total in sums)
    if not (np.isfinite(terms).all() and np.isfinite(values).all()):
        raise ValueError("The terms overflow on these points, which lie far outside those that were fitted.")
    return Measurement(gram, np.sqrt(values), abs(matrix) @ np.sqrt(terms))


def factor(points: Points, scaling: Scaling, inside: Sequence[Term]) -> np.ndarray:
    """Upper triangular R, with R'R the mean products of the terms of O. Slower, but no digits are lost."""
    steps, rows = recipe(inside)
    upper = points.reduce(partial(_factor, scaling, steps, rows), _stack, 2 * chunk_rows(len(steps) + 1))
    return np.pad(upper, ((0, len(inside) - len(upper)), (0, 0))) / np.sqrt(points.summary.rows)


def squared_gradient_norms(
    polynomials: Polynomials, inside: Sequence[Term], squares: np.ndarray, number: Any = float
) -> tuple[list[Any], list[Any]]:
    """The squared gradient-weighted norms of the polynomials, and those of the terms of O.

    `squares` are the mean squares of the terms of O, as the kind of `number` in which to compute. A term's
    derivative in a variable is its exponent times a divisor, which is in O.
    """
    known = dict(zip(inside, squares, strict=True))

    @cache
    def weight(term: Term) -> Any:
        parts = (power**2 * known.get(raised(term, j, -1), 0) for j, power in enumerate(term) if power)
        return sum(parts, number(0)) / max(1, sum(power**2 for power in term))

    coefficients = (polynomials.scaled(index).items() for index in range(len(polynomials)))
    norms = [sum(number(c) * number(c) * weight(term) for term, c in pairs) for pairs in coefficients]
    return norms, list(map(weight, inside))


def _terms(scaling: Scaling, steps: Recipe, chunk: np.ndarray) -> np.ndarray:
    scaled = scaling.apply(np.asfortranarray(chunk)).T
    terms = np.empty((len(steps) + 1, len(chunk)))
    terms[0] = 1.0
    for row, (earlier, variable) in enumerate(steps, 1):
        np.multiply(terms[earlier], scaled[variable], out=terms[row])
    return terms


def _sums(scaling: Scaling, steps: Recipe, inside: Any, weights: Any, chunk: np.ndarray) -> list[np.ndarray]:
    with np.errstate(over="ignore", invalid="ignore"):
        terms = _terms(scaling, steps, chunk)
        values, block = weights @ terms, terms[inside]
        return [block @ block.T, np.vecdot(terms, terms), np.vecdot(values, values)]


def _factor(scaling: Scaling, steps: Recipe, inside: list[int], chunk: np.ndarray) -> np.ndarray:
    return _stack(_terms(scaling, steps, chunk)[inside].T)


def _stack(*parts: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(np.vstack(parts), mode="r"))
