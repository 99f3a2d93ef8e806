"""Expressions as trees: a sum of products of powers, whose bases are columns or functions of further sums.

Every float in a tree is a fitted constant. Whole numbers and fractions are exact, and no fit moves them.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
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


def alone(base: int | Call, exponent: Number = 1) -> Sum:
    """The expression that is just this power."""
    return Sum((Product(1, ((base, exponent),)),))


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


def two_pieces(column: int, place: float, below: Sum, above: Sum) -> Sum:
    """`below` where the column is less than `place`, and `above` elsewhere."""
    return alone(operation("<", alone(column), sum_of(Product(place)), below, above))


def pieces_of(expression: Sum) -> Any:
    """The inverse of `two_pieces`, or None for any other expression."""
    match expression:
        case Sum((Product(1, ((Call("<") as choice, 1),)),)):
            match operands(choice):
                case Sum((Product(1, ((int(column), 1),)),)), Sum((Product(place, ()),)), below, above:
                    return column, place, below, above
    return None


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

    def power(base: int | Call, exponent: Number) -> Power:
        inside = Call(base.function, map_constants(base.argument, change)) if isinstance(base, Call) else base
        return inside, number(exponent)

    return Sum(
        tuple([Product(number(c), tuple([power(*each) for each in ps])) for c, ps in expression.terms])
    )


def constants(expression: Sum) -> list[float]:
    """The fitted constants, in the order of `map_constants`."""
    found: list[Number] = []
    for coefficient, powers in expression.terms:
        found.append(coefficient)
        for base, exponent in powers:
            found += [*constants(base.argument), exponent] if isinstance(base, Call) else [exponent]
    return [number for number in found if isinstance(number, float)]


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
        return np.zeros(X.shape[:-1]) + _with_slopes(expression, np.moveaxis(X, -1, 0), ())[0]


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
    return substituted(expression, (Product(1, ((place, 1),)) for place in itertools.count(first)))


def substituted(expression: Sum, values: Iterable[Any]) -> Sum:
    """As `with_constants`, where a value may also be a product."""

    def opened(term: Any) -> Product:
        size, powers = (
            term.coefficient,
            [
                (operation("pow", alone(base), sum_of(power)), 1)
                if isinstance(power, Product)
                else (base, power)
                for base, power in term.powers
            ],
        )
        size = size if isinstance(size, Product) else Product(size)
        return Product(size.coefficient, (*size.powers, *powers))

    return map_terms(with_constants(expression, values), opened)


def differentiate(expression: Sum, columns: Sequence[Any], wanted: range) -> tuple[np.ndarray, np.ndarray]:
    """The values, and along one more axis the derivatives in the `wanted` columns. The columns broadcast.

    Where the value is defined, a path of the chain rule that gives 0 times infinity counts as 0. That is
    the limit for a power of a column that is 0, and it ignores the branch of a choice that is not taken.
    """
    shape = np.broadcast_shapes(*map(np.shape, columns))
    with np.errstate(all="ignore"):
        value, found = _with_slopes(expression, columns, wanted)
        value, slopes = np.zeros(shape) + value, np.zeros((len(wanted), *shape))
    for column, slope in found.items():
        slopes[column - wanted.start] = _defined(slope)
    if (undefined := np.isnan(value)).any():
        slopes[:, undefined] = np.nan
    return value, np.moveaxis(slopes, 0, -1)


def _with_slopes(expression: Sum, columns: Any, wanted: Container[int]) -> tuple[Any, dict[int, Any]]:
    """Forward-mode differentiation: the value, and its slope in each wanted column that it holds."""
    total, terms = np.float64(0), []
    own: dict[int, Any]
    for coefficient, powers in expression.terms:
        value, own = float(coefficient) if isinstance(coefficient, Fraction) else coefficient, {}
        for base, exponent in powers:
            factor, inner = _of_base(base, columns, wanted)
            if exponent != 1:
                power = float(exponent)
                factor, inner = factor**power, inner and _chained([(power * factor ** (power - 1), inner)])
            value, own = value * factor, (own or inner) and _chained([(factor, own), (value, inner)])
        total = total + value
        terms.append((1, own))
    return total, _chained(terms)


def _of_base(base: int | Call, columns: Any, wanted: Container[int]) -> tuple[Any, dict[int, Any]]:
    if not isinstance(base, Call):
        return columns[base], {base: 1.0} if base in wanted else {}
    inside, inner = zip(*(_with_slopes(part, columns, wanted) for part in operands(base)), strict=True)
    function: Any = OPERATORS.get(base.function) or FUNCTIONS[base.function]
    value = function.value(*inside)
    if not any(inner):
        return value, {}
    slopes = function.slopes(value, *inside) if len(inside) > 1 else [function.slope(*inside, value)]
    return value, _chained(zip(slopes, inner, strict=True))


def _chained(parts: Iterable[tuple[Any, dict[int, Any]]]) -> dict[int, Any]:
    """The chain rule: the sum of each outer slope times its inner ones."""
    total: dict[int, Any] = {}
    for outer, inner in parts:
        for column, slope in inner.items():
            path = slope if type(outer) is int and outer == 1 else outer * slope
            total[column] = _defined(total[column]) + _defined(path) if column in total else path
    return total


def _defined(slope: Any) -> Any:
    return np.where(undefined, 0, slope) if (undefined := np.isnan(slope)).any() else slope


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
