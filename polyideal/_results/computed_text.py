"""How computed columns and conditions are written, for people and for SymPy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.expressions import map_constants, to_sympy
from polyideal._algebra.notation import Notation
from polyideal._algebra.printing import format_number
from polyideal._terms.computed import ACROSS_ROWS, MINUTES_PER_DAY, Computed

if TYPE_CHECKING:
    import sympy

CONDITIONS = ("is", "within")
_ALL_DIGITS = 15
_OPPOSITE = {">=": "<", ">": "<=", "<=": ">", "<": ">="}


def format_computed(column: Computed, names: Sequence[str], notation: Notation) -> str:
    """`names` are those of the numeric columns. A condition stands in square brackets, and is 1 or 0."""
    if column.kind in CONDITIONS:
        return f"[{format_condition(column, names, notation)}]"
    parts = [format_expression(argument, names, notation, _ALL_DIGITS) for argument in column.arguments]
    named, minus = list(map(notation.name, column.names)), f" {notation.minus} "
    if column.kind in ("blank", "formula"):
        return parts[0]
    if column.kind in ACROSS_ROWS:
        groups = notation.words(" by ") + ", ".join(named) if named else ""
        return notation.call(column.kind, parts[0] + groups)
    if column.kind == "clock":
        return notation.call("minutes", minus.join(parts))
    return notation.call(column.kind, minus.join(named) or ", ".join(parts))


def format_condition(condition: Computed, names: Sequence[str], notation: Notation) -> str:
    if condition.kind == "is":
        name, levels = (
            notation.name(condition.names[0]),
            [notation.words(_quoted(each)) for each in _listed(condition)],
        )
        if len(levels) < len(condition.levels):
            return name + notation.words(" is not ") + notation.words(" or ").join(levels)
        return name + notation.words(" is ") + notation.words(" or ").join(levels)
    name = format_expression(condition.arguments[0], names, notation)
    parts = (
        f"{name} {notation.comparison(sign)} {format_number(cut, _ALL_DIGITS, notation)}"
        for sign, cut in _comparisons(condition)
    )
    return notation.words(" or " if condition.negated else " and ").join(parts)


def computed_to_sympy(column: Computed, names: Sequence[str]) -> sympy.Expr:
    """What SymPy has no function for, such as `previous(x, key)` or `year(date)`, is an undefined one."""
    import sympy

    if column.kind in CONDITIONS:
        return sympy.Piecewise((1, condition_to_sympy(column, names)), (0, True))
    whole = (map_constants(each, lambda c: int(c) if c.is_integer() else c) for each in column.arguments)
    parts = [to_sympy(argument, names) for argument in whole]
    if column.kind == "clock":
        first, second = (time - 40 * sympy.floor(time / 100) for time in parts)
        least = int(column.edges[0])
        return sympy.Mod(first - second - least, MINUTES_PER_DAY, evaluate=False) + least
    known: dict[str, Any] = {
        **dict.fromkeys(("blank", "formula"), lambda x: x),
        "clip": lambda x, low, high: sympy.Min(sympy.Max(x, low), high),
        "log10": lambda x: sympy.log(x, 10),
        "log2": lambda x: sympy.log(x, 2),
        "ceil": sympy.ceiling,
        **{name: getattr(sympy, name) for name in ("log", "exp", "sqrt", "floor")},
        **{name: getattr(sympy, name.title()) for name in ("abs", "min", "max")},
    }
    function = known.get(column.kind) or sympy.Function(column.kind)
    return function(*parts, *map(sympy.Symbol, column.names))


def condition_to_sympy(condition: Computed, names: Sequence[str]) -> Any:
    """A level of text becomes a symbol whose name is the text in double quotes."""
    import sympy

    if condition.kind == "is":
        column = sympy.Symbol(condition.names[0])
        levels = (
            sympy.Rational(level) if _is_number(level) else sympy.Symbol(_quoted(level))
            for level in condition.levels
        )
        return sympy.Or(*(sympy.Eq(column, level) for level in levels))
    argument = to_sympy(condition.arguments[0], names)
    parts = (sympy.Rel(argument, sympy.Rational(repr(cut)), sign) for sign, cut in _comparisons(condition))
    return (sympy.Or if condition.negated else sympy.And)(*parts)


def _listed(condition: Computed) -> tuple[str, ...]:
    """Its levels, or the others if those are far fewer."""
    is_long = len(condition.levels) > len(condition.other_levels) + 2
    return condition.other_levels if is_long else condition.levels


def _is_number(level: str) -> bool:
    return level.isascii() and level.removeprefix("-").replace(".", "", 1).isdigit()


def _quoted(level: str) -> str:
    return level if _is_number(level) else f'"{level}"'


def _comparisons(condition: Computed) -> list[tuple[str, float]]:
    """Each threshold is the roundest number between the rows on its two sides."""
    below, low, high, above = condition.edges
    comparisons = []
    if low == high:
        return [("!=" if condition.negated else "==", low)]
    if math.isfinite(below):
        cut = _roundest(below, low)
        comparisons.append((">" if cut == below else ">=", cut))
    if math.isfinite(above):
        cut = _roundest(high, above)
        comparisons.append(("<" if cut == above else "<=", cut))
    return [(_OPPOSITE[sign] if condition.negated else sign, cut) for sign, cut in comparisons]


def _roundest(low: float, high: float) -> float:
    first = -math.ceil(math.log10(max(abs(low), abs(high), 1e-300))) - 1
    middles = (round(0.499 * low + 0.501 * high, decimals) + 0.0 for decimals in range(first, first + 20))
    return next((middle for middle in middles if low <= middle <= high), high)
