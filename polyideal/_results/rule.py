"""A law that is no plain polynomial: it has computed columns, or holds under a condition."""

from __future__ import annotations

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra.notation import TEXT, Notation
from polyideal._algebra.symbolic import symbols
from polyideal._data.columns import Columns
from polyideal._data.points import ColumnPoints
from polyideal._data.table import Table
from polyideal._repair.blocks import cells_of
from polyideal._repair.extension import extended
from polyideal._results import files
from polyideal._results.computed_text import (
    CONDITIONS,
    computed_to_sympy,
    condition_to_sympy,
    format_computed,
    format_condition,
)
from polyideal._results.law import Law
from polyideal._terms.computed import ACROSS_ROWS, SMOOTH, Computed

if TYPE_CHECKING:
    import sympy

    from polyideal._plots.laws import Sides

_REMARKS = {"blank": "a blank counts as 0", "clock": "the times are read as hhmm"}


@dataclass(frozen=True, eq=False, repr=False)
class Rule(Law):
    """Its polynomial is in the table's numeric columns, followed by the computed ones."""

    _computed: tuple[Computed, ...] = ()
    _where: Computed | None = None
    _extremes: tuple[tuple[float, float], ...] = ()  # the least and greatest value of each computed column

    @classmethod
    def of(cls, law: Law, computed: tuple[Computed, ...], where: Computed | None, extremes: Any) -> Self:
        own = law._columns.names[: len(law._columns.names) - len(computed)]
        names = (*own, *(format_computed(column, own, TEXT) for column in computed))
        parts = {field.name: getattr(law, field.name) for field in fields(Law)}
        parts["_columns"] = Columns(names, law._columns.labels)
        return cls(**parts, _computed=computed, _where=where, _extremes=tuple(map(tuple, extremes)))

    @property
    def polynomial(self) -> None:
        return None

    @property
    def equation(self) -> sympy.Eq:
        return super().equation.xreplace(self._meanings)

    @property
    def where(self) -> Any:
        return self._where and condition_to_sympy(self._where, self._numeric)

    @property
    def columns(self) -> tuple[str, ...]:
        names = self._numeric
        own = [names[position] for position in self._positions if position < len(names)]
        return tuple(dict.fromkeys([*own, *(name for each in self._needed for name in each.columns(names))]))

    def solve_for(self, column: str | sympy.Symbol) -> tuple[sympy.Expr, ...]:
        import sympy

        names, name = self._numeric, str(column)
        inside = [each for each in self._computed if name in each.columns(names)]
        is_bare = name in (self._columns.names[position] for position in self._positions)
        if is_bare or name not in self.columns:
            return tuple(branch.xreplace(self._meanings) for branch in super().solve_for(name))
        if len(inside) == 1 and inside[0].kind in SMOOTH:
            with suppress(NotImplementedError):
                return tuple(sympy.solve(self.equation, sympy.Symbol(name), check=False, rational=False))
        raise ValueError(f"The law {self._text(TEXT)} does not determine {name!r} in closed form.")

    @property
    def _numeric(self) -> tuple[str, ...]:
        """The names of the table's numeric columns."""
        return self._columns.names[: len(self._columns.names) - len(self._computed)]

    @cached_property
    def _needed(self) -> tuple[Computed, ...]:
        """Its computed columns, and then the gate of its condition."""
        return (*self._computed, replace(self._where, is_gate=True)) if self._where else self._computed

    @cached_property
    def _meanings(self) -> dict[sympy.Symbol, sympy.Expr]:
        stand_ins = symbols(self._columns.names[len(self._numeric) :])
        meanings = (computed_to_sympy(column, self._numeric) for column in self._computed)
        return dict(zip(stand_ins, meanings, strict=True))

    def _table_columns(self) -> Columns:
        return Columns(self._numeric, self._columns.labels)

    def _writing(self, notation: Notation) -> Notation:
        texts = (format_computed(column, self._numeric, notation) for column in self._computed)
        written = dict(zip(self._columns.names[len(self._numeric) :], texts, strict=True))
        writer = copy(notation)
        writer.name = lambda name: written.get(name) or notation.name(name)  # type: ignore[method-assign]
        return writer

    def _text(self, notation: Notation, most: int | None = None) -> str:
        text = super()._text(notation, most)
        if not self._where:
            return text
        return text + notation.words(" where ") + format_condition(self._where, self._numeric, notation)

    def _details(self) -> list[str]:
        summary, *doubts = super()._details()
        remarks = dict.fromkeys(_REMARKS[each.kind] for each in self._computed if each.kind in _REMARKS)
        return ["; ".join([summary, *remarks]), *doubts]

    def _sides(self, table: Table) -> Sides:
        table = extended(self._needed, table)
        X = cells_of(table)
        X = X[X[:, -1] == 1, :-1] if self._where else X
        return super()._sides(replace(table, points=ColumnPoints(list(X.T), self._columns)))

    @property
    def _is_trivial(self) -> bool:
        return False

    @property
    def _is_across_rows(self) -> bool:
        return any(column.kind in ACROSS_ROWS for column in self._computed)

    def _to_document(self) -> dict[str, Any]:
        return {
            **super()._to_document(),
            "computed": [column.to_document() for column in self._computed],
            "extremes": self._extremes,
            "where": self._where and self._where.to_document(),
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any], columns: Columns) -> Self:
        count = len(columns.names)
        computed = tuple(Computed.from_document(each, count) for each in document["computed"])
        where = document["where"] and Computed.from_document(document["where"], count)
        law = Law._from_document(
            document, Columns((*columns.names, *(each.kind for each in computed)), columns.labels)
        )
        if law._solved_for is None or law._solved_for >= count or (where and where.kind not in CONDITIONS):
            raise ValueError("a rule is not solved for a column, or its condition is none")
        extremes = np.reshape(files.read_floats(document["extremes"], len(computed), 2), (-1, 2))
        return cls.of(law, computed, where, extremes.tolist())
