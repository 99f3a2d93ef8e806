"""Expressions as trees: a sum of products of powers, whose bases are columns or functions of further sums.

Every float in a tree is a fitted constant. Whole numbers and fractions are exact, and no fit moves them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from polyideal._algebra.symbolic import symbols

if TYPE_CHECKING:
    import sympy

Number = int | Fraction | float
_MAX_DEPTH = 20  # of brackets in a saved expression; no search nests nearly so deep


class Sum(NamedTuple):
    terms: tuple[Product, ...]


class Product(NamedTuple):
    coefficient: Number
    powers: tuple[Power, ...] = ()


class Call(NamedTuple):
    function: str  # a key of FUNCTIONS; "" stands for plain brackets
    argument: Sum


Power = tuple[int | Call, Number]  # a base and its exponent; a whole number as base is a column's position


class Function(NamedTuple):
    value: Callable[[Any], Any]
    slope: Callable[[Any, Any], Any]  # of the argument and the value


FUNCTIONS = {
    "": Function(lambda x: x, lambda x, value: 1.0),
    "sin": Function(np.sin, lambda x, value: np.cos(x)),
    "cos": Function(np.cos, lambda x, value: -np.sin(x)),
    "exp": Function(np.exp, lambda x, value: value),
    "log": Function(np.log, lambda x, value: 1 / x),
    "tanh": Function(np.tanh, lambda x, value: 1 - value * value),
    "abs": Function(np.abs, lambda x, value: np.sign(x)),
    "asin": Function(np.arcsin, lambda x, value: 1 / np.cos(value)),
    "acos": Function(np.arccos, lambda x, value: -1 / np.sin(value)),
    "atanh": Function(np.arctanh, lambda x, value: 1 / (1 - x * x)),
    "pi": Function(lambda x: np.pi, lambda x, value: 0.0),
}
PI = Call("pi", Sum(()))


def sum_of(*terms: Product) -> Sum:
    return Sum(terms)


def reduced(number: Number) -> Number:
    """A fraction with denominator 1 as a whole number, and any other number as it is."""
    return number.numerator if type(number) is Fraction and number.denominator == 1 else number


def magnitude(number: Number) -> Number:
    return -number if number < 0 else number


def polynomial(coefficients: Mapping[tuple[int, ...], Number]) -> Sum:
    """The sum with a term for each tuple of exponents, which may be negative."""
    return Sum(
        tuple(
            Product(float(value), tuple((column, int(power)) for column, power in enumerate(term) if power))
            for term, value in coefficients.items()
        )
    )


def as_polynomial(expression: Sum, columns: int) -> dict[tuple[int, ...], float] | None:
    """The inverse of `polynomial`; None if the expression has a function or an exponent that is not whole."""
    coefficients: dict[tuple[int, ...], float] = {}
    for coefficient, powers in expression.terms:
        term = [0] * columns
        for base, exponent in powers:
            if isinstance(base, Call) or not isinstance(exponent, int):
                return None
            term[base] += exponent
        coefficients[tuple(term)] = coefficients.get(tuple(term), 0.0) + float(coefficient)
    return coefficients


def all_powers(expression: Sum) -> Iterator[Power]:
    """The powers of every product, those inside functions and brackets too."""
    for term in expression.terms:
        for base, exponent in term.powers:
            yield base, exponent
            if isinstance(base, Call):
                yield from all_powers(base.argument)


def variables(expression: Sum) -> tuple[int, ...]:
    """The positions of the columns in use, in increasing order."""
    return tuple(sorted({base for base, _ in all_powers(expression) if not isinstance(base, Call)}))


def length(expression: Sum) -> int:
    """The number of columns, constants, exponents and functions that are written out."""
    total = 0
    for coefficient, powers in expression.terms:
        total += not powers or isinstance(coefficient, float) or coefficient not in (1, -1)
        for base, exponent in powers:
            total += exponent not in (1, -1)
            total += length(base.argument) + bool(base.function) if isinstance(base, Call) else 1
    return total


def renumbered(expression: Sum, positions: Mapping[int, int] | Sequence[int]) -> Sum:
    """The same expression for a table in which column i has moved to `positions[i]`."""

    def moved(base: int | Call) -> int | Call:
        if isinstance(base, Call):
            return Call(base.function, renumbered(base.argument, positions))
        return int(positions[base])

    return Sum(tuple(Product(c, tuple((moved(b), e) for b, e in powers)) for c, powers in expression.terms))


def map_constants(expression: Sum, change: Callable[[float], Any]) -> Sum:
    """Pass each fitted constant through `change`: a product's coefficient, then each base and exponent."""

    def number(value: Number) -> Any:
        return change(value) if isinstance(value, float) else value

    def base(value: int | Call) -> int | Call:
        return (
            Call(value.function, map_constants(value.argument, change)) if isinstance(value, Call) else value
        )

    return Sum(
        tuple(
            Product(number(c), tuple([(base(b), number(e)) for b, e in powers]))
            for c, powers in expression.terms
        )
    )


def constants(expression: Sum) -> list[float]:
    """The fitted constants, in the order of `map_constants`."""
    found: list[float] = []
    map_constants(expression, found.append)
    return found


def with_constants(expression: Sum, values: Iterable[Number]) -> Sum:
    """A copy with other fitted constants. One that is given as a whole number or fraction becomes exact."""
    remaining = iter(values)
    return map_constants(expression, lambda _: next(remaining))


def form(expression: Sum) -> Sum:
    """A key that is equal for expressions that differ only in their fitted constants."""
    return map_constants(expression, lambda _: math.inf)


