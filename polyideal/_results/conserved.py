"""The quantities that a set of trajectories conserves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.notation import TEXT, Notation
from polyideal._algebra.printing import count_of, format_number
from polyideal._data.columns import Columns
from polyideal._data.table import read_table
from polyideal._data.trajectories import is_several
from polyideal._fitting.estimate import Estimate
from polyideal._results import files
from polyideal._results.findings import Findings

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes


def change_along(values: np.ndarray) -> float:
    """The mean of the last quarter of the finite values, less that of the first."""
    values = values[np.isfinite(values)]
    quarter = max(len(values) // 4, 1)
    return float(values[-quarter:].mean() - values[:quarter].mean())


def _bare_terms(quantity: expressions.Sum) -> list[expressions.Sum]:
    return [expressions.sum_of(term._replace(coefficient=1)) for term in quantity.terms]


@dataclass(frozen=True, eq=False, repr=False)
class ConservedQuantities(Findings):
    """The quantities that `conserved_quantities` found. Any function of them is conserved too.

    Attributes:
        values: The (trajectories, quantities) mean of each quantity on each trajectory.
        drift: In the same shape, its mean on the trajectory's last quarter less that on the first.
        doubts: The reasons to doubt the answer, as sentences. There are none if it is good.
    """

    _kind = "conserved quantities"
    _columns: Columns
    _expressions: tuple[expressions.Sum, ...]
    _error_factors: tuple[np.ndarray, ...]  # for each quantity, of the coefficients after its first
    values: np.ndarray
    drift: np.ndarray

    @cached_property
    def expressions(self) -> tuple[sympy.Expr, ...]:
        """The quantities in `variables`, in the user's units. One coefficient of each is exactly 1."""
        return tuple(expressions.to_sympy(each, self._columns.names) for each in self._expressions)

    @property
    def standard_errors(self) -> tuple[dict[sympy.Expr, float], ...]:
        """For each quantity, the error of each term's coefficient, if its terms are right."""
        symbolic = partial(expressions.to_sympy, names=self._columns.names)
        terms = (map(symbolic, _bare_terms(each)) for each in self._expressions)
        errors = ([0.0, *each.standard_errors.tolist()] for each in self._estimates.values())
        return tuple(map(dict, map(zip, terms, errors)))

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        estimates = {}
        for number, (each, factor) in enumerate(zip(self._expressions, self._error_factors, strict=True), 1):
            names = tuple(format_expression(term, self._columns.names) for term in _bare_terms(each)[1:])
            estimates[f"Q{number}"] = Estimate(names, np.array(expressions.constants(each)), factor)
        return estimates

    def evaluate(self, X: Any) -> np.ndarray:
        """The (rows, quantities) values at the states `X`, with NaN where a needed cell is missing."""
        table = read_table(X, like=self._columns)
        for position in table.absent:
            raise ValueError(f"The column {self._columns.names[position]!r} is missing.")

        def values(rows: np.ndarray) -> np.ndarray:
            return np.c_[rows[:, :0], *(expressions.evaluate(each, rows) for each in self._expressions)]

        return table.points.map(values, len(self._expressions))

    def plot(self, trajectories: Any = None, ax: Sequence[Axes] | None = None) -> list[Axes]:
        """Draw each quantity along `trajectories`, or without them its `values` and `drift`."""
        from polyideal._plots.conserved import plot_quantities

        if not self._expressions:
            raise ValueError("There is no conserved quantity to plot.")
        runs = [] if trajectories is None else trajectories if is_several(trajectories, 1) else [trajectories]
        titles = self._equations(TEXT, shorten=False)
        return plot_quantities(list(map(self.evaluate, runs)), self.values, self.drift, titles, ax)

    def _heading(self) -> str:
        def counted(count: int, stem: str) -> str:
            return f"{count:,} {stem}{'y' if count == 1 else 'ies'}"

        what = counted(self._count(), "conserved quantit") if self._expressions else "No conserved quantity"
        return f"{what} in {counted(len(self.values), 'trajector')} ({count_of(self._samples, 'sample')})"

    def _count(self) -> int:
        return len(self._expressions)

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        right = format_expression(self._expressions[index], self._columns.names, notation, self._digits)
        return f"{notation.name(f'Q{index + 1}')} = {right}"

    def _remarks(self) -> Sequence[str]:
        lines = []
        for number, (values, drift) in enumerate(zip(self.values.T, self.drift.T, strict=True), 1):
            low, high = (format_number(value, self._digits) for value in (values.min(), values.max()))
            span = f"is {low}" if low == high else f"ranges from {low} to {high}"
            # A drift below the last printed digit of the values would show only rounding error.
            largest = float(np.abs(drift).max())
            visible = largest > 10.0**-self._digits * np.abs(values).max()
            change = f"drifts by up to {format_number(largest, 2)} along a trajectory"
            lines.append(f"Q{number} {span}, and {change if visible else 'does not drift'}.")
        return [*lines, *self._error_remarks(), *self._reports, *self.doubts]

    def _to_document(self) -> dict[str, Any]:
        return {
            "states": files.dump_columns(self._columns),
            "expressions": list(map(expressions.to_json, self._expressions)),
            "error_factors": [factor.tolist() for factor in self._error_factors],
            "values": self.values.tolist(),
            "drift": self.drift.tolist(),
            **super()._to_document(),
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        columns = files.read_columns(document["states"])
        sums = tuple(expressions.from_json(each, len(columns.names)) for each in document["expressions"])
        if "errors" in document:  # version 2 kept the standard errors without their correlations
            document = document | {"error_factors": [np.diag(errors[1:]) for errors in document["errors"]]}
        pairs = zip(document["error_factors"], (len(each.terms) - 1 for each in sums), strict=True)
        factors = tuple(files.read_floats(own, count, count) for own, count in pairs)
        shape = len(document["values"]), len(sums)
        values, drift = (files.read_floats(document[key], *shape) for key in ("values", "drift"))
        if not len(values):
            raise ValueError("it has no trajectories")
        return cls(columns, sums, factors, values, drift, **cls._read_fields(document))
