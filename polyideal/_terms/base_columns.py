"""Base columns: functions of the variables, which a term may hold as factors beside the variables."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import combinations

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum, evaluate, sum_of

FUNCTION_NAMES = ("sin", "cos", "exp", "log", "tanh", "abs", "sqrt")
_MAX_EXPONENTIAL = 30.0  # exp of a wider column spans so many digits that it only marks the largest row


def read_functions(functions: object) -> tuple[str, ...]:
    """The names that a `functions` argument allows: "auto" for all, None, or names and SymPy functions.

    >>> read_functions(["exp", "Sin"]), read_functions(None)
    (('sin', 'exp'), ())
    """
    if functions is None:
        return ()
    if isinstance(functions, str) and functions == "auto":
        return FUNCTION_NAMES
    if isinstance(functions, str) or not isinstance(functions, Iterable):
        raise TypeError(f'functions must be "auto" or a list such as ["sin", "exp"], not {functions!r}.')
    names = [str(getattr(function, "__name__", function)) for function in functions]
    for name in names:
        if name.lower() not in FUNCTION_NAMES:
            raise ValueError(f"The function {name!r} is not known; choose from {', '.join(FUNCTION_NAMES)}.")
    return tuple(name for name in FUNCTION_NAMES if name in map(str.lower, names))


def base_columns(X: np.ndarray, functions: Iterable[str]) -> list[Sum]:
    """The functions of single columns, and sines and cosines of differences, that are finite on `X`.

    They have no fitted constants, so a linear fit can use them as it uses the columns.
    """
    candidates = (column for name in functions for column in _plain_columns(X, name))
    return [column for column in candidates if _varies(evaluate(column, X))]


def _plain_columns(X: np.ndarray, name: str) -> Iterator[Sum]:
    def call(*terms: Product) -> Sum:
        return sum_of(Product(1, ((Call(name, Sum(terms)), 1),)))

    for place, values in enumerate(X.T):
        if name == "sqrt":
            yield sum_of(Product(1, ((place, Fraction(1, 2)),)))
        elif name == "abs" and not values.min() < 0 < values.max():
            continue
        elif name != "exp" or np.abs(values).max() <= _MAX_EXPONENTIAL:
            yield call(Product(1, ((place, 1),)))
    if name in ("sin", "cos"):
        for first, second in combinations(range(X.shape[1]), 2):
            yield call(Product(1, ((first, 1),)), Product(-1, ((second, 1),)))


def _varies(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).all() and np.ptp(values) > 0)
