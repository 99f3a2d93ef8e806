"""Columns in extreme units, such as joules per atom, are searched in others so that no power overflows."""

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum

_DECADES = 6  # a column is searched in its own units unless they are more powers of ten from 1 than this


def extreme_units(values: np.ndarray) -> np.ndarray:
    """For each column, the power of ten that it is divided by for the search. It is 1 for most."""
    sizes = np.quantile(np.abs(values), 0.9, axis=0, method="higher")
    decades = np.log10(np.where(sizes > 0, sizes, 1.0))
    return 10.0 ** (_DECADES * np.trunc(decades / _DECADES))


def in_units(expression: Sum, units: np.ndarray, outer: float = 1.0) -> Sum:
    """`outer` times the expression, for columns that were divided by `units` when it was found."""
    terms = []
    for coefficient, powers in expression.terms:
        size = outer * np.prod([units[b] ** -float(e) for b, e in powers if not isinstance(b, Call)])
        inside = tuple(
            (Call(b.function, in_units(b.argument, units)) if isinstance(b, Call) else b, e)
            for b, e in powers
        )
        terms.append(Product(coefficient if size == 1 else float(coefficient * size), inside))
    return Sum(tuple(terms))
