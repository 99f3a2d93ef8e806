"""The description length of an expression, in units of chi-square."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from polyideal._algebra.expressions import Call, Number, Product, Sum, evaluate, sum_of
from polyideal._fitting.thresholds import thresholds
from polyideal._search.generation.problem import Problem

_COSTS = thresholds.formulas
_CANCELLING = 5.0  # a term that is so many times larger than its sum is cancelled by another


@cache
def simple_exponent_cost(numerator: int, denominator: int) -> float:
    kind = {1: 0.0, 2: _COSTS.half_cost}.get(denominator, _COSTS.fraction_cost * math.ceil(denominator / 4))
    kind += _COSTS.division_cost * (numerator < 0)
    return kind + _COSTS.exponent_size_cost * math.log(max(abs(numerator) / denominator, 1))


def repeated_constants(expression: Sum, X: np.ndarray, inner: bool = False) -> tuple[int, int]:
    """How many fitted coefficients repeat the size of another: in the outer sum, and inside functions.

    Inside, a size of 1 counts as a repeat too. Such a constant is no accident of the fit, unless its term
    and another all but cancel on the rows `X`.
    """
    repeats, inside, sizes = 0, 0, [1.0] * inner
    for term in expression.terms:
        if isinstance(size := term.coefficient, float):
            if any(math.isclose(abs(size), other, rel_tol=_COSTS.same_size) for other in sizes):
                own, whole = (np.abs(evaluate(part, X)).mean() for part in (sum_of(term), expression))
                repeats += bool(own < _CANCELLING * whole)
            sizes.append(abs(size))
        for base, _ in term.powers:
            inside += sum(repeated_constants(base.argument, X, True)) if isinstance(base, Call) else 0
    return repeats, inside


class Costs:
    """The prices of an expression's parts, which grow with the problem's rows and columns."""

    def __init__(self, problem: Problem) -> None:
        self.constant = math.log(max(problem.count, 2)) + _COSTS.constant_cost
        self._shared = cache(self._shared_column)
        self.column = 2 * math.log(max(problem.X.shape[1], 1)) + _COSTS.column_cost

    def exponent(self, exponent: Number) -> float:
        if isinstance(exponent, float):
            return self.constant + _COSTS.real_exponent_cost
        return simple_exponent_cost(exponent.numerator, exponent.denominator)

    def power(self, exponent: Number) -> float:
        """Of a column with this exponent."""
        return self.column + self.exponent(exponent) if exponent else 0.0

    def of(self, expression: Sum) -> float:
        """A column that several terms share is paid for once, as when it is written before a bracket."""
        total = _COSTS.operation_cost * max(len(expression.terms) - 1, 0)
        exponents: dict[int, list[Number]] = {}
        for coefficient, powers in expression.terms:
            total += self.constant * isinstance(coefficient, float)
            for base, exponent in powers:
                if isinstance(base, Call):
                    total += _COSTS.function_cost if base.function else _COSTS.operation_cost
                    total += self.of(base.argument) + self.exponent(exponent)
                else:
                    # All fitted exponents cost the same, so one value stands for them in the cache.
                    exponents.setdefault(base, []).append(
                        math.inf if isinstance(exponent, float) else exponent
                    )
        for each in exponents.values():
            total += self._shared(tuple(each), len(expression.terms))
        return total

    def of_term(self, term: Product) -> float:
        """What the term adds to a sum with which it shares nothing."""
        return self.of(Sum((term,))) + _COSTS.operation_cost

    def _shared_column(self, exponents: Sequence[Number], terms: int) -> float:
        least = sum(map(self.power, exponents))
        if len(exponents) > 1:
            for common in {exponent for exponent in exponents if not isinstance(exponent, float)}:
                inside = sum(self.power(exponent - common) for exponent in exponents)
                least = min(least, inside + (terms - len(exponents) + 1) * self.power(common))
        return least