def evaluate(expression: Sum, X: np.ndarray) -> np.ndarray:
    """The values at the rows of `X`, or at one point. They are NaN or infinite where it is undefined.

    >>> evaluate(polynomial({(2, -1): 3.0, (0, 0): 1.0}), np.array([[2.0, 4.0]]))
    array([4.])
    """
    with np.errstate(all="ignore"):
        return np.zeros(X.shape[:-1]) + _value(expression, X)


def gradient(expression: Sum, X: np.ndarray) -> np.ndarray:
    """The (rows, columns) derivatives with respect to the columns."""
    return _derivatives(expression, X)[0]


def constant_gradient(expression: Sum, X: np.ndarray) -> np.ndarray:
    """The (rows, constants) derivatives with respect to the fitted constants."""
    return _derivatives(expression, X)[1]


def _as_float(number: Any) -> Any:
    return float(number) if isinstance(number, int | Fraction) else number


def _base_value(base: int | Call, X: np.ndarray) -> Any:
    if isinstance(base, Call):
        return FUNCTIONS[base.function].value(_value(base.argument, X))
    return X[..., base]


def _value(expression: Sum, X: np.ndarray) -> Any:
    total = np.float64(0)
    for coefficient, powers in expression.terms:
        product = _as_float(coefficient)
        for base, exponent in powers:
            value = _base_value(base, X)
            product = product * (value if exponent == 1 else value ** float(exponent))
        total = total + product
    return total


def _derivatives(expression: Sum, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both gradients by the chain rule, from the root of the tree to its leaves."""
    by_column, by_constant = np.zeros(X.shape), []

    def descend(node: Sum, outer: np.ndarray) -> None:
        for coefficient, powers in node.terms:
            bases = [_base_value(base, X) for base, _ in powers]
            factors = [value ** float(exponent) for value, (_, exponent) in zip(bases, powers, strict=True)]
            if isinstance(coefficient, float):
                by_constant.append(outer * math.prod(factors))
            for place, (base, exponent) in enumerate(powers):
                others = outer * float(coefficient) * math.prod(factors[:place] + factors[place + 1 :])
                slope = others * float(exponent) * bases[place] ** float(exponent - 1)
                if isinstance(base, Call):
                    argument = _value(base.argument, X)
                    descend(base.argument, slope * FUNCTIONS[base.function].slope(argument, bases[place]))
                else:
                    by_column[..., base] += slope
                if isinstance(exponent, float):
                    by_constant.append(others * factors[place] * np.log(bases[place]))

    with np.errstate(all="ignore"):
        descend(expression, np.ones(X.shape[:-1]))
    return by_column, np.stack(by_constant, axis=-1) if by_constant else np.zeros((*X.shape[:-1], 0))


def to_sympy(expression: Sum, names: Sequence[str]) -> sympy.Expr:
    """Fitted constants become Floats, and exact numbers Rationals."""
    import sympy

    columns = symbols(names)

    def number(value: Number) -> sympy.Expr:
        return sympy.Float(value) if isinstance(value, float) else sympy.Rational(*value.as_integer_ratio())

    def base(value: int | Call) -> sympy.Expr:
        if not isinstance(value, Call):
            return columns[value]
        if value == PI:
            return sympy.pi
        match value:
            # SymPy would open the bracket of exp(k*(x - m)), and turn exp(-k*m) into one huge number.
            case Call("exp", Sum((Product(rate, ((Call("", inside), 1),)),))):
                return sympy.exp(sympy.Mul(number(rate), node(inside), evaluate=False), evaluate=False)
        name = "Abs" if value.function == "abs" else value.function
        return getattr(sympy, name)(node(value.argument)) if name else node(value.argument)

    def power(value: int | Call, exponent: Number) -> sympy.Expr:
        return base(value) if exponent == 1 else base(value) ** number(exponent)

    def node(value: Sum) -> sympy.Expr:
        return sympy.Add(
            *(sympy.Mul(number(c), *(power(b, e) for b, e in powers)) for c, powers in value.terms)
        )

    return node(expression)


def to_json(expression: Sum) -> list[Any]:
    """A list of terms. A fitted constant is a number, and an exact one a numerator and a denominator."""

    def number(value: Number) -> Any:
        return float(value) if isinstance(value, float) else list(value.as_integer_ratio())

    def power(base: int | Call, exponent: Number) -> dict[str, Any]:
        if isinstance(base, Call):
            return {"function": base.function, "of": to_json(base.argument), "exponent": number(exponent)}
        return {"column": base, "exponent": number(exponent)}

    return [
        {"coefficient": number(coefficient), "factors": [power(*each) for each in powers]}
        for coefficient, powers in expression.terms
    ]


def from_json(document: Any, columns: int, depth: int = 0) -> Sum:
    """The inverse of `to_json`. Raises KeyError, TypeError, ValueError or ArithmeticError on damage."""
    if not isinstance(document, list) or depth > _MAX_DEPTH:
        raise ValueError(f"an expression must be a list of terms, nested at most {_MAX_DEPTH} deep")

    def number(value: Any) -> Number:
        read = reduced(Fraction(value[0], value[1])) if isinstance(value, list) else float(value)
        if not math.isfinite(read):
            raise ValueError("an expression holds a number that is not finite")
        return read

    def power(factor: dict[str, Any]) -> Power:
        exponent = number(factor["exponent"])
        if "function" in factor:
            if factor["function"] not in FUNCTIONS:
                raise ValueError(f"an expression uses the unknown function {factor['function']!r}")
            return Call(factor["function"], from_json(factor["of"], columns, depth + 1)), exponent
        if type(factor["column"]) is not int or not 0 <= factor["column"] < columns:
            raise ValueError(f"an expression uses column {factor['column']!r} of {columns}")
        return factor["column"], exponent

    return Sum(tuple(Product(number(t["coefficient"]), tuple(map(power, t["factors"]))) for t in document))
