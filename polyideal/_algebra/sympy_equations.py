"""From a user's SymPy equation to an expression tree, which can be evaluated and saved without SymPy."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from polyideal._algebra.expressions import (
    FUNCTIONS,
    PI,
    Call,
    Number,
    Power,
    Product,
    Sum,
    reduced,
    variables,
)


def read_equation(
    equation: Any, names: Sequence[str], left_out: Mapping[str, str]
) -> tuple[Sum, list[int], list[str]]:
    """The expression that should be zero, the positions of the columns in it, and its parameters' names.

    The expression's variables are those columns followed by the parameters. `left_out` says what each
    column that is not searched holds.
    """
    import sympy

    if isinstance(equation, sympy.Poly):
        equation = equation.as_expr()
    if isinstance(equation, sympy.Eq):
        equation = equation.lhs - equation.rhs
    if not isinstance(equation, sympy.Expr):
        raise TypeError(
            "equation must be a SymPy expression that should be zero, or sympy.Eq(left, right), not a "
            f"{type(equation).__name__}; build it from sympy.symbols(...). Text is never parsed."
        )
    symbols = {str(symbol) for symbol in equation.free_symbols}
    for name in sorted(symbols & left_out.keys() - set(names)):
        raise ValueError(
            f"The equation uses the column {name!r}, which is no column of numbers ({left_out[name]})."
        )
    used = [position for position, name in enumerate(names) if name in symbols]
    parameters = sorted(symbols - set(names))
    if not used:
        raise ValueError(
            f"No symbol of the equation is a column: it has {', '.join(parameters) or 'none'}, and the "
            f"columns are {', '.join(names)}; rename the symbols, or pass names=."
        )
    if not parameters:
        raise ValueError("Every symbol of the equation is a column, so it has no parameter to fit.")
    places = {name: place for place, name in enumerate([*(names[i] for i in used), *parameters])}
    # The terms with columns come first, as people write an equation.
    terms = sorted(
        _sum(equation, places).terms, key=lambda term: min(variables(Sum((term,))), default=len(places))
    )
    return Sum(tuple(terms)), used, parameters


def _sum(expression: Any, places: Mapping[str, int]) -> Sum:
    return Sum(tuple(_product(term, places) for term in expression.as_ordered_terms()))


def _product(term: Any, places: Mapping[str, int]) -> Product:
    coefficient, rest = term.as_coeff_Mul()
    factors = [] if rest == 1 else rest.as_ordered_factors()
    return Product(_number(coefficient), tuple(_power(factor, places) for factor in factors))


def _power(factor: Any, places: Mapping[str, int]) -> Power:
    import sympy

    if factor.is_Pow and factor.exp.is_Number:
        base, exponent = _power(factor.base, places)
        return (base if exponent == 1 else Call("", _sum(factor.base, places))), _number(factor.exp)
    if factor.is_Pow:
        return Call("exp", _sum(factor.exp * sympy.log(factor.base), places)), 1
    if factor.is_Symbol:
        return places[str(factor)], 1
    if factor is sympy.pi:
        return PI, 1
    if factor.is_Add or factor.is_Mul or factor.is_Number:
        return Call("", _sum(factor, places)), 1
    if factor.is_number and factor.is_real:
        return Call("", _sum(factor.evalf(17), places)), 1
    if (name := type(factor).__name__.lower()) in FUNCTIONS and not isinstance(
        factor, sympy.core.function.AppliedUndef
    ):
        return Call(name, _sum(factor.args[0], places)), 1
    rewritten = {
        sympy.tan: lambda x: sympy.sin(x) / sympy.cos(x),
        sympy.sinh: lambda x: (sympy.exp(x) - sympy.exp(-x)) / 2,
        sympy.cosh: lambda x: (sympy.exp(x) + sympy.exp(-x)) / 2,
        sympy.atan: lambda x: sympy.asin(x / sympy.sqrt(1 + x**2)),
    }
    if type(factor) in rewritten:
        return _power(rewritten[type(factor)](*factor.args), places)
    known = sorted({*FUNCTIONS, *map(str, rewritten)} - {"", "pi"})
    raise ValueError(f"The equation holds {factor}; it may use real numbers, powers and {', '.join(known)}.")


def _number(number: Any) -> Number:
    if not number.is_finite:
        raise ValueError(f"The equation holds {number}, which is no finite number.")
    return reduced(Fraction(int(number.p), int(number.q))) if number.is_Rational else float(number)
