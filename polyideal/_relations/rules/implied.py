"""Leave out the rules that follow from the polynomial laws and from shorter rules."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from polyideal._algebra.expressions import evaluate, gradient, renumbered
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.selection import Selection, Statement
from polyideal._relations.measure import statement_of
from polyideal._relations.rules.sample import RuleSample
from polyideal._relations.rules.tested import TestedLaw
from polyideal._terms.computed import FUNCTIONS, SMOOTH, Computed, bare

_STEP = 1e-100  # a complex step subtracts nothing, so it may be too small to change any value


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
    sure = (law for law in laws if not (law.support.doubtful or law.support.errors.is_noisy))
    known = [statement(law, shift) for law in sure for shift in (None, *shifts.values())]
    of_rules = {statement(rule): rule for rule in free}
    if len(known) + len(of_rules) < 2 or not of_rules:
        return list(rules)
    known += [_definition(column, place) for column, place in places.items() if column.kind in SMOOTH]
    selection = Selection(np.column_stack([sample.X, *map(sample.values, places)]))
    chosen = [of_rules.get(each) for each in selection.fewest(list(of_rules), kept=known)]
    return [rule for rule in rules if rule.law._where or rule in chosen]


def _definition(column: Computed, place: int) -> Statement:
    """The equation that ties a smooth function, which is the column at this `place`, to its inputs."""
    inputs = sorted(column.positions)
    argument = renumbered(column.arguments[0], dict(zip(inputs, count())))

    def at(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The imaginary part of a tiny complex step gives the function's slope.
        values = FUNCTIONS[column.kind](evaluate(argument, cells) + _STEP * 1j)
        slopes = gradient(argument, cells) * values.imag[:, None] / _STEP
        slopes[:, -1] = -1
        return values.real - cells[:, -1], slopes

    width = len(inputs) + 1
    return Statement([*inputs, place], np.eye(width, dtype=int), at, ErrorModel.exact(width), 0.0, (), True)
