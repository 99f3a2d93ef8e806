"""The rows on which rules are sought, and the step from a candidate to a judged law."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from polyideal._data.columns import Columns
from polyideal._data.table import Table
from polyideal._evidence.precision import precision_of
from polyideal._evidence.selection import Selection
from polyideal._relations.conversion import Subtable
from polyideal._relations.measure import price_of, statement_of
from polyideal._relations.rows import Rows
from polyideal._relations.rules.conditions import Conditions
from polyideal._relations.rules.screens import SCREENED_ROWS, Candidate, Feature, Operand, Screen, logarithms
from polyideal._relations.rules.tested import TestedLaw
from polyideal._relations.rules.trends import Trend, trends
from polyideal._relations.short.acceptance import ShortLaw, accepted_law, simplest_fit
from polyideal._relations.short.limits import SAMPLED_ROWS
from polyideal._relations.short.proposals import Proposal
from polyideal._relations.short.sample import Sample
from polyideal._relations.short.search import laws_of_column
from polyideal._results.law import Law
from polyideal._search.stepwise import Features
from polyideal._terms.computed import Computed, Source

_RULE_TERMS = 6  # a rule with a computed column is seldom longer
_FEW_LEVELS = 20  # a column with no more values is no smooth function of others


class RuleSample:
    """A sample of a table's rows. The numeric columns at `positions` vary, and obey the `laws`."""

    def __init__(self, table: Table, rows: Rows, positions: list[int], laws: Sequence[Law]) -> None:
        some = np.sort(np.random.default_rng(0).permutation(len(rows.X))[:SAMPLED_ROWS])
        self.rows, self.positions, self.names = rows.take(some), positions, table.columns.names
        self.X, self.source = self.rows.X, source_of(table, self.rows)
        self.screened = np.random.default_rng(0).permutation(len(some))[:SCREENED_ROWS]
        self.values, self.step = (
            cache(self._values),
            cache(lambda position: precision_of(self.X[:, position]).step),
        )
        self._trends = cache(lambda target, allowed: list(trends(self._with_logarithms, target, allowed)))
        self._barred: dict[int, set[int]] = {position: {position} for position in positions}
        self.laws = list(map(self.plain, laws))
        exact = (each.law for each in self.laws if each.gives_column and not each.law._error.is_noisy)
        sure = [statement_of(law, 0.0) for law in exact if not law.doubts]
        self.are_tied = partial(Selection(self.X).ties, sure)  # whether those laws relate some columns

    def bar(self, derived: Iterable[int], inputs: Iterable[int]) -> None:
        """Note that some columns were computed from others, so that they need not be tried for those."""
        for position in self._barred.keys() & inputs:
            self._barred[position].update(derived)

    def allowed(self, target: int) -> tuple[int, ...]:
        """The columns that may explain a target."""
        return tuple(position for position in self.positions if position not in self._barred[target])

    def barred(self, target: int) -> set[str]:
        """The names of the others."""
        return {self.names[position] for position in self._barred[target]}

    def trends(self, target: int) -> list[Trend]:
        return self._trends(target, self.allowed(target)) if len(self.levels(target)) > _FEW_LEVELS else []

    @cached_property
    def _with_logarithms(self) -> Features:
        return Features(np.hstack([self.X[self.screened], logarithms(self.X[self.screened])]))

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

    def screen(self, features: Sequence[Feature], most: int = _RULE_TERMS) -> Screen:
        return Screen(features, self.matrix(features), most)

    def plain(self, law: Law) -> TestedLaw:
        return self.tested(law, price_of(law, len(self.X), len(self.positions)))

    def tested(self, law: Law, price: float) -> TestedLaw:
        keys = next((each.names for each in law._computed if each.kind == "previous"), None)
        bends = None if keys is None else self.source.second_differences(law._solved_for or 0, keys)
        X = np.column_stack([self.X, *map(self.values, law._computed)])
        return TestedLaw.of(X, law, price, bends)

    def judged(self, candidate: Candidate, rows: np.ndarray | None = None) -> TestedLaw | None:
        """The law that a candidate stands for, on all rows or those of a mask, if any."""
        terms: list[Mapping[Operand, int]] = [{candidate.target: 1}, *candidate.terms]
        used = dict.fromkeys([*(operand for term in terms for operand in term), *candidate.offered])
        computed = [operand for operand in used if isinstance(operand, Computed)]
        computed.sort(key=lambda column: sorted(column.positions))
        replaced = {position for each in computed if each.kind == "blank" for position in each.positions}
        own = [position for position in self.positions if position not in replaced]
        sample, operands = self._sample(own, computed, rows), [*own, *computed]
        powers = [{operands.index(operand): power for operand, power in term.items()} for term in terms]
        if not (fit := simplest_fit(sample, Proposal.of(powers, np.ones(sample.count, dtype=bool)))):
            return None
        short = accepted_law(fit, candidate.choices * sum(column >= len(own) for column in fit.columns))
        return (
            self._solved(short, candidate.target, own, computed) if short and not short.is_partial else None
        )

    def searched(self, target: int, rows: np.ndarray, all_forms: bool) -> Iterator[TestedLaw]:
        """What the search for short laws finds for the target on the rows of a mask."""
        own = sorted([target, *self.allowed(target)])
        laws = (
            laws_of_column(self._sample(own, [], rows), own.index(target), all_forms) if len(own) > 1 else []
        )
        yield from filter(None, (self._solved(law, target, own, []) for law in laws))

    def constant(self, target: int, value: float) -> TestedLaw:
        law = Subtable(self.source.table.columns, [target]).constant_law(0, value)
        return self.plain(replace(law, _solved_for=target))

    def _sample(self, own: list[int], computed: list[Computed], rows: np.ndarray | None) -> Sample:
        table = self.rows.select(own).beside(list(map(self.values, computed)))
        return Sample(table if rows is None else table.take(np.flatnonzero(rows)))

    def _solved(
        self, short: ShortLaw, target: int, own: list[int], computed: list[Computed]
    ) -> TestedLaw | None:
        """A law in the `own` and `computed` columns as one of the table, if it is linear in the target."""
        powers = [term.count(own.index(target)) for term in short.fit.terms]
        if max(powers) != 1:
            return None
        # The law keeps only the computed columns that it uses.
        kept = [column - len(own) for column in short.fit.columns if column >= len(own)]
        places = own + [len(self.names) + kept.index(p) if p in kept else -1 for p in range(len(computed))]
        computed = [computed[place] for place in kept]
        columns = Columns((*self.names, *(each.kind for each in computed)), self.source.table.columns.labels)
        law = Subtable(columns, places).short_law(replace(short, derived=[own.index(target)]))
        return self.tested(law._with_computed(computed), short.price)


def source_of(table: Table, rows: Rows) -> Source:
    return Source(table, rows.X, rows.places, getattr(table.points, "arrays", None))
