"""Read a table as exact rational numbers. A float stands for the decimal that it prints as."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from polyideal._algebra.exact.points import INT64_LIMIT, RationalPoints
from polyideal._data.columns import Columns
from polyideal._data.frames import as_frame, is_lazy
from polyideal._data.inputs import match_columns, refuse_masked
from polyideal._data.points import require_rows

_NUMBER = re.compile(r"\s*[+-]?(\d+/\d*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?)\s*")


def read_rationals(
    X: Any, names: Iterable[object] | None = None, *, like: Columns | None = None, modulus: int | None = None
) -> tuple[RationalPoints, Columns]:
    """Each column is read in its own type, so that no digit is gained or lost."""
    if is_lazy(X):
        raise TypeError("Exact arithmetic needs the points in memory; call .compute() first.")
    if isinstance(X, list | tuple):  # NumPy would widen the float32 cells of a row that is an array
        X = np.array([list(row) if isinstance(row, np.ndarray) and row.ndim else row for row in X], object)
        if any(isinstance(cell, list | tuple) for cell in X.flat[:1]):
            raise ValueError("The rows differ in length; every point needs as many coordinates.")
    frame = as_frame(X)
    places, columns = match_columns(frame, names, like)
    require_rows(len(frame.data) or None)
    refuse_masked(frame.data)
    points = to_rationals([np.asarray(frame.values(place)) for place in places], columns.names)
    return RationalPoints.of(points.fractions(), modulus) if modulus else points, columns


def to_rationals(cells: Sequence[np.ndarray], names: Sequence[str]) -> RationalPoints:
    numerators, denominators = zip(*map(_read_column, cells, names), strict=True)
    if all(isinstance(unit, int) for unit in denominators):
        unit = math.lcm(*denominators)
        largest = max(max(-int(column.min()), int(column.max()), 1) for column in numerators)
        dtype = np.int64 if largest * unit < INT64_LIMIT else object
        whole = [c.astype(dtype) * (unit // own) for c, own in zip(numerators, denominators, strict=True)]
        return RationalPoints(np.column_stack(whole), np.full(len(cells[0]), unit, dtype))
    units: Any = np.frompyfunc(math.lcm, len(cells), 1)(*denominators)
    whole = [c.astype(object) * (units // own) for c, own in zip(numerators, denominators, strict=True)]
    return RationalPoints(np.column_stack(whole), units)


def decimal_places(column: np.ndarray, digits: int) -> int | None:
    """The fewest decimal places that write every float of the column in at most `digits` digits."""
    wide = column.astype(np.float64)
    largest = float(np.abs(wide).max())
    for places in range(digits + 1):
        if not largest * 10**places < 10**digits:
            break
        if (wide.round(places).astype(column.dtype) == column).all():
            return places
    return None


def _read_column(column: np.ndarray, name: str) -> tuple[np.ndarray, Any]:
    """The numerators, and either one denominator for all or an array of them."""
    if column.dtype.kind in "biu" or (column.dtype.kind == "O" and set(map(type, column)) == {int}):
        return column, 1
    if column.dtype.kind == "f":
        places = decimal_places(column, min(np.finfo(column.dtype).precision, np.finfo(float).precision))
        if places is not None:
            return np.rint(column.astype(np.float64) * 10**places).astype(np.int64), 10**places
    ratios = [_ratio(cell, name, row) for row, cell in enumerate(column)]
    numerators, denominators = np.array(ratios, dtype=object).T
    return numerators, denominators


def _ratio(cell: Any, name: str, row: int) -> tuple[int, int]:
    if hasattr(cell, "denominator"):  # FLINT's and SymPy's own rationals are no `numbers.Rational`
        return int(cell.numerator), int(cell.denominator)
    if isinstance(cell, np.bool_):
        return int(cell), 1
    where = f"Column {name!r} holds {cell!r} in row {row} (counted from 0)"
    if not (isinstance(cell, str | float | np.floating | Decimal) and _NUMBER.fullmatch(str(cell))):
        raise ValueError(f"{where}, not a rational number.")
    if isinstance(cell, float | np.floating) and _is_rounded_integer(cell):
        raise ValueError(
            f"{where}. Floats that large cannot hold every integer, so its last digits may be lost; give "
            "such numbers as integers or as text."
        )
    return Fraction(str(cell)).as_integer_ratio()


def _is_rounded_integer(cell: Any) -> bool:
    """Whether the float is past the range of exact integers, and is no short decimal such as 1e22."""
    limits = np.finfo(type(cell))
    large = abs(float(cell)) >= 2.0 ** (limits.nmant + 1)
    return large and len(Decimal(str(cell)).normalize().as_tuple().digits) >= limits.precision
