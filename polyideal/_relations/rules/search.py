"""Seek a rule for each column that the polynomial laws leave open, and drop the laws that a rule outdoes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyideal._data.table import Table
from polyideal._evidence.conventions import EXACT_STRAYS, SLIP_SHARE
from polyideal._relations.logarithms import Logarithm
from polyideal._relations.measure import measured_on
from polyideal._relations.rows import Rows
from polyideal._relations.rules import across, cases, functions, times
from polyideal._relations.rules.bench import Bench, Found, source_of
from polyideal._relations.rules.formulas import formulas
from polyideal._relations.rules.implied import independent
from polyideal._relations.rules.screens import Candidate, Operand
from polyideal._relations.trivial import Triage
from polyideal._results.law import Law
from polyideal._results.rule import Rule
from polyideal._search.stepwise import MIN_ROWS
from polyideal._terms.computed import SMOOTH, Computed


class Rules(NamedTuple):
    rules: list[Rule]
    outdone: list[Law]  # the polynomial laws that only approximate a rule, or state one of its cases


def find_rules(table: Table, rows: Rows, triage: Triage, laws: Sequence[Law]) -> Rules:
    """`laws` are the polynomial laws among the columns that vary."""
    positions = triage.varied
    if len(rows.X) < 2 * MIN_ROWS or not positions:
        return Rules([], [])
    with np.errstate(all="ignore"):
        search = _Search(Bench(table, rows, positions, laws), laws, triage.logarithms)
        search.run()
        stated = independent(search.bench, search.laws, search.rules)
    source = source_of(table, rows)
    rules = []
    for found in sorted(stated, key=lambda found: found.law._solved_for or 0):
        X = np.column_stack([rows.X, *(column.values(source) for column in found.computed)])
        X = X[found.where.values(source) == 1] if found.where else X
        extremes = [(np.nanmin(column), np.nanmax(column)) for column in X.T[rows.X.shape[1] :]]
        rules.append(Rule.of(measured_on(found.law, X), found.computed, found.where, extremes))
    return Rules(rules, [law for law in laws if all(law is not kept.law for kept in search.laws)])


class _Search:
    def __init__(self, bench: Bench, laws: Sequence[Law], logarithms: Sequence[Logarithm]) -> None:
        self.bench, self.laws = bench, [bench.tested(law) for law in laws]
        self.rules: list[Found] = []
        self._inverted: list[Found] = []  # noisy, and so perhaps solved for an input of an exact rule
        self._logarithms = {bench.positions[each.position]: each for each in logarithms}
        # A column is most likely derived if a law is solved for it, and if it comes late.
        solved = {law._solved_for for law in laws if not law._error.is_noisy}
        self._order = sorted(bench.positions, key=lambda p: (p not in solved, -p))
        given = {each.law._solved_for for each in self.laws if _is_settled(each)}
        self._open = [position for position in self._order if position not in given]
        self._tried: set[frozenset[Operand]] = set()
        for law in (each.law for each in self.laws if _is_sound(each)):
            bench.bar(law._positions if law._solved_for is None else [law._solved_for], law._positions)

    def run(self) -> None:
        bench, keys = self.bench, across.keys_of(self.bench)
        self._take(functions.logarithm(bench, each) for each in self._logarithms.values())
        self._take(functions.blanks(bench, self._order))
        self._take(functions.rounded(bench, self._targets(), self.laws))
        self._take(times.clocks(bench, list(self._targets())))
        self._take(times.dates(bench, self._targets()))
        self._take(
            functions.flags(bench, self._targets(), [each.law for each in self.laws if _is_settled(each)])
        )
        # A part of a sum that fails on a few rows would be that sum again, cut off.
        parts = {
            p
            for each in self.laws
            if _is_solved(each.law)
            for p in each.law._positions
            if p != each.law._solved_for
        }
        self._take(functions.extremes(bench, [p for p in self._targets() if p not in parts]))
        # A share of the whole table is also a multiple of its part, with a fitted number.
        multiples = {each.law._solved_for for each in self.laws if each.fitted_numbers}
        self._take(across.totals(bench, [p for p in self._order if p in multiples or p in self._open], keys))
        self._take(across.previous_rows(bench, list(self._targets()), keys, self._inputs()))
        self._take_cases(cases.largest_levels(bench))
        self._take(functions.elementary(bench, self._targets()))
        for known in list(self.laws):
            is_open = known in self.laws and not self._has_rule(known.law._solved_for)
            if is_open and (found := cases.cases_of_law(bench, known, self._related(known.law))):
                self._state(found)
        # On a short stretch any curve is nearly a line, so these come after the functions.
        self._take_cases(cases.stretches(bench))
        self._take(formulas(bench, self._targets()))
        for rule in self._inverted:
            if self._is_new(rule):
                self._state([rule])

    def _take_cases(self, parts: Iterator[cases.Part]) -> None:
        in_cases = {position for rule in self.rules if rule.where for position in rule.law._positions}
        targets = [position for position in self._targets() if position not in in_cases]
        for found in cases.hidden_cases(self.bench, list(parts), targets, self._inputs()):
            if self._is_new(found[0]) and not self.bench.are_tied(self._columns(found[0])):
                self._state(found)

    def _targets(self) -> Iterator[int]:
        """The columns that no law gives to its last digit, each as long as no rule does either."""
        return (position for position in self._open if not self._has_rule(position))

    def _inputs(self) -> list[int]:
        """The columns that no law computes from others. There is always one."""
        exact = (each.law for each in (*self.laws, *self.rules) if not each.law._error.is_noisy)
        computed = {law._solved_for for law in exact if _is_solved(law)}
        return [p for p in self.bench.positions if p not in computed] or self.bench.positions[:1]

    def _take(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            operands = frozenset({candidate.target}.union(*candidate.terms))
            is_plain = not any(isinstance(operand, Computed) for operand in operands)
            if is_plain or operands in self._tried or self._has_rule(candidate.target):
                continue
            self._tried.add(operands)
            found = self._in_best_units(candidate)
            if found and self._is_new(found) and self._is_better(found):
                if found.law._error.is_noisy and candidate.target not in self._logarithms:
                    self._inverted.append(found)
                else:
                    self._state([found])

    def _in_best_units(self, candidate: Candidate) -> Found | None:
        """The candidate's law, with the base of logarithms or the unit of time that makes it shortest."""
        found = self.bench.judged(candidate)
        # Among so many columns, some law fits a mere majority. A rule may fail on no more rows than slips do.
        if not found or not found.computed or found.share < 1 - SLIP_SHARE:
            return None
        if found.law.doubts:
            found = (
                None
                if found.law._error.is_noisy
                else cases.outside_failing_groups(self.bench, candidate, found)
            )
            return found if found and found.computed and not found.law.doubts else None
        laws = [found]
        for column in [each for each in found.computed if times.in_other_units(each)][:1]:
            for kind in times.in_other_units(column):
                terms = [
                    {
                        replace(o, kind=kind) if isinstance(o, Computed) and o.kind == column.kind else o: e
                        for o, e in t.items()
                    }
                    for t in candidate.terms
                ]
                laws += filter(None, [self.bench.judged(candidate._replace(terms=terms))])
        return min(laws, key=_rank)

    def _has_rule(self, target: int | None) -> bool:
        return any(rule.law._solved_for == target for rule in self.rules)

    def _columns(self, found: Found) -> set[int]:
        """The numeric columns that a law needs."""
        names, where = self.bench.names, found.where.columns(self.bench.names) if found.where else ()
        own = {position for position in found.law._positions if position < len(names)}
        own.update(names.index(name) for name in where if name in names)
        return own.union(*(column.positions for column in found.computed))

    def _is_new(self, found: Found) -> bool:
        """Whether it is more than an earlier rule, solved for another of its columns."""
        own, target = self._columns(found), found.law._solved_for
        return not any(rule.law._solved_for in own and target in self._columns(rule) for rule in self.rules)

    def _is_better(self, found: Found) -> bool:
        """Whether it says more than the polynomial laws of its target do."""
        blank = [min(column.positions) for column in found.computed if column.kind == "blank"]
        if blank:
            # Cells that are really missing break the sum. The complete rows say nothing about that.
            rows = np.isnan(self.bench.X[:, blank]).any(axis=1)
            holds, broken = np.sum(found.holds & rows), np.sum(found.broken & rows)
            return not found.law._error.is_noisy and holds >= max(2 * MIN_ROWS, broken / (2 * EXACT_STRAYS))
        if any(column.kind in ("ceil", "floor") for column in found.computed):
            return found.law._error.kind == "exact"
        is_smooth = all(column.kind in SMOOTH for column in found.computed)
        if is_smooth and (found.is_bent or self.bench.are_tied(self._columns(found))):
            return False
        rivals = [each for each in self.laws if each.law._solved_for == found.law._solved_for]
        if found.law._error.is_noisy:
            # A smooth function inherits the rounding of its argument. Other noisy rules only approximate.
            is_smooth &= self.bench.step(found.law._solved_for) < 1
            return is_smooth and not found.fitted_numbers and all(each.law.doubts for each in rivals)
        return all(
            found.share > each.share or each.law._error.kind != "exact" or not _is_solved(each.law)
            for each in rivals
        )

    def _state(self, rules: Sequence[Found]) -> None:
        """Take one rule, or the cases of one column."""
        target, columns = rules[0].law._solved_for, set().union(*map(self._columns, rules))
        has_blanks = any(column.kind == "blank" for column in rules[0].computed)

        def is_outdone(known: Found) -> bool:
            own = set(known.law._positions)
            is_within = own <= columns and (target in own or known.law._error.is_noisy)
            if _is_sound(known) and not rules[0].where:
                return is_within and (has_blanks or known.fitted_numbers > 0)
            return is_within or known.law._solved_for == target

        self.laws = [known for known in self.laws if not is_outdone(known)]
        self.rules += rules
        self.bench.bar([each for each in columns if each == target], columns)

    def _related(self, law: Law) -> set[str]:
        """The columns of all the laws that share a column with this one."""
        return {
            name
            for each in self.laws
            if set(law.columns) & set(each.law.columns)
            for name in each.law.columns
        }


def _rank(found: Found) -> tuple[object, ...]:
    law = found.law
    return law.doubtful, found.fitted_numbers > 0, law._error.is_noisy, found.price


def _is_solved(law: Law) -> bool:
    return law._equation.solved_for is not None


def _is_sound(known: Found) -> bool:
    """Whether a law holds to the last digit on nearly all rows."""
    return not known.law.doubts and not known.law._error.is_noisy and known.share > 1 - EXACT_STRAYS


def _is_settled(known: Found) -> bool:
    """Whether it also gives one column, which leaves nothing to seek for that."""
    return _is_solved(known.law) and _is_sound(known)
