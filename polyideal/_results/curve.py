"""What a result can do if it gives one column as an expression with fitted constants and their covariance."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple
from warnings import warn

import numpy as np
from scipy import special

from polyideal._algebra.expressions import evaluate, variables
from polyideal._algebra.notation import HTML, LATEX, TEXT, UNICODE, Notation
from polyideal._algebra.printing import count_of, format_number
from polyideal._algebra.sympy_equations import to_tree
from polyideal._checks import check_choice
from polyideal._data.columns import Columns
from polyideal._data.groups import read_groups
from polyideal._data.noise import read_errors
from polyideal._data.table import Table, read_table
from polyideal._evidence.doubts import Doubt, dump_doubts, read_doubts
from polyideal._fitting.constants import GroupConstants
from polyideal._fitting.estimate import Estimate
from polyideal._results import files
from polyideal._results.base import Result
from polyideal._results.judged import Judged
from polyideal._results.ranking import Standing
from polyideal._terms.parametric import ParametricForm

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FAR = 1.0  # of a column's fitted range, by which a row may lie outside it without a warning
_LEVEL = 0.95  # of an interval and of a band, by custom
_MAX_DIGITS = 12  # of a printed constant
_DRAWN_ROWS = 3000
_CURVE_POINTS = 400


class Derived(NamedTuple):
    value: float
    standard_error: float

    def __str__(self) -> str:
        return format_measured(self.value, self.standard_error)


class WithConstants(Judged):
    """A result whose constants may differ between groups."""

    _constants: GroupConstants

    def _fitted_constants(self) -> Estimate:
        return self._constants.estimate(with_covariance=False)

    @property
    def covariance(self) -> np.ndarray:
        """Of the fitted constants, in the order of the rows of `constants`, given the form."""
        covariance = self._constants.estimate().covariance
        np.fill_diagonal(covariance, self._fitted_constants().standard_errors ** 2)
        return covariance

    def derive(self, expression: Any) -> Any:
        """The value and standard error of a SymPy expression in the constants, to first order.

        If it holds a constant that differs between groups, the answer is a dict by label.
        """
        constants = self._constants
        if not hasattr(expression, "as_ordered_terms"):
            raise TypeError(
                f"derive takes a SymPy expression in the constants, not {expression!r}. Text is never parsed."
            )
        for name in sorted({symbol.name for symbol in expression.free_symbols} - set(constants.names)):
            raise ValueError(f"{name!r} is no fitted constant; those are {', '.join(constants.names)}.")
        form = ParametricForm(to_tree(expression, constants.names), 0, len(constants.names))
        values, gradients = form.in_parameters(np.empty(0), constants.values)
        errors = constants.errors_of(gradients, np.arange(len(values)))
        found = list(map(Derived, values.tolist(), errors.tolist()))
        is_shared = constants.shared[list(variables(form.expression))].all()
        return found[0] if is_shared else dict(zip(constants.labels, found, strict=True))

    def _constant_lines(self, notation: Notation) -> list[str]:
        """One line for the shared constants each, and one for each group."""
        constants, errors = self._constants, self._constants.standard_errors

        def entry(group: int, place: Any) -> str:
            measured = format_measured(constants.values[group, place], errors[group, place], notation)
            return f"{notation.name(constants.names[place])} = {measured}"

        lines = [entry(0, place) for place in np.flatnonzero(constants.shared)]
        for group, label in enumerate(() if constants.shared.all() else constants.labels):
            own = (entry(group, place) for place in np.flatnonzero(~constants.shared))
            lines.append(notation.words(f"{label}: ") + notation.words(", ").join(own))
        return lines


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predicting(Result, WithConstants):
    """A result that gives its target as a form in some columns, whose further variables are the constants.

    Where the groups were given as labels and not as a column, each method takes those of its rows as `by`.
    """

    _noun = "line"

    doubts: tuple[Doubt, ...]
    chi_square: float | None
    _columns: Columns
    _constants: GroupConstants
    _by: str | None  # the column with the groups' labels
    _ranges: np.ndarray  # the least fitted value of each of the form's columns, and then the greatest
    _noise: tuple[float, float, float]  # of a new measurement of the target: additive, relative and counting
    _error_column: str | None  # the column that held the target's errors
    _standing: Standing | None

    @property
    @abstractmethod
    def _form(self) -> ParametricForm: ...

    @property
    @abstractmethod
    def _names(self) -> list[str]:
        """Those of the form's variables."""

    @abstractmethod
    def _table(self, X: Any) -> Table:
        """The table whose points have the form's columns."""

    @abstractmethod
    def _statement(self, notation: Notation) -> str:
        """The equation, under which the constants are listed."""

    @property
    def standard_errors(self) -> dict[str, Any]:
        """By the constants' names. One that differs between groups has a dict by label.

        The error is infinite for a constant that the data cannot determine.
        """
        return self._constants.by_name(self._constants.standard_errors)

    def _whole_table(self, X: Any) -> Table:
        """The table in which columns of labels and of errors are looked up."""
        return read_table(X, codes=False)

    def predict(self, X: Any, *, by: Any = None) -> Any:
        """The value for each row: NaN where the form is undefined, or a cell that it needs is missing.

        Columns are matched by name, or else by position. Rows far outside the fitted range raise one warning.
        """
        form, table, values = self._form, self._inputs(X), self._constants.values
        if self._constants.labels != (None,):
            return self._at(*self._located(table, by))[0]

        def block(X: np.ndarray) -> np.ndarray:
            found = evaluate(form.expression, np.c_[X, values.repeat(len(X), axis=0)])
            return np.where(np.isnan(X[:, self._needed]).any(axis=1), np.nan, found)[:, None]

        return table.points.map(block, 1)[:, 0]

    def interval(
        self, X: Any, level: float = _LEVEL, kind: str = "prediction", *, by: Any = None, noise: Any = None
    ) -> np.ndarray:
        """The (rows, 2) ends of an interval for each row.

        Args:
            kind: "confidence" covers the true curve, and "prediction" a new measurement of the target.
            noise: The errors of those measurements, if they are not like the fitted ones.
        """
        check_choice("kind", kind, ("prediction", "confidence"))
        if not (isinstance(level, Real) and 0 < float(level) < 1):
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        table = self._inputs(X)
        values, errors = self._at(*self._located(table, by))
        if kind == "prediction":
            given = self._given_errors(table, values, noise)
            additive, relative, counting = self._noise
            own = np.hypot(np.hypot(additive, relative * values), counting * np.sqrt(np.abs(values)))
            errors = np.hypot(errors, np.where(np.isnan(given), own, given))
        return self._band(values, errors, level)

    @property
    def _needed(self) -> list[int]:
        return [place for place in variables(self._form.expression) if place < self._form.columns]

    @np.errstate(all="ignore")
    def _at(self, X: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values and their standard errors. They are NaN where a cell or the group is missing."""
        values, gradients = self._form.in_parameters(X, self._constants.values[groups])
        values[np.isnan(X[:, self._needed]).any(axis=1) | (groups < 0)] = np.nan
        return values, self._constants.errors_of(gradients, groups)

    def _band(self, values: np.ndarray, errors: np.ndarray, level: float) -> np.ndarray:
        """The (rows, 2) ends of the intervals, by Student's t."""
        reach = special.stdtrit(self._constants.freedom, (1 + level) / 2)
        return values[:, None] + np.outer(errors, [-reach, reach])

    def _inputs(self, X: Any, *, warns: bool = True) -> Table:
        needed, table = self._needed, self._table(X)
        for place in sorted(set(table.absent) & set(needed)):
            raise ValueError(f"The column {self._names[place]!r} is missing, and the equation needs it.")
        if warns and not table.points.distributed:
            (low, high), seen = self._ranges, table.points.summary
            is_far = np.maximum(low - seen.low, seen.high - high) > _FAR * (high - low)
            for place in [place for place in needed if is_far[place]][:1]:
                warn(
                    f"Some rows lie far outside the fitted range of {self._names[place]!r}, which is "
                    f"{low[place]:g} to {high[place]:g}; the equation was not tested there.",
                    stacklevel=3,
                )
        return table

    def _located(self, table: Table, by: Any) -> tuple[np.ndarray, np.ndarray]:
        """All the points, and the fitted group of each, from `by` or else from the column of the labels."""
        points, labels = table.points.take(np.arange(table.points.summary.rows)), self._constants.labels
        if labels == (None,):
            return points, read_groups(None, table).codes
        if (by := self._by if by is None else by) is None:
            raise ValueError("The constants differ between groups, so give each row's label as by=.")
        return points, read_groups(by, self._whole_table(table.source)).among(labels)

    def _given_errors(self, table: Table, values: np.ndarray, noise: Any) -> np.ndarray:
        """From `noise`, or else from the table's column of errors. Without either they are NaN."""
        whole, column = self._whole_table(table.source), self._error_column
        names = [name for place, name in enumerate(whole.columns.names) if place not in whole.absent]
        if noise is None and column not in names:
            return np.full(len(values), np.nan)
        if noise is None:
            return whole.points.select([whole.columns.names.index(column)]).take(np.arange(len(values)))[:, 0]
        return read_errors([noise], Columns(("the target",)), whole).deviations(values[:, None])[:, 0]

    def _plot(self, X: Any, y: np.ndarray, target: str, by: Any, noise: Any, ax: Axes | None) -> Axes:
        """Draw `y` against the one column that varies within the groups, or else against its prediction."""
        from polyideal._plots.curves import Series, is_wide, plot_curves

        table = self._inputs(X, warns=False)
        points, groups = self._located(table, by)
        if len(y) != len(points):
            raise ValueError(f"y has {len(y):,} values for {count_of(len(points), 'row')}.")
        fitted = self._at(points, groups)[0]
        errors = self._given_errors(table, fitted, noise)
        rows = np.flatnonzero(np.isfinite(fitted) & np.isfinite(y))
        if not len(rows):
            raise ValueError("No row has the target and all the columns that the equation uses.")
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:_DRAWN_ROWS])
        members = [rows[groups[rows] == group] for group in np.unique(groups[rows])]
        varying = [place for place in self._needed if any(np.ptp(points[own, place]) for own in members)]
        across = points[:, varying[0]] if len(varying) == 1 else fitted
        spaced, series = np.geomspace if is_wide(across[rows]) else np.linspace, []
        for own in members:
            group, grid = groups[own[0]], spaced(across[own].min(), across[own].max(), _CURVE_POINTS)
            line, band = grid, None
            if len(varying) == 1:
                path = np.where(np.arange(points.shape[1]) == varying[0], grid[:, None], points[own[0]])
                line, spread = self._at(path, np.full(len(grid), group))
                band = self._band(line, spread, _LEVEL)
            label = self._constants.labels[group]
            series.append(Series(label, across[own], y[own], fitted[own], errors[own], grid, line, band))
        name = self._names[varying[0]] if len(varying) == 1 else f"{target} by the equation"
        return plot_curves(series, [name, target], self._statement(UNICODE), self._by, ax)

    @cached_property
    def _lines(self) -> dict[type, list[str]]:
        """Those of the constants, by the kind of notation."""
        return {type(notation): self._constant_lines(notation) for notation in (TEXT, LATEX, HTML)}

    def _count(self) -> int:
        return 1 + len(self._lines[Notation])

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        return self._lines[type(notation)][index - 1] if index else self._statement(notation)

    def _to_document(self) -> dict[str, Any]:
        return {
            **files.dump_columns(self._columns),
            "constants": dump_constants(self._constants),
            "by": self._by,
            "ranges": self._ranges.tolist(),
            "noise": self._noise,
            "error_column": self._error_column,
            "chi_square": self.chi_square,
            "standing": self._standing,
            "doubts": dump_doubts(self.doubts),
        }

    @staticmethod
    def _read_fields(document: dict[str, Any], width: int) -> dict[str, Any]:
        """The fields of this class, for a form in `width` columns."""
        if document["version"] < 3:  # it had no groups, ranges or score
            empty = dict.fromkeys(["by", "error_column", "chi_square", "standing"])
            document = {**document, **empty, "ranges": np.outer([-1, 1], [1e300] * width)}
        return {
            "doubts": read_doubts(document["doubts"]),
            "chi_square": document["chi_square"] and float(files.read_floats(document["chi_square"])),
            "_columns": files.read_columns(document),
            "_by": document["by"] and str(document["by"]),
            "_ranges": files.read_floats(document["ranges"], 2, width),
            "_noise": tuple(files.read_floats([*document["noise"], 0][:3], 3).tolist()),
            "_error_column": document["error_column"] and str(document["error_column"]),
            "_standing": document["standing"] and Standing.from_document(document["standing"]),
        }


