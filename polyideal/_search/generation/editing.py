"""Copies of an expression with one part changed."""

from collections.abc import Callable

from polyideal._algebra.expressions import Call, Product, Sum
from polyideal._search.generation.program import Path

Terms = tuple[Product, ...]


def edited(expression: Sum, path: Path, change: Callable[[Terms], Terms]) -> Sum:
    """Pass the terms of the sum at `path` through `change`."""
    if not path:
        return Sum(change(expression.terms))
    (place, position), terms = path[0], list(expression.terms)
    powers = list(terms[place].powers)
    call, exponent = powers[position]
    assert isinstance(call, Call)
    powers[position] = Call(call.function, edited(call.argument, path[1:], change)), exponent
    terms[place] = Product(terms[place].coefficient, tuple(powers))
    return Sum(tuple(terms))


def replaced(expression: Sum, path: Path, place: int, *new: Product) -> Sum:
    """Put any number of terms in the place of one, or after the last."""
    return edited(expression, path, lambda terms: (*terms[:place], *new, *terms[place + 1 :]))
