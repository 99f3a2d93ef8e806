"""Seek a rule for each column that the polynomial laws leave open, and drop the laws that a rule outdoes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyideal._data.table import Table
from polyideal._evidence.rules import gives_way, outdoes, rules_out_cases, stands_in
from polyideal._relations.logarithms import Logarithm
from polyideal._relations.measure import measured_on
from polyideal._relations.rows import Rows
from polyideal._relations.rules import across, cases, functions, times
from polyideal._relations.rules.formulas import formulas
from polyideal._relations.rules.implied import independent
from polyideal._relations.rules.sample import RuleSample, source_of
from polyideal._relations.rules.screens import Candidate, Operand
from polyideal._relations.rules.tested import Account, TestedLaw, best_of, supports
from polyideal._relations.trivial import Triage
from polyideal._results.law import Law
from polyideal._search.stepwise import MIN_ROWS
from polyideal._terms.computed import Computed

_PARTIAL_LAWS = 3  # whose other cases are sought, the shortest first; most are forms of each other


class Rules(NamedTuple):
    rules: list[Law]
    outdone: list[Law]  # the polynomial laws that only approximate a rule, or state one of its cases


def find_rules(
    table: Table, rows: Rows, triage: Triage, laws: Sequence[Law], partial: Sequence[Law]
) -> Rules:
    """`laws` are the polynomial laws among the columns that vary. The `partial` ones are not stated."""
    positions = triage.varied
    if len(rows.X) < 2 * MIN_ROWS or not positions:
        return Rules([], [])
    with np.errstate(all="ignore"):
        search = _Search(RuleSample(table, rows, positions, laws), triage.logarithms)
        search.run(partial)
        stated = independent(search.sample, search.laws, search.rules)
    source = source_of(table, rows)
    rules = []
    for rule in sorted((each.law for each in stated), key=lambda law: law._solved_for or 0):
        X = np.column_stack([rows.X, *(column.values(source) for column in rule._computed)])
        X = X[rule._where.values(source) == 1] if rule._where else X
        extremes = tuple((np.nanmin(column), np.nanmax(column)) for column in X.T[rows.X.shape[1] :])
        rules.append(replace(measured_on(rule, X), _extremes=extremes))
    return Rules(rules, [law for law in laws if all(law is not kept.law for kept in search.laws)])


class _Search:
    def __init__(self, sample: RuleSample, logarithms: Sequence[Logarithm]) -> None:
        self.sample, self.laws = sample, sample.laws
        self.rules: list[TestedLaw] = []
        self._inverted: list[TestedLaw] = []  # noisy, and so perhaps solved for an input of an exact rule
        self._logarithms = {sample.positions[each.position]: each for each in logarithms}
        # A column is most likely derived if a law is solved for it, and if it comes late.
        solved = {each.law._solved_for for each in self.laws if not each.law._error.is_noisy}
        self._order = sorted(sample.positions, key=lambda p: (p not in solved, -p))
        given = {law._solved_for for law in self._settled()}
        self._open = [position for position in self._order if position not in given]
        self._tried: set[tuple[frozenset[Operand], bool]] = set()  # with whether they were in a product
        for law in (each.law for each in self.laws if each.support.is_sound):
            sample.bar(law._positions if law._solved_for is None else [law._solved_for], law._positions)

    def run(self, partial: Sequence[Law]) -> None:
        sample, keys = self.sample, across.keys_of(self.sample)
        self._take(functions.logarithm(sample, each) for each in self._logarithms.values())
        self._take(functions.blanks(sample, self._order))
        self._take(functions.rounded(sample, self._targets(), self.laws))
        self._take(times.clocks(sample, list(self._targets())))
        self._take(times.dates(sample, self._targets()))
        self._take(functions.flags(sample, self._targets(), self._settled()))
        # A part of a sum that fails on a few rows would be that sum again, cut off.
        sums = (each.support for each in self.laws if each.gives_column)
        parts = {position for law in sums for position in law.columns - {law.target}}
        self._take(functions.extremes(sample, [p for p in self._targets() if p not in parts]))
        # A share of the whole table is also a multiple of its part, with a fitted number.
        multiples = {each.support.target for each in self.laws if each.support.fitted}
        self._take(across.totals(sample, [p for p in self._order if p in multiples or p in self._open], keys))
        self._take(across.previous_rows(sample, list(self._targets()), keys, self._inputs()))
        self._take_cases(cases.largest_levels(sample))
        self._take(functions.elementary(sample, self._targets()))
        for known in list(self.laws):
            is_open = known in self.laws and not self._has_rule(known.law._solved_for)
            if is_open and (found := cases.cases_of_law(sample, known, self._related(known.law))):
                self._state(found)
        for part in sorted(map(sample.plain, partial), key=lambda each: each.support.price)[:_PARTIAL_LAWS]:
            if part.law._solved_for in self._open and not self._has_rule(part.law._solved_for):
                self._state_new(cases.cases_of_law(sample, part, set(part.law.columns)))
        # On a short stretch any curve is nearly a line, so these come after the functions.
        self._take_cases(cases.stretches(sample))
        self._take(formulas(sample, self._targets()))
        for rule in filter(self._is_new, self._inverted):
            self._state([rule])

    def _take_cases(self, parts: Iterator[cases.Part]) -> None:
        in_cases = {position for rule in self.rules if rule.law._where for position in rule.law._positions}
        whole = {each.support.target for each in self.laws if each.gives_column and each.support.is_whole}
        targets = [position for position in self._targets() if position not in in_cases | whole]
        for found in cases.hidden_cases(self.sample, list(parts), targets, self._inputs()):
            self._state_new(found)

    def _state_new(self, found: Account) -> None:
        if not found or not self._is_new(found[0]) or self.sample.are_tied(found[0].support.columns):
            return
        if not any(rules_out_cases(each.support, found[0].support) for each in self.laws):
            self._state(found)

    def _settled(self) -> list[Law]:
        """The laws that give a column to its last digit, which leaves nothing to seek for that."""
        return [each.law for each in self.laws if each.gives_column and each.support.is_sound]

    def _targets(self) -> Iterator[int]:
        """The columns that no such law gives, each as long as no rule does either."""
        return (position for position in self._open if not self._has_rule(position))

    def _inputs(self) -> list[int]:
        """The columns that no law computes from others. There is always one."""
        exact = (each for each in (*self.laws, *self.rules) if not each.law._error.is_noisy)
        computed = {each.law._solved_for for each in exact if each.gives_column}
        return [p for p in self.sample.positions if p not in computed] or self.sample.positions[:1]

    def _take(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            operands = frozenset({candidate.target}.union(*candidate.terms))
            is_plain = not any(isinstance(operand, Computed) for operand in operands)
            trial = operands, any(len(term) > 1 for term in candidate.terms)
            if is_plain or trial in self._tried or self._has_rule(candidate.target):
                continue
            self._tried.add(trial)
            found = self._rule_of(candidate)
            if not found or not self._is_new(found):
                continue
            rule = found.support
            rivals = (each.support for each in self.laws if each.support.target == rule.target)
            is_implied = rule.is_smooth and self.sample.are_tied(rule.columns)
            is_implied |= any(stands_in(rule, each.support) for each in self.laws)
            if not is_implied and all(outdoes([rule], [rival]) for rival in rivals):
                if rule.errors.is_noisy and candidate.target not in self._logarithms:
                    self._inverted.append(found)
                else:
                    self._state([found])

    def _rule_of(self, candidate: Candidate) -> TestedLaw | None:
        """The rule that a candidate stands for, with its best base of logarithms or unit of time."""
        found = self.sample.judged(candidate)
        if found and found.law._computed and found.law.doubts and not found.law._error.is_noisy:
            found = cases.outside_failing_groups(self.sample, candidate, found)
        if not found or not found.law._computed or not found.support.is_rule:
            return None
        blank = [min(column.positions) for column in found.law._computed if column.kind == "blank"]
        if blank and not found.support.extends_to(np.isnan(self.sample.X[:, blank]).any(axis=1)):
            return None
        others = (
            ()
            if found.law._where
            else map(self.sample.judged, _in_other_units(candidate, found.law._computed))
        )
        return best_of([[each] for each in (found, *others) if each and each.support.is_rule])[0]

    def _has_rule(self, target: int | None) -> bool:
        return any(rule.law._solved_for == target for rule in self.rules)

    def _is_new(self, found: TestedLaw) -> bool:
        """Whether it is more than an earlier rule, solved for another of its columns."""
        own = found.support
        return not any(
            rule.target in own.columns and own.target in rule.columns for rule in supports(self.rules)
        )

    def _state(self, account: Account) -> None:
        stated = supports(account)
        self.laws = [known for known in self.laws if not gives_way(known.support, stated)]
        self.rules += account
        for each in stated:
            self.sample.bar(each.columns & {each.target}, each.columns)

    def _related(self, law: Law) -> set[str]:
        """The columns of all the laws that share a column with this one."""
        near = (each.law.columns for each in self.laws if set(law.columns) & set(each.law.columns))
        return set().union(*near)


def _in_other_units(candidate: Candidate, used: Sequence[Computed]) -> Iterator[Candidate]:
    for column in [each for each in used if times.in_other_units(each)][:1]:
        for kind in times.in_other_units(column):
            yield candidate._replace(
                terms=[
                    {
                        replace(o, kind=kind) if isinstance(o, Computed) and o.kind == column.kind else o: e
                        for o, e in term.items()
                    }
                    for term in candidate.terms
                ]
            )
