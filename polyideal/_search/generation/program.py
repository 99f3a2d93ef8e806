"""An expression laid out for fitting: its constants in one vector, and its fixed factors multiplied once."""

import math
from typing import Any

import numpy as np

from polyideal._algebra.expressions import FUNCTIONS, Call, Number, Power, Product, Sum
from polyideal._search.generation.problem import Problem

Path = tuple[tuple[int, int], ...]  # from the root to a sum: the position of a term, and of a power in it


class Program:
    """Values and derivatives of one form at any constants.

    A term with fitted exponents is computed from centred logarithms, and its entry in the vector is its size
    at the centre. That keeps the coefficient and the exponents nearly independent, whatever the units.
    """

    def __init__(self, problem: Problem, expression: Sum) -> None:
        self.problem = problem
        self.initial: list[float] = []
        self.terms: list[TermNode] = []  # of all sums, the outer ones first
        self.root = SumNode(self, expression, ())
        self.start = np.array(self.initial)
        # These multiply an exponential, so that their logarithms move in line with its argument.
        self.logarithmic = np.array(
            [
                t.slot
                for t in self.terms
                if t.slot is not None and any(call.name == "exp" for call in t.calls)
            ],
            dtype=int,
        )
        self.linear = [term for term in self.root.terms if term.slot is not None]

    def slot(self, value: float) -> int:
        self.initial.append(value)
        return len(self.initial) - 1

    def moved(self, constants: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The constants after a step that the linear model gives."""
        new, slots = constants + step, self.logarithmic
        if len(slots):
            new[slots] = constants[slots] * np.exp((step[slots] / (constants[slots] + 1e-300)).clip(-30, 30))
        return new

    def jacobian(self, constants: np.ndarray) -> np.ndarray:
        """The (constants, rows) derivatives, after `root.forward` has run at these constants."""
        out = np.empty((len(constants), len(self.problem.X)))
        self.root.backward(constants, 1.0, out)
        return out

    def expression(self, constants: np.ndarray, exact: dict[int, Number] | None = None) -> Sum:
        """The tree with these constants, and with exact numbers in the slots that `exact` names."""
        values: list[Number] = constants.tolist()
        for slot, number in (exact or {}).items():
            values[slot] = number
        return self.root.expression(values)


class SumNode:
    def __init__(self, program: Program, expression: Sum, path: Path) -> None:
        self.path = path
        self.terms = [TermNode(program, term, self, place) for place, term in enumerate(expression.terms)]
        self.value: Any = 0.0
        self.outer: Any = 1.0  # the derivative of the whole expression with respect to this sum

    def forward(self, constants: np.ndarray) -> Any:
        total = None
        for term in self.terms:
            value = term.coefficient(constants) * term.forward(constants)
            total = value if total is None else total + value
        self.value = 0.0 if total is None else total
        return self.value

    def backward(self, constants: np.ndarray, outer: Any, out: np.ndarray) -> None:
        self.outer = outer
        for term in self.terms:
            term.backward(constants, outer, out)

    def expression(self, values: list[Number]) -> Sum:
        return Sum(tuple([term.expression(values) for term in self.terms]))


class CallNode:
    def __init__(self, program: Program, call: Call, exponent: Number, path: Path) -> None:
        self.name, self.function = call.function, FUNCTIONS[call.function]
        self.argument = SumNode(program, call.argument, path)
        self.slot = program.slot(exponent) if isinstance(exponent, float) else None
        self.exponent = float(exponent)

    def forward(self, constants: np.ndarray) -> Any:
        if self.slot is not None:
            self.exponent = constants[self.slot]
        self.base = self.function.value(self.argument.forward(constants))
        self.value = self.base if self.exponent == 1 else np.power(self.base, self.exponent)
        return self.value

    def backward(self, constants: np.ndarray, others: Any, out: np.ndarray) -> None:
        if self.slot is not None:
            out[self.slot] = others * self.value * np.log(self.base)
        if self.exponent != 1:
            others = others * self.exponent * (self.base if self.exponent == 2 else self.value / self.base)
        if self.name:
            others = others * self.function.slope(self.argument.value, self.base)
        self.argument.backward(constants, others, out)


class TermNode:
    def __init__(self, program: Program, term: Product, parent: SumNode, place: int) -> None:
        problem = program.problem
        self.source, self.parent, self.place = term, parent, place
        program.terms.append(self)
        self.fixed: Any = 1.0
        self.columns: list[int] = []  # those with a fitted exponent
        exponents, calls = [], []
        for position, (base, exponent) in enumerate(term.powers):
            if isinstance(base, Call):
                calls.append((base, exponent, (*parent.path, (place, position))))
            elif isinstance(exponent, float):
                self.columns.append(base)
                exponents.append(exponent)
            else:
                self.fixed = self.fixed * problem.power(base, exponent)
        self.slot, size = None, float(term.coefficient)
        if self.columns:
            logarithms, means = problem.logarithms
            self.logarithms, self.means = logarithms[self.columns], means[self.columns]
            if isinstance(term.coefficient, float):
                size *= float(np.exp(self.means @ exponents))
            else:
                self.logarithms = self.logarithms + self.means[:, None]
        if isinstance(term.coefficient, float):
            self.slot = program.slot(size)
        self.size = size
        self.exponents = slice(len(program.initial), len(program.initial) + len(exponents))
        program.initial += exponents
        self.calls = [CallNode(program, *call) for call in calls]

    def coefficient(self, constants: np.ndarray) -> float:
        return self.size if self.slot is None else constants[self.slot]

    def forward(self, constants: np.ndarray) -> Any:
        """The term without its coefficient."""
        value = self.fixed
        if self.columns:
            value = value * np.exp(constants[self.exponents].dot(self.logarithms))
        self.monomial = value
        for call in self.calls:
            value = value * call.forward(constants)
        self.value = value
        return value

    def backward(self, constants: np.ndarray, outer: Any, out: np.ndarray) -> None:
        if self.slot is not None:
            out[self.slot] = outer * self.value
        if not (self.columns or self.calls):
            return
        outer = outer * self.coefficient(constants)
        if self.columns:
            np.multiply(self.logarithms, outer * self.value, out=out[self.exponents])
        for call in self.calls:
            others = math.prod(
                [other.value for other in self.calls if other is not call], start=self.monomial
            )
            call.backward(constants, outer * others, out)

    def expression(self, values: list[Number]) -> Product:
        exponents = values[self.exponents]
        coefficient = self.source.coefficient if self.slot is None else values[self.slot]
        if self.columns and self.slot is not None:
            coefficient = float(coefficient * np.exp(-self.means @ np.array(exponents, dtype=float)))
        fitted, calls = iter(exponents), iter(self.calls)
        powers: list[Power] = []
        for base, exponent in self.source.powers:
            if isinstance(base, Call):
                call = next(calls)
                inside = Call(base.function, call.argument.expression(values))
                powers.append((inside, exponent if call.slot is None else values[call.slot]))
            else:
                powers.append((base, next(fitted) if isinstance(exponent, float) else exponent))
        return Product(coefficient, tuple(powers))
