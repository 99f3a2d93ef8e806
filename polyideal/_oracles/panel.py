"""A panel: consecutive border terms of one degree, which share one pass over the points."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from polyideal._algebra.terms import Term, raised
from polyideal._data.points import Points, chunk_rows
from polyideal._oracles.factor import (
    GRAM_ERROR,
    GRAM_RESOLUTION,
    GramFactor,
    GrowingFactor,
    HouseholderFactor,
)
from polyideal._oracles.problem import MAX_VALUE, ReducedProblem
from polyideal._oracles.protocol import VANISHES, Solution, decided
from polyideal._terms.passes import inner_products, triangular_factor
from polyideal._terms.term_table import TermTable


class PanelSolutions(Sequence[Solution]):
    """A decided solution for each border term of a panel. They are kept as arrays, with a row for each term.

    `coefficients` has a column for each term that is in O after the panel. Those that joined after a
    term have the coefficient 0 in its row.
    """

    def __init__(
        self, factor: GrowingFactor, coefficients: np.ndarray, leading: np.ndarray, losses: np.ndarray
    ) -> None:
        self.factor, self.joins, self.coefficients, self.leading = factor, factor.joins, coefficients, leading
        self.losses, self.lower_bounds = losses.copy(), losses.copy()

    @classmethod
    def of(cls, panel: "Panel", solutions: Sequence[Solution]) -> Self:
        """Stack the solutions of `panel.problems`, unless they are arrays already."""
        if isinstance(solutions, cls):
            return solutions
        factor = panel.factor
        stacked = cls(factor, np.zeros((len(solutions), len(factor.inside))), *np.zeros((2, len(solutions))))
        for row, solution in enumerate(solutions):
            stacked[row] = solution
        return stacked

    def __len__(self) -> int:
        return len(self.joins)

    def __getitem__(self, row: Any) -> Any:
        x = self.coefficients[row, : self.factor.known + self.joins[:row].sum()]
        solution = Solution(
            x, self.losses[row], self.lower_bounds[row], leading_coefficient=self.leading[row]
        )
        return decided(solution, not self.joins[row])

    def __setitem__(self, row: int, solution: Solution) -> None:
        self.coefficients[row, : len(solution.coefficients)] = solution.coefficients
        self.losses[row], self.lower_bounds[row] = solution.loss, solution.lower_bound
        self.leading[row] = solution.leading_coefficient

    def sizes(self) -> np.ndarray:
        """That of each polynomial, as `ReducedProblem.size` defines it."""
        norms, factor = self.factor.norms, self.factor
        return self.leading * norms[factor.known :] + np.abs(self.coefficients) @ norms[factor.inside]


@dataclass(eq=False)
class Panel:
    """The terms of O, followed by some border terms in ascending order. The points are read on demand."""

    points: Points
    table: TermTable
    lower: np.ndarray  # the triangular factor of O
    advance: Callable[[float], None]  # is told each share of a pass that is done, for the progress bar
    factor: GrowingFactor = field(init=False)  # as `problems` has grown it

    def __len__(self) -> int:
        return len(self.table) - len(self.lower)

    @cached_property
    def terms(self) -> list[Term]:
        """The exponents of the terms of O, and then of the border terms."""
        terms = [(0,) * len(self.points.names)]
        for parent, variable in np.c_[self.table.parents, self.table.variables][1:].tolist():
            terms.append(raised(terms[parent], variable))
        return terms

    def matrices(self) -> list[np.ndarray]:
        """`A` with a column for each term of O, and `Y` with a column for each border term.

        They have few rows, on which every polynomial has the same rmse as on the points.
        """
        return np.hsplit(self._triangular_factor.T * np.sqrt(len(self.table)), [len(self.lower)])

    def problems(self, solutions: Sequence[Solution]) -> Iterator[ReducedProblem]:
        """Yield each border term's problem. Its solution must be in `solutions` before the next is taken."""
        self.factor = HouseholderFactor(self._triangular_factor, len(self.lower))
        for row, term in enumerate(range(len(self.lower), len(self.table))):
            yield self.factor.problem(term, self.terms)
            if solutions[row].stop_reason != VANISHES:
                self.factor.add(term)
            self.advance(0)

    def sweep(self, decide: Callable[[GrowingFactor], Any], psi: float) -> Any:
        """The `PanelSolutions` of `decide`: from inner products if they have the digits, and else by QR.

        They have them if they give each loss to six digits, and on the right side of psi.
        """
        with np.errstate(all="ignore"):
            factor = self._gram_factor() if psi > GRAM_RESOLUTION else None
            if factor and factor.norms.max() < MAX_VALUE and (solutions := decide(factor)):
                losses, sizes = solutions.losses, solutions.sizes()
                is_decided = np.abs(losses**2 - psi**2) > GRAM_ERROR * sizes**2
                if (is_decided & (losses >= GRAM_RESOLUTION * sizes)).all():
                    return solutions
        return decide(HouseholderFactor(self._triangular_factor, len(self.lower)))

    @cached_property
    def _triangular_factor(self) -> np.ndarray:
        lower = triangular_factor(self.points, self.table, self.advance)
        if not (np.abs(lower) < MAX_VALUE).all():
            raise ValueError("The powers of the points overflow; use scale='maxabs', or a lower max_degree.")
        return lower

    def _gram_factor(self) -> GramFactor:
        """Of points that fit into one chunk, only the products that are asked for are computed."""
        rows, known = self.points.summary.rows, len(self.lower)
        if self.points.distributed or rows > chunk_rows(len(self.table)):
            products, own = np.hsplit(inner_products(self.points, self.table, known, self.advance), [known])
            return GramFactor(self.lower, products.T, own.diagonal(), lambda term: own[term, term:])
        values = self.table.values(self.points.take(slice(None)))
        new = values[known:]
        self.advance(1)
        products, squares = values[:known] @ new.T / rows, np.vecdot(new, new) / rows
        return GramFactor(self.lower, products, squares, lambda term: new[term:] @ new[term] / rows)
