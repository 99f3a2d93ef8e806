"""Facts that need no search: columns that are constant, two-valued, or a copy or logarithm of another."""

from typing import NamedTuple

import numpy as np

from polyideal._data.points import Summary
from polyideal._relations.conversion import Subtable
from polyideal._relations.logarithms import Logarithm, find_logarithms
from polyideal._results.law import Law


class Triage(NamedTuple):
    laws: list[Law]  # one for each constant column and each copy
    varied: list[int]  # the positions of the columns that are left to search
    two_valued: list[int]  # those of them that take just two values
    logarithms: list[Logarithm]  # by their places in `varied`


def set_aside_trivial(table: Subtable, rows: np.ndarray, summary: Summary) -> Triage:
    """`rows` is a sample of the table in all its columns, and `summary` describes the whole of it."""
    triage, originals = Triage([], [], [], []), {}  # type: ignore[var-annotated]
    for place, position in enumerate(table.positions):
        column, low, high = rows[:, position], float(summary.low[position]), float(summary.high[position])
        values = column[~np.isnan(column)]
        if high - low <= 4 * np.spacing(max(abs(low), abs(high))):
            # One value in an otherwise empty column is no evidence that the column is constant.
            if summary.present[position] >= min(summary.rows, 3):
                triage.laws.append(
                    table.constant_law(place, min(low, high, key=lambda value: len(repr(value))) + 0.0)
                )
        elif len(values) and values.min() < values.max():
            original = originals.setdefault(np.nan_to_num(column + 0.0, nan=np.inf).tobytes(), place)
            if original != place:
                triage.laws.append(table.copy_law(original, place))
                continue
            triage.varied.append(position)
            if np.all((values == low) | (values == high)) and len(values) >= 10:
                triage.two_valued.append(position)
    return triage._replace(logarithms=find_logarithms(rows[:, triage.varied]) if triage.varied else [])
