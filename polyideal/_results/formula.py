"""The result of `find_formula`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expression_printing import factored, format_expression
from polyideal._algebra.expressions import Sum
from polyideal._algebra.notation import Notation, printable
from polyideal._algebra.printing import DIGITS, count_of, format_number
from polyideal._algebra.symbolic import symbols
from polyideal._checks import check_integer
from polyideal._data.columns import Columns
from polyideal._data.table import Table, read_table
from polyideal._evidence.residuals import TINY
from polyideal._fitting.constants import GroupConstants
from polyideal._fitting.exact_constants import with_exact_constants
from polyideal._results import files
from polyideal._results.curve import Predicting, read_constants
from polyideal._results.formula_alternatives import Alternatives
from polyideal._terms.parametric import ParametricForm

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes

_MAX_DIGITS = 8  # of a printed constant


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Formula(Predicting):
    """One column of a table in terms of the others.

    Attributes:
        rmse: The root mean square of the errors on the rows that were fitted, in the target's units.
        doubts: The reasons to doubt the formula, as sentences.
        chi_square: The sum of the squared residuals in units of the given noise; None without that.
        usual_form: The name of the formula's form, such as "logistic", or None if it is no usual one.
    """

    _kind = "formula"

    rmse: float
    usual_form: str | None
    _target: str  # which is not among `_columns`
    _target_place: int | None  # where the target stood among the columns, if it was one of them
    _tree: Sum  # its constants are `_constants`, in their order
    _points: int
    _explains: bool
    _notes: tuple[str, ...] = ()
    _alternatives: tuple[Formula, ...] = ()

    @property
    def expression(self) -> sympy.Expr:
        """Fitted constants are Floats, or symbols if they differ between groups."""
        if not self._is_grouped:
            return expressions.to_sympy(self._tree, self._columns.names)
        constants = self._constants
        values = zip(symbols(constants.names), constants.values[0].tolist(), constants.shared, strict=True)
        whole = expressions.to_sympy(self._form.expression, self._names)
        return whole.subs({symbol: value for symbol, value, is_shared in values if is_shared})

    @property
    def notes(self) -> tuple[str, ...]:
        """The reasons for doubt, and then what was left out of the fit."""
        return (*self.doubts, *self._notes)

    @property
    def alternatives(self) -> Alternatives:
        """Close rivals, then usual forms that fit well, shorter formulas and longer ones."""
        return Alternatives(self, self._alternatives)

    def rationalize(self) -> Self:
        """A copy with fractions and multiples of π for the constants whose errors rule out coincidence.

        A formula whose constants differ between groups stays as it is.
        """
        if self._is_grouped:
            return self
        tree, factor = with_exact_constants(self._tree, self._constants.factors[0])
        constants = constants_of(tree, factor, self._columns, self._constants.freedom)
        return replace(self, _tree=factored(tree), _constants=constants)

    def plot(
        self, X: Any, y: Any = None, ax: Axes | None = None, *, by: Any = None, noise: Any = None
    ) -> Axes:
        """Draw the target against the formula's one column, or against the formula if it has several.

        Each group has its colour and its 95% confidence band, and the residuals are below.
        `y` holds the target's values. It may be left out if the target is a column of `X`.
        """
        if y is None or isinstance(y, str):
            if self._target_place is None and y is None:
                raise TypeError("Give the target's values as y, since it was no column of the table.")
            names = list(self._columns.names)
            names.insert(self._target_place or 0, self._target)
            named = read_table(X, None if hasattr(X, "columns") else names)
            if (name := y or self._target) not in named.columns.names:
                raise ValueError(f"There is no column {name!r}; give the target's values as y.")
            y = named.points.select([named.columns.names.index(name)]).map(np.asarray, 1)
        target = np.asarray(read_table(y).points.map(np.asarray, 1))[:, 0]
        return self._plot(X, target, self._target, by, noise, ax)

    @property
    def _is_grouped(self) -> bool:
        return len(self._constants.labels) > 1

    @cached_property
    def _form(self) -> ParametricForm:
        return ParametricForm.of_constants(self._tree, len(self._columns.names))

    @property
    def _names(self) -> list[str]:
        return [*self._columns.names, *self._constants.names]

    def _table(self, X: Any) -> Table:
        """An array may still hold the target."""
        width = len(self._columns.names) + 1
        if self._target_place is not None and isinstance(X, np.ndarray) and X.shape[1:] == (width,):
            X = np.delete(X, self._target_place, axis=1)
        return read_table(X, like=self._columns)

    def _heading(self) -> str:
        additive, relative, counting = (
            format_number(each, 2) for each in np.multiply(self._noise, [1, 100, 1])
        )
        texts = additive, f"{relative}%", f"{counting} times the square root"
        noise = " and ".join(text for text, size in zip(texts, self._noise, strict=True) if size)
        quality = "explains them down to noise" if self._explains else "an approximation, with errors"
        quality = f"{quality} of {noise}" if noise else "exact to rounding"
        rows = count_of(self._points, "row")
        if self._is_grouped:
            rows += f" in {count_of(len(self._constants.labels), 'group')}"
        if noise and not expressions.variables(self._tree):
            return f"No formula for {printable(self._target)} from {rows}"
        kind = "Doubtful formula" if self.doubtful else "Formula"
        return f"{kind} for {printable(self._target)} from {rows}: {quality}"

    def _constant_lines(self, notation: Notation) -> list[str]:
        """An exact formula has no noise, and its equation says it all."""
        return super()._constant_lines(notation) if any(self._noise) or self._is_grouped else []

    def _statement(self, notation: Notation) -> str:
        sign = notation.approximately if any(self._noise) else "="
        return f"{notation.name(self._target)} {sign} {self._right_side(notation)}"

    def _right_side(self, notation: Notation) -> str:
        if self._is_grouped:
            return format_expression(self._form.expression, self._names, notation)
        return format_expression(self._tree, self._columns.names, notation, self._digits())

    def _digits(self) -> int:
        """Enough for the printed constants to fit as well as the true ones, where their errors cancel."""
        factor = self._constants.factors[0]
        if not any(self._noise) or not factor.size:
            return DIGITS
        # The error of a constant when all the others are known is what its rounding must stay below.
        sizes = np.abs(self._constants.values.T) + TINY
        precision = np.linalg.norm(np.linalg.pinv(factor / sizes), axis=0).max() / np.sqrt(self._points)
        return int(np.clip(np.ceil(np.log10(precision + 1) + 1), DIGITS, _MAX_DIGITS))

    def _remarks(self) -> Sequence[str]:
        named = [f"Usual form: {self.usual_form}."] if self.usual_form else []
        return [printable(note) for note in (*named, *self.notes)]

    def _to_document(self) -> dict[str, Any]:
        document = {
            **super()._to_document(),
            "target": self._target,
            "target_place": self._target_place,
            "points": self._points,
            "expression": expressions.to_json(self._tree),
            "usual_form": self.usual_form,
            "rmse": self.rmse,
            "explains": self._explains,
            "notes": self._notes,
        }
        others = (other._to_document() for other in self._alternatives)
        own = [{key: other[key] for key in document if other[key] != document[key]} for other in others]
        return document | {"alternatives": own}

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        columns, rows = files.read_columns(document), check_integer("points", document["points"])
        width, place = len(columns.names), document["target_place"]
        tree = expressions.from_json(document["expression"], width)
        count = len(expressions.constants(tree))
        if "error_factor" in document:  # as in version 2
            factor = document["error_factor"]
            factor = files.read_floats(factor, count, len(factor[0]) if factor else 0)
            constants = constants_of(tree, factor, columns, max(rows - count, 1))
        elif len((constants := read_constants(document["constants"])).names) != count:
            raise ValueError("the formula has another number of constants than are listed")
        others = ({**document, **fields, "alternatives": []} for fields in document["alternatives"])
        return cls(
            **cls._read_fields(document, width),
            rmse=float(files.read_floats(document["rmse"])),
            usual_form=document.get("usual_form") and str(document["usual_form"]),
            _target=str(document["target"]),
            _target_place=None if place is None else int(files.read_integers(place, width + 1)),
            _tree=tree,
            _constants=constants,
            _points=rows,
            _explains=bool(document["explains"]),
            _notes=tuple(map(str, document["notes"])),
            _alternatives=tuple(map(cls._from_document, others)),
        )


def constant_names(count: int, columns: Columns) -> tuple[str, ...]:
    """c1, c2 and so on, with a longer stem if a column has such a name."""
    stem = "c"
    while set(names := tuple(f"{stem}{place + 1}" for place in range(count))) & set(columns.names):
        stem += "_"
    return names


def constants_of(tree: Sum, factor: np.ndarray, columns: Columns, freedom: float) -> GroupConstants:
    """The constants of a formula without groups. `factor` times its transpose is their covariance."""
    values = expressions.constants(tree)
    return GroupConstants.of_one_group(constant_names(len(values), columns), values, factor, freedom)
