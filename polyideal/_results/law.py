"""One law of a table: its equation, the errors that it allows, and the rows on which it holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra.notation import HTML, LATEX, TEXT, Notation
from polyideal._algebra.printing import DIGITS, format_polynomial
from polyideal._algebra.rewriting import branches
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.solved_form import can_solve_for, format_solved
from polyideal._algebra.symbolic import symbols, to_poly
from polyideal._algebra.terms import Term
from polyideal._checks import check_integer
from polyideal._data.columns import Columns
from polyideal._data.points import ColumnPoints
from polyideal._data.table import Table, read_table
from polyideal._evidence.conventions import HOLDING_LEVEL
from polyideal._evidence.doubts import Doubt, dump_doubts, read_doubts
from polyideal._evidence.errors import ErrorModel
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.fractions import round_number, simple_fraction
from polyideal._repair.blocks import cells_of
from polyideal._repair.equations import NoisyEquation
from polyideal._repair.extension import extended
from polyideal._results import computed_text as written
from polyideal._results import files, law_summary
from polyideal._results.fitted import FittedPolynomial
from polyideal._results.judged import Judged
from polyideal._terms.computed import ACROSS_ROWS, SMOOTH, Computed
from polyideal._terms.polynomials import Polynomials

if TYPE_CHECKING:
    import sympy

    from polyideal._plots.laws import Sides

_REMARKS = {"blank": "a blank counts as 0", "clock": "the times are read as hhmm"}


@dataclass(frozen=True, eq=False, repr=False)
class Law(Judged):
    """An equation that the rows of a table obey. `relations.laws` starts with one for each generator.

    It is a polynomial in the table's numeric columns, and in any that it computes from the table, such as a
    logarithm or the previous row's value. One with those, or with a condition, is called a *rule*.

    Attributes:
        doubts: The reasons to doubt it, each a sentence. There are none for a law that passed every test.
        rows: How many rows have all its cells.
        share: The share of those rows on which it holds, within its rounding or noise.
    """

    _fitted: FittedPolynomial  # in all the `_columns`
    _scaling: Scaling  # the standard units of `_fitted.scaled`
    _columns: Columns  # the numeric ones of the table, and then the computed ones
    _error: ErrorModel  # in all of those
    _solved_for: int | None = None  # the column that it is solved for, if any
    doubts: tuple[Doubt, ...] = ()
    rows: int = 0
    share: float = 1.0
    _undefined: int = 0  # rows on which it holds as 0 = 0, because the solved column's denominator is zero
    _distance: float = 0.0  # Taubin's, to the rows that hold
    _miss: float = 0.0  # the solved column's typical error
    _miss_is_relative: bool = False  # whether that is a share of its value
    _digits: int = DIGITS  # so many keep the printed equation as close to the rows as the fitted one
    _computed: tuple[Computed, ...] = ()
    _extremes: tuple[tuple[float, float], ...] = ()  # the least and greatest value of each computed column
    _where: Computed | None = None

    @cached_property
    def polynomial(self) -> sympy.Poly | None:
        """Monic, in the user's units; over the rationals if all its coefficients are exact.

        It is None for a law with a function, a date, another row or a condition.
        """
        return None if self._is_rule else self._as_poly(self._fitted)

    @property
    def equation(self) -> sympy.Eq:
        """The law as it is printed."""
        import sympy

        names, column, printed = self._columns.names, self._solved_for, self._as_poly(self._rounded).as_expr()
        if column is None:
            return sympy.Eq(printed, 0, evaluate=False)
        left = symbols(names)[column] ** max(term[column] for term in self._fitted.terms)
        rest, with_column = printed.as_independent(symbols(names)[column], as_Add=True)
        return sympy.Eq(left, self._spelled_out(-rest / sympy.expand(with_column / left)), evaluate=False)

    @property
    def where(self) -> Any:
        """The SymPy condition under which it holds, or None if it has none."""
        return self._where and written.condition_to_sympy(self._where, self._table.names)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that it uses."""
        names = self._table.names
        own = [names[position] for position in self._positions if position < len(names)]
        return tuple(dict.fromkeys([*own, *(name for each in self._needed for name in each.columns(names))]))

    @property
    def standard_errors(self) -> dict[Term, float]:
        """The standard error of each coefficient of `polynomial`, by the exponents of its term."""
        return dict(zip(self._fitted.terms, self._fitted.standard_errors.tolist(), strict=True))

    def solve_for(self, column: str | sympy.Symbol) -> tuple[sympy.Expr, ...]:
        """SymPy expressions for a column, which is given by name or symbol: one for each branch."""
        import sympy

        if (name := str(column)) not in self.columns:
            raise ValueError(f"The law has no column {name!r}; it uses {', '.join(self.columns)}.")
        if name in (self._columns.names[position] for position in self._positions):
            return tuple(map(self._spelled_out, branches(self._as_poly(self._rounded), sympy.Symbol(name))))
        inside = [each for each in self._computed if name in each.columns(self._table.names)]
        if len(inside) == 1 and inside[0].kind in SMOOTH:
            with suppress(NotImplementedError):
                return tuple(sympy.solve(self.equation, sympy.Symbol(name), check=False, rational=False))
        raise ValueError(f"The law {self._text(TEXT)} does not determine {name!r} in closed form.")

    def plot(self, X: Any, ax: Any = None) -> np.ndarray:
        """Draw one side of the law against the other, and the residuals, with the breaking rows marked.

        `ax` is a pair of axes, or one axes for the first picture alone.
        """
        from polyideal._plots.laws import plot_sides

        return plot_sides([self._sides(read_table(X, like=self._table))], ax)[0]

    def __repr__(self) -> str:
        return "\n    ".join([self._text(TEXT), *self._details()])

    def _repr_html_(self) -> str:
        return self._text(HTML) + "".join(
            f"<br><small>{HTML.words(line)}</small>" for line in self._details()
        )

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self._text(LATEX)}$"

    def _fitted_constants(self) -> Estimate:
        """Each is named by its term, and has the sign that it has in the printed equation."""
        fitted, names = self._as_solved, self._columns.names
        places = [place for place, exact in enumerate(fitted.rationals) if exact is None][::-1]
        terms, column = [fitted.terms[place] for place in places], self._solved_for
        signs = np.array([1.0 if column is None or term[column] else -1.0 for term in terms])
        labels = [(format_polynomial({term: 1}, names, notation=self._writing(TEXT)), None) for term in terms]
        return Estimate.of_matrix(labels, fitted.estimate.matrix[places] * signs[:, None])

    def _with_computed(self, computed: Sequence[Computed]) -> Self:
        """The law in which the last columns are these, and are named as they print."""
        own = self._columns.names[: len(self._columns.names) - len(computed)]
        names = (*own, *(written.format_computed(column, own, TEXT) for column in computed))
        return replace(self, _columns=Columns(names, self._columns.labels), _computed=tuple(computed))

    @cached_property
    def _table(self) -> Columns:
        """The table's numeric columns."""
        return replace(self._columns, names=self._columns.names[: -len(self._computed) or None])

    @cached_property
    def _needed(self) -> tuple[Computed, ...]:
        """Its computed columns, and then the gate of its condition."""
        return (*self._computed, replace(self._where, is_gate=True)) if self._where else self._computed

    @property
    def _is_rule(self) -> bool:
        return bool(self._needed)

    @cached_property
    def _positions(self) -> list[int]:
        return self._fitted.positions

    @property
    def _degree(self) -> int:
        return sum(self._fitted.terms[-1])

    @cached_property
    def _polynomials(self) -> Polynomials:
        """The polynomial in its own columns alone, so that a missing cell in another does no harm."""
        return self._fitted.in_units(self._scaling).on_columns(self._positions)

    @cached_property
    def _equation(self) -> NoisyEquation:
        own, scaled = self._fitted.positions, self._fitted.scaled
        size = np.abs(scaled.coefficients[np.any(scaled.terms, axis=1)]).max()  # so that no square overflows
        polynomial, uncertainty = (
            Polynomials.of(scaled.terms, rows / size, self._scaling).on_columns(own)
            for rows in (scaled.coefficients[None], scaled.error_factor.T)
        )
        # Dividing g by its slope in that column gives the solved column's miss only if g is linear in it.
        solved_for = None
        if self._solved_for is not None and max(term[self._solved_for] for term in scaled.terms) == 1:
            solved_for = own.index(self._solved_for)
        return NoisyEquation(np.array(own), polynomial, uncertainty, self._error.select(own), solved_for)

    @property
    def _is_trivial(self) -> bool:
        """Whether it only says that a column is constant, or a copy of another."""
        terms, values = self._fitted.terms, self._fitted.rationals
        is_copy = (
            len(terms) == 2 == sum(map(sum, terms)) == len(self._positions)
            and values[0] == -1
            and all(map(any, terms))
        )
        is_constant = len(self._positions) == 1 == sum(terms[-1])
        return (
            (is_copy or is_constant) and self._error.kind == "exact" and self.share == 1 and not self._is_rule
        )

    @property
    def _is_across_rows(self) -> bool:
        return any(column.kind in ACROSS_ROWS for column in self._computed)

    @cached_property
    def _as_solved(self) -> FittedPolynomial:
        """The multiple of the polynomial in which the solved column has the coefficient 1."""
        if self._solved_for is None:
            return self._fitted
        places = (place for place, term in enumerate(self._fitted.terms) if term[self._solved_for])
        return self._fitted.divided(max(places))

    @cached_property
    def _rounded(self) -> FittedPolynomial:
        """The polynomial as it is printed, with round numbers."""
        return self._as_solved.rationalized(simple_fraction if self._solved_for is None else round_number)

    def _as_poly(self, fitted: FittedPolynomial) -> sympy.Poly:
        return to_poly(fitted.coefficients, self._columns.names, exact=None not in fitted.rationals)

    def _spelled_out(self, expression: sympy.Expr) -> sympy.Expr:
        """With what each computed column means in the place of its symbol."""
        names = self._table.names
        meanings = (written.computed_to_sympy(column, names) for column in self._computed)
        return expression.xreplace(
            dict(zip(symbols(self._columns.names[len(names) :]), meanings, strict=True))
        )

    def _writing(self, notation: Notation) -> Notation:
        """The notation in which the names of its computed columns are written as formulas."""
        names = self._table.names
        texts = (written.format_computed(column, names, notation) for column in self._computed)
        return notation.with_names(dict(zip(self._columns.names[len(names) :], texts, strict=True)))

    def _rationalized(self) -> Self:
        return replace(self, _fitted=self._rounded if self._solved_for is None else self._rounded.divided(-1))

    def _text(self, notation: Notation, most: int | None = None) -> str:
        """The equation, with at most `most` terms spelled out unless it is solved for a column."""
        names, coefficients = self._columns.names, self._rounded.coefficients
        sign = notation.approximately if self._error.is_noisy else "="
        if self._solved_for is not None:
            sides = format_solved(
                coefficients, self._solved_for, names, self._digits, self._writing(notation)
            )
            where = [written.format_condition(self._where, names, notation)] if self._where else []
            return notation.words(" where ").join([f" {sign} ".join(sides), *where])
        digits = self._digits if None in self._rounded.rationals else None
        return (
            f"{format_polynomial(coefficients, names, digits=digits, notation=notation, most=most)} {sign} 0"
        )

    def _details(self) -> list[str]:
        """A summary, and then a line for each doubt, in plain text."""
        remarks = dict.fromkeys(_REMARKS.get(each.kind) for each in self._computed)
        miss = self._distance if self._solved_for is None else self._miss
        accuracy = law_summary.accuracy(
            self._error, miss, self._solved_for is not None, self._miss_is_relative
        )
        summary = "; ".join(filter(None, [f"{accuracy} on {self._extent()}", self._uncertainty(), *remarks]))
        return [summary, *(f"Doubtful: {TEXT.words(doubt).rstrip('.')}." for doubt in self.doubts)]

    @property
    def _has_exceptions(self) -> bool:
        """Whether more rows break it than its noise would account for."""
        expected = HOLDING_LEVEL * self.rows * self._error.is_noisy
        return (1 - self.share) * self.rows > 0.5 + 3 * expected + 3 * math.sqrt(expected)

    def _extent(self) -> str:
        return law_summary.extent(self.rows, self.share, self._undefined)

    def _uncertainty(self) -> str:
        return law_summary.uncertainty(self._rounded, self._digits)

    def _sides(self, table: Table) -> Sides:
        from polyideal._results.law_sides import law_sides

        printed, names, points = self._rounded.coefficients, self._columns.names, table.points
        if self._is_rule:
            X = cells_of(extended(self._needed, table))
            points = ColumnPoints(list((X[X[:, -1] == 1, :-1] if self._where else X).T), self._columns)
        return law_sides(
            self._equation, printed, self._solved_for, names, self._digits, points, self._writing(TEXT)
        )

    def _to_document(self) -> dict[str, Any]:
        of_rule = {
            "computed": [column.to_document() for column in self._computed],
            "extremes": self._extremes,
            "where": self._where and self._where.to_document(),
        }
        return {
            **self._fitted.to_document(),
            **files.dump_scaling(self._scaling),
            "errors": self._error.to_document(),
            "solved_for": self._solved_for,
            "doubts": dump_doubts(self.doubts),
            "rows": self.rows,
            "share": self.share,
            "undefined": self._undefined,
            "distance": self._distance,
            "miss": self._miss,
            "miss_is_relative": self._miss_is_relative,
            "digits": self._digits,
            **(of_rule if self._is_rule else {}),
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any], columns: Columns) -> Self:
        width, solved_for = len(columns.names), document["solved_for"]
        computed = [Computed.from_document(each, width) for each in document.get("computed", ())]
        where = document.get("where") and Computed.from_document(document["where"], width)
        gives_column = solved_for is not None and solved_for < width
        if ((computed or where) and not gives_column) or (where and where.kind not in written.CONDITIONS):
            raise ValueError("a rule is not solved for a column, or its condition is none")
        extremes = files.read_floats(document.get("extremes", []), len(computed), 2)
        count = width + len(computed)
        fitted = FittedPolynomial.from_document(document, count)
        terms = [(0,) * count, *fitted.terms]  # a column may equal 0
        if solved_for is not None and not can_solve_for(
            terms, check_integer("solved_for", solved_for, least=0)
        ):
            raise ValueError("a relation cannot be solved for the column that it names")
        share = float(files.read_floats(document["share"]))
        if not 0 <= share <= 1:
            raise ValueError("a relation's share is not between 0 and 1")
        return cls(
            fitted,
            files.read_scaling(document, count),
            Columns((*columns.names, *(each.kind for each in computed)), columns.labels),
            ErrorModel.from_document(document["errors"], count),
            solved_for,
            doubts=read_doubts(document["doubts"]),
            rows=check_integer("rows", document["rows"], least=0),
            share=share,
            _undefined=check_integer("undefined", document["undefined"], least=0),
            _distance=float(files.read_floats(document["distance"])),
            _miss=float(files.read_floats(document["miss"])),
            _miss_is_relative=bool(document["miss_is_relative"]),
            _digits=min(check_integer("digits", document["digits"]), 17),
            _extremes=tuple(map(tuple, extremes.tolist())),
            _where=where,
        )._with_computed(computed)
