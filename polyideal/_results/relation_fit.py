"""The result of `fit_relation`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.notation import TEXT, Notation
from polyideal._algebra.printing import count_of, format_number
from polyideal._algebra.symbolic import symbols
from polyideal._data.columns import Columns
from polyideal._data.points import Points
from polyideal._data.table import read_table
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.projection import signed_distances_to
from polyideal._results import files
from polyideal._results.base import Result
from polyideal._terms.parametric import ParametricEquation

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class RelationFit(Result):
    """An equation of known form with its fitted parameters.

    Attributes:
        notes: The reasons to doubt the fit, as sentences. There are none if it is good.
    """

    _kind = "fitted relation"
    _noun = "line"

    _columns: Columns
    _used: tuple[int, ...]  # the positions of the equation's columns
    _form: ParametricEquation
    _estimate: Estimate  # its terms are the parameters' names
    _undetermined: tuple[bool, ...]  # for each parameter, whether other values fit equally well
    _scale: np.ndarray  # the spread of each of the equation's columns
    _distance: float  # the root mean square, over the rows that were fitted
    _counts: tuple[int, ...]  # the table's rows, the complete ones that were seen, and those fitted
    notes: tuple[str, ...]

    @property
    def parameters(self) -> dict[str, float]:
        """The fitted values, by name."""
        return dict(zip(self._estimate.terms, self._estimate.coefficients.tolist(), strict=True))

    @property
    def standard_errors(self) -> dict[str, float]:
        """By name. The error is infinite for a parameter that the data cannot determine."""
        errors = np.where(self._undetermined, np.inf, self._estimate.standard_errors)
        return dict(zip(self._estimate.terms, errors.tolist(), strict=True))

    @property
    def doubtful(self) -> bool:
        """Whether there are `notes`."""
        return bool(self.notes)

    @cached_property
    def expression(self) -> sympy.Expr:
        """The equation with the fitted values in it, as an expression in the columns that is about zero."""
        values = dict(zip(symbols(self._estimate.terms), self.parameters.values(), strict=True))
        return expressions.to_sympy(self._form.expression, self._names).subs(values)

    def distances(self, X: Any) -> Any:
        """Each row's signed orthogonal distance in the user's units; NaN where a cell is missing."""
        return self._points(X).map(self._distances, 1)[:, 0]

    def plot(self, X: Any, ax: Axes | None = None) -> Axes:
        """Draw the curve or surface over the points; in other than 2 or 3 columns, the rows' distances."""
        from polyideal._plots.laws import plot_row_distances
        from polyideal._plots.zero_sets import draw_zero_sets, drawn_rows

        points, label = self._points(X), self._equation(0, TEXT, most=None)
        if len(self._used) not in (2, 3):
            return plot_row_distances(self._distances(drawn_rows(points))[:, 0], label, ax)
        system = self._form.with_parameters(self._estimate.coefficients)
        return draw_zero_sets(lambda grid: system(grid)[0], points, [label], ax)

    @property
    def _names(self) -> list[str]:
        """Those of the expression's variables."""
        return [*(self._columns.names[column] for column in self._used), *self._estimate.terms]

    def _points(self, X: Any) -> Points:
        """The equation's columns. An array may hold these alone, or all the columns that were fitted."""
        if not hasattr(X, "columns") and np.shape(X)[1:] == (len(self._used),):
            return read_table(X, self._names[: len(self._used)]).points
        table = read_table(X, like=self._columns)
        for column in sorted(set(self._used) & set(table.absent)):
            raise ValueError(f"The column {self._columns.names[column]!r} is missing.")
        return table.points.select(self._used)

    def _distances(self, block: np.ndarray) -> np.ndarray:
        system = self._form.with_parameters(self._estimate.coefficients)
        return signed_distances_to(system, block, self._scale)[:, None]

    def _heading(self) -> str:
        return (
            f"{count_of(len(self._undetermined), 'parameter')} fitted to {count_of(self._counts[2], 'row')}"
        )

    def _count(self) -> int:
        return 1 + len(self._undetermined)

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        if not index:
            left = format_expression(self._form.expression, self._names, notation)
            return f"{left} {notation.approximately} 0"
        name = self._estimate.terms[index - 1]
        value, error = self.parameters[name], self.standard_errors[name]
        # The value is written to the second digit of its error.
        ratio = abs(value) / error if error else math.inf
        digits = 4 if math.isinf(error) else int(np.clip(np.log10(ratio + 1) + 2.5, 2, 12))
        number = (notation.minus if value < 0 else "") + format_number(abs(value), digits, notation)
        if math.isinf(error):
            return f"{notation.name(name)} = {number}{notation.words(' (not determined)')}"
        return f"{notation.name(name)} = {number} {notation.plus_minus} {format_number(error, 2, notation)}"

    def _remarks(self) -> Sequence[str]:
        rows, seen, fitted = self._counts
        lines = [f"Distance to the rows: {format_number(self._distance, 2)}."]
        if seen < rows:
            lines.append(
                f"Not used: {count_of(rows - seen, 'row')} with a missing cell, or outside the sample."
            )
        if fitted < seen:
            lines.append(f"Set aside as stray: {seen - fitted:,} of {count_of(seen, 'row')}.")
        return [*lines, *(f"Doubtful: {note}." for note in self.notes)]

    def _to_document(self) -> dict[str, Any]:
        return {
            **files.dump_columns(self._columns),
            "used": self._used,
            "equation": expressions.to_json(self._form.expression),
            "parameters": self._estimate.terms,
            "estimate": self._estimate.matrix.tolist(),
            "undetermined": self._undetermined,
            "scale": self._scale.tolist(),
            "distance": self._distance,
            "rows": self._counts,
            "notes": self.notes,
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        columns, count = files.read_columns(document), len(document["parameters"])
        used = files.read_integers(document["used"], len(columns.names), len(document["used"])).tolist()
        names = Columns.of(count, document["parameters"]).names
        matrix = files.read_floats(document["estimate"], count, max(len(document["estimate"][0]), 1))
        if len(document["undetermined"]) != count or not used:
            raise ValueError("the parameters do not match the equation")
        return cls(
            _columns=columns,
            _used=tuple(used),
            _form=ParametricEquation(
                expressions.from_json(document["equation"], len(used) + count), len(used)
            ),
            _estimate=Estimate.of_matrix(names, matrix),
            _undetermined=tuple(map(bool, document["undetermined"])),
            _scale=files.read_floats(document["scale"], len(used)),
            _distance=float(files.read_floats(document["distance"])),
            _counts=tuple(files.read_integers(document["rows"], 2**53, 3).tolist()),
            notes=tuple(map(str, document["notes"])),
        )
