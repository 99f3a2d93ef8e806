"""Points with rational coordinates, and polynomials on them, in FLINT's exact matrices."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from polyideal._algebra.terms import Term
from polyideal._data.columns import Columns
from polyideal._data.inputs import as_table, match_columns
from polyideal._data.points import require_rows

Point = tuple[Fraction, ...]
_NUMBER = re.compile(r"\s*[+-]?(\d+/\d*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?)\s*")


def read_rationals(
    X: Any, names: Iterable[object] | None = None, *, like: Columns | None = None
) -> tuple[list[Point], Columns]:
    """A float stands for the decimal that it prints as, so 0.1 is 1/10."""
    if hasattr(X, "__dask_graph__"):
        raise TypeError("Exact arithmetic needs the points in memory; call .compute() first.")
    table, labels = as_table(X, object)
    if any(
        isinstance(cell, Sequence | np.ndarray) and not isinstance(cell, str)
        for cell in np.asarray(table)[:1].flat
    ):
        raise ValueError("The rows differ in length; every point needs the same number of coordinates.")
    places, columns = match_columns(table.shape[1], labels, names, like)
    cells = np.asarray(table.astype(object))[:, places]
    points = [
        tuple(_rational(cell, name, row) for cell, name in zip(point, columns.names, strict=True))
        for row, point in enumerate(cells)
    ]
    return require_rows(points or None), columns


def _rational(cell: object, name: str, row: int) -> Fraction:
    if isinstance(cell, Rational):
        return Fraction(int(cell.numerator), int(cell.denominator))
    if isinstance(cell, str | float | np.floating | Decimal) and _NUMBER.fullmatch(str(cell)):
        return Fraction(str(cell))
    raise ValueError(f"Column {name!r} holds {cell!r} in row {row} (counted from 0), not a rational number.")


def to_flint(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def to_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def exact_term_matrix(points: Sequence[Point], terms: Sequence[Term]) -> fmpq_mat:
    """One row per point, and one column per term."""
    factors = [[(variable, power) for variable, power in enumerate(term) if power] for term in terms]
    entries = [
        math.prod((point[variable] ** power for variable, power in term), start=fmpq(1))
        for point in (list(map(to_flint, point)) for point in points)
        for term in factors
    ]
    return fmpq_mat(len(points), len(terms), entries)


def exact_values(points: Sequence[Point], polynomials: Sequence[Mapping[Term, Fraction]]) -> fmpq_mat:
    """One row per point, and one column per polynomial."""
    terms = list(dict.fromkeys(term for polynomial in polynomials for term in polynomial))
    entries = [to_flint(polynomial.get(term, Fraction(0))) for term in terms for polynomial in polynomials]
    return exact_term_matrix(points, terms) * fmpq_mat(len(terms), len(polynomials), entries)
