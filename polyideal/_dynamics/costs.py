"""What a right-hand side costs: its description length as a formula, adjusted to what rate laws are like.

On one or two noisy trajectories, many expressions fit equally well, and the cost decides among them.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Number,
    Product,
    Sum,
    all_powers,
    constants,
    form,
    renumbered,
    sum_of,
    variables,
)
from polyideal._fitting.thresholds import thresholds
from polyideal._search.generation import Problem

_WAVES = ("sin", "cos")


class RateLawCosts:
    """Prices expressions on the variables of `problem`, given the system's `other` right-hand sides."""

    def __init__(self, problem: Problem, others: Iterable[Sum]) -> None:
        self._formula, self._columns = problem.prior, problem.X.shape[1]
        self._crossing = set(np.flatnonzero(problem.X.min(axis=0) * problem.X.max(axis=0) < 0).tolist())
        known = [call for other in others for call in _calls(other)]
        self._known = {self._key(call) for call in known}
        self._known_kinds = {self._key(call, any_column=True) for call in known}

    def __call__(self, expression: Sum) -> float:
        limits = thresholds.dynamics
        cost = 2 * self._formula.of(expression) + limits.extra_constant_cost * len(constants(expression))
        cost += limits.rare_form_cost * sum(map(self._rarity, expression.terms))
        return cost - limits.repeated_form_discount * self._repeats(list(_calls(expression)))

    def _repeats(self, calls: list[Call]) -> float:
        """The number of calls that the system already has. One that it has of other columns is a half."""
        seen, repeats = set(self._known), 0.0
        for call in calls if seen or len(calls) > 1 else ():
            key = self._key(call)
            repeats += 1 if key in seen else 0.5 * (self._key(call, any_column=True) in self._known_kinds)
            if not constants(call.argument):
                seen.add(key)
        return repeats

    def _key(self, call: Call, any_column: bool = False) -> Sum:
        alone = form(sum_of(Product(1, ((call, 1),))))
        return renumbered(alone, [0] * self._columns) if any_column else alone

    def _rarity(self, term: Product) -> float:
        """The number of the term's features that are rare in equations of motion. A half is a milder one."""
        calls = [(base, exponent) for base, exponent in term.powers if isinstance(base, Call)]
        columns = {base: exponent for base, exponent in term.powers if not isinstance(base, Call)}
        rarity = sum(self._call_rarity(*each) for each in calls)
        for column, exponent in columns.items():
            rarity += (exponent < 0) * (2 if column in self._crossing else 0.5)
            rarity += 0.5 * (isinstance(exponent, Fraction) and exponent != Fraction(1, 2))
        for call, _ in calls:
            repeats_a_column = bool(columns.keys() & variables(call.argument))
            if call.function == "abs":
                # x*|x| is quadratic drag, which is a little more common than the square of a signed quantity.
                rarity += (
                    1
                    if len(call.argument.terms) > 1
                    else -1.2 * (columns == dict(call.argument.terms[0].powers))
                )
            elif call.function in (*_WAVES, "tanh"):
                rarity += repeats_a_column
        return rarity + (len(calls) - 1) * any(constants(call.argument) for call, _ in calls)

    def _call_rarity(self, call: Call, exponent: Number) -> float:
        """Functions usually take a linear argument, and brackets are usually denominators such as K + x^n."""
        terms, fitted = call.argument.terms, len(constants(call.argument))
        inner = [base for term in terms for base, _ in term.powers if isinstance(base, Call)]
        rarity = sum(self._rarity(term) for term in terms if any(base in inner for base, _ in term.powers))
        if not call.function:
            is_logistic = len(inner) == 1 and inner[0].function == "exp" and exponent == -1
            is_saturation = exponent == -1 and all(term.coefficient > 0 for term in terms)
            is_distance = abs(exponent) in (Fraction(1, 2), Fraction(3, 2)) and all(
                power == 2 for _, power in all_powers(call.argument)
            )
            if is_logistic and is_saturation:
                return rarity - 0.5
            return rarity + len(inner) + (not is_saturation and not is_distance) + 0.5 * is_distance
        linear = all([power for _, power in term.powers] in ([], [1]) for term in terms)
        is_arrhenius = call.function == "exp" and [power for _, power in all_powers(call.argument)] == [-1]
        rarity += len(inner) + (not linear) * (0.5 if is_arrhenius else 1.5)
        rarity += exponent != 1 and (fitted > 0 or call.function not in _WAVES)
        return (
            rarity
            + 0.5 * (fitted > 0 and call.function in _WAVES) * len(terms)
            + 0.5 * (call.function == "tanh")
        )


def _calls(expression: Sum) -> Iterator[Call]:
    """The functions and brackets that are factors of the outermost terms."""
    return (base for term in expression.terms for base, _ in term.powers if isinstance(base, Call))
