"""Leave out the rules that follow from the polynomial laws and from shorter rules."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polyideal._evidence.selection import Selection, Statement
from polyideal._relations.measure import statement_of
from polyideal._relations.rules.sample import RuleSample
from polyideal._relations.rules.tested import TestedLaw
from polyideal._terms.computed import Computed, bare


def independent(sample: RuleSample, laws: Sequence[TestedLaw], rules: Sequence[TestedLaw]) -> list[TestedLaw]:
    """A law that holds in each row holds in the previous row too. Cases are all kept."""
    free = [rule for rule in rules if not rule.law._where]
    computed = dict.fromkeys(column for rule in free for column in rule.law._computed)
    places: dict[Computed, int] = {}

    def statement(found: TestedLaw, shift: Computed | None = None) -> Statement:
        law, width = found.law, len(sample.names)
        operands = [found.law._computed[p - width] if p >= width else p for p in law._positions]
        operands = [replace(shift, arguments=(bare(p),)) for p in law._positions] if shift else operands
        columns = [o if isinstance(o, int) else places.setdefault(o, width + len(places)) for o in operands]
        return statement_of(law, found.support.price, columns)

    shifts = {column.names: column for column in computed if column.kind == "previous"}
    known = [statement(law, shift) for law in laws for shift in (None, *shifts.values())]
    of_rules = {statement(rule): rule for rule in free}
    if len(known) + len(of_rules) < 2 or not of_rules:
        return list(rules)
    selection = Selection(np.column_stack([sample.X, *map(sample.values, places)]))
    chosen = [of_rules.get(each) for each in selection.fewest(list(of_rules), kept=known)]
    return [rule for rule in rules if rule.law._where or rule in chosen]
