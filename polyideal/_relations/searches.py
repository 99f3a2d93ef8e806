"""The order in which the searches for laws run, and what each leaves to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyideal._data.table import Table
from polyideal._evidence.rules import only_relates_inputs
from polyideal._evidence.selection import Selection
from polyideal._progress import Progress
from polyideal._relations.conversion import Subtable
from polyideal._relations.exact.find import completed_curve, exact_answer
from polyideal._relations.merge import Answer, merged
from polyideal._relations.rows import Rows
from polyideal._relations.rules.search import find_rules
from polyideal._relations.shapes.find import Shapes, dense_shapes, whole_shape
from polyideal._relations.short.limits import HIGHEST_DEGREE, SAMPLED_ROWS
from polyideal._relations.short.search import find_short_laws
from polyideal._relations.trivial import Triage
from polyideal._results.law import Law


class Outcome(NamedTuple):
    answer: Answer
    shapes: Shapes | None = None  # the search by degree, if it ran
    runner_up: Answer | None = None  # the answer of another search, where that differs
    rules: Sequence[Law] = ()


def run_searches(table: Table, triage: Triage, sample: Rows, max_degree: int | None) -> Outcome:
    """Look for exact laws, then for short ones, then for rules, and last for dense shapes."""
    varied, rows, width = Subtable(table.columns, triage.varied), sample.X, len(triage.varied)
    is_noisy = sample.noise is not None and np.any(sample.noise > 0)
    exact = Answer([], 0) if is_noisy else exact_answer(table, varied, rows, max_degree)
    if exact.is_final and len(exact.laws) > exact.pinned:
        return Outcome(exact)  # a whole ideal, which rules would only cut into cases
    if exact.is_final or not width:
        return _with_rules(exact, table, sample, triage)
    if whole := whole_shape(varied, sample, max_degree):
        return Outcome(whole.answer, whole)
    with Progress("auto") as progress:
        pairs = [(each.position, each.argument) for each in triage.logarithms]
        found = find_short_laws(sample.select(triage.varied), pairs, max_degree or HIGHEST_DEGREE, progress)
        selection = Selection(rows[:: -(-len(rows) // SAMPLED_ROWS)])
        laws = [varied.short_law(law) for law in found if not law.is_partial]
        known = merged(Answer(laws, len(laws)), exact, width, selection)
        progress.stage("Rules", 1)
        partial_laws = [varied.short_law(law) for law in found if law.is_partial]
        ruled = _with_rules(known, table, sample, triage, partial_laws)
        known = ruled.answer
        progress.stage("Dense shapes", 1)
        if not ruled.rules and (curve := completed_curve(varied, rows, known.laws, max_degree)):
            return Outcome(curve)
        # A dense polynomial would only list the values of a flag, or approximate a rule.
        within = [rule for rule in ruled.rules if not rule._is_across_rows]
        skipped = {*triage.two_valued, *(rule._solved_for for rule in within)}
        others = Subtable(table.columns, [position for position in triage.varied if position not in skipped])
        if not (shapes := dense_shapes(others, sample, known.laws, max_degree, width)):
            return ruled
    dense = shapes.answer
    if within and all(
        any(only_relates_inputs(law.columns, law._error, rule.columns) for rule in within)
        for law in dense.laws
    ):
        return ruled
    answer = merged(known, dense, width, selection)
    stated = {law._fitted.terms for law in answer.laws}
    rivals = (each for each in (known, dense) if {law._fitted.terms for law in each.laws} - stated)
    return Outcome(answer, shapes, next(rivals, None), ruled.rules)


def _with_rules(
    answer: Answer, table: Table, rows: Rows, triage: Triage, partial_laws: Sequence[Law] = ()
) -> Outcome:
    """With the rules, and without the polynomial laws that they outdo."""
    rules, outdone = find_rules(table, rows, triage, answer.laws, partial_laws)
    laws = [law for law in answer.laws if law not in outdone]
    return Outcome(Answer(laws, min(answer.pinned, len(laws))) if outdone else answer, rules=rules)
