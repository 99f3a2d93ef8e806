"""Small factors on which a panel of border terms is decided, with no further look at the points."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from polyideal._compile import compiled
from polyideal._oracles.problem import Problem

# Inner products give a squared loss to about 1e-15 of the polynomial's squared size. A loss above this
# share of the size therefore keeps six digits; a smaller one needs QR.
GRAM_ERROR = 1e-15
GRAM_RESOLUTION = 3e-5
_BLOCK = 48


class Factor(NamedTuple):
    """The terms of O: their mean products `gram`, and lower triangular `lower` with the same."""

    lower: np.ndarray
    gram: np.ndarray


@dataclass(frozen=True, eq=False)
class Sweep:
    """A panel decided by unconstrained least squares. Arrays have a row for each term that vanishes."""

    joins: np.ndarray  # for every term of the panel, whether it joins O
    factor: Factor  # of O after the panel
    counts: np.ndarray  # how many terms of O precede the term
    coordinates: np.ndarray  # the term in the orthonormal basis of those
    products: np.ndarray  # its mean products with the terms of O
    squares: np.ndarray  # and with itself
    coefficients: np.ndarray
    losses: np.ndarray

    def problem(self, row: int) -> Problem:
        k = self.counts[row]
        lower, gram = (matrix[:k, :k].copy() for matrix in self.factor)
        return Problem(lower, self.coordinates[row, :k].copy(), float(self.losses[row]), gram)


def sweep(factor: Factor, products: np.ndarray, psi: float) -> Sweep | None:
    """Extend the Cholesky factor by each term that does not vanish. None if the products lack the digits."""
    known, width = len(factor.lower), products.shape[1]
    coordinates = np.zeros((len(products), width))
    coordinates[:, :known] = _solve_lower(factor.lower, products[:, :known].T).T
    joins, counts, losses = _eliminate(coordinates, products, known, psi)
    new = np.flatnonzero(joins)
    size = known + len(new)
    coordinates = coordinates[:, :size]
    squares = products[:, known:].diagonal()
    products = np.concatenate([products[:, :known], products[:, known + new]], axis=1)

    lower, gram = np.zeros((size, size)), np.empty((size, size))
    lower[:known, :known], lower[known:] = factor.lower, coordinates[new]
    lower[counts[new], counts[new]] = losses[new]
    gram[:known, :known], gram[known:], gram[:known, known:] = (
        factor.gram,
        products[new],
        products[new, :known].T,
    )

    coefficients = _solve_lower(lower.T[::-1, ::-1], coordinates.T[::-1])[::-1].T
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = np.sqrt(squares) + np.abs(coefficients) @ np.sqrt(gram.diagonal())
        resolved = (losses >= GRAM_RESOLUTION * sizes) & (np.abs(losses**2 - psi**2) > GRAM_ERROR * sizes**2)
    if not resolved.all():
        return None
    rows = (counts, coordinates, products, squares, coefficients, losses)
    vanishes = ~joins
    return Sweep(joins, Factor(lower, gram), *(array[vanishes] for array in rows))


def _solve_lower(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Forward substitution by blocks.

    SciPy has it, but on a BLAS of its own, whose threads fight NumPy's and double the time of a fit.
    """
    lower, solution = np.ascontiguousarray(lower), np.array(right, order="C")
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(lower), _BLOCK):
            stop = min(start + _BLOCK, len(lower))
            if start:
                solution[start:stop] -= lower[start:stop, :start] @ solution[:start]
            _substitute(lower, solution, start, stop)
    return solution


@compiled
def _substitute(lower: np.ndarray, solution: np.ndarray, start: int, stop: int) -> None:
    for i in range(start, stop):
        row = solution[i]
        for j in range(start, i):
            factor, earlier = lower[i, j], solution[j]
            for n in range(len(row)):
                row[n] -= factor * earlier[n]
        pivot = lower[i, i]
        for n in range(len(row)):
            row[n] /= pivot


@compiled
def _eliminate(
    coordinates: np.ndarray, products: np.ndarray, known: int, psi: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Complete each term's coordinates against the earlier terms that joined O."""
    terms = len(products)
    joins, counts, losses = np.zeros(terms, np.bool_), np.empty(terms, np.int64), np.empty(terms)
    joined, size = np.empty(terms, np.int64), known
    for term in range(terms):
        row = coordinates[term]
        for place in range(known, size):
            other = joined[place - known]
            pivot, overlap = coordinates[other], 0.0
            for i in range(place):
                overlap += row[i] * pivot[i]
            row[place] = (products[term, known + other] - overlap) / losses[other]
        explained = 0.0
        for i in range(size):
            explained += row[i] * row[i]
        counts[term] = size
        losses[term] = math.sqrt(max(products[term, known + term] - explained, 0.0))
        if losses[term] > psi:
            joins[term], joined[size - known] = True, term
            size += 1
    return joins, counts, losses


class Panel:
    """A QR factor of O and a panel of terms. Any term may join O, even one that depends on the others."""

    def __init__(self, lower: np.ndarray, known: int) -> None:
        self._known = known
        self._rows = lower[known:]
        columns = lower[:known, :known].copy()
        self.factor = Factor(columns, columns @ columns.T)

    def __len__(self) -> int:
        return len(self._rows)

    def problem(self, term: int) -> Problem:
        """The term against the present O."""
        size, row = len(self.factor.lower), self._rows[term]
        return Problem(self.factor.lower, row[:size].copy(), float(blas.dnrm2(row[size:])), self.factor.gram)

    def admit(self, term: int) -> None:
        """Put the term into O: a Householder reflection makes what is left of it the next basis vector."""
        size, end = len(self.factor.lower), self._known + term + 1
        block = self._rows[term:, size:end]
        if length := blas.dnrm2(block[0]):
            normal = block[0] / length
            normal[0] += math.copysign(1.0, normal[0])
            block -= np.outer(block @ normal / abs(normal[0]), normal)
        lower, gram = np.zeros((size + 1, size + 1)), np.empty((size + 1, size + 1))
        lower[:size, :size], lower[size] = self.factor.lower, self._rows[term, : size + 1]
        gram[:size, :size] = self.factor.gram
        gram[size] = gram[:, size] = lower @ lower[size]
        self.factor = Factor(lower, gram)
