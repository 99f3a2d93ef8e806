"""What one law can do: be solved for a column, be evaluated with its tolerance, and be drawn."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from polyideal._algebra.notation import TEXT
from polyideal._algebra.printing import format_polynomial
from polyideal._algebra.rewriting import branches
from polyideal._algebra.solved_form import format_solved
from polyideal._algebra.symbolic import symbols, to_poly
from polyideal._data.table import Table, read_table
from polyideal._repair.equations import NoisyEquation
from polyideal._repair.screening import screen
from polyideal._terms.polynomials import Polynomials
from polyideal._terms.term_table import term_matrix

_DRAWN_BREAKS = 2000


class LawMethods:
    """A part of `Law`, whose fields these are."""

    _fitted: Any
    _scaling: Any
    _columns: Any
    _error: Any
    _subject: Any
    _digits: Any

    def solve_for(self: Any, column: Any) -> tuple[Any, ...]:
        """SymPy expressions for a column, which is given by name or symbol: one for each branch."""
        if str(column) not in self.columns:
            raise ValueError(f"The law has no column {str(column)!r}; it uses {', '.join(self.columns)}.")
        printed = self._rounded
        polynomial = to_poly(printed.coefficients, self._columns.names, exact=None not in printed.rationals)
        return branches(polynomial, symbols([str(column)])[0])

    def plot(self, X: Any, ax: Any = None) -> np.ndarray:
        """Draw one side of the law against the other, and the residuals, with the breaking rows marked.

        `ax` is a pair of axes, or one axes for the first picture alone.
        """
        from polyideal._plots.laws import plot_sides

        return plot_sides([self._sides(read_table(X, like=self._columns))], ax)[0]

    @cached_property
    def _equation(self) -> NoisyEquation:
        own, scaled = self._fitted.positions, self._fitted.scaled
        size = np.abs(scaled.coefficients[np.any(scaled.terms, axis=1)]).max()  # so that no square overflows
        polynomial, uncertainty = (
            Polynomials.of(scaled.terms, rows / size, self._scaling).on_columns(own)
            for rows in (scaled.coefficients[None], scaled.error_factor.T)
        )
        # Dividing g by its slope in the subject gives the subject's miss only if g is linear in it.
        linear = self._subject is not None and max(term[self._subject] for term in scaled.terms) == 1
        subject = own.index(self._subject) if linear else None
        return NoisyEquation(np.array(own), polynomial, uncertainty, self._error.select(own), subject)

    def _sides(self: Any, table: Table) -> Any:
        """The law's two sides on a sample of the rows that hold, and on the rows that break it."""
        from polyideal._plots.laws import Sides
        from polyideal._plots.zero_sets import drawn_rows

        names, equation, printed = self._columns.names, self._equation, self._rounded.coefficients
        breaking = screen([equation], table.points).cells[:_DRAWN_BREAKS, equation.columns]
        sample, seen = drawn_rows(table.points.select(equation.columns.tolist())), set(map(bytes, breaking))
        cells = np.vstack([sample[[bytes(row) not in seen for row in sample]], breaking])
        broken = np.arange(len(cells)) >= len(cells) - len(breaking)
        exponents = np.array(list(printed))
        values = term_matrix(cells, exponents[:, equation.columns].tolist()) * np.array(
            list(printed.values()), float
        )
        if self._subject is None:
            # The left side has the terms with positive coefficients, unless that leaves the right side empty.
            left = np.array([value > 0 for value in printed.values()])
            left[0] &= not left.all() or len(left) == 1
            parts = [
                {
                    term: sign * printed[term]
                    for term, on_left in zip(printed, left, strict=True)
                    if on_left == (sign > 0)
                }
                for sign in (1, -1)
            ]
            labels = [format_polynomial(part, names, most=6) for part in parts]
            return Sides(
                labels[0], labels[1], values[:, left].sum(axis=1), -values[:, ~left].sum(axis=1), broken
            )
        powers, place = exponents[:, self._subject], equation.columns.tolist().index(self._subject)
        subject, cells[:, place] = cells[:, place] ** powers.max(), 1
        factor = term_matrix(cells, exponents[powers > 0][:, equation.columns].tolist())
        with np.errstate(all="ignore"):
            right = -values[:, powers == 0].sum(axis=1) / (
                factor @ np.array(list(printed.values()), float)[powers > 0]
            )
        labels = list(format_solved(printed, self._subject, names, self._digits, TEXT))
        return Sides(labels[0], labels[1], subject, right, broken)
