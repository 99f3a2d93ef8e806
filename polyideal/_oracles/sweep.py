"""Least squares for a whole panel of border terms, on a small matrix that stands for the points.

A sweep takes the terms in order. A term whose residual against O is above psi joins O, which extends the
triangular factor of O by one row. The small matrix holds either inner products, which are fast to compute, or
a QR factor, which keeps twice as many digits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import blas

from polyideal._algebra.scaling import ROUNDING
from polyideal._algebra.terms import Term
from polyideal._compile import compiled
from polyideal._oracles.problem import ReducedProblem
from polyideal._oracles.steps.corrective import dot

# Inner products give a squared loss with an error of about GRAM_ERROR times the polynomial's squared size.
# A loss above GRAM_RESOLUTION times the size therefore keeps six digits. A smaller one needs QR.
GRAM_ERROR = 1e-15
GRAM_RESOLUTION = 3e-5
_BLOCK = 48


class Factor(NamedTuple):
    """The mean products of the terms of O, as `gram` and as its triangular factor: `lower @ lower.T`."""

    lower: np.ndarray
    gram: np.ndarray


@dataclass(frozen=True, eq=False)
class Sweep:
    """The least-squares fit of each term of a panel by the terms of O that precede it.

    Every array has one row per term of the panel.
    """

    joins: np.ndarray  # whether the term joins O
    factor: Factor  # of O, with the terms that joined
    counts: np.ndarray  # how many terms of O precede the term
    coordinates: np.ndarray  # of the term, in the orthonormal basis of those preceding terms
    products: np.ndarray  # the term's mean products with the terms of O
    norms: np.ndarray  # the term's root mean square
    losses: np.ndarray  # the rmse of the fit

    @classmethod
    def of(cls, problem: ReducedProblem) -> Self:
        """The sweep of a panel that holds only the term of this problem."""
        row = (
            len(problem),
            problem.target,
            problem.columns @ problem.target,
            problem.target_norm,
            problem.rest,
        )
        return cls(
            np.zeros(1, bool), Factor(problem.columns, problem.gram), *(np.array([part]) for part in row)
        )

    @cached_property
    def coefficients(self) -> np.ndarray:
        """The coefficients of each fit, by back substitution."""
        return solve_lower(self.factor.lower.T[::-1, ::-1], self.coordinates.T[::-1])[::-1].T.copy()

    @cached_property
    def term_sizes(self) -> np.ndarray:
        """The root mean square of each term of each fit, with its coefficient."""
        return np.abs(self.coefficients) * np.sqrt(self.factor.gram.diagonal())

    @cached_property
    def sizes(self) -> np.ndarray:
        """The size of each fitted polynomial, as `Problem.size` defines it."""
        return self.norms + self.term_sizes.sum(axis=1)

    def problem(self, row: int) -> ReducedProblem:
        """The problem of one term, for an oracle to solve alone."""
        k = self.counts[row]
        lower, gram = (matrix[:k, :k].copy() for matrix in self.factor)
        return ReducedProblem(lower, self.coordinates[row, :k].copy(), float(self.losses[row]), gram)


def gram_sweep(factor: Factor, products: np.ndarray, values: np.ndarray, psi: float) -> Sweep | None:
    """Sweep by Cholesky's method, given the mean products of the panel's terms (rows) with O and the panel.

    If the terms' `values` on the points are given, their products with each other may be left out, since the
    sweep needs only those with the few that join O. Returns None if the products have too few digits for some
    loss or decision.
    """
    known = len(factor.lower)
    coordinates = np.zeros(products.shape)
    coordinates[:, :known] = solve_lower(factor.lower, products[:, :known].T).T
    joins, counts, losses = (np.empty(len(products), kind) for kind in (bool, np.int64, float))
    _eliminate(coordinates, products, values, psi, joins, counts, losses, np.empty_like(counts))
    new = np.flatnonzero(joins)
    size = known + len(new)
    coordinates, norms = coordinates[:, :size], np.sqrt(products[:, known:].diagonal())
    products = np.concatenate([products[:, :known], products[:, known + new]], axis=1)

    lower, gram = np.zeros((size, size)), np.empty((size, size))
    lower[:known, :known], lower[known:] = factor.lower, coordinates[new]
    lower[counts[new], counts[new]] = losses[new]
    gram[:known, :known], gram[known:] = factor.gram, products[new]
    gram[:known, known:] = products[new, :known].T

    sweep = Sweep(joins, Factor(lower, gram), counts, coordinates, products, norms, losses)
    with np.errstate(over="ignore", invalid="ignore"):
        return sweep if gram_resolves(losses, sweep.sizes, psi) else None


def gram_resolves(losses: np.ndarray, sizes: np.ndarray, psi: float) -> bool:
    """Whether inner products give these polynomials' losses to six digits, and on the right side of psi."""
    accurate = losses >= GRAM_RESOLUTION * sizes
    return bool((accurate & (np.abs(losses**2 - psi**2) > GRAM_ERROR * sizes**2)).all())


