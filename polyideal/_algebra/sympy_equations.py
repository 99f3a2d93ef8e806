"""From a user's SymPy equation to expression trees, which can be evaluated and saved without SymPy."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

from polyideal._algebra.expressions import (
    COMPARISONS,
    FUNCTIONS,
    PI,
    Call,
    Number,
    Power,
    Product,
    Sum,
    alone,
    operation,
    reduced,
    sum_of,
    variables,
)


class Equation(NamedTuple):
    """The variables of both sides are first the `used` columns, and then the parameters."""

    left: Sum
    right: Sum  # without terms for an expression that should be zero
    used: list[int]
    parameters: list[str]
    signs: list[int]  # of each parameter: 1 or -1 if its symbol was declared with a sign, and else 0


def read_equation(equation: Any, names: Sequence[str], left_out: Mapping[str, str]) -> Equation:
    """`names` are the table's columns, and `left_out` says what each one that is not searched holds."""
    import sympy

    if isinstance(equation, sympy.Poly):
        equation = equation.as_expr()
    if not isinstance(equation, sympy.Expr | sympy.Eq):
        raise TypeError(
            "equation must be a SymPy expression that should be zero, or sympy.Eq(left, right), not a "
            f"{type(equation).__name__}; build it from sympy.symbols(...). Text is never parsed."
        )
    symbols = {symbol.name: symbol for symbol in equation.free_symbols}
    for name in sorted(symbols.keys() & left_out.keys() - set(names)):
        raise ValueError(
            f"The equation uses the column {name!r}, which is no column of numbers ({left_out[name]})."
        )
    used = [position for position, name in enumerate(names) if name in symbols]
    parameters = sorted(symbols.keys() - set(names))
    if not used:
        raise ValueError(
            f"No symbol of the equation is a column: it has {', '.join(parameters) or 'none'}, and the "
            f"columns are {', '.join(names)}; rename the symbols, or pass names=."
        )
    if not parameters:
        raise ValueError("Every symbol of the equation is a column, so it has no parameter to fit.")
    order = [*(names[i] for i in used), *parameters]
    signs = [bool(symbols[name].is_nonnegative) - bool(symbols[name].is_nonpositive) for name in parameters]
    if isinstance(equation, sympy.Eq):
        return Equation(to_tree(equation.lhs, order), to_tree(equation.rhs, order), used, parameters, signs)
    # The terms with columns come first, as people write an equation.
    terms = sorted(
        to_tree(equation, order).terms, key=lambda term: min(variables(sum_of(term)), default=len(order))
    )
    return Equation(sum_of(*terms), sum_of(), used, parameters, signs)


def to_tree(expression: Any, names: Sequence[str]) -> Sum:
    """Each symbol becomes the variable at the position of its name."""
    return Sum(tuple(_product(term, names) for term in expression.as_ordered_terms() if term != 0))


def _product(term: Any, names: Sequence[str]) -> Product:
    coefficient, rest = term.as_coeff_Mul()
    factors = [] if rest == 1 else rest.as_ordered_factors()
    return Product(_number(coefficient), tuple(_power(factor, names) for factor in factors))


def _power(factor: Any, names: Sequence[str]) -> Power:
    import sympy

    if factor.is_Pow and factor.exp.is_Number:
        base, exponent = _power(factor.base, names)
        return (base if exponent == 1 else Call("", to_tree(factor.base, names))), _number(factor.exp)
    if factor.is_Symbol:
        return names.index(factor.name), 1
    if factor is sympy.pi:
        return PI, 1
    if factor.is_Add or factor.is_Mul or factor.is_Number:
        return Call("", to_tree(factor, names)), 1
    if isinstance(factor, sympy.Piecewise):
        return _pieces(factor.args, names).terms[0].powers[0]
    if isinstance(factor, sympy.Heaviside):
        return _power((1 + sympy.sign(factor.args[0])) / 2, names)
    if isinstance(factor, sympy.log) and len(factor.args) == 2:
        return _power(sympy.log(factor.args[0]) / sympy.log(factor.args[1]), names)
    name = "" if isinstance(factor, sympy.core.function.AppliedUndef) else type(factor).__name__.lower()
    if name in ("pow", "max", "min"):
        parts = [to_tree(part, names) for part in factor.args]
        return reduce(lambda a, b: alone(operation(name, a, b)), parts).terms[0].powers[0]
    if name and name in FUNCTIONS:
        return Call(name, to_tree(factor.args[0], names)), 1
    if factor.is_number and factor.is_real:
        return Call("", to_tree(factor.evalf(17), names)), 1
    known = ", ".join(sorted({*FUNCTIONS} - {"", "pi"}))
    raise ValueError(
        f"The equation holds {factor}; it may use real numbers, powers, Piecewise, Max, Min, {known}."
    )


def _pieces(pieces: Sequence[Any], names: Sequence[str]) -> Sum:
    import sympy

    def choose(condition: Any, then: Sum, otherwise: Sum) -> Sum:
        if isinstance(condition, sympy.And):
            return reduce(lambda inner, part: choose(part, inner, otherwise), condition.args, then)
        if isinstance(condition, sympy.Or):
            return reduce(lambda inner, part: choose(part, then, inner), condition.args, otherwise)
        if isinstance(condition, sympy.Ne):
            return choose(~condition, otherwise, then)
        if getattr(condition, "rel_op", None) not in COMPARISONS:
            raise ValueError(
                f"The equation holds the condition {condition}; write it with <, >, Eq, & and |."
            )
        sides = [to_tree(side, names) for side in condition.args]
        first, second = (min(variables(side), default=len(names)) for side in sides)
        if second < first:  # SymPy turns x < c into c > x
            condition, sides = condition.reversed, sides[::-1]
        return alone(operation(condition.rel_op, *sides, then, otherwise))

    if not pieces:
        raise ValueError(
            "A Piecewise has no value where none of its conditions holds; end it with (value, True)."
        )
    value, condition = pieces[0]
    if condition is sympy.true:
        return to_tree(value, names)
    return choose(condition, to_tree(value, names), _pieces(pieces[1:], names))


def _number(number: Any) -> Number:
    if not number.is_finite:
        raise ValueError(f"The equation holds {number}, which is no finite number.")
    return reduced(Fraction(int(number.p), int(number.q))) if number.is_Rational else float(number)
