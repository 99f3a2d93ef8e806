"""One way to write each expression, so that the search meets it once and no constant is redundant."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from polyideal._algebra.expressions import FUNCTIONS, Call, Number, Power, Product, Sum, magnitude, reduced
from polyideal._search.generation.problem import Problem

_ODD = ("sin", "tanh", "asin", "atanh")
_QUARTER_TURNS = (("sin", 1), ("cos", 1), ("sin", -1), ("cos", -1))  # sin(x + k pi/2), for k = 0 to 3


def normal_form(expression: Sum, problem: Problem) -> Sum:
    """An equal expression, with like terms merged, needless brackets opened, and everything in order.

    The first term of a bracket has the exact coefficient 1 or -1, since the factor before the bracket
    already gives it a scale. A phase is at most an eighth of a turn.
    """
    merged: dict[tuple[Power, ...], Number] = {}
    for term in expression.terms:
        for coefficient, powers in _normal_terms(term, problem):
            merged[powers] = merged.get(powers, 0) + coefficient
    terms = [Product(coefficient, powers) for powers, coefficient in merged.items()]
    return Sum(tuple(sorted(terms, key=_term_order) if len(terms) > 1 else terms))


def _term_order(term: Product) -> tuple[Any, ...]:
    return len(term.powers), [_power_order(power) for power in term.powers]


def _power_order(power: Power) -> tuple[Any, ...]:
    base, exponent = power
    if isinstance(base, Call):
        return 1, base.function, -exponent, [_term_order(term) for term in base.argument.terms]
    return 0, base, -exponent


def _is_whole(number: Number) -> bool:
    return isinstance(number, int)


def _raise(value: Number, exponent: Number) -> Number:
    """A power that stays exact for a base of 1 or -1, and is NaN where it is not real."""
    if _is_whole(value) and (value == 1 or value == -1 and _is_whole(exponent)):
        return value if exponent % 2 else 1
    return float(np.float64(value) ** float(exponent))


class _Factors:
    """A product that is brought to normal form as its factors arrive."""

    def __init__(self, coefficient: Number, problem: Problem) -> None:
        self.coefficient, self.problem = coefficient, problem
        self.powers: dict[int | Call, Number] = {}
        self.exponential: list[Product] = []  # the terms of the argument of its one exponential

    def multiply(self, powers: Iterable[Power], outer: Number = 1) -> None:
        for base, inner in powers:
            exponent = reduced(inner * outer)
            if isinstance(base, Call):
                self._multiply_call(base.function, normal_form(base.argument, self.problem), exponent)
            else:
                self._store(base, exponent)

    def _store(self, base: int | Call, exponent: Number) -> None:
        self.powers[base] = reduced(self.powers.get(base, 0) + exponent)

    def _multiply_call(self, function: str, argument: Sum, exponent: Number) -> None:
        terms = argument.terms
        constant = sum(term.coefficient for term in terms if not term.powers)
        varying = tuple(term for term in terms if term.powers)
        if not varying:
            self.coefficient *= _raise(float(FUNCTIONS[function].value(constant)), exponent)
        elif function == "exp":
            for size, powers in varying:
                match powers:
                    case ((Call("log", inside), 1),):  # exp(c*log(u)) is u^c
                        self._multiply_bracket("", inside.terms, reduced(size * exponent))
                    case _:
                        self.exponential.append(Product(reduced(size * exponent), powers))
            self.coefficient *= float(np.exp(float(constant * exponent))) if constant else 1
        elif function in ("", "abs"):
            self._multiply_bracket(function, terms, exponent)
        else:
            if function in ("sin", "cos") and constant and _is_whole(exponent) and math.isfinite(constant):
                turns = round(constant / (math.pi / 2))
                terms = (Product(constant - turns * math.pi / 2), *varying)
                function, sign = _QUARTER_TURNS[(turns + (function == "cos")) % 4]
                self.coefficient *= _raise(sign, exponent)
            if varying[0].coefficient < 0 and (function == "cos" or function in _ODD and _is_whole(exponent)):
                terms = tuple(Product(-c, powers) for c, powers in terms)
                self.coefficient *= _raise(-1 if function in _ODD else 1, exponent)
            self._store(Call(function, Sum(terms)), exponent)

    def _multiply_bracket(self, function: str, terms: tuple[Product, ...], exponent: Number) -> None:
        if len(terms) == 1 and not function and (_is_whole(exponent) or self._keeps_sign(terms[0])):
            self.coefficient *= _raise(terms[0].coefficient, exponent)
            self.multiply(terms[0].powers, exponent)
        else:
            self._store(Call(function, Sum(terms)), exponent)

    def _keeps_sign(self, term: Product) -> bool:
        """Whether each factor may be raised to a fractional power on its own."""
        return term.coefficient > 0 and all(
            base.function == "exp" or base.function == "" and power % 2 == 1 and len(term.powers) == 1
            if isinstance(base, Call)
            else self.problem.nonnegative[base]
            for base, power in term.powers
        )

    def finish(self) -> Product:
        # Several brackets are first cleared of negative exponents, since what they give up may cancel.
        for clear in (True, False)[len(self._brackets()) < 2 :]:
            for base in self._brackets():
                exponent = self.powers.pop(base)
                self._store(Call(base.function, self._balanced(base, exponent, clear)), exponent)
        if self.exponential:
            self.powers[Call("exp", normal_form(Sum(tuple(self.exponential)), self.problem))] = 1
        powers = [power for power in self.powers.items() if power[1]]
        return Product(self.coefficient, tuple(sorted(powers, key=_power_order)))

    def _brackets(self) -> list[Call]:
        return [b for b, e in self.powers.items() if isinstance(b, Call) and b.function in ("", "abs") and e]

    def _balanced(self, bracket: Call, exponent: Number, clear: bool) -> Sum:
        """Move powers of columns and a scale out of a bracket, so that the product is shortest."""
        terms = [(coefficient, dict(powers)) for coefficient, powers in bracket.argument.terms]
        for column in {base for _, powers in terms for base in powers if not isinstance(base, Call)}:
            inside = [powers.get(column, 0) for _, powers in terms]
            shift = self._shift(column, inside, exponent, signed=_is_whole(exponent) and not bracket.function)
            if clear and self.problem.positive[column] and not isinstance(exponent, float):
                shift = min(inside)
            if shift:
                self._store(column, shift * exponent)
                for (_, powers), power in zip(terms, inside, strict=True):
                    powers[column] = reduced(power - shift)
        products = [
            Product(c, tuple(sorted((p for p in powers.items() if p[1]), key=_power_order)))
            for c, powers in terms
        ]
        products.sort(key=_term_order)
        first = products[0].coefficient
        if not first or first != first:
            return Sum(tuple(products))
        sign = 1 if first > 0 else -1
        kept = 1 if _is_whole(exponent) or bracket.function else sign
        scale = first * kept
        self.coefficient *= _raise(magnitude(scale) if bracket.function else scale, exponent)
        rest = [Product(c * scale if abs(scale) == 1 else c / scale, powers) for c, powers in products[1:]]
        if isinstance(first, float):
            rest = [Product(float(c), powers) for c, powers in rest]
        return Sum((Product(kept, products[0].powers), *rest))

    def _shift(self, column: int, inside: list[Number], exponent: Number, signed: bool) -> Number:
        """The power of a column to take out of a bracket. Ties leave no negative exponent inside."""
        if isinstance(exponent, float) and min(inside) <= 0 <= max(inside):
            return 0
        if not self.problem.positive[column]:
            if not (signed or self.problem.nonnegative[column]):
                return 0
            if not any(isinstance(power, float) for power in inside):
                return min(inside)
        outside = self.powers.get(column, 0)

        def length(shift: Number) -> float:
            return _length(outside + shift * exponent) + sum(_length(power - shift) for power in inside)

        return min(sorted(set(inside)), key=length)


def _length(exponent: Number) -> float:
    """Roughly the cost of a power. A fitted exponent counts as the half that it may be rounded to."""
    value = abs(float(exponent))
    nearest = round(2 * value) / 2 if value < 1e6 else 0.0
    return (3 + nearest + nearest % 1 if nearest else 0) + 20 * abs(value - nearest)


def _normal_terms(term: Product, problem: Problem) -> Iterator[Product]:
    """The term in normal form; several terms if it is a monomial times one bracket.

    A bracket whose coefficients are exact stays closed behind a fitted one, which its terms then share.
    """
    factors = _Factors(term.coefficient, problem)
    factors.multiply(term.powers)
    coefficient, powers = factors.finish()
    calls = [power for power in powers if isinstance(power[0], Call)]
    bracket = calls[0][0] if len(calls) == 1 and calls[0][1] == 1 else None
    if isinstance(bracket, Call) and not bracket.function and not _shares(coefficient, bracket.argument):
        for inner in bracket.argument.terms:
            opened = Product(coefficient * inner.coefficient, powers[:-1] + inner.powers)
            yield from _normal_terms(opened, problem)
    else:
        yield Product(coefficient, powers)


def _shares(coefficient: Number, bracket: Sum) -> bool:
    is_exact = not any(isinstance(term.coefficient, float) for term in bracket.terms)
    return isinstance(coefficient, float) and is_exact and len(bracket.terms) > 1
