"""The rows on which rules are sought, and the step from a candidate to a judged law."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from polyideal._algebra.solved_form import can_solve_for
from polyideal._data.columns import Columns
from polyideal._data.table import Table
from polyideal._evidence.precision import precision_of
from polyideal._relations.conversion import Subtable
from polyideal._relations.measure import holding
from polyideal._relations.rows import Rows
from polyideal._relations.rules.conditions import Conditions
from polyideal._relations.rules.screens import SCREENED_ROWS, Candidate, Feature, Operand, Screen
from polyideal._relations.short.acceptance import accepted_law, simplest_fit
from polyideal._relations.short.limits import SAMPLED_ROWS
from polyideal._relations.short.proposals import Proposal
from polyideal._relations.short.sample import Sample
from polyideal._results.law import Law
from polyideal._terms.computed import Computed, Source


@dataclass(frozen=True, eq=False)
class Found:
    """A law in the table's columns followed by the `computed` ones, and how the bench's rows fare."""

    law: Law
    computed: tuple[Computed, ...]
    price: float
    holds: np.ndarray
    broken: np.ndarray
    where: Computed | None = None

    @property
    def share(self) -> float:
        return self.holds.sum() / max(self.holds.sum() + self.broken.sum(), 1)

    def on(self, where: Computed, rows: np.ndarray) -> "Found":
        """Under a condition, which is true on the rows of this mask."""
        return replace(self, where=where, holds=self.holds & rows, broken=self.broken & rows)


class Bench:
    """A sample of a table's rows. `positions` are those of the numeric columns that vary."""

    def __init__(self, table: Table, rows: Rows, positions: list[int]) -> None:
        some = np.sort(np.random.default_rng(0).permutation(len(rows.X))[:SAMPLED_ROWS])
        self.rows, self.positions, self.names = rows.take(some), positions, table.columns.names
        self.X, self.source = self.rows.X, source_of(table, self.rows)
        self.screened = np.random.default_rng(0).permutation(len(some))[:SCREENED_ROWS]
        self.values, self.step = (
            cache(self._values),
            cache(lambda position: precision_of(self.X[:, position]).step),
        )

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.source, self.positions)

    def levels(self, position: int) -> np.ndarray:
        """The distinct values of a column, in ascending order."""
        return self.conditions.levels[position][0]

    def _values(self, operand: Operand) -> np.ndarray:
        return operand.values(self.source) if isinstance(operand, Computed) else self.X[:, operand]

    def matrix(self, features: Sequence[Feature], rows: np.ndarray | None = None) -> np.ndarray:
        """The values of features on some rows, which by default are the screened ones."""
        rows = self.screened if rows is None else rows
        parts = ([self.values(operand)[rows] for operand in feature] for feature in features)
        return np.column_stack([first - sum(others) for first, *others in parts])

    def screen(self, features: Sequence[Feature], rows: np.ndarray | None = None) -> Screen:
        return Screen(features, self.matrix(features, rows))

    def tested(self, law: Law, computed: Sequence[Computed] = (), price: float = 0.0) -> Found:
        holds, broken = holding(law, np.column_stack([self.X, *map(self.values, computed)]))
        return Found(law, tuple(computed), price, holds, broken)

    def judged(self, candidate: Candidate, rows: np.ndarray | None = None) -> Found | None:
        """The law that a candidate stands for, on all rows or those of a mask, if any."""
        terms = [{candidate.target: 1}, *candidate.terms]
        used = dict.fromkeys([*(operand for term in terms for operand in term), *candidate.offered])
        computed = [operand for operand in used if isinstance(operand, Computed)]
        computed.sort(key=lambda column: sorted(column.positions))
        replaced = {position for each in computed if each.kind == "blank" for position in each.positions}
        own = [position for position in self.positions if position not in replaced]
        operands: list[Operand] = [*own, *computed]
        table = self.rows.select(own).beside(list(map(self.values, computed)))
        sample = Sample(table if rows is None else table.take(np.flatnonzero(rows)))
        powers = [{operands.index(operand): power for operand, power in term.items()} for term in terms]
        if not (fit := simplest_fit(sample, Proposal.of(powers, np.ones(sample.count, dtype=bool)))):
            return None
        short = accepted_law(fit, candidate.choices * sum(column >= len(own) for column in fit.columns))
        if not short or (target := own.index(candidate.target)) not in short.fit.columns:
            return None
        # The law keeps only the computed columns that it uses.
        kept = [column for column in short.fit.columns if column >= len(own)]
        width, computed = len(self.names), [computed[column - len(own)] for column in kept]
        places = own + [
            width + kept.index(each) if each in kept else -1 for each in range(len(own), len(operands))
        ]
        columns = Columns((*self.names, *(each.kind for each in computed)), self.source.table.columns.labels)
        law = Subtable(columns, places).short_law(replace(short, derived=[target]))
        terms_of_law = law._fitted.terms
        if (
            not can_solve_for(terms_of_law, candidate.target)
            or max(t[candidate.target] for t in terms_of_law) > 1
        ):
            return None
        return self.tested(law, computed, short.price)


def source_of(table: Table, rows: Rows) -> Source:
    return Source(table, rows.X, rows.places, getattr(table.points, "arrays", None))
