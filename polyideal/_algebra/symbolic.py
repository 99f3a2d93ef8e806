"""The SymPy boundary. SymPy loads only when one of its objects is asked for, and names are never parsed."""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from polyideal._algebra.terms import Term, Word, to_word

if TYPE_CHECKING:
    import sympy

Coefficients = Mapping[Term, float | Fraction]
FLOAT_DIGITS = 17  # so many tell any two floats apart
_SPARE_FRAMES = 100  # of Python's stack, for the caller and for SymPy's own calls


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


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector. Its passes over SymPy's nested lists take longer than making them."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def to_poly(
    polynomial: Coefficients | Sequence[tuple[Word, Any]], names: Sequence[str], *, exact: bool = False
) -> sympy.Poly:
    """A polynomial over the reals, or over the rationals if `exact`. It may be given as pairs with words."""
    import sympy
    from sympy.polys.polyclasses import DMP

    if (variables := len(names)) > sys.getrecursionlimit() - _SPARE_FRAMES:
        raise ValueError(
            f"SymPy nests one list per variable, and {variables} are more than Python's recursion limit "
            "allows; raise it with sys.setrecursionlimit, or print or evaluate the result instead."
        )
    if isinstance(polynomial, Mapping):
        polynomial = [(to_word(term), value) for term, value in polynomial.items()]
    domain = sympy.QQ if exact else sympy.RR
    zeros: list[Any] = [domain.zero, []]  # by the number of variables left
    while len(zeros) <= variables:
        zeros.append([zeros[-1]])

    # A tree with one branch per letter. The key -1 holds the coefficient of the word that ends there.
    root: dict[int, Any] = {}
    for word, value in (pair for pair in polynomial if pair[1]):
        node, (top, bottom) = root, value.as_integer_ratio()
        for letter in word:
            node = node.setdefault(letter, {})
        node[-1] = domain(value) if isinstance(value, float) and not exact else domain(top) / bottom

    def dense(node: dict[int, Any], first: int) -> Any:
        """SymPy's form in the variables from `first` on: one list per variable, highest power first.

        SymPy's own conversion takes time in the square of the number of variables.
        """
        form, level = node.pop(-1, None), variables
        for variable in sorted(node, reverse=True):
            zero = zeros[variables - variable - 1]
            for _ in range(0 if form is None else level - variable - 1):
                form = [form]
            form, level = [*dense(node[variable], variable), zero if form is None else form], variable
        for _ in range(level - first):
            form = [form]
        return form

    return sympy.Poly.new(DMP(dense(root, 0) if root else zeros[-1], domain, variables - 1), *symbols(names))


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
        ratios = {term: sympy.Rational(c if c.is_Rational else c.evalf(FLOAT_DIGITS)) for term, c in terms}
    except (sympy.PolynomialError, TypeError):
        raise ValueError(f"{given} is not a polynomial with real coefficients.") from None
    coefficients = {term: Fraction(int(c.p), int(c.q)) for term, c in ratios.items() if c}
    return coefficients, all(c.is_Rational for _, c in terms)
