"""What a column in memory holds: real numbers, text, dates or nothing."""

import datetime
import math
import warnings
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._data.numerals import choose_readings, is_missing, is_number, read_numbers

NUMBERS, TEXT, DATES, EMPTY, OTHER = "numbers", "text", "dates", "empty", "other values"
AMBIGUOUS = "text such as 1,234, whose decimal sign is unclear"
TYPO_SHARE = 0.1  # a column of numbers with more words than this is taken for labels
LARGEST_EXACT_INTEGER = 2**53  # floats skip some integers past this one


class Unreadable(str):
    """The text of a cell that the reader of a file has already found to be no number of its column."""


def is_real(cell: object) -> bool:
    """Whether a cell is a real number of Python, NumPy or SymPy."""
    return isinstance(cell, Real | Decimal | np.bool_) or bool(getattr(cell, "is_real", False))


def kind_of(values: np.ndarray) -> str:
    """What a column holds. A column of objects holds numbers if all its cells that are not missing do.

    So does text that spells numbers, but for a few typos. Digits alone, as in postal codes, stay text.

    >>> [kind_of(np.array(cells, object)) for cells in ([1, None], ["$5"], ["0123"], [None, np.nan], [1j])]
    ['numbers', 'numbers', 'text', 'empty', 'other values']
    """
    if values.ndim != 1:
        return OTHER
    if values.dtype.kind != "O":
        kinds = {"biuf": NUMBERS, "mM": DATES, "UST": TEXT}
        return next((kind for codes, kind in kinds.items() if values.dtype.kind in codes), OTHER)
    cells = np.ma.getdata(values)[~_missing(values)]
    examples = dict(zip(map(type, cells), cells, strict=True)).values()  # one cell of each type
    if not examples:
        return EMPTY
    if any(isinstance(cell, str | bytes) for cell in examples):
        if all(isinstance(cell, str) and cell.isdigit() for cell in cells):
            return TEXT
        floats, doubtful = _to_floats(cells)
        typos = len(unreadable_rows(cells, floats)) - doubtful
        if typos > TYPO_SHARE * (typos + doubtful + np.isfinite(floats).sum()):
            return TEXT
        return AMBIGUOUS if doubtful else EMPTY if np.isnan(floats).all() else NUMBERS
    if any(isinstance(cell, datetime.date | datetime.time | datetime.timedelta) for cell in examples):
        return DATES
    return NUMBERS if all(map(is_real, examples)) else OTHER


def mostly_words(cells: np.ndarray) -> bool:
    """Whether a sample of a column shows that it holds no numbers."""
    if cells.ndim != 1:
        return False
    return 2 * sum(
        isinstance(cell, str) and not (is_number(cell) or is_missing(cell)) for cell in cells
    ) > len(cells)


def numbers_in(values: np.ndarray, name: str) -> np.ndarray:
    """A column as a plain array of numbers, with NaN in its other cells. It is copied only if need be."""
    if values.dtype.kind != "O":
        return (
            np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else np.ma.getdata(values)
        )
    present, floats = ~_missing(values), np.full(len(values), np.nan)
    try:
        floats[present] = _to_floats(np.ma.getdata(values)[present])[0]
    except OverflowError:
        raise ValueError(f"Column {name!r} holds a number that is too large for a float.") from None
    return floats


def unreadable_rows(values: np.ndarray, floats: np.ndarray) -> np.ndarray:
    """The rows whose cell gave no number, though it is not empty and does not say that it is missing."""
    rows = np.flatnonzero(np.isnan(floats) & ~_missing(values))
    return rows[[type(cell) is not str or not is_missing(cell.strip()) for cell in values[rows]]]


def warn_of_text(values: np.ndarray, floats: np.ndarray, name: str) -> None:
    if values.dtype.kind == "O" and len(rows := unreadable_rows(values, floats)):
        warnings.warn(
            f"Column {name!r} holds text in {count_of(len(rows), 'cell')}, such as {values[rows[0]]!r} "
            f"in row {rows[0]} (counted from 0). Such cells count as missing.",
            stacklevel=2,
        )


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


def _to_floats(cells: np.ndarray) -> tuple[np.ndarray, int]:
    """The cells as floats, and how many of them are NaN only because their decimal sign is unclear."""
    is_text = np.array([isinstance(cell, str) and not isinstance(cell, Unreadable) for cell in cells], bool)
    floats = np.empty(len(cells))
    floats[~is_text] = [_to_float(cell) for cell in cells[~is_text]]
    texts = np.array([cell.strip() for cell in cells[is_text]], dtype=object)[:, None]
    values, doubtful = choose_readings(texts, read_numbers(texts), None, ".")
    floats[is_text] = np.where(doubtful, np.nan, values)[:, 0]
    return floats, int(doubtful.sum())


def _to_float(cell: Any) -> float:
    try:
        return math.nan if isinstance(cell, str | bytes) else float(cell)
    except (ValueError, TypeError):
        return math.nan


def _missing(values: np.ndarray) -> np.ndarray:
    masked = np.ma.getmaskarray(values)
    if values.dtype.kind != "O":
        return masked
    import pandas as pd

    return masked | pd.isna(np.ma.getdata(values))
