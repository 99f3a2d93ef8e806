"""An expression in columns and parameters, and what its structure says about the parameters."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expressions import (
    COMPARISONS,
    Call,
    Product,
    Sum,
    all_powers,
    operands,
    sum_of,
    variables,
)

WAVES = ("sin", "cos", "tan")


@dataclass(frozen=True, eq=False)
class ParametricForm:
    """The expression's variables are first the `columns`, and then the `count` parameters.

    In its methods the last axis of `X` holds the columns, and that of `values` the parameters. The other
    axes broadcast, so that many sets of parameters can be tried at once.
    """

    expression: Sum
    columns: int
    count: int

    @classmethod
    def of_constants(cls, expression: Sum, columns: int) -> Self:
        """The form whose parameters are the fitted constants of an expression, in their order."""
        count = len(expressions.constants(expression))
        return cls(expressions.constants_as_columns(expression, columns), columns, count)

    def in_parameters(self, X: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expression's values, and its gradients in the parameters."""
        return self._differentiate(X, values, range(self.columns, self.columns + self.count))

    def in_columns(self, X: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The expression's values, and its gradients in the columns."""
        return self._differentiate(X, values, range(self.columns))

    def at(self, X: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The expression's values, and its gradients in the columns and in the parameters."""
        found, gradients = self._differentiate(X, values, range(self.columns + self.count))
        return found, gradients[..., : self.columns], gradients[..., self.columns :]

    def with_parameters(self, values: np.ndarray) -> Any:
        """A function from points to values and gradients, as a system of one equation."""
        return partial(self._as_system, values)

    @cached_property
    def linear(self) -> np.ndarray:
        """A mask of many parameters in which the expression is linear, all at once."""
        places, best = range(self.columns, self.columns + self.count), set[int]()
        for first in places:
            chosen = set[int]()
            for place in (first, *places):
                if degree(self.expression, chosen | {place}) <= 1:
                    chosen.add(place)
            best = max(best, chosen, key=len)
        return np.isin(places, list(best))

    @cached_property
    def parts(self) -> list[tuple[str, list[int]]]:
        """Each function or bracket that holds nonlinear parameters: its name, and these as they appear."""
        found = []
        for call in (base for base, _ in all_powers(self.expression) if isinstance(base, Call)):
            inside = (base - self.columns for base, _ in all_powers(call.argument) if isinstance(base, int))
            own = [place for place in dict.fromkeys(inside) if place >= 0 and not self.linear[place]]
            if own and (call.function, own) not in found:
                found.append((call.function, own))
        return found

    @property
    def can_jump(self) -> bool:
        return any(function in ("sign", *COMPARISONS) for function, _ in self.parts)

    @cached_property
    def waves(self) -> list[Sum]:
        """The arguments of the periodic functions."""
        calls = (base for base, _ in all_powers(self.expression) if isinstance(base, Call))
        return list(dict.fromkeys(call.argument for call in calls if call.function in WAVES))

    @cached_property
    def periodic(self) -> np.ndarray:
        """A mask of the parameters inside periodic functions, such as frequencies and phases."""
        inside = [place - self.columns for wave in self.waves for place in variables(wave)]
        return np.isin(range(self.count), inside)

    def _differentiate(
        self, X: np.ndarray, values: np.ndarray, wanted: range
    ) -> tuple[np.ndarray, np.ndarray]:
        columns = [*np.moveaxis(X, -1, 0), *np.moveaxis(values, -1, 0)]
        return expressions.differentiate(self.expression, columns, wanted)

    def _as_system(self, values: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found, gradients = self.in_columns(X, values)
        return found[:, None], gradients[:, None]


class SolvedForm(NamedTuple):
    """An equation `side = form`, where the side holds the column `target` alone, and the form does not."""

    target: int
    side: Sum
    form: ParametricForm

    def slopes(self, X: np.ndarray) -> np.ndarray:
        """Of the side in the target."""
        return expressions.gradient(self.side, X)[..., self.target]


@dataclass(frozen=True, eq=False)
class ParametricEquation:
    """An equation as its user wrote it. The right side has no terms if the left one should be zero."""

    left: Sum
    right: Sum
    columns: int
    count: int

    @cached_property
    def form(self) -> ParametricForm:
        """The left side minus the right one."""
        return ParametricForm(sum_of(*self.left.terms, *negated(self.right).terms), self.columns, self.count)

    @cached_property
    def explicit(self) -> SolvedForm | None:
        """If the equation was written with one column alone on a side, such as y or log(y)."""
        return self._solved(self.left, self.right) or self._solved(self.right, self.left)

    @cached_property
    def solved(self) -> SolvedForm | None:
        """Also if a column stands by itself as a term, and nowhere else."""
        terms, found = self.form.expression.terms, self.explicit
        for place, (sign, powers) in enumerate(terms):
            if abs(sign) == 1 and len(powers) == 1 and isinstance(powers[0][0], int) and powers[0][1] == 1:
                rest = sum_of(*terms[:place], *terms[place + 1 :])
                found = found or self._solved(sum_of(Product(1, powers)), rest if sign < 0 else negated(rest))
        return found

    @property
    def searched(self) -> ParametricForm:
        """The form in which starts are searched for."""
        return self.solved.form if self.solved else self.form

    def _solved(self, side: Sum, other: Sum) -> SolvedForm | None:
        own = variables(side)
        if len(own) != 1 or own[0] >= self.columns or own[0] in variables(other):
            return None
        return SolvedForm(own[0], side, ParametricForm(other, self.columns, self.count))


def negated(expression: Sum) -> Sum:
    return sum_of(*(Product(-coefficient, powers) for coefficient, powers in expression.terms))


def degree(expression: Sum, chosen: Collection[int]) -> float:
    """The expression's degree as a polynomial in these variables; infinite if it is none."""

    def of_power(base: int | Call, exponent: Any) -> float:
        if not isinstance(base, Call):
            inner = float(base in chosen)
        elif not base.function:
            inner = degree(base.argument, chosen)
        else:
            degrees = [degree(part, chosen) for part in operands(base)]
            is_linear = base.function in COMPARISONS and not any(degrees[:2])
            inner = max(degrees) if is_linear or not any(degrees) else math.inf
        return inner and (inner * exponent if isinstance(exponent, int) and exponent > 0 else math.inf)

    return max((sum(of_power(*power) for power in term.powers) for term in expression.terms), default=0.0)
