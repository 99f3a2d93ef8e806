"""The result of `fit_relation`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.notation import TEXT, UNICODE, Notation
from polyideal._algebra.printing import count_of, format_number
from polyideal._algebra.symbolic import symbols
from polyideal._data.table import Table, read_table
from polyideal._fitting.constants import GroupConstants
from polyideal._fitting.orthogonal import distances_to
from polyideal._results import files
from polyideal._results.curve import Predicting, dump_constants, read_constants
from polyideal._terms.parametric import ParametricEquation, ParametricForm

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes

_GIVEN_DIGITS = 15  # of a number that the user wrote


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RelationFit(Predicting):
    """An equation of known form with its fitted parameters.

    Attributes:
        doubts: The reasons to doubt the fit, as sentences. There are none if it is good.
        chi_square: The sum of the squared residuals in units of the given noise; None without that.
    """

    _kind = "fitted relation"

    _used: tuple[int, ...]  # the positions of the equation's columns
    _written: ParametricEquation
    _scale: np.ndarray  # the spread of each of the equation's columns
    _counts: tuple[int, ...]  # the table's rows, the complete ones that were seen, and those fitted
    _summary: tuple[str, ...]  # sentences on the method, the residuals and the data

    @property
    def parameters(self) -> dict[str, Any]:
        """The fitted values, by name. One that differs between groups is a dict by label."""
        return self._constants.by_name(self._constants.values)

    @property
    def notes(self) -> tuple[str, ...]:
        """The same as `doubts`."""
        return self.doubts

    @cached_property
    def expression(self) -> sympy.Expr:
        """The left side minus the right one, with the fitted values of the shared parameters in it."""
        values = {name: value for name, value in self.parameters.items() if not isinstance(value, dict)}
        known = dict(zip(symbols(list(values)), values.values(), strict=True))
        return expressions.to_sympy(self._written.form.expression, self._names).subs(known)

    def distances(self, X: Any, *, by: Any = None) -> Any:
        """Each row's signed orthogonal distance in the user's units; NaN where a cell is missing."""
        table, constants = self._complete_table(X), self._constants
        if len(constants.labels) == 1:
            return table.points.map(lambda block: self._distances(block, constants.values)[:, None], 1)[:, 0]
        points, groups = self._located(table, by)
        return np.where(groups < 0, np.nan, self._distances(points, constants.values[groups]))

    def plot(self, X: Any, ax: Axes | None = None, *, by: Any = None, noise: Any = None) -> Axes:
        """Draw the fit over the rows.

        An equation with one column alone on a side gets its curves, 95% confidence bands and residuals, with
        error bars from `noise` or from the fit's column of errors. Any other gets its curve or surface, or
        with groups or in other than 2 or 3 columns, the rows' distances.
        """
        from polyideal._plots.laws import plot_row_distances
        from polyideal._plots.zero_sets import draw_zero_sets, drawn_rows

        points, label = self._complete_table(X).points, self._statement(UNICODE)
        if curve := self._written.explicit:
            target = expressions.evaluate(curve.side, points.take(np.arange(points.summary.rows)))
            return self._plot(X, target, self._side(curve.side, UNICODE), by, noise, ax)
        form, values = self._written.form, self._constants.values
        if len(values) > 1:
            return plot_row_distances(self.distances(X, by=by), label, ax)
        if len(self._used) not in (2, 3):
            return plot_row_distances(self._distances(drawn_rows(points), values), label, ax)
        return draw_zero_sets(lambda grid: form.with_parameters(values[0])(grid)[0], points, [label], ax)

    @property
    def _form(self) -> ParametricForm:
        if not (solved := self._written.solved):
            raise ValueError(
                "The equation is implicit, so it predicts no column; fit it as sympy.Eq(column, ...), "
                "or use distances()."
            )
        return solved.form

    @property
    def _names(self) -> list[str]:
        return [*(self._columns.names[column] for column in self._used), *self._constants.names]

    def _table(self, X: Any) -> Table:
        """The equation's columns. An array holds all fitted columns, these, or these but the target."""
        solved, count = self._written.solved, len(self._used)
        if not hasattr(X, "columns") and getattr(X, "name", None) not in self._columns.names and np.ndim(X):
            width = 1 if np.ndim(X) == 1 else np.shape(X)[-1]
            if solved and width == count - 1:
                X = np.insert(np.asarray(X, dtype=float).reshape(-1, width), solved.target, np.nan, axis=1)
            if width == count or solved and width == count - 1:
                return read_table(X, like=self._columns.select(self._used))
        table = read_table(X, like=self._columns)
        return replace(
            table, points=table.points.select(self._used), places=[table.places[i] for i in self._used]
        )

    def _whole_table(self, X: Any) -> Table:
        """An array or a frame with all the fitted columns takes the names that they were fitted under."""
        labels = self._columns.labels
        if hasattr(X, "columns"):
            is_whole = labels and set(labels) <= set(map(str, getattr(X, "column_names", X.columns)))
        else:
            is_whole = np.shape(X)[1:] == (len(self._columns.names),)
        return read_table(X, like=self._columns if is_whole else None, codes=False)

    def _complete_table(self, X: Any) -> Table:
        table = self._table(X)
        for place in table.absent:
            raise ValueError(f"The column {self._names[place]!r} is missing.")
        return table

    def _distances(self, X: np.ndarray, values: np.ndarray) -> np.ndarray:
        X = np.asarray(X, dtype=float)
        return distances_to(self._written.form, X, values, np.ones(X.shape[1]), self._scale).values

    def _heading(self) -> str:
        constants, rows = self._constants, count_of(self._counts[2], "row")
        groups = f" in {count_of(len(constants.labels), 'group')}" if constants.labels != (None,) else ""
        by = f" by {TEXT.name(self._by)}" if self._by else ""
        return f"{count_of(len(constants.listed[0]), 'parameter')} fitted to {rows}{groups}{by}"

    def _statement(self, notation: Notation) -> str:
        left, right = (self._side(side, notation) for side in (self._written.left, self._written.right))
        return f"{left} {notation.approximately} {right}"

    def _side(self, side: expressions.Sum, notation: Notation) -> str:
        return format_expression(side, self._names, notation, _GIVEN_DIGITS)

    def _remarks(self) -> Sequence[str]:
        (rows, seen, fitted), lines = self._counts, list(self._summary)
        if seen < rows:
            lines.append(
                f"Not used: {count_of(rows - seen, 'row')} with a missing cell, or outside the sample."
            )
        if fitted < seen:
            lines.append(f"Set aside as stray: {seen - fitted:,} of {count_of(seen, 'row')}.")
        return [*lines, *(f"Doubtful: {doubt}" for doubt in self.doubts)]

    def _to_document(self) -> dict[str, Any]:
        return {
            **super()._to_document(),
            "used": self._used,
            "sides": [expressions.to_json(side) for side in (self._written.left, self._written.right)],
            "scale": self._scale.tolist(),
            "rows": self._counts,
            "summary": self._summary,
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        document = _from_version_2(document) if "sides" not in document else document
        columns, constants = files.read_columns(document), read_constants(document["constants"])
        used = files.read_integers(document["used"], len(columns.names), len(document["used"])).tolist()
        if not used:
            raise ValueError("the equation uses no column")
        left, right = (
            expressions.from_json(side, len(used) + len(constants.names)) for side in document["sides"]
        )
        return cls(
            **cls._read_fields(document, len(used)),
            _used=tuple(used),
            _written=ParametricEquation(left, right, len(used), len(constants.names)),
            _constants=constants,
            _scale=files.read_floats(document["scale"], len(used)),
            _counts=tuple(files.read_integers(document["rows"], 2**53, 3).tolist()),
            _summary=tuple(map(str, document["summary"])),
        )


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Its distance stands in for the noise."""
    names, distance = document["parameters"], float(files.read_floats(document["distance"]))
    matrix = files.read_floats(document["estimate"], len(names), max(len(document["estimate"][0]), 1))
    freedom = max(document["rows"][2] - len(names), 1)
    constants = GroupConstants.of_one_group(names, matrix[:, 0], matrix[:, 1:], freedom)
    return {
        **document,
        "sides": [document["equation"], []],
        "constants": dump_constants(constants) | {"undetermined": [document["undetermined"]]},
        "noise": [distance, 0],
        "summary": [f"Distance to the rows: {format_number(distance, 2)}."],
        "doubts": document["notes"],
    }
