"""An expression laid out for fitting: its constants in one vector, and its fixed factors multiplied once.

The nodes keep the values and derivatives of the last pass, from which the search predicts gains.
"""

import math
from itertools import count
from typing import Any

import numpy as np

from polyideal._algebra.expressions import FUNCTIONS, Call, Number, Product, Sum
from polyideal._search.generation.problem import SMALLEST, Problem

Path = tuple[tuple[int, int], ...]  # from the root to a sum: the position of a term, and of a power in it
_LONGEST_STEP = 30  # in the logarithm of a coefficient


def replaced(expression: Sum, path: Path, places: slice, *new: Product) -> Sum:
    """A copy with other terms in some places of the sum at `path`."""
    terms = list(expression.terms)
    if not path:
        terms[places] = new
        return Sum(tuple(terms))
    (place, position), powers = path[0], list(terms[path[0][0]].powers)
    call, exponent = powers[position]
    assert isinstance(call, Call)
    powers[position] = Call(call.function, replaced(call.argument, path[1:], places, *new)), exponent
    terms[place] = Product(terms[place].coefficient, tuple(powers))
    return Sum(tuple(terms))


class Program:
    """Values and derivatives of one form at any constants, which are in the order of `constants`.

    A step in a fitted exponent keeps its term's size at the centre of the rows. That makes the coefficient
    and the exponents nearly independent, whatever the units.
    """

    def __init__(self, problem: Problem, expression: Sum) -> None:
        self.problem, self._slots = problem, count()
        self.sums: list[SumNode] = []  # the outer ones first
        self.root = SumNode(self, expression, ())
        self.terms = [term for node in self.sums for term in node.terms]
        self.linear = [term for term in self.root.terms if term.slot is not None]

    def slot(self, number: Number) -> int | None:
        return next(self._slots) if isinstance(number, float) else None

    def moved(self, constants: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The constants after a step that the linear model gives."""
        new = constants + step
        for term in (term for term in self.terms if term.slot is not None):
            if term.is_exponential:  # the logarithm of its coefficient moves in line with the argument
                change = step[term.slot] / (constants[term.slot] + SMALLEST)
                new[term.slot] = constants[term.slot] * np.exp(min(change, _LONGEST_STEP))
            if term.exponents:
                new[term.slot] *= np.exp(-term.means.dot(step[term.exponents]))
        return new


class SumNode:
    def __init__(self, program: Program, expression: Sum, path: Path) -> None:
        program.sums.append(self)
        self.path = path
        self.terms = [TermNode(program, term, self, place) for place, term in enumerate(expression.terms)]

    def forward(self, constants: np.ndarray) -> Any:
        self.value = sum([term.forward(constants) for term in self.terms])
        return self.value

    def backward(self, outer: Any, out: np.ndarray) -> None:
        """`outer` is the derivative of the whole in this sum. `out` gets a row for each constant."""
        self.outer = outer
        for term in self.terms:
            term.backward(outer, out)


class CallNode:
    def __init__(self, program: Program, call: Call, exponent: Number, path: Path) -> None:
        self.name, self.function = call.function, FUNCTIONS[call.function]
        self.argument = SumNode(program, call.argument, path)
        self.slot, self.exponent = program.slot(exponent), float(exponent)

    def forward(self, constants: np.ndarray) -> Any:
        if self.slot is not None:
            self.exponent = constants[self.slot]
        self.base = self.function.value(self.argument.forward(constants))
        self.value = self.base if self.exponent == 1 else np.power(self.base, self.exponent)
        return self.value

    def backward(self, outer: Any, out: np.ndarray) -> None:
        if self.slot is not None:
            out[self.slot] = outer * self.value * np.log(self.base)
        if self.exponent != 1:
            outer = outer * self.exponent * (self.base if self.exponent == 2 else self.value / self.base)
        if self.name:
            outer = outer * self.function.slope(self.argument.value, self.base)
        self.argument.backward(outer, out)


class TermNode:
    def __init__(self, program: Program, term: Product, parent: SumNode, place: int) -> None:
        self.source, self.parent, self.place = term, parent, slice(place, place + 1)
        self.slot = program.slot(term.coefficient)
        self.size: Any = float(term.coefficient)
        self.fixed: Any = 1.0
        self.calls: list[CallNode] = []
        self.exponents: list[Any] = []  # the slots of the columns' fitted exponents
        columns = []
        for position, (base, exponent) in enumerate(term.powers):
            if isinstance(base, Call):
                self.calls.append(CallNode(program, base, exponent, (*parent.path, (place, position))))
            elif isinstance(exponent, float):
                columns.append(base)
                self.exponents.append(program.slot(exponent))
            else:
                self.fixed = self.fixed * program.problem.power(base, exponent)
        self.is_exponential = any(call.name == "exp" for call in self.calls)
        if columns:
            centred, self.means = (each[columns] for each in program.problem.logarithms)
            self.logarithms = centred + self.means[:, None]
            self.slopes = self.logarithms if self.slot is None else centred

    def forward(self, constants: np.ndarray) -> Any:
        """The term's value. The attribute `value` leaves out its coefficient."""
        self.monomial = self.fixed
        if self.exponents:
            self.monomial = self.fixed * np.exp(constants[self.exponents].dot(self.logarithms))
        self.value = math.prod([call.forward(constants) for call in self.calls], start=self.monomial)
        if self.slot is not None:
            self.size = constants[self.slot]
        return self.size * self.value

    def backward(self, outer: Any, out: np.ndarray) -> None:
        if self.slot is not None:
            out[self.slot] = outer * self.value
        if self.exponents:
            out[self.exponents] = self.slopes * (outer * self.size * self.value)
        for call in self.calls:
            others = [other.value for other in self.calls if other is not call]
            call.backward(math.prod(others, start=outer * self.size * self.monomial), out)
