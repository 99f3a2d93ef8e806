"""A file as a frame of floats. Whatever is left out is named, and whatever is in doubt is an error."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from polyideal._data.files.grid import SPACES, read_grid, widths
from polyideal._data.files.layout import Layout, find_layout, rows_text
from polyideal._data.files.numbers import Readings, choose_readings, is_missing, read_numbers

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)


class Table(NamedTuple):
    frame: pd.DataFrame  # indexed by line; attrs["header"] also names the columns that were left out
    remarks: list[str]


def read_file(
    path: str | Path,
    columns: Sequence[str] | None = None,
    *,
    drop_bad_rows: bool = False,
    decimal: str | None = None,
) -> Table:
    """Read the columns of numbers, or only `columns`, which are names or numbers from 1."""
    try:
        return _read(Path(path), columns, drop_bad_rows, decimal)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def find_column(wanted: str, names: Sequence[str]) -> int:
    """By exact name, or else by name in any letter case, or else by number from 1."""
    wanted = wanted.strip()
    for form in (str, str.casefold):
        matches = [i for i, name in enumerate(names) if form(name) == form(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ValueError(f"Several columns are named {wanted!r}; choose by number, or rename them.")
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise ValueError(f"There is no column {wanted!r}; the columns are {', '.join(names)}.")


def _read(path: Path, wanted: Sequence[str] | None, drop_bad_rows: bool, decimal: str | None) -> Table:
    grid = read_grid(path)
    readings = read_numbers(grid.cells)
    layout = find_layout(grid, readings.numeric)
    remarks = [*grid.remarks, *layout.remarks]
    if grid.comments:
        remarks.append(f"Skipped the comments in {rows_text(grid.comments)}.")
    cells, lines, width = grid.cells[layout.rows], grid.lines[layout.rows], len(layout.header)
    if not len(cells):
        raise ValueError("It has no rows of numbers.")
    present = [i for i, name in enumerate(layout.header) if name or any(cells[:, i])]
    names = {i: " ".join(layout.header[i].split()) or f"x{place}" for place, i in enumerate(present, 1)}
    chosen = _choose(wanted, names, layout, cells, remarks)

    numbers = np.flatnonzero(layout.numeric)
    own = Readings(*(reading[layout.rows][:, numbers] for reading in readings))
    values, doubtful = choose_readings(cells[:, numbers], own, decimal, grid.separator != ";")
    values, doubtful = (array[:, np.searchsorted(numbers, chosen)] for array in (values, doubtful))
    if doubtful.any():
        row, column = np.argwhere(doubtful)[0]
        raise ValueError(
            f"Row {lines[row]}, column {names[chosen[column]]!r}: {cells[row, chosen[column]]!r} could be a "
            "decimal or grouped thousands; give the decimal sign with --decimal . or --decimal ,"
        )

    # Between spaces an empty cell leaves no trace, so in a short row no cell has a sure column.
    reach = widths(cells)
    ragged = reach != width if grid.separator == SPACES else reach > width
    if grid.separator == SPACES and not layout.numeric[-1]:  # the last column is free text
        ragged = reach < width
    summary = np.zeros(len(cells), bool)
    for row in range(max(0, len(cells) - 3), len(cells)):
        summary[row] = any(map(_SUMMARY.fullmatch, cells[row])) and not any(
            map(_SUMMARY.fullmatch, cells[:-3, 0])
        )
    bad = ragged | summary | np.isnan(values).any(axis=1)
    if bad.any() and (not drop_bad_rows or bad.all()):
        row = int(np.argmax(bad))
        if ragged[row]:
            fault = f"Row {lines[row]} has {reach[row]} cells, not {width}"
        elif summary[row]:
            fault = f"Row {lines[row]} looks like a total or mean, not a point"
        else:
            column = chosen[int(np.argmax(np.isnan(values[row])))]
            fault = f"Row {lines[row]}, column {names[column]!r}: {_describe(cells[row, column])}"
        way_out = (
            "no row is complete" if bad.all() else f"mend it, or pass --drop-bad-rows ({bad.sum()} in all)"
        )
        raise ValueError(f"{fault}; {way_out}.")
    if bad.any():
        remarks.append(
            f"Dropped {bad.sum()} of {len(bad)} rows for missing or dirty cells: {rows_text(lines[bad])}."
        )
    frame = pd.DataFrame(values[~bad], index=lines[~bad], columns=[names[i] for i in chosen])
    frame.attrs["header"] = list(names.values())
    return Table(frame, remarks)


def _choose(
    wanted: Sequence[str] | None, names: dict[int, str], layout: Layout, cells: np.ndarray, remarks: list[str]
) -> list[int]:
    present = list(names)
    if wanted is not None:
        chosen = [present[find_column(name, list(names.values()))] for name in wanted]
        if text := [names[i] for i in chosen if not layout.numeric[i]]:
            raise ValueError(f"The column {text[0]!r} does not hold numbers.")
        return chosen
    chosen = [i for i in present if layout.numeric[i]]
    for kind, holds_text in (("text", True), ("empty", False)):
        left = [
            names[i] for i in present if i not in chosen and holds_text != all(map(is_missing, cells[:, i]))
        ]
        if left:
            remarks.append(
                f"Left out the {kind} column{'s' if len(left) > 1 else ''} {', '.join(map(repr, left))}."
            )
    unnamed_first = len(chosen) > 1 and chosen[0] == 0 and not layout.header[0] and any(layout.header)
    if unnamed_first and all(map(str.isdigit, cells[:, 0])):
        remarks.append("Left out the first column, which has no name and numbers the rows.")
        del chosen[0]
    if not chosen:
        raise ValueError("No column holds mostly numbers.")
    return chosen


def _describe(cell: str) -> str:
    if is_missing(cell):
        return "the value is missing" + (f" ({cell!r})" if cell else "")
    if read_numbers(np.array([cell], dtype=object)).numeric[0]:
        return f"{cell!r} has another decimal sign than the rest"
    return f"{cell!r} is not a finite number"
