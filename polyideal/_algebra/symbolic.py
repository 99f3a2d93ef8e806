"""The SymPy boundary. SymPy loads only when one of its objects is asked for, and names are never parsed."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from polyideal._algebra.terms import Term

if TYPE_CHECKING:
    import sympy

Coefficients = Mapping[Term, float | Fraction]


def symbols(names: Sequence[str]) -> tuple[sympy.Symbol, ...]:
    import sympy

    return tuple(sympy.Symbol(name) for name in names)


def is_symbolic(value: object) -> bool:
    """Whether this is a SymPy object, found without loading SymPy."""
    return hasattr(value, "free_symbols")


def variables_of(expressions: Sequence[Any], variables: Sequence[Any] | None) -> tuple[sympy.Symbol, ...]:
    """The given symbols or names. The default is a Poly's own variables, or all symbols sorted by name."""
    import sympy

    if variables is not None:
        return tuple(sympy.Symbol(each) if isinstance(each, str) else each for each in variables)
    if isinstance(expressions[0], sympy.Poly):
        return expressions[0].gens
    found = {symbol for each in expressions for symbol in getattr(each, "free_symbols", ())}
    if not found:
        raise ValueError("These terms hold no symbol; give `variables`, or a list of exponent tuples.")

    def digits_as_numbers(symbol: sympy.Symbol) -> list[Any]:
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(symbol)))]

    return tuple(sorted(found, key=digits_as_numbers))


def to_monomial(term: Term, variables: Sequence[sympy.Symbol]) -> sympy.Expr:
    import sympy

    return sympy.Mul(*(symbol**power for symbol, power in zip(variables, term, strict=True)))


def to_poly(polynomial: Coefficients, names: Sequence[str], *, exact: bool = False) -> sympy.Poly:
    """A polynomial over the reals, or over the rationals if `exact`."""
    import sympy
    from sympy.polys.polyclasses import DMP

    domain = sympy.QQ if exact else sympy.RR
    ratios = {term: value.as_integer_ratio() for term, value in polynomial.items() if value}
    entries = [(term, domain(top) / bottom) for term, (top, bottom) in ratios.items()]
    zeros: list[Any] = [domain.zero, []]  # by the number of variables left
    while len(zeros) <= len(names):
        zeros.append([zeros[-1]])

    def nested(entries: list[tuple[Term, Any]], variable: int) -> Any:
        """SymPy's dense form. Its own conversion takes time in the square of the number of variables."""
        if variable == len(names):
            return entries[0][1]
        by_power: dict[int, list[tuple[Term, Any]]] = {}
        for entry in entries:
            by_power.setdefault(entry[0][variable], []).append(entry)
        top = max(by_power)
        levels = [zeros[len(names) - variable - 1]] * (top + 1)
        for power, group in by_power.items():
            levels[top - power] = nested(group, variable + 1)
        return levels

    try:
        dense = DMP(nested(entries, 0) if entries else zeros[-1], domain, len(names) - 1)
        return sympy.Poly.new(dense, *symbols(names))
    except RecursionError:
        raise ValueError(
            f"SymPy nests one list per variable, and {len(names)} are more than Python's recursion limit "
            "allows; raise it with sys.setrecursionlimit, or print or evaluate the result instead."
        ) from None


def from_poly(expression: object, names: Sequence[str]) -> tuple[dict[Term, Fraction], bool]:
    """The coefficients of a SymPy polynomial, and whether they were all rational rather than floats."""
    import sympy

    if isinstance(expression, sympy.Poly):
        expression = expression.as_expr()
    if not isinstance(expression, sympy.Expr | int | float | Fraction):
        raise TypeError(
            f"Give a SymPy expression in the result's variables, not a {type(expression).__name__}."
        )
    given = sympy.S.One * expression
    unknown = sorted(str(symbol) for symbol in given.free_symbols if str(symbol) not in names)
    if unknown:
        raise ValueError(f"{', '.join(unknown)} is not among the variables {', '.join(names)}.")
    # Symbols match by name, whatever assumptions (real, positive) the user gave them.
    given = given.xreplace({symbol: sympy.Symbol(str(symbol)) for symbol in given.free_symbols})
    try:
        terms = sympy.Poly(given, *symbols(names)).terms()
        ratios = {term: sympy.Rational(c if c.is_Rational else c.evalf(17)) for term, c in terms}
    except (sympy.PolynomialError, TypeError):
        raise ValueError(f"{given} is not a polynomial with real coefficients.") from None
    coefficients = {term: Fraction(int(c.p), int(c.q)) for term, c in ratios.items() if c}
    return coefficients, all(c.is_Rational for _, c in terms)
