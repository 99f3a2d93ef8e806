"""A panel: consecutive border terms of one degree, which share one pass over the points."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polyideal._algebra.terms import Term, raised
from polyideal._data.points import Points, chunk_rows
from polyideal._oracles.problem import MAX_VALUE, ReducedProblem
from polyideal._oracles.protocol import CANNOT_VANISH, VANISHES, Solution
from polyideal._oracles.sweep import GRAM_RESOLUTION, Factor, GrowingQR, Sweep, gram_sweep, qr_sweep
from polyideal._terms.passes import inner_products, triangular_factor
from polyideal._terms.term_table import TermTable


class PanelSolutions(Sequence[Solution]):
    """A decided solution for each term of a panel. They are kept as arrays, with a row for each term.

    `coefficients` has a column for each term that is in O after the panel. Those that joined after a
    term have the coefficient 0 in its row.
    """

    def __init__(
        self, joins: np.ndarray, coefficients: np.ndarray, losses: np.ndarray, lower_bounds: np.ndarray
    ) -> None:
        self.joins, self.coefficients = joins, coefficients
        self.losses, self.lower_bounds = losses.copy(), lower_bounds.copy()
        self.leading, self.iterations = np.ones(len(joins)), np.zeros(len(joins), np.int64)
        self.counts = coefficients.shape[1] - np.cumsum(joins[::-1])[::-1]  # of the preceding terms of O

    @classmethod
    def of(cls, solutions: Sequence[Solution]) -> "PanelSolutions":
        if isinstance(solutions, PanelSolutions):
            return solutions
        joins = np.array([solution.stop_reason != VANISHES for solution in solutions])
        blank = np.zeros((len(joins), len(solutions[0].coefficients) + joins.sum()))
        stacked = cls(joins, blank, blank[:, 0], blank[:, 0])
        for row, solution in enumerate(solutions):
            stacked[row] = solution
        return stacked

    def __len__(self) -> int:
        return len(self.joins)

    def __getitem__(self, row: Any) -> Any:
        x, reason = self.coefficients[row, : self.counts[row]], CANNOT_VANISH if self.joins[row] else VANISHES
        loss, bound, leading = (
            float(self.losses[row]),
            float(self.lower_bounds[row]),
            float(self.leading[row]),
        )
        return Solution(x, loss, bound, int(self.iterations[row]), reason, leading)

    def __setitem__(self, row: int, solution: Solution) -> None:
        self.coefficients[row, : self.counts[row]] = solution.coefficients
        self.losses[row], self.lower_bounds[row] = solution.loss, solution.lower_bound
        self.leading[row], self.iterations[row] = solution.leading_coefficient, solution.iterations


@dataclass(eq=False)
class Panel:
    """The terms of O, followed by some border terms in ascending order. The points are read on demand."""

    points: Points
    table: TermTable
    known: int  # how many terms of the table are in O
    factor: Factor  # of O; whoever decides the panel replaces it by that of the larger O
    advance: Callable[[float], None]  # is told each share of a pass that is done, for the progress bar

    def __len__(self) -> int:
        return len(self.table) - self.known

    @cached_property
    def terms(self) -> list[Term]:
        """The exponents of the terms of O, and then of the border terms."""
        terms = [(0,) * len(self.points.names)]
        for parent, variable in zip(
            self.table.parents[1:].tolist(), self.table.variables[1:].tolist(), strict=True
        ):
            terms.append(raised(terms[parent], variable))
        return terms

    def matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """`A` with a column for each term of O, and `Y` with a column for each border term.

        They have few rows, on which every polynomial has the same rmse as on the points.
        """
        values = self.triangular_factor.T * np.sqrt(len(self.table))
        return values[:, : self.known], values[:, self.known :]

    @cached_property
    def triangular_factor(self) -> np.ndarray:
        """The lower triangular factor of the mean products of all the terms, by QR."""
        lower = triangular_factor(self.points, self.table, self.advance)
        if not (np.abs(lower) < MAX_VALUE).all():
            raise ValueError("The powers of the points overflow; use scale='maxabs', or a lower max_degree.")
        return lower

    def inner_products(self) -> np.ndarray:
        """The mean products of each border term (rows) with all the terms (columns)."""
        return inner_products(self.points, self.table, self.known, self.advance)

    def cholesky_factor(self, psi: float) -> np.ndarray | None:
        """As `triangular_factor`, but from inner products. Returns None if they have too few digits."""
        if psi <= GRAM_RESOLUTION:
            return None
        gram = np.zeros((len(self.table), len(self.table)))  # only the lower triangle is read
        gram[: self.known, : self.known], gram[self.known :] = self.factor.gram, self.inner_products()
        try:
            return np.linalg.cholesky(gram) if (np.abs(gram) < MAX_VALUE).all() else None
        except np.linalg.LinAlgError:
            return None

    def problems(self, solutions: Sequence[Solution]) -> Iterator[ReducedProblem]:
        """Yield each border term's problem. Its solution must be in `solutions` before the next is taken."""
        qr, inside = GrowingQR(self.triangular_factor, self.known), self.terms[: self.known]
        for row, term in enumerate(self.terms[self.known :]):
            yield qr.problem(row, (*inside, term))
            if solutions[row].stop_reason != VANISHES:
                qr.add(row)
                inside.append(term)
            self.advance(0)
        self.factor = qr.factor

    def sweep(self, psi: float) -> Sweep:
        """Fit each border term by least squares: from inner products if they have the digits, else by QR."""
        sweep = gram_sweep(self.factor, *self._first_products(), psi) if psi > GRAM_RESOLUTION else None
        return sweep or qr_sweep(self.triangular_factor, self.known, psi)

    def _first_products(self) -> tuple[np.ndarray, np.ndarray]:
        """The `products` and `values` for `gram_sweep`. Only points that fit into one chunk give values."""
        rows = self.points.summary.rows
        if self.points.distributed or rows > chunk_rows(len(self.table)):
            return self.inner_products(), np.empty((len(self), 0))
        values = self.table.values(self.points.take(slice(None)))
        products = np.zeros((len(self), len(self.table)))
        new = values[self.known :]
        with np.errstate(over="ignore", invalid="ignore"):  # the sweep looks for infinities
            products[:, : self.known] = new @ values[: self.known].T / rows
            np.fill_diagonal(products[:, self.known :], np.vecdot(new, new) / rows)
        self.advance(1)
        return products, new
