"""What a set of laws can do with a table: measure, check, fill and project its rows, and draw them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from polyideal._algebra.notation import TEXT, UNICODE
from polyideal._algebra.orders import resolve_order
from polyideal._algebra.rewriting import rewrite
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.symbolic import from_poly, to_poly
from polyideal._data.columns import Columns
from polyideal._data.points import Points
from polyideal._data.table import Table, read_table
from polyideal._evidence.doubts import misses_may_be_right
from polyideal._repair.blocks import read_leniently, reduce_blocks, reduce_frames, rewrite_blocks
from polyideal._repair.equations import ColumnRanges, NoisyEquation
from polyideal._repair.extension import Extension
from polyideal._repair.mending import Mending
from polyideal._repair.nearest import distances_from
from polyideal._repair.scope import joined_tallies, scope_of
from polyideal._repair.screening import Screening, at_limit_of_whole, joined
from polyideal._results.computed_text import format_computed
from polyideal._results.law import Law
from polyideal._results.row_check import RowCheck
from polyideal._terms.computed import Computed
from polyideal._terms.polynomials import Polynomials

if TYPE_CHECKING:
    import sympy

_DRAWN_LAWS = 4
_SHOWN_TERMS = 8


@dataclass(frozen=True, eq=False, repr=False)
class LawSet:
    """Laws, with what the fitted table showed of its columns. `Relations` adds the account of the search.

    Each method matches a table's columns by name. A law whose column the table lacks is skipped and named.
    """

    laws: tuple[Law, ...]  # first the polynomial ones, which are the generators, and then the rules
    dimension: int  # of the largest part of the set that the generators define
    _columns: Columns
    _box: np.ndarray  # each column's least and greatest value; 0 for an empty column
    _bulk: np.ndarray  # the same without the outer hundredths of the rows that obey the laws
    _last_digits: np.ndarray  # the step of each column's last digit, or 0

    def evaluate(self, X: Any) -> Any:
        """The values of the generators, one row per row of `X`; NaN where a cell is missing."""
        return self._points(X).map(partial(_values, self._generators), len(self._generators))

    def distances(self, X: Any) -> Any:
        """The (rows, generators) signed orthogonal distances in the user's units, lazy for Dask.

        The sign is that of the law's polynomial. The distance is NaN where a cell of the law is missing.
        """
        table, _ = self._read_with_warning(X)
        return table.points.map(
            partial(distances_from, self._equations_of(self._generators)), len(self._generators)
        )

    def check(self, X: Any) -> RowCheck:
        """Find the rows that break a law by more than its rounding or noise allows.

        The report is `ok` only if there is none, and every law was checked on cells that could all be read.
        The limits hold for the table as a whole: one that obeys the laws raises a false alarm about once in
        a thousand times, however many rows it has.
        """
        table = read_table(X, like=self._columns, lenient=True)
        extension = self._extension(self.laws, not table.points.distributed)
        report = reduce_blocks(extension.screen, joined, partial(self._report, extension), table)
        return report.compute() if table.points.distributed else report

    def fill(self, X: Any) -> Any:
        """A copy of `X`, of the same type, with the missing cells that the laws determine.

        Every other cell keeps its value and type. A cell stays missing if its law is doubtful or fails on
        that kind of row, or if the value is ambiguous or far outside the column's range.
        """
        table, laws = self._read_with_warning(X, lenient=True)
        extension = self._extension(laws, not table.points.distributed)
        if table.points.distributed:
            _warn_of_skipping(
                (law for law in laws if law._is_across_rows), "it needs the whole table in memory"
            )
        places = [*table.places, *[None] * len(extension.computed)]
        judge = partial(scope_of, extension.equations, self._ranges, places)
        scope = reduce_blocks(extension.tally, joined_tallies, judge, table)
        return rewrite_blocks(extension.fill, table, (), scope)

    def project(self, X: Any) -> Any:
        """A copy of `X`, of the same type, in which each row obeys the polynomial laws.

        A column that was computed from others is computed again where it is wrong. Measured columns move to
        the nearest point, in units of their noise. Counts and constants stay. A row that cannot be mended
        is left unchanged, and a `ConvergenceWarning` names it. A law is skipped, with a warning, if a doubt
        says that the rows which miss it may follow another.
        """
        table, laws = self._read_with_warning(X, lenient=True)
        _warn_of_skipping((law for law in laws if law._is_rule), "project uses polynomial laws alone")
        partial_laws = [law for law in laws if not law._is_rule and misses_may_be_right(law.doubts)]
        _warn_of_skipping(partial_laws, "the rows that miss it may be right")
        equations = self._equations_of([law for law in laws if not law._is_rule and law not in partial_laws])
        mending = Mending(equations, self._ranges, self._codimension, table.points.distributed)
        return rewrite_blocks(mending, table, mending.fractional)

    def reduce(self, polynomial: Any) -> sympy.Poly:
        """Rewrite a SymPy polynomial by the laws, until no term is a multiple of one of their leading terms.

        The result has the same values on the rows that obey the laws. Laws with estimated coefficients are
        no Gröbner basis, so a consequence of several need not reduce to 0; `rationalize()` first.
        """
        names = self._columns.names
        given, rational = from_poly(polynomial, names)
        laws = self._generators
        equations = [{term: Fraction(c) for term, c in law._fitted.coefficients.items()} for law in laws]
        exact = all(None not in law._fitted.rationals for law in laws)
        left = rewrite(given, equations, resolve_order("grlex", range(len(names))), exact and rational)
        return to_poly(left, names, exact=exact and rational)

    def plot(self, X: Any, ax: Any = None) -> Any:
        """Draw the laws with the rows of `X`, and return the axes.

        In two or three columns, this draws the zero sets over the points. Otherwise it draws the first four
        laws as `law.plot` does, and returns an array with a row of axes for each.
        """
        from polyideal._plots.laws import plot_sides
        from polyideal._plots.zero_sets import drawn_columns, plot_zero_sets

        table, laws = self._read_with_warning(X)
        if not self._computed and len(drawn_columns(self._polynomials)) in (2, 3):
            return plot_zero_sets(
                self._polynomials, table.points, [law._text(UNICODE, 6) for law in self.laws], ax
            )
        if not laws:
            raise ValueError("There is no law to draw; plot_distances() shows how close any polynomial came.")
        laws = [law for law in laws if not law._is_trivial] or laws
        count = _DRAWN_LAWS if ax is None else len(np.atleast_2d(np.array(ax, dtype=object)))
        return plot_sides([law._sides(table) for law in laws[:count]], ax)

    @cached_property
    def _generators(self) -> tuple[Law, ...]:
        """The laws that are polynomials in the table's own columns, and have no condition."""
        return tuple(law for law in self.laws if not law._is_rule)

    @cached_property
    def _computed(self) -> dict[Computed, tuple[float, float]]:
        """The computed columns and gates of all the rules, each with its least and greatest value."""
        found: dict[Computed, tuple[float, float]] = {}
        for law in self.laws:
            found |= zip(law._needed, [*law._extremes, (1.0, 1.0)], strict=False)
        return found

    def _equations_of(self, laws: Sequence[Law]) -> list[NoisyEquation]:
        """In the table's columns, followed by the computed ones of all the rules."""
        width, equations = len(self._columns.names), []
        places = {column: place for place, column in enumerate(self._computed, width)}
        for law in laws:
            own, equation = np.array([*range(width), *map(places.get, law._needed)]), law._equation
            equation = replace(
                equation, columns=own[equation.columns], doubtful=law.doubtful, exceptions=1 - law.share
            )
            equations.append(equation.gated(own[-1]) if law._where else equation)
        return equations

    def _extension(self, laws: Sequence[Law], is_whole: bool) -> Extension:
        return Extension(self._equations_of(laws), list(self._computed), is_whole)

    @cached_property
    def _polynomials(self) -> Polynomials:
        """All the generators, in standard units that they share."""
        scaling = Scaling.of_box("minmax", *self._box)
        expansions = [scaling.inverse().to_user_units(law._fitted.coefficients) for law in self._generators]
        return Polynomials.of_mappings(expansions, scaling)

    def _points(self, X: Any) -> Points:
        """The fitted columns of a table, which must have all those that the laws use."""
        table = read_table(X, like=self._columns)
        needed = {position for law in self._generators for position in law._positions}
        if absent := sorted(needed.intersection(table.absent)):
            raise ValueError(f"The column {self._columns.names[absent[0]]!r} is missing from the table.")
        return table.points

    @property
    def _codimension(self) -> int:
        return len(self._columns.names) - self.dimension

    @property
    def _ranges(self) -> ColumnRanges:
        computed = np.reshape(list(self._computed.values()), (-1, 2)).T
        box, bulk = (np.hstack([own, computed]) for own in (self._box, self._bulk))
        return ColumnRanges(box, bulk, np.pad(self._last_digits, (0, len(self._computed))))

    def _check_frames(self, frames: Iterable[Any]) -> RowCheck:
        """As `check`, for a table that comes in consecutive pieces, of which one is in memory at a time.

        A law across rows needs them all at once.
        """
        import pandas as pd

        is_whole = any(law._is_across_rows for law in self.laws)
        frames = [pd.concat(frames)] if is_whole else frames
        extension = self._extension(self.laws, is_whole)
        return self._report(extension, reduce_frames(extension.screen, joined, frames, self._columns))

    def _report(self, extension: Extension, screening: Screening) -> RowCheck:
        equations, texts = extension.equations, [law._text(TEXT, _SHOWN_TERMS) for law in self.laws]
        screening = at_limit_of_whole(equations, screening)
        names = self._columns.names
        computed = (format_computed(column, names, TEXT) for column in self._computed)
        return RowCheck(screening, equations, texts, self._ranges, (*names, *computed))

    def _read_with_warning(self, X: Any, *, lenient: bool = False) -> tuple[Table, list[Law]]:
        """The table, and the laws whose columns it has. A warning names the other laws."""
        table = read_leniently(X, self._columns) if lenient else read_table(X, like=self._columns)
        present = {
            name for place, name in zip(table.places, self._columns.names, strict=True) if place is not None
        }
        absent = {name for law in self.laws for name in law.columns}.difference(present, table.others)
        laws = [law for law in self.laws if absent.isdisjoint(law.columns)]
        lacks = {law: ", ".join(repr(name) for name in law.columns if name in absent) for law in self.laws}
        if self.laws and not laws:
            needed = sorted(absent & {name for law in self.laws for name in law.columns})
            raise ValueError(
                f"Every law needs a column that the table lacks: {', '.join(map(repr, needed))}."
            )
        for law in self.laws:
            if lacks[law]:
                text = law._text(TEXT, _SHOWN_TERMS)
                warnings.warn(f"Skipped {text}: the table lacks {lacks[law]}.", stacklevel=3)
        return table, laws


def _warn_of_skipping(laws: Iterable[Law], reason: str) -> None:
    for law in laws:
        warnings.warn(f"Skipped {law._text(TEXT, _SHOWN_TERMS)}: {reason}.", stacklevel=3)


def _values(laws: Sequence[Law], block: np.ndarray) -> np.ndarray:
    values = np.empty((len(laws), len(block)))
    for row, law in zip(values, laws, strict=True):
        row[:] = law._polynomials.values(block[:, law._positions])[:, 0]
    return values.T
