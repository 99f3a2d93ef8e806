"""The steps from a term to its neighbours in the lattice of exponents, and the arguments of functions."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations, permutations, product
from math import comb, prod
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Call, Number, Product, alone, evaluate, sum_of
from polyideal._search.generation.problem import Problem
from polyideal._terms.families import Argument, Powers, few_rows, raised

_PATTERNS: tuple[tuple[Number, ...], ...] = (
    (1,), (2,), (1, 1), (3,), (Fraction(1, 2),), (1, 1, 1), (2, 2), (2, 1), (1, 1, 1, 1), (2, 1, 1),
    (1, 1, 1, 1, 1),
)  # fmt: skip
_MAX_STEPS = 700  # a pattern of exponents that would pass this is left to the continuous exponents
_COMPARABLE = 8.0  # columns whose spreads differ by more than this factor are not subtracted
_CACHED_VALUES = 40_000  # rows times arguments whose grids are kept, at some kilobytes each


class Steps(NamedTuple):
    powers: list[Powers]
    values: np.ndarray  # (steps, rows)
    squares: np.ndarray
    costs: np.ndarray


class Lattice:
    """Short products of powers on a problem's rows. All searches on those rows may draw from one."""

    def __init__(self, problem: Problem, functions: Sequence[str]) -> None:
        self.problem, self.functions, spreads = problem, functions, problem.X.std(axis=0)
        self.argument = lru_cache(_CACHED_VALUES // len(problem.X))(
            lambda powers: Argument(powers, problem.X, functions)
        )
        self._pairs = [
            (first, second)
            for first, second in combinations(range(len(spreads)), 2)
            if spreads[first] / _COMPARABLE < spreads[second] < spreads[first] * _COMPARABLE
        ]

    @cached_property
    def on_few_rows(self) -> "Lattice":
        X = self.problem.X[few_rows(len(self.problem.X))]
        return Lattice(Problem(X, np.zeros(len(X))), self.functions)

    @cached_property
    def steps(self) -> Steps:
        steps, values = self._evaluated([(), *self._monomials(), *self._special_steps()])
        return Steps(
            steps, values, values**2, np.array([self.problem.prior.of_term(Product(1.0, s)) for s in steps])
        )

    def values_of(self, powers: Powers) -> np.ndarray:
        X = self.problem.X
        factors = (
            evaluate(alone(base, exponent), X)
            if isinstance(base, Call)
            else self.problem.power(base, exponent)
            for base, exponent in powers
        )
        return prod(factors, start=np.ones(len(X)))

    @cached_property
    def arguments(self) -> tuple[list[Powers], np.ndarray]:
        """Monomials, sums and differences that a function may take, each with the rows in increasing order.

        A monomial stands for its reciprocal and its square too, since these put the rows in the same order.
        """
        products = [
            step
            for step in self.steps.powers
            if any(abs(exponent) == 1 for _, exponent in step) and not isinstance(step[0][0], Call)
            if step[0][1] > 0 or not np.isfinite(self.values_of(raised(step, -1))).all()
        ]
        products += [((_pair("", *pair, sign), 1),) for sign in (-1.0, 1.0) for pair in self._pairs]
        scaled: list[Powers] = [
            ((column, power), (_pair("", *pair), 1))
            for pair, column, power in product(self._pairs, range(self.problem.X.shape[1]), (1, -1))
            if column not in pair
        ]
        products, values = self._evaluated(products + scaled * (len(products + scaled) <= _MAX_STEPS))
        return products, np.argsort(values, axis=1, kind="stable").astype(np.int32)

    def _evaluated(self, products: list[Powers]) -> tuple[list[Powers], np.ndarray]:
        """The products whose squares are finite on every row, and their values."""
        values = np.reshape([self.values_of(powers) for powers in products], (-1, len(self.problem.X)))
        finite = np.flatnonzero(np.isfinite(np.sum(values**2, axis=1)))
        return [products[row] for row in finite], values[finite]

    def _monomials(self) -> Iterator[Powers]:
        columns, total = range(self.problem.X.shape[1]), 0
        for pattern in _PATTERNS:
            orders = sorted(set(permutations(pattern)))
            count = comb(len(columns), len(pattern)) * len(orders) * 2 ** len(pattern)
            if total + count <= _MAX_STEPS:
                total += count
                for chosen, order in product(combinations(columns, len(pattern)), orders):
                    for exponents in product(*((size, -size) for size in order)):
                        yield tuple(zip(chosen, exponents, strict=True))

    def _special_steps(self) -> Iterator[Powers]:
        """Differences, logarithms and absolute values, which need no grid of constants."""
        X, positive = self.problem.X, np.flatnonzero(self.problem.positive).tolist()
        yield from (((_pair("", *pair), power),) for pair in self._pairs for power in (1, 2))
        if "log" in self.functions:
            logarithms = [(Call("log", alone(column)), 1) for column in positive]
            yield from ((each,) for each in logarithms)
            yield from ((each, (column, 1)) for column in range(X.shape[1]) for each in logarithms)
            for first, second in combinations(positive, 2):
                yield ((Call("log", sum_of(Product(1, ((first, 1), (second, -1))))), 1),)
                yield ((_pair("log", first, second, 1.0), 1),)
        if "abs" in self.functions:
            signed = np.flatnonzero((X.min(axis=0) < 0) & (X.max(axis=0) > 0)).tolist()
            yield from (((Call("abs", alone(column)), 1),) for column in signed)
            yield from (((_pair("abs", *pair), 1),) for pair in self._pairs)


def _pair(function: str, first: int, second: int, ratio: float = -1.0) -> Call:
    return Call(function, sum_of(Product(1, ((first, 1),)), Product(ratio, ((second, 1),))))
