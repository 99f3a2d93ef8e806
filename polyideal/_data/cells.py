"""What a column in memory holds: real numbers, text, dates or nothing."""

import datetime
import math
import warnings
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from polyideal._algebra.printing import count_of

NUMBERS, TEXT, DATES, EMPTY, OTHER = "numbers", "text", "dates", "empty", "other values"
TYPO_SHARE = 0.1  # a column of numbers with more words than this is taken for labels
LARGEST_EXACT_INTEGER = 2**53  # floats skip some integers past this one


def is_real(cell: object) -> bool:
    """Whether a cell is a real number of Python, NumPy or SymPy."""
    return isinstance(cell, Real | Decimal | np.bool_) or bool(getattr(cell, "is_real", False))


def kind_of_type(dtype: np.dtype) -> str:
    """What a column holds, judged by its NumPy or pandas type alone. Objects count as text."""
    kinds = {"biuf": NUMBERS, "mM": DATES, "OUST": TEXT}
    return next((kind for codes, kind in kinds.items() if dtype.kind in codes), OTHER)


def kind_of(values: np.ndarray) -> str:
    """What a column holds. A column of objects holds numbers if all its cells that are not missing do.

    So does a column of text in which a few typos stand among numbers, since they are why it was read as text.

    >>> [kind_of(np.array(cells)) for cells in ([1, None], ["a", None], [None, np.nan], [np.nan], [1j])]
    ['numbers', 'text', 'empty', 'numbers', 'other values']
    """
    if values.ndim != 1:
        return OTHER
    if values.dtype.kind != "O":
        return kind_of_type(values.dtype)
    cells = np.ma.getdata(values)[~_missing(values)]
    examples = dict(zip(map(type, cells), cells, strict=True)).values()  # one cell of each type
    if not examples:
        return EMPTY
    if any(isinstance(cell, str | bytes) for cell in examples):
        return NUMBERS if _has_few_typos(cells) else TEXT
    if any(isinstance(cell, datetime.date | datetime.time | datetime.timedelta) for cell in examples):
        return DATES
    return NUMBERS if all(map(is_real, examples)) else OTHER


def numbers_in(values: np.ndarray, name: str) -> np.ndarray:
    """A column as a plain array of numbers, with NaN in its missing cells. It is copied only if need be.

    Text that is no number counts as missing, with a warning.
    """
    if values.dtype.kind != "O":
        return (
            np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else np.ma.getdata(values)
        )
    rows, floats = np.flatnonzero(~_missing(values)), np.full(len(values), np.nan)
    try:
        floats[rows] = [_to_float(cell) for cell in np.ma.getdata(values)[rows]]
    except OverflowError:
        raise ValueError(f"Column {name!r} holds a number that is too large for a float.") from None
    if len(typos := rows[np.isnan(floats[rows])]):
        warnings.warn(
            f"Column {name!r} holds text in {count_of(len(typos), 'cell')}, such as {values[typos[0]]!r} "
            f"in row {typos[0]} (counted from 0). Such cells count as missing.",
            stacklevel=2,
        )
    return floats


def holds_a_number(values: np.ndarray) -> bool:
    return values.ndim == 1 and not all(math.isnan(_to_float(cell)) for cell in values)


def warn_of_large_integers(values: np.ndarray, name: str) -> None:
    """Warn if a float cannot hold one of a column's integers."""
    if values.dtype.kind not in "iuO":
        return
    cells = np.ma.compressed(values)
    if cells.dtype.kind != "O":
        cells = cells[np.abs(cells.astype(np.float64)) >= LARGEST_EXACT_INTEGER]
    rounded = (int(cell) for cell in cells if isinstance(cell, Integral) and float(cell) != int(cell))
    if example := next(rounded, None):
        warnings.warn(
            f"Column {name!r} holds integers past 2^53, such as {example}, which are rounded to floats; "
            "subtract an offset from the column, or use exact_ideal.",
            stacklevel=2,
        )


def _to_float(cell: Any) -> float:
    """NaN for anything but a number, or the text of a finite one."""
    try:
        number = float(cell)
    except (ValueError, TypeError):
        return math.nan
    return math.nan if isinstance(cell, str) and math.isinf(number) else number


def _has_few_typos(cells: np.ndarray) -> bool:
    """Whether text is mostly numbers. Text made of numbers alone, such as postal codes, is meant as text."""
    typos, allowed = 0, TYPO_SHARE * len(cells)
    for cell in cells:
        typos += math.isnan(_to_float(cell))
        if typos > allowed:
            return False
    return typos > 0


def _missing(values: np.ndarray) -> np.ndarray:
    masked = np.ma.getmaskarray(values)
    if values.dtype.kind != "O":
        return masked
    import pandas as pd

    return masked | pd.isna(np.ma.getdata(values))
