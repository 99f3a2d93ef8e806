"""The result of `find_formula`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expression_printing import factored, format_expression
from polyideal._algebra.expressions import Sum
from polyideal._algebra.notation import Notation, printable
from polyideal._algebra.printing import DIGITS, count_of, format_number
from polyideal._checks import check_integer
from polyideal._data.columns import Columns
from polyideal._data.table import read_table
from polyideal._fitting.exact_constants import with_exact_constants
from polyideal._results import files
from polyideal._results.base import Result
from polyideal._results.formula_alternatives import Alternatives

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes

_MAX_DIGITS = 8  # of a printed constant


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Formula(Result):
    """One column of a table in terms of the others.

    Attributes:
        rmse: The root mean square of the errors on the rows that were fitted, in the target's units.
    """

    _kind: ClassVar[str] = "formula"
    rmse: float
    _columns: Columns  # without the target
    _target: str
    _target_place: int | None  # where the target stood among the columns, if it was one of them
    _tree: Sum
    _error_factor: np.ndarray  # times its transpose, the covariance of the tree's constants
    _rows: int
    _noise: tuple[float, float]  # additive and relative; both are 0 if the fit is exact to rounding
    _explains: bool
    _doubts: tuple[str, ...] = ()
    _notes: tuple[str, ...] = ()
    _alternatives: tuple[Formula, ...] = ()

    @property
    def expression(self) -> sympy.Expr:
        """Fitted constants are Floats; whole and simple exponents are exact."""
        return expressions.to_sympy(self._tree, self._columns.names)

    @property
    def doubtful(self) -> bool:
        """Whether the formula is only an approximation, or may be wrong for a reason given in `notes`."""
        return bool(self._doubts)

    @property
    def notes(self) -> tuple[str, ...]:
        """The reasons for doubt, and then what was left out of the fit."""
        return (*self._doubts, *self._notes)

    @property
    def alternatives(self) -> Alternatives:
        """Other formulas that trade length for error, the likeliest first."""
        return Alternatives(self, self._alternatives)

    @property
    def standard_errors(self) -> dict[float, float]:
        """The standard error of each fitted constant, by the constant's value."""
        errors = np.hypot.reduce(self._error_factor, axis=1, initial=0.0)
        return dict(zip(expressions.constants(self._tree), errors.tolist(), strict=True))

    def predict(self, X: Any) -> Any:
        """The value for each row: NaN where the formula is undefined, or a cell that it needs is missing.

        Columns are matched by name, or else by position. A table needs only those that the formula uses.
        """
        if (
            self._target_place is not None
            and isinstance(X, np.ndarray)
            and X.shape[1:] == (len(self._columns.names) + 1,)
        ):
            X = np.delete(X, self._target_place, axis=1)
        table = read_table(X, like=self._columns)
        for column in set(table.absent) & set(expressions.variables(self._tree)):
            raise ValueError(
                f"The column {self._columns.names[column]!r} is missing, and the formula needs it."
            )
        return table.points.map(partial(_values, self._tree), 1)[:, 0]

    def rationalize(self) -> Self:
        """A copy with fractions and multiples of π for the constants whose errors rule out coincidence."""
        tree, factor = with_exact_constants(self._tree, self._error_factor)
        return replace(self, _tree=factored(tree), _error_factor=factor)

    def plot(self, X: Any, y: Any = None, ax: Axes | None = None) -> Axes:
        """Draw the target against the formula's one column, or against the formula if it has several.

        `y` holds the target's values. It may be left out if the target is a column of `X`.
        """
        from polyideal._plots.formulas import plot_formula

        if y is None or isinstance(y, str):
            if self._target_place is None and y is None:
                raise TypeError("Give the target's values as y, since it was no column of the table.")
            named = read_table(X, None if hasattr(X, "columns") else self._names_with_target())
            if (name := y or self._target) not in named.columns.names:
                raise ValueError(f"There is no column {name!r}; give the target's values as y.")
            y = named.points.select([named.columns.names.index(name)]).map(np.asarray, 1)
            X = X if hasattr(X, "columns") else np.delete(X, named.columns.names.index(name), axis=1)
        points = np.asarray(
            read_table(X, like=self._columns).points.map(np.asarray, len(self._columns.names))
        )
        target = np.asarray(read_table(y).points.map(np.asarray, 1))[:, 0]
        return plot_formula(
            self._tree, points, target, (*self._columns.names, self._target), self._text_of_equation(), ax
        )

    def _names_with_target(self) -> list[str]:
        names = list(self._columns.names)
        names.insert(self._target_place or 0, self._target)
        return names

    def _text_of_equation(self) -> str:
        return self._equation(0, Notation(), most=None)

    def _heading(self) -> str:
        additive, relative = self._noise
        parts = [format_number(additive, 2)] * bool(additive) + [
            f"{format_number(100 * relative, 2)}%"
        ] * bool(relative)
        if not parts:
            quality = "exact to rounding"
        elif self._explains:
            quality = f"explains them down to noise of {' and '.join(parts)}"
        else:
            quality = f"an approximation, with errors of {' and '.join(parts)}"
        if parts and not expressions.variables(self._tree):
            return f"No formula for {printable(self._target)} from {count_of(self._rows, 'row')}"
        kind = "Doubtful formula" if self.doubtful else "Formula"
        return f"{kind} for {printable(self._target)} from {count_of(self._rows, 'row')}: {quality}"

    def _count(self) -> int:
        return 1

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        sign = notation.approximately if any(self._noise) else "="
        return f"{notation.name(self._target)} {sign} {self._right_side(notation)}"

    def _right_side(self, notation: Notation) -> str:
        return format_expression(self._tree, self._columns.names, notation, self._digits())

    def _digits(self) -> int:
        """Enough for the printed constants to fit as well as the true ones, where their errors cancel."""
        if not any(self._noise) or not self._error_factor.size:
            return DIGITS
        # The error of a constant when all the others are known is what its rounding must stay below.
        sizes = np.abs(expressions.constants(self._tree))[:, None] + 1e-300
        precision = np.linalg.norm(np.linalg.pinv(self._error_factor / sizes), axis=0).max() / np.sqrt(
            self._rows
        )
        return int(np.clip(np.ceil(np.log10(precision + 1) + 1), DIGITS, _MAX_DIGITS))

    def _remarks(self) -> Sequence[str]:
        return [printable(note) for note in self.notes]

    def _to_document(self) -> dict[str, Any]:
        return {
            **files.dump_columns(self._columns),
            "target": self._target,
            "target_place": self._target_place,
            "points": self._rows,
            **self._own_fields(),
            "alternatives": [other._own_fields() for other in self._alternatives],
        }

    def _own_fields(self) -> dict[str, Any]:
        """Those that differ between a formula and its alternatives."""
        return {
            "expression": expressions.to_json(self._tree),
            "error_factor": self._error_factor.tolist(),
            "rmse": self.rmse,
            "noise": self._noise,
            "explains": self._explains,
            "doubts": self._doubts,
            "notes": self._notes,
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        columns, place = files.read_columns(document), document["target_place"]

        def read(fields: dict[str, Any]) -> Any:
            tree, factor = (
                expressions.from_json(fields["expression"], len(columns.names)),
                fields["error_factor"],
            )
            additive, relative = files.read_floats(fields["noise"], 2).tolist()
            return cls(
                rmse=float(files.read_floats(fields["rmse"])),
                _columns=columns,
                _target=str(document["target"]),
                _target_place=None
                if place is None
                else int(files.read_integers(place, len(columns.names) + 1)),
                _tree=tree,
                _error_factor=files.read_floats(
                    factor, len(expressions.constants(tree)), len(factor[0]) if factor else 0
                ),
                _rows=check_integer("points", document["points"]),
                _noise=(additive, relative),
                _explains=bool(fields["explains"]),
                _doubts=tuple(map(str, fields["doubts"])),
                _notes=tuple(map(str, fields["notes"])),
            )

        return replace(read(document), _alternatives=tuple(map(read, document["alternatives"])))


def _values(tree: Sum, chunk: np.ndarray) -> np.ndarray:
    return expressions.evaluate(tree, np.asarray(chunk, dtype=np.float64))[:, None]
