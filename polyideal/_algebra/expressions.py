"""Expressions as trees: a sum of products of powers, whose bases are columns or functions of further sums.

Every float in a tree is a fitted constant. Whole numbers and fractions are exact, and no fit moves them.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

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
    function: str  # a key of FUNCTIONS or OPERATORS; "" stands for plain brackets
    argument: Sum  # an operator takes each term of this sum as one operand


Power = tuple[int | Call, Number]  # a base and its exponent; a whole number as base is a column's position


class Function(NamedTuple):
    value: Callable[[Any], Any]
    slope: Callable[[Any, Any], Any]  # of the argument and the value


class Operator(NamedTuple):
    operands: int
    value: Callable[..., Any]
    slopes: Callable[..., tuple[Any, ...]]  # of the value and the operands


def _choice(holds: Callable[[Any, Any], Any]) -> Operator:
    """The third operand where the first two compare like this, and the fourth elsewhere."""
    return Operator(
        4,
        lambda left, right, then, otherwise: np.where(holds(left, right), then, otherwise),
        lambda value, left, right, then, otherwise: (0.0, 0.0, holds(left, right), ~holds(left, right)),
    )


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
    "tan": Function(np.tan, lambda x, value: 1 + value * value),
    "atan": Function(np.arctan, lambda x, value: 1 / (1 + x * x)),
    "sinh": Function(np.sinh, lambda x, value: np.cosh(x)),
    "cosh": Function(np.cosh, lambda x, value: np.sinh(x)),
    "erf": Function(special.erf, lambda x, value: 2 / np.sqrt(np.pi) * np.exp(-x * x)),
    "erfc": Function(special.erfc, lambda x, value: -2 / np.sqrt(np.pi) * np.exp(-x * x)),
    "sign": Function(np.sign, lambda x, value: 0.0),
}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
OPERATORS = {
    "pow": Operator(2, np.power, lambda value, x, n: (n * value / x, value * np.log(x))),
    "max": Operator(2, np.maximum, lambda value, a, b: (a >= b, a < b)),
    "min": Operator(2, np.minimum, lambda value, a, b: (a <= b, a > b)),
    **{sign: _choice(holds) for sign, holds in COMPARISONS.items()},
}
PI = Call("pi", Sum(()))


def sum_of(*terms: Product) -> Sum:
    return Sum(terms)


def operation(name: str, *parts: Sum) -> Call:
    """One of OPERATORS on these operands."""
    terms = (part.terms[0] if len(part.terms) == 1 else Product(1, ((Call("", part), 1),)) for part in parts)
    return Call(name, Sum(tuple(terms)))


def operands(call: Call) -> list[Sum]:
    """The inverse of `operation`. A function has its argument as its only operand."""

    def opened(term: Product) -> Sum:
        match term:
            case Product(int(1), ((Call("", inside), int(1)),)):
                return inside
        return Sum((term,))

    return list(map(opened, call.argument.terms)) if call.function in OPERATORS else [call.argument]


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


def polynomial_degree(expression: Sum) -> int | None:
    """None unless the expression is a polynomial."""
    if any(isinstance(b, Call) or not isinstance(e, int) or e < 0 for b, e in all_powers(expression)):
        return None
    return int(max((sum(exponent for _, exponent in term.powers) for term in expression.terms), default=0))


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


def map_terms(expression: Sum, change: Callable[[Product], Product]) -> Sum:
    """Pass each product through `change`, those inside its functions and brackets first."""

    def base(value: int | Call) -> int | Call:
        return Call(value.function, map_terms(value.argument, change)) if isinstance(value, Call) else value

    return Sum(tuple(change(Product(c, tuple((base(b), e) for b, e in ps))) for c, ps in expression.terms))


def renumbered(expression: Sum, positions: Mapping[int, int] | Sequence[int]) -> Sum:
    """The same expression for a table in which column i has moved to `positions[i]`."""

    def moved(term: Product) -> Product:
        return term._replace(
            powers=tuple((b if isinstance(b, Call) else int(positions[b]), e) for b, e in term.powers)
        )

    return map_terms(expression, moved)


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
    return differentiate(expression, list(np.moveaxis(X, -1, 0)), range(X.shape[-1]))[1]


def constant_gradient(expression: Sum, X: np.ndarray) -> np.ndarray:
    """The (rows, constants) derivatives with respect to the fitted constants."""
    values = constants(expression)
    wanted = range(X.shape[-1], X.shape[-1] + len(values))
    columns = [*np.moveaxis(X, -1, 0), *map(np.float64, values)]
    return differentiate(constants_as_columns(expression, X.shape[-1]), columns, wanted)[1]


def constants_as_columns(expression: Sum, first: int) -> Sum:
    """The expression in which the fitted constants, in their order, are the columns from `first` on."""
    places = itertools.count(first)

    def power(base: int | Call, exponent: Number) -> Power:
        base = Call(base.function, node(base.argument)) if isinstance(base, Call) else base
        if not isinstance(exponent, float):
            return base, exponent
        return operation("pow", *(sum_of(Product(1, ((each, 1),))) for each in (base, next(places)))), 1

    def product(coefficient: Number, powers: Sequence[Power]) -> Product:
        factor = [(next(places), 1)] if isinstance(coefficient, float) else []
        return Product(1 if factor else coefficient, (*factor, *(power(*each) for each in powers)))

    def node(value: Sum) -> Sum:
        return Sum(tuple(product(*term) for term in value.terms))

    return node(expression)


def differentiate(expression: Sum, columns: Sequence[Any], wanted: range) -> tuple[np.ndarray, np.ndarray]:
    """The values, and along one more axis the derivatives in the `wanted` columns. The columns broadcast.

    Where the value is defined, a path of the chain rule that gives 0 times infinity counts as 0. That is
    the limit for a power of a column that is 0, and it ignores the branch of a choice that is not taken.
    """
    shape = np.broadcast_shapes(*map(np.shape, columns))
    slopes = np.zeros((len(wanted), *shape))

    def collect(column: int, slope: Any) -> None:
        undefined = np.isnan(slope)
        slopes[column - wanted.start] += np.where(undefined, 0, slope) if undefined.any() else slope

    with np.errstate(all="ignore"):
        value, backward = _traced(expression, columns, wanted, collect)
        if backward:
            backward(1.0)
        value = np.zeros(shape) + value
    if (undefined := np.isnan(value)).any():
        slopes[:, undefined] = np.nan
    return value, np.moveaxis(slopes, 0, -1)


def _as_float(number: Any) -> Any:
    return float(number) if isinstance(number, int | Fraction) else number


def _base_value(base: int | Call, X: np.ndarray) -> Any:
    if not isinstance(base, Call):
        return X[..., base]
    if base.function in OPERATORS:
        return OPERATORS[base.function].value(*(_value(part, X) for part in operands(base)))
    return FUNCTIONS[base.function].value(_value(base.argument, X))


def _value(expression: Sum, X: np.ndarray) -> Any:
    total = np.float64(0)
    for coefficient, powers in expression.terms:
        product = _as_float(coefficient)
        for base, exponent in powers:
            value = _base_value(base, X)
            product = product * (value if exponent == 1 else value ** float(exponent))
        total = total + product
    return total


def _traced(
    expression: Sum, columns: Sequence[Any], wanted: Container[int], collect: Callable[[int, Any], None]
) -> tuple[Any, Callable[[Any], None] | None]:
    """Reverse-mode differentiation: the value, and a function that hands a derivative in that value down
    to the wanted columns, or None if the expression has none of them."""

    def node(parts: Sequence[tuple[Any, Any]], value: Any, slopes: Callable[[], Sequence[Any]]) -> Any:
        def backward(outer: Any) -> None:
            for (_, inner), slope in zip(parts, slopes(), strict=True):
                if inner:
                    inner(outer * slope)

        return value, backward if any(inner for _, inner in parts) else None

    def base(of: int | Call) -> Any:
        if not isinstance(of, Call):
            return columns[of], partial(collect, of) if of in wanted else None
        parts = [_traced(part, columns, wanted, collect) for part in operands(of)]
        inside = [value for value, _ in parts]
        if of.function in OPERATORS:
            value = OPERATORS[of.function].value(*inside)
            return node(parts, value, lambda: OPERATORS[of.function].slopes(value, *inside))
        value = FUNCTIONS[of.function].value(*inside)
        return node(parts, value, lambda: [FUNCTIONS[of.function].slope(inside[0], value)])

    def power(part: Any, n: float) -> Any:
        return part if n == 1 else node([part], part[0] ** n, lambda: [n * part[0] ** (n - 1)])

    def times(a: Any, b: Any) -> Any:
        return node([a, b], a[0] * b[0], lambda: [b[0], a[0]])

    terms = [
        reduce(times, (power(base(b), float(e)) for b, e in powers), (np.float64(c), None))
        for c, powers in expression.terms
    ]
    return node(terms, sum((value for value, _ in terms), np.float64(0)), lambda: [1.0] * len(terms))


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
        name, parts = value.function, list(map(node, operands(value)))
        if name in COMPARISONS:
            return sympy.Piecewise((parts[2], sympy.Rel(parts[0], parts[1], name)), (parts[3], True))
        name = name.title() if name == "abs" or name in OPERATORS else name
        return getattr(sympy, name)(*parts) if name else parts[0]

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
            name, inside = factor["function"], from_json(factor["of"], columns, depth + 1)
            if name not in FUNCTIONS and not (
                name in OPERATORS and len(inside.terms) == OPERATORS[name].operands
            ):
                raise ValueError(f"an expression uses the unknown function {name!r}")
            return Call(name, inside), exponent
        if type(factor["column"]) is not int or not 0 <= factor["column"] < columns:
            raise ValueError(f"an expression uses column {factor['column']!r} of {columns}")
        return factor["column"], exponent

    return Sum(tuple(Product(number(t["coefficient"]), tuple(map(power, t["factors"]))) for t in document))