def qr_sweep(lower: np.ndarray, known: int, psi: float) -> Sweep:
    """Sweep by Householder reflections, given a triangular factor of O (`known` rows) and the panel."""
    qr = GrowingQR(lower, known)
    count = len(qr.rows)
    joins, losses = np.zeros(count, bool), np.empty(count)
    for term in range(count):
        losses[term] = qr.distance(term)
        if losses[term] > psi and losses[term] > ROUNDING * qr.fit_size(term):
            joins[term] = True
            qr.add(term)
    counts, factor = known + np.cumsum(joins) - joins, qr.factor
    coordinates = qr.rows[:, : qr.size] * (np.arange(qr.size) < counts[:, None])
    norms = np.hypot(np.linalg.norm(coordinates, axis=1), losses)
    return Sweep(joins, factor, counts, coordinates, coordinates @ factor.lower.T, norms, losses)


class GrowingQR:
    """A QR factor of O, to which terms of a panel are added in order.

    Any term may be added, even one that depends linearly on O, as happens when the ball is active.
    """

    def __init__(self, lower: np.ndarray, known: int) -> None:
        self.size = self._known = known
        # Row t is term t of the panel. Its first `size` entries lie in the span of O, and the others outside.
        self.rows = lower[known:].copy()
        self.lower = lower[:known, :known].copy()
        self._gram: np.ndarray | None = None

    @property
    def factor(self) -> Factor:
        if self._gram is None:
            self._gram = self.lower @ self.lower.T
        return Factor(self.lower, self._gram)

    def distance(self, term: int) -> float:
        """The rmse of the term's least-squares fit by the present O."""
        return blas.dnrm2(self.rows[term, self.size :])

    def fit_size(self, term: int) -> float:
        """The size of that fit, as `Problem.size` defines it."""
        row = self.rows[term]
        x = blas.dtrsv(self.lower.T, row[: self.size])
        return blas.dnrm2(row) + np.abs(x) @ np.sqrt(np.vecdot(self.lower, self.lower))

    def problem(self, term: int, terms: Sequence[Term] = ()) -> ReducedProblem:
        """The problem of the term against the present O. `terms` are as for a `ReducedProblem`."""
        lower, gram = self.factor
        return ReducedProblem(lower, self.rows[term, : self.size].copy(), self.distance(term), gram, terms)

    def add(self, term: int) -> None:
        """Put the term into O. A Householder reflection makes its residual the next basis vector."""
        size = self.size
        block = self.rows[term:, size : self._known + term + 1]
        if length := blas.dnrm2(block[0]):
            normal = block[0] / length
            normal[0] += math.copysign(1.0, normal[0])
            block -= np.outer(block @ normal / abs(normal[0]), normal)
        self.lower = _bordered(self.lower, self.rows[term, : size + 1])
        if self._gram is not None:
            self._gram = _bordered(self._gram, self.lower @ self.lower[size])
            self._gram[:, size] = self._gram[size]
        self.size += 1


def _bordered(matrix: np.ndarray, row: np.ndarray) -> np.ndarray:
    """The square matrix with one more row, and one more column of zeros above it."""
    larger = np.zeros((len(row), len(row)))
    larger[:-1, :-1], larger[-1] = matrix, row
    return larger


def solve_lower(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve `lower @ solution = right` by forward substitution, in blocks.

    SciPy's `solve_triangular` runs on a BLAS of its own, whose threads compete with NumPy's. That doubled the
    time of a fit.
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
    coordinates: np.ndarray,
    products: np.ndarray,
    values: np.ndarray,
    psi: float,
    joins: np.ndarray,
    counts: np.ndarray,
    losses: np.ndarray,
    joined: np.ndarray,
) -> None:
    """Complete each term's `coordinates`, and fill in the `joins`, `counts` and `losses` of a sweep.

    `joined` is scratch space, for the terms that have joined O.
    """
    size = known = products.shape[1] - len(products)
    for term in range(len(products)):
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
        joins[term], joined[size - known] = losses[term] > psi, term
        size += joins[term]
        if joins[term] and values.shape[1]:
            for other in range(len(products)):
                products[other, known + term] = dot(values[other], values[term]) / values.shape[1]