def format_measured(value: float, error: float, notation: Notation = TEXT) -> str:
    """The value to the second digit of its error, and that error.

    >>> format_measured(1.65, 0.041), format_measured(5.617e-9, 6.1e-10), format_measured(2.0, 0.0)
    ('1.650 ± 0.041', '(5.62 ± 0.61)e-09', '2')
    """
    sign, size = notation.minus if value < 0 else "", abs(value)
    if np.isinf(error):
        return sign + format_number(size, notation=notation) + notation.words(" (not determined)")
    if error <= size / 10**_MAX_DIGITS:
        return sign + format_number(size, _MAX_DIGITS, notation)
    last, power = Decimal(f"{error:.1e}").adjusted() - 1, Decimal(max(size, error)).adjusted()
    power = 0 if -4 < power < 6 else power
    number, spread = (
        f"{round(Decimal(each).scaleb(-last)) * Decimal(1).scaleb(last - power):f}" for each in (size, error)
    )
    text = f"{sign}{number} {notation.plus_minus} {spread}"
    return notation.scientific(notation.brackets(text), power) if power else text


def dump_constants(constants: GroupConstants) -> dict[str, Any]:
    tables = {
        name: getattr(constants, name).tolist() for name in ("shared", "values", "factors", "undetermined")
    }
    freedom = None if np.isinf(constants.freedom) else constants.freedom
    return {"names": constants.names, "groups": constants.labels, **tables, "freedom": freedom}


def read_constants(document: dict[str, Any]) -> GroupConstants:
    shape, labels = (len(document["groups"]), len(document["names"])), tuple(document["groups"])
    if not labels or not all(isinstance(label, str | int | float | None) for label in labels):
        raise ValueError("the groups' labels are not a list of numbers or texts")
    return GroupConstants(
        Columns.of(shape[1], document["names"]).names,
        labels,
        np.array(document["shared"], dtype=bool).reshape(shape[1]),
        files.read_floats(document["values"], *shape),
        files.read_floats(document["factors"], *shape, shape[1]) if shape[1] else np.empty((*shape, 0)),
        np.array(document["undetermined"], dtype=bool).reshape(shape),
        np.inf if document["freedom"] is None else float(files.read_floats(document["freedom"])),
    )
