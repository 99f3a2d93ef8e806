"""Numbers as people write them: with either decimal sign, grouped digits, a currency or a percent sign."""

import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

_SIGNS = str.maketrans(
    {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'"}
    | {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789+-.,"}  # the full-width forms
)
# Accountants' negative numbers. A whole number in these forms may be a label, such as (1).
_NEGATIVE = re.compile(r"\(([0-9]+[.,][0-9.,]+)\)|([0-9]+[.,][0-9.,]+)-")
_PLAIN = re.compile(r"[+-]?(?:0|[0-9]{4,}|[0-9]*(?=\.(?![0-9]{3}\b)[0-9]))\.[0-9]*(?:[eE][+-]?[0-9]+)?")
_FORMS = {
    decimal: re.compile(
        rf"([+-]?)([0-9]*|[1-9][0-9]{{0,2}}([{group} '])[0-9]{{3}}(?:\3[0-9]{{3}})*(?![eEdD]))"
        rf"(?:[{decimal}]([0-9]*))?(?:[eE]([+-]?[0-9]+)|[dD]([+-][0-9]+))?"
    )
    for decimal, group in (".,", ",.")
}
_UNIT = re.compile(r"(?:US|CA|AU|NZ|HK|[ACR])?\$|[€£¥￥₹₩₽₺₪]|%$|\b(?:USD|EUR|GBP|CHF|zł|kr)\b")
_UNIT_IN_PLACE = re.compile(
    rf"([-+(]?) *({_UNIT.pattern}) *([-+(]?[0-9.,].*)|(.*[0-9.)]) *({_UNIT.pattern})(\)?)"
)
MISSING = {"", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none"}


class Readings(NamedTuple):
    """Each cell's value under either decimal sign; NaN where it is no finite number."""

    point: np.ndarray
    comma: np.ndarray

    @property
    def numeric(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))


def read_numbers(cells: np.ndarray) -> Readings:
    import pandas as pd

    codes, distinct = pd.factorize(cells.ravel())
    values = np.fromiter(map(_both, distinct), np.dtype((np.float64, 2)), len(distinct))
    values[np.isinf(values)] = np.nan
    return Readings(*(reading[codes].reshape(cells.shape) for reading in values.T))


def is_number(cell: str) -> bool:
    """Whether a cell is a finite number under either decimal sign."""
    return any(map(math.isfinite, _both(cell.strip())))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def missing_cells(cells: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """Which cells are empty or say that their value is missing; `numeric` marks those that are numbers."""
    missing = ~numeric
    missing[~numeric] = list(map(is_missing, cells[~numeric]))
    return missing


def _both(cell: str) -> tuple[float, float]:
    """
    >>> _both("1.234"), _both("1.234,5"), _both("-2"), _both("1,2,3")
    ((1.234, 1234.0), (nan, 1234.5), (-2.0, -2.0), (nan, nan))
    >>> [_both(cell)[0] for cell in ("($1,404.10)", "-$5", "61.5%", "3 €")]
    [-1404.1, -5.0, 61.5, 3.0]
    """
    if not cell:
        return math.nan, math.nan
    if _PLAIN.fullmatch(cell):  # most cells, and no other reading is possible
        return float(cell), math.nan
    if cell.isascii() and cell.isdigit():
        return float(cell), float(cell)
    cell = cell.translate(_SIGNS)
    unit = None
    if marked := _UNIT_IN_PLACE.fullmatch(cell):
        unit = marked[2] or marked[5]
        cell = (marked[1] + marked[3] if marked[2] else marked[4] + marked[6]).strip()
        cell = re.sub(r"^\((.*)\)$", r"-\1", cell)
    if negative := _NEGATIVE.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    point = _read(cell, ".")
    if unit in ("$", "£", "¥", "￥") and marked and marked[2] and "," in cell and not math.isnan(point):
        return point, math.nan  # $1,234 has no three decimals
    return point, _read(cell, ",")


def _read(cell: str, decimal: str) -> float:
    match = _FORMS[decimal].fullmatch(cell)
    if not match or not (match[2] or match[4]):
        return math.nan
    whole = match[2].replace(match[3], "") if match[3] else match[2]
    return float(f"{match[1]}{whole}.{match[4] or 0}e{match[5] or match[6] or 0}")


def choose_readings(
    cells: np.ndarray, readings: Readings, decimal: str | None, default: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The cells' values under each column's decimal sign, and the cells such as 1,234 that stay in doubt.

    A column's sign is the one that its clear cells show, or those of the whole table, or `default`. A
    doubtful cell counts as grouped digits only if some clear cell groups its digits too.
    """
    foreign = _in_other_units(cells, readings)
    point, comma = (np.where(foreign, np.nan, reading) for reading in readings)
    if decimal:
        return point if decimal == "." else comma, np.zeros(cells.shape, bool)
    only_point, only_comma = ~np.isnan(point) & np.isnan(comma), np.isnan(point) & ~np.isnan(comma)
    votes = only_point.sum(axis=0) - only_comma.sum(axis=0)
    shown = (only_point | only_comma).any(axis=0)
    overall = set(np.sign(votes[shown]))
    leaning = np.where(shown, np.where(votes < 0, -1, 1), overall.pop() if len(overall) == 1 else 0)
    if default:
        leaning[leaning == 0] = 1 if default == "." else -1
    values = np.where(leaning < 0, comma, point)

    doubtful = np.abs(point - comma) > 0
    as_groups = doubtful & (np.abs(values) == np.fmax(np.abs(point), np.abs(comma)))
    if as_groups.any():
        groups = any("," in cell for cell in cells[only_point]) or any(
            "." in cell for cell in cells[only_comma]
        )
        as_groups &= not groups
    return values, as_groups | (doubtful & (leaning == 0))


def _in_other_units(cells: np.ndarray, readings: Readings) -> np.ndarray:
    """The numbers that do not compare with most of their column: €5 among dollars, or 5% among plain ones."""
    foreign, counted = np.zeros(cells.shape, bool), readings.numeric & (readings.point != 0)
    for column in range(cells.shape[1]):
        if re.search(r"[^-+.,0-9eE]", "".join(set(cells[:, column].tolist()))) and counted[:, column].any():
            texts = cells[counted[:, column], column]
            units = ["".join(_UNIT.findall(text)) for text in texts]
            usual = Counter(units).most_common(1)[0][0]
            foreign[counted[:, column], column] = [
                unit != usual and ("%" in (unit, usual) or "" not in (unit, usual)) for unit in units
            ]
    return foreign
