"""A table with the computed columns of some rules after its own, so that a rule is applied like any law."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyideal._data.columns import Columns
from polyideal._data.points import ColumnPoints
from polyideal._data.table import Table
from polyideal._evidence.conventions import LEVEL
from polyideal._repair.blocks import cells_of
from polyideal._repair.equations import NoisyEquation, columns_of
from polyideal._repair.filling import fill_block
from polyideal._repair.scope import Scope, Tally, tally_block
from polyideal._repair.screening import Screening, screen_block
from polyideal._terms.computed import Computed, Source

_MOST_ROUNDS = 100  # of filling; each one closes a further cell of a gap in a running total


@dataclass(frozen=True, eq=False)
class _ExtendedTable(Table):
    computed: Sequence[Computed] = ()
    origin: Source | None = None

    @property
    def absent(self) -> list[int]:
        """A computed column is absent if a column that it needs is."""
        assert self.origin is not None
        own = self.origin.table
        lacking = (not all(map(self.origin.has, each.columns(own.columns.names))) for each in self.computed)
        return own.absent + [place for place, lacks in enumerate(lacking, len(own.places)) if lacks]

    def unreadable(self, position: int) -> np.ndarray:
        first, mask = len(self.places) - len(self.computed), super().unreadable(position)
        for own in self.computed[position - first].positions if position >= first else ():
            mask |= super().unreadable(own)
        return mask

    @cached_property
    def precision(self) -> np.ndarray:
        assert self.origin is not None
        own = self.origin.table.precision
        return np.r_[own, [own[list(each.positions)].max(initial=0) for each in self.computed]]


def extended(
    computed: Sequence[Computed], table: Table, is_whole: bool = True, X: np.ndarray | None = None
) -> Table:
    """`is_whole` is False for one block of a longer table. `X` replaces the table's own numbers."""
    if not computed:
        return table
    X = np.asarray(cells_of(table) if X is None else X)
    source = Source(table, X, slice(None), list(X.T) if is_whole else None)
    columns = Columns((*table.columns.names, *(each.kind for each in computed)))
    points = ColumnPoints([*X.T, *(each.values(source) for each in computed)], columns)
    places = [*table.places, *[None] * len(computed)]
    return _ExtendedTable(points, table.source, table._frame, places, table._others, (), computed, source)


@dataclass(frozen=True, eq=False)
class Extension:
    """The steps of checking and filling on one block, for equations in the extended table."""

    equations: Sequence[NoisyEquation]
    computed: Sequence[Computed]
    is_whole: bool

    def screen(self, table: Table) -> Screening:
        block = self._forgiving(extended(self.computed, table, self.is_whole))
        return screen_block(self.equations, block)._replace(uncovered=self._uncovered(block))

    def tally(self, table: Table) -> Tally:
        return tally_block(self.equations, extended(self.computed, table, self.is_whole))

    def fill(self, table: Table, scope: Scope) -> np.ndarray:
        """A filled cell may give further computed ones, unless it has the error of a noisy law."""
        X, width = cells_of(table), len(table.places)
        noisy = columns_of([each for each in self.equations if each.error.is_noisy])
        needed = sorted(set().union(*(each.positions for each in self.computed)).difference(noisy))
        for _ in range(_MOST_ROUNDS):
            block = extended(self.computed, table, self.is_whole, X)
            filled = fill_block(self.equations, block, scope, width)[:, :width]
            if np.array_equal(np.isnan(filled[:, needed]), np.isnan(X[:, needed])):
                break
            X = X.copy()
            X[:, needed] = filled[:, needed]
        return filled

    def _uncovered(self, table: Table) -> Counter[int]:
        """For each column whose laws have conditions, how many of its cells meet none of them."""
        first, gates = len(table.places) - len(self.computed), defaultdict(list)
        for equation in self.equations:
            if (last := equation.columns[-1]) >= first and self.computed[last - first].is_gate:
                gates[int(equation.columns[equation.solved_for])].append(last)
        if not gates:
            return Counter()
        missing = np.isnan(cells_of(table))
        return +Counter(
            {
                own: int(np.sum(missing[:, cases].all(axis=1) & ~missing[:, own]))
                for own, cases in gates.items()
            }
        )

    def _forgiving(self, table: Table) -> Table:
        """A wrong cell of a running total breaks its own row and the next. The next gets the mended value."""
        if not isinstance(table, _ExtendedTable) or not self.is_whole or table.origin is None:
            return table
        X = cells_of(table)
        for place, column in enumerate(self.computed, len(table.places) - len(self.computed)):
            for equation in self.equations if column.kind == "previous" else ():
                own, position = equation.columns.tolist(), min(column.positions)
                if place in own and position in own:
                    broken, previous = (
                        equation.breaks(X[:, own], LEVEL),
                        table.origin.previous_rows(column.names),
                    )
                    rows = np.flatnonzero(broken & broken[previous] & (previous >= 0))
                    cells = X[np.ix_(rows, own)]
                    mended = equation.roots(X[np.ix_(previous[rows], own)], own.index(position))[0]
                    cells[:, own.index(place)] = mended
                    holds = ~equation.breaks(cells, LEVEL) & np.isfinite(mended)
                    X[rows[holds], place] = mended[holds]
        return replace(table, points=ColumnPoints(list(X.T), table.columns))
