"""The generators G while the template collects them."""

import numpy as np
from scipy import sparse

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Word
from polyideal._ideals.order_ideal import OrderIdeal, exponents_of
from polyideal._oracles.protocol import Solution
from polyideal._terms.polynomials import Polynomials

_BATCH = 256  # generators are compressed in batches, which is faster than singly and smaller than all at once


class Generators:
    """Polynomials `leading_coefficient * term - coefficients @ O`, of which only the non-zeros are kept."""

    def __init__(self) -> None:
        self.leading_terms: list[Word] = []
        self.losses: list[float] = []
        self._counts: list[int] = []  # how many terms of O precede each leading term
        self._pending: list[Solution] = []
        self._batches: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, term: Word, solution: Solution) -> None:
        if len(self._pending) == _BATCH:
            self._compress()
        self.leading_terms.append(term)
        self.losses.append(solution.loss)
        self._counts.append(len(solution.coefficients))
        self._pending.append(solution)

    def polynomials(self, inside: OrderIdeal, scaling: Scaling) -> tuple[Polynomials, np.ndarray, np.ndarray]:
        """The generators over all terms in ascending order, and the places of O and of the leading terms."""
        self._compress()
        total = len(inside) + len(self._counts)
        leading = np.array(self._counts, np.int64) + np.arange(len(self._counts))
        places = np.delete(np.arange(total), leading)
        exponents = np.empty((total, len(scaling.scale)), np.int16)
        exponents[np.concatenate([places, leading])] = exponents_of(
            [*inside.places, *self.leading_terms], len(scaling.scale)
        )
        values, columns, lengths = map(np.concatenate, zip(*self._batches, strict=True))
        ends = np.cumsum(lengths)
        columns = places.take(columns, mode="clip")
        columns[ends - 1] = leading
        matrix = sparse.csr_array((values, columns, np.append(0, ends)), (len(leading), total))
        return Polynomials(exponents, matrix, scaling), places, leading

    def _compress(self) -> None:
        """Store the pending generators' non-zero values, their places in O, and how many each has.

        The leading coefficient is stored last. Its place is filled in by `polynomials`.
        """
        rows = np.zeros((len(self._pending), self._counts[-1] + 1 if self._counts else 1))
        for row, solution in zip(rows, self._pending, strict=True):
            row[: len(solution.coefficients)] = solution.coefficients
        rows *= -1
        rows[:, -1] = [solution.leading_coefficient for solution in self._pending]
        stored = rows != 0
        columns = np.broadcast_to(np.arange(rows.shape[1], dtype=np.int32), rows.shape)
        self._batches.append((rows[stored], columns[stored], stored.sum(axis=1)))
        self._pending = []
