"""The triangular factor of O, which grows by a row for each term of a panel that joins O.

It comes from inner products, which are fast to compute, or from a QR factor, which keeps twice the digits.
Terms are numbered as in the panel's table: first those of O, and then the border terms in ascending order.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._compile import compiled
from polyideal._oracles.problem import MAX_VALUE, ReducedProblem

# Inner products give a squared loss with an error of about GRAM_ERROR times the polynomial's squared size.
# A loss above GRAM_RESOLUTION times the size therefore keeps six digits. A smaller one needs QR.
GRAM_ERROR = 1e-15
GRAM_RESOLUTION = 3e-5
_BLOCK = 48  # rows that are solved for together


class GrowingFactor(ABC):
    """Row t of `rows` starts with the coordinates of term t in an orthonormal basis of the earlier O.

    `distances` holds the rmse of each term's least-squares fit by those terms, and `norms` its own rms.
    """

    def __init__(self, rows: np.ndarray, known: int, norms: np.ndarray, distances: np.ndarray) -> None:
        self.rows, self.norms, self.distances = rows, norms, distances
        self.known, self.inside = known, list(range(known))

    @property
    def lower(self) -> np.ndarray:
        """`lower @ lower.T` holds the mean products of the terms of O."""
        return self.rows[self.inside, : len(self.inside)]

    @property
    def joins(self) -> np.ndarray:
        """For each border term, whether it has joined O."""
        return np.bincount(self.inside, minlength=len(self.rows))[self.known :] > 0

    def problem(self, term: int, terms: Sequence[Term] = ()) -> ReducedProblem:
        """The problem of one term. `terms` holds the exponents of all, if an oracle may need them."""
        earlier = self.inside[: bisect_left(self.inside, term)]
        own = [terms[place] for place in (*earlier, term)] if terms else ()
        rows = self.rows[[*earlier, term], : len(earlier)]
        return ReducedProblem(rows[:-1], rows[-1], float(self.distances[term]), own)

    @abstractmethod
    def add(self, term: int) -> None:
        """Put a term into O. Its residual becomes the next basis vector, for it and for the later terms."""


class GramFactor(GrowingFactor):
    """Cholesky's method. Of the border terms' products with each other, it needs only those of a new O."""

    def __init__(
        self, lower: np.ndarray, products: np.ndarray, squares: np.ndarray, later: Callable[[int], np.ndarray]
    ) -> None:
        """The border terms have these (O, border) mean `products`, and these mean `squares`.

        `later(i)` gives the mean products of border term i with itself and with those after it.
        """
        known, self._later = len(lower), later
        rows = np.empty((known + len(squares),) * 2)  # as a rule, few of its columns will be used
        rows[:known, :known], rows[known:, :known] = lower, solve_lower(lower, products).T
        explained = np.vecdot(rows[:, :known], rows[:, :known])
        squares = np.concatenate([explained[:known], squares])
        super().__init__(rows, known, np.sqrt(squares), np.sqrt(np.maximum(squares - explained, 0)))

    def add(self, term: int) -> None:
        _cholesky_step(self.rows, self.distances, self._later(term - self.known), term, len(self.inside))
        self.inside.append(term)


@compiled
def _cholesky_step(
    rows: np.ndarray, distances: np.ndarray, products: np.ndarray, term: int, size: int
) -> None:
    for earlier in range(term):
        rows[earlier, size] = 0
    for later in range(term, len(rows)):
        rest = products[later - term]
        for j in range(np.uint64(size)):
            rest -= rows[later, j] * rows[term, j]
        rows[later, size] = rest / distances[term]
        if later > term:
            distances[later] = math.sqrt(abs(distances[later] ** 2 - rows[later, size] ** 2))


class HouseholderFactor(GrowingFactor):
    """Any term may be added, even one that depends linearly on O, as happens when the ball is active."""

    def __init__(self, lower: np.ndarray, known: int) -> None:
        """`lower` is the triangular factor of all the terms."""
        super().__init__(lower.copy(), known, _lengths(lower), _lengths(lower[:, known:]))

    def add(self, term: int) -> None:
        size = len(self.inside)
        block = self.rows[term:, size : term + 1]
        if self.distances[term]:
            normal = block[0] / self.distances[term]
            normal[0] += math.copysign(1.0, normal[0])
            block -= np.outer(block @ normal / abs(normal[0]), normal)
        block[0, 1:] = 0
        self.distances[term + 1 :] = _lengths(self.rows[term + 1 :, size + 1 :])
        self.inside.append(term)


def _lengths(rows: np.ndarray) -> np.ndarray:
    """Their 2-norms, also where the squares would underflow."""
    lengths = np.sqrt(np.vecdot(rows, rows))
    return lengths if lengths.min(initial=1) > 1 / MAX_VALUE else np.hypot.reduce(rows, axis=1, initial=0.0)


def solve_lower(lower: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve `lower @ solution = right` by forward substitution, in blocks.

    SciPy's `solve_triangular` runs on a BLAS of its own, whose threads compete with NumPy's. That doubled the
    time of a fit.
    """
    lower, solution = np.ascontiguousarray(lower), np.array(right, order="C")
    for start in range(0, len(lower), _BLOCK):
        stop = min(start + _BLOCK, len(lower))
        if start:
            solution[start:stop] -= lower[start:stop, :start] @ solution[:start]
        _substitute(lower, solution, start, stop)
    return solution


@compiled
def _substitute(lower: np.ndarray, solution: np.ndarray, start: int, stop: int) -> None:
    for i in range(start, stop):
        for j in range(start, i + 1):
            row, entry, earlier = solution[i], lower[i, j], solution[j]
            for n in range(len(row)):
                row[n] = row[n] - entry * earlier[n] if j < i else row[n] / entry
