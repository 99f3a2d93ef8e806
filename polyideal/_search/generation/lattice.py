"""The steps that lead from a term to its neighbours in the lattice of exponents."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import combinations, permutations, product
from math import comb

import numpy as np

from polyideal._algebra.expressions import Call, Number, Product, Sum, evaluate, sum_of
from polyideal._search.generation.problem import Forms, Problem
from polyideal._terms.families import Powers

_HALF = Fraction(1, 2)
_PATTERNS: tuple[tuple[Number, ...], ...] = (
    (1,), (2,), (1, 1), (3,), (_HALF,), (1, 1, 1), (2, 2), (2, 1), (1, 1, 1, 1), (2, 1, 1), (1, 1, 1, 1, 1),
)  # fmt: skip
_MAX_STEPS = 700  # a pattern of exponents that would pass this is left to the continuous exponents
_MAX_ARGUMENTS = 500
_COMPARABLE = 8.0  # columns whose spreads differ by more than this factor are not subtracted


class Lattice:
    """Short products of powers on a problem's rows: steps to new terms, and arguments for functions."""

    def __init__(self, problem: Problem, forms: Forms) -> None:
        self.problem, self.forms = problem, forms
        steps = [(), *self._monomials(), *self._special_steps()]
        self.steps, self.values = self._evaluated(steps)
        self.squares = self.values**2
        self.costs = np.array([problem.prior.of_term(Product(1.0, step)) for step in self.steps])

    def _evaluated(self, products: list[Powers]) -> tuple[list[Powers], np.ndarray]:
        """The products that are finite on every row, and their values."""
        problem = self.problem
        values = np.ones((len(products), len(problem.X)))
        for row, powers in zip(values, products, strict=True):
            for base, exponent in powers:
                if isinstance(base, Call):
                    row *= evaluate(sum_of(Product(1, ((base, exponent),))), problem.X)
                else:
                    row *= problem.power(base, exponent)
        finite = np.flatnonzero(np.abs(values).max(axis=1, initial=0) < 1e100)
        return [products[row] for row in finite], values[finite]

    def _monomials(self) -> Iterator[Powers]:
        columns, total = self.problem.X.shape[1], 0
        for pattern in _PATTERNS:
            orders = sorted(set(permutations(pattern)))
            count = comb(columns, len(pattern)) * len(orders) * 2 ** len(pattern)
            if total + count > _MAX_STEPS:
                continue
            total += count
            for chosen in combinations(range(columns), len(pattern)):
                for order in orders:
                    for exponents in product(*((size, -size) for size in order)):
                        yield tuple(zip(chosen, exponents, strict=True))

    @cached_property
    def _differences(self) -> list[Call]:
        spreads = self.problem.X.std(axis=0)
        return [
            Call("", Sum((Product(1, ((first, 1),)), Product(-1.0, ((second, 1),)))))
            for first, second in combinations(range(len(spreads)), 2)
            if spreads[first] / _COMPARABLE < spreads[second] < spreads[first] * _COMPARABLE
        ]

    def _special_steps(self) -> Iterator[Powers]:
        """Differences, logarithms and absolute values, which need no grid of constants."""
        problem, functions = self.problem, self.forms.functions
        positive = [column for column, is_positive in enumerate(problem.positive) if is_positive]
        yield from (((difference, power),) for difference in self._differences for power in (1, 2))
        if "log" in functions:
            ratios = [((first, 1), (second, -1)) for first, second in combinations(positive, 2)]
            for powers in [((column, 1),) for column in positive] + ratios:
                yield ((Call("log", sum_of(Product(1, powers))), 1),)
            for column, inside in product(range(problem.X.shape[1]), positive):
                yield (Call("log", sum_of(Product(1, ((inside, 1),)))), 1), (column, 1)
        if "abs" in functions:
            for column in np.flatnonzero((problem.X.min(axis=0) < 0) & (problem.X.max(axis=0) > 0)).tolist():
                yield ((Call("abs", sum_of(Product(1, ((column, 1),)))), 1),)
            yield from (((Call("abs", difference.argument), 1),) for difference in self._differences)

    @cached_property
    def arguments(self) -> tuple[list[Powers], np.ndarray]:
        """Monomials and differences that a function may take, and for each the rows in increasing order.

        A monomial stands for its reciprocal and its square too, since these put the rows in the same order.
        """
        known = set(self.steps)
        products = [
            step
            for step in self.steps
            if step
            and not isinstance(step[0][0], Call)
            and any(abs(exponent) == 1 for _, exponent in step)
            and (step[0][1] > 0 or tuple((base, -exponent) for base, exponent in step) not in known)
        ]
        products += [((difference, 1),) for difference in self._differences]
        columns = range(self.problem.X.shape[1])
        products += [
            ((Call("", Sum(tuple(Product(abs(c), powers) for c, powers in difference.argument.terms))), 1),)
            for difference in self._differences
        ]
        scaled: list[Powers] = [
            ((column, power), (difference, 1))
            for difference in self._differences
            for column in columns
            for power in (1, -1)
            if all(term.powers[0][0] != column for term in difference.argument.terms)
        ]
        if len(products) + len(scaled) <= _MAX_ARGUMENTS:
            products += scaled
        products, values = self._evaluated(products)
        return products, np.argsort(values, axis=1, kind="stable").astype(np.int32)
