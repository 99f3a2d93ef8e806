"""The columns and rows of a file that a command gets. Whatever is left out is named."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from polyideal._data.cells import LARGEST_EXACT_INTEGER, Unreadable
from polyideal._data.files.body import BOOLEANS, EMPTY, MIXED, NUMBERS, Body
from polyideal._data.files.headings import find_columns
from polyideal._data.files.remarks import Remarks

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)
_SUMMARY_ROWS = 3  # totals and means are looked for in this many rows at the end


@dataclass
class Selection:
    """Makes a frame of each block. Columns are given by name, or by number from 1."""

    remarks: Remarks
    columns: Sequence[str] | None = None  # by default all of them
    exclude: Sequence[str] = ()
    keep: Sequence[str] = ()  # whatever `columns` and `exclude` say
    whole: bool = False  # keep columns of text and missing cells; otherwise a missing cell is an error
    drop_bad_rows: bool = False  # those with a missing or dirty cell among the numbers
    keep_unreadable: bool = False  # a dirty or lost cell stays as `Unreadable` text, in place of NaN
    _chosen: Sequence[int] = ()
    _first_fault: str = ""

    def frame(self, body: Body, is_last: bool) -> pd.DataFrame:
        """Indexed by line. attrs["header"] also names the columns that were left out."""
        named, is_first = find_columns(self.columns or (), body.names), not self._chosen
        chosen = self._chosen = self._chosen or self._choose(body, named)
        kinds = {column: body.kinds[column] for column in chosen}
        numbers = [
            column
            for column, kind in kinds.items()
            if kind in (NUMBERS, BOOLEANS) or (kind == MIXED and (column in named or not self.whole))
        ]
        if not self.whole and (text := [column for column in chosen if column not in numbers]):
            raise ValueError(f"The column {body.names[text[0]]!r} does not hold numbers.")
        for row, place in np.argwhere(body.doubtful[:, numbers])[:1]:
            raise ValueError(
                f"{body.locate(row, numbers[place])}: {body.cells[row, numbers[place]]!r} could be a "
                "decimal or grouped thousands; give the decimal sign with --decimal . or --decimal ,"
            )
        summary = _summary_rows(body.cells) if is_last else np.zeros(len(body.cells), bool)
        rows = self._good_rows(body, numbers, summary, is_first and is_last)
        arrays = {
            body.names[column]: self._column(body, column, rows, column in numbers) for column in chosen
        }
        frame = pd.DataFrame(arrays, body.lines[rows])
        frame.attrs["header"] = body.names
        return frame

    def _choose(self, body: Body, named: list[int]) -> list[int]:
        excluded, kept = find_columns(self.exclude, body.names), find_columns(self.keep, body.names)
        chosen = named or self._default_columns(body, excluded)
        if not (chosen := list(dict.fromkeys([*(i for i in chosen if i not in excluded), *kept]))):
            raise ValueError("--exclude leaves no column.")
        return chosen

    def _default_columns(self, body: Body, excluded: list[int]) -> list[int]:
        numeric, nameless_first = body.numeric, not body.header[body.present[0]] and any(body.header)
        numbered = nameless_first and numeric.sum() > 1 and all(map(str.isdigit, body.cells[:, 0]))
        if numbered:
            self.remarks.add("Left out the first column, which has no name and numbers the rows.")
        columns = range(numbered, len(body.names))
        if self.whole:
            return list(columns)
        unexplained = [i for i in columns if not numeric[i] and i not in excluded]
        for kind, empty in (("text", False), ("empty", True)):
            if left := [repr(body.names[i]) for i in unexplained if (body.kinds[i] == EMPTY) == empty]:
                self.remarks.add(
                    f"Left out the {kind} column{'s' if len(left) > 1 else ''} {', '.join(left)}."
                )
        if not numeric.any():
            raise ValueError("No column holds mostly numbers.")
        return [i for i in columns if numeric[i]]

    def _good_rows(self, body: Body, numbers: list[int], summary: np.ndarray, alone: bool) -> np.ndarray:
        """Which rows to keep. A bad row is an error, unless bad rows are to be dropped.

        `alone` says that the block is the whole file.
        """
        gaps, ragged = np.isnan(body.values[:, numbers]), body.ragged > 0
        tolerant = self.whole and not self.drop_bad_rows
        if tolerant and not ragged.any() and not summary.all():
            self.remarks.add_rows("Skipped what looks like a total or mean, in", body.lines[summary])
            dirty = gaps & ~body.missing[:, numbers] & ~summary[:, None]
            if dirty.any() and not self.keep_unreadable:
                row, place = np.argwhere(dirty)[0]
                self._first_fault = self._first_fault or body.describe(row, numbers[place])
                self.remarks.add_rows(
                    f"{self._first_fault}; such cells count as missing, in", body.lines[dirty.any(axis=1)]
                )
            return ~summary
        bad = ragged if tolerant and ragged.any() else ragged | summary | gaps.any(axis=1)
        hopeless = alone and bad.all()
        if bad.any() and (hopeless or not self.drop_bad_rows):
            row = int(np.argmax(bad))
            if ragged[row]:
                fault = f"Row {body.lines[row]} has {body.ragged[row]} cells, not {len(body.names)}"
            elif summary[row]:
                fault = f"Row {body.lines[row]} looks like a total or mean, not a point"
            else:
                fault = body.describe(row, numbers[int(np.argmax(gaps[row]))])
            count = f" ({bad.sum()} in all)" if alone else ""
            way_out = "no row is complete" if hopeless else f"mend it, or pass --drop-bad-rows{count}"
            raise ValueError(f"{fault}; {way_out}.")
        self.remarks.add_rows("Dropped for missing or dirty cells:", body.lines[bad])
        return ~bad

    def _column(self, body: Body, column: int, rows: np.ndarray, holds_numbers: bool) -> Any:
        cells, values, missing = (each[rows, column] for each in (body.cells, body.values, body.missing))
        if not holds_numbers:
            return np.where(missing, None, cells)
        if (np.abs(values) >= LARGEST_EXACT_INTEGER).any() and all(
            re.fullmatch(r"[+-]?\d+", c) for c in cells
        ):
            return pd.array([int(cell) for cell in cells], dtype=object)
        unreadable = (np.isnan(values) & ~missing) | body.lost[rows, column]
        if self.keep_unreadable and unreadable.any():
            values = values.astype(object)
            for row in np.flatnonzero(unreadable):
                values[row] = Unreadable(cells[row] or "(cut short)")
            return pd.array(values, dtype=object)
        return values


def _summary_rows(cells: np.ndarray) -> np.ndarray:
    """The last rows that are labelled as a total or mean, unless earlier rows have such a label too."""
    summary = np.zeros(len(cells), bool)
    for row in range(max(0, len(cells) - _SUMMARY_ROWS), len(cells)):
        labelled = [column for column, cell in enumerate(cells[row]) if _SUMMARY.fullmatch(cell)]
        summary[row] = bool(labelled) and not any(
            map(_SUMMARY.fullmatch, cells[:-_SUMMARY_ROWS, labelled].flat)
        )
    return summary
