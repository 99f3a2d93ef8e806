"""A file as a data frame. Whatever is left out is named, and whatever is in doubt is an error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polyideal._algebra.printing import count_of
from polyideal._data.cells import LARGEST_EXACT_INTEGER, TYPO_SHARE
from polyideal._data.files.grid import MAX_BYTES, SPACES, Grid, widths
from polyideal._data.files.headings import column_names, find_columns
from polyideal._data.files.layout import find_layout, rows_text
from polyideal._data.files.text import read_text
from polyideal._data.files.workbook import read_workbook
from polyideal._data.numerals import Readings, choose_readings, is_number, missing_cells

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)
_SUMMARY_ROWS = 3  # totals and means are looked for in this many rows at the end
_BOOLEANS = {"true": 1.0, "false": 0.0}


class FileTable(NamedTuple):
    frame: pd.DataFrame  # indexed by line; attrs["header"] also names the columns that were left out
    remarks: list[str]


@dataclass(frozen=True)
class _Body:
    """The rows of data of a file, without its empty and nameless columns."""

    names: list[str]
    cells: np.ndarray  # as text
    lines: np.ndarray  # each row's line in the file
    missing: np.ndarray  # for each cell
    values: np.ndarray  # NaN where a cell is no number
    doubtful: np.ndarray  # for each cell, whether its value depends on an unknown decimal sign
    numeric: np.ndarray  # for each column, whether it holds mostly numbers
    boolean: np.ndarray  # for each column, whether it holds true and false, which `values` has as 1 and 0
    ragged: np.ndarray  # for each row, its number of cells if that does not fit the header, or else 0
    has_row_numbers: bool  # in a first column that has no heading


def read_file(
    path: str | Path,
    columns: Sequence[str] | None = None,
    *,
    exclude: Sequence[str] = (),
    keep: Sequence[str] = (),
    whole: bool = False,
    drop_bad_rows: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
) -> FileTable:
    """Read a text table or a workbook.

    Args:
        columns, exclude, keep: Names, or numbers from 1. The frame has `columns`, or else all columns, less
            those of `exclude`. It has those of `keep` in any case.
        whole: Keep text columns as text, and missing cells as NaN. Otherwise the frame has numbers alone,
            and a missing cell is an error.
        drop_bad_rows: Drop the rows that have a missing or dirty cell among the numbers.
    """
    grid = None
    try:
        grid = _read_grid(Path(path), encoding)
        body, remarks = _read_body(grid, decimal)
        named = find_columns(columns or (), body.names)
        chosen = named or _default_columns(body, whole, exclude, remarks)
        excluded, kept = find_columns(exclude, body.names), find_columns(keep, body.names)
        chosen = list(dict.fromkeys([*(i for i in chosen if i not in excluded), *kept]))
        if not chosen:
            raise ValueError("--exclude leaves no column.")
        numbers = [i for i in chosen if _holds_numbers(body, i, strictly=whole and i not in named)]
        if not whole and (text := [i for i in chosen if i not in numbers]):
            raise ValueError(f"The column {body.names[text[0]]!r} does not hold numbers.")
        _refuse_doubtful_numbers(body, numbers)
        rows = _good_rows(body, numbers, whole, drop_bad_rows, remarks)
    except ValueError as error:
        # How the file was opened may be the cause: its encoding, its sheet, or formulas without a value.
        raise ValueError(" ".join([f"{path}: {error}", *(grid.remarks if grid else [])])) from None
    frame = pd.DataFrame(
        {body.names[i]: _column(body, i, rows, i in numbers) for i in chosen}, body.lines[rows]
    )
    frame.attrs["header"] = body.names
    return FileTable(frame, remarks)


def _read_grid(path: Path, encoding: str | None) -> Grid:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"It passes the limit of {MAX_BYTES:,} bytes; use a sample of it.")
    data = path.read_bytes()
    return read_workbook(data) if data.startswith(b"PK\x03\x04") else read_text(data, encoding)


def _read_body(grid: Grid, decimal: str | None) -> tuple[_Body, list[str]]:
    all_missing = missing_cells(grid.cells, grid.readings.numeric)
    layout = find_layout(grid, all_missing)
    remarks = [*grid.remarks, *layout.remarks]
    if grid.comments:
        remarks.append(f"Skipped the comments in {rows_text(grid.comments)}.")
    cells, width = grid.cells[layout.rows], len(layout.header)
    if not len(cells):
        raise ValueError("It has no rows of numbers.")

    # Between spaces an empty cell leaves no trace, so in a short row no cell has a sure column.
    reach = widths(cells)
    ragged = reach != width if grid.separator == SPACES else reach > width
    if grid.separator == SPACES and not layout.numeric[-1]:  # the last column is free text
        ragged = reach < width

    present = np.flatnonzero([bool(name) or any(cells[:, i]) for i, name in enumerate(layout.header)])
    names, renamings = column_names([layout.header[i] for i in present])
    cells, numeric = cells[:, present], layout.numeric[present]
    missing = all_missing[layout.rows][:, present]
    values, doubtful = np.full(cells.shape, np.nan), np.zeros(cells.shape, bool)
    own = Readings(*(reading[layout.rows][:, present[numeric]] for reading in grid.readings))
    values[:, numeric], doubtful[:, numeric] = choose_readings(
        cells[:, numeric], own, decimal, None if grid.separator == ";" else "."
    )
    boolean = np.zeros(len(present), bool)
    for i in np.flatnonzero(~numeric & ~missing.all(axis=0)):
        if all(cell.lower() in _BOOLEANS for cell in cells[~missing[:, i], i]):
            boolean[i], values[:, i] = True, [_BOOLEANS.get(cell.lower(), np.nan) for cell in cells[:, i]]
    nameless_first = not layout.header[present[0]] and any(layout.header)
    has_row_numbers = nameless_first and numeric.sum() > 1 and all(map(str.isdigit, cells[:, 0]))
    lines = grid.lines[layout.rows]
    body = _Body(
        names, cells, lines, missing, values, doubtful, numeric, boolean, reach * ragged, has_row_numbers
    )
    return body, remarks + renamings


def _default_columns(body: _Body, whole: bool, exclude: Sequence[str], remarks: list[str]) -> list[int]:
    if body.has_row_numbers:
        remarks.append("Left out the first column, which has no name and numbers the rows.")
    columns = range(body.has_row_numbers, len(body.names))
    if whole:
        return list(columns)
    unexplained = set(np.flatnonzero(~body.numeric)) - set(find_columns(exclude, body.names))
    for kind, empty in (("text", False), ("empty", True)):
        if left := [body.names[i] for i in columns if i in unexplained and body.missing[:, i].all() == empty]:
            remarks.append(
                f"Left out the {kind} column{'s' if len(left) > 1 else ''} {', '.join(map(repr, left))}."
            )
    if not body.numeric.any():
        raise ValueError("No column holds mostly numbers.")
    return [i for i in columns if body.numeric[i]]


def _holds_numbers(body: _Body, column: int, *, strictly: bool) -> bool:
    """Strictly, a column with more than a few words among its numbers holds labels, such as 1, 2 and 3+."""
    filled = ~body.missing[:, column]
    words = np.isnan(body.values[filled, column]).sum()
    labels = strictly and words > max(1, TYPO_SHARE * filled.sum())
    return body.boolean[column] or (body.numeric[column] and not labels)


def _refuse_doubtful_numbers(body: _Body, numbers: list[int]) -> None:
    for row, place in np.argwhere(body.doubtful[:, numbers])[:1]:
        raise ValueError(
            f"{_locate(body, row, numbers[place])}: {body.cells[row, numbers[place]]!r} could be a "
            "decimal or grouped thousands; give the decimal sign with --decimal . or --decimal ,"
        )


def _good_rows(body: _Body, numbers: list[int], whole: bool, drop: bool, remarks: list[str]) -> np.ndarray:
    """Which rows to keep. A bad row is an error, unless bad rows are to be dropped."""
    gaps, summary, ragged = np.isnan(body.values[:, numbers]), _summary_rows(body.cells), body.ragged > 0
    if whole and not drop and not ragged.any() and not summary.all():
        if summary.any():
            remarks.append(f"Skipped what looks like a total or mean, in {rows_text(body.lines[summary])}.")
        dirty = np.argwhere(gaps & ~body.missing[:, numbers] & ~summary[:, None])
        for row, place in dirty[:1]:
            fault = _describe(body, row, numbers[place])
            remarks.append(f"{fault}; such cells count as missing ({count_of(len(dirty), 'cell')}).")
        return ~summary
    bad = ragged if whole and not drop and ragged.any() else ragged | summary | gaps.any(axis=1)
    if bad.any() and (not drop or bad.all()):
        row = int(np.argmax(bad))
        if ragged[row]:
            fault = f"Row {body.lines[row]} has {body.ragged[row]} cells, not {len(body.names)}"
        elif summary[row]:
            fault = f"Row {body.lines[row]} looks like a total or mean, not a point"
        else:
            fault = _describe(body, row, numbers[int(np.argmax(gaps[row]))])
        way_out = (
            "no row is complete" if bad.all() else f"mend it, or pass --drop-bad-rows ({bad.sum()} in all)"
        )
        raise ValueError(f"{fault}; {way_out}.")
    if bad.any():
        dropped = rows_text(body.lines[bad])
        remarks.append(f"Dropped {bad.sum()} of {len(bad)} rows for missing or dirty cells: {dropped}.")
    return ~bad


def _summary_rows(cells: np.ndarray) -> np.ndarray:
    """The last rows that are labelled as a total or mean, unless earlier rows have such a label too."""
    summary = np.zeros(len(cells), bool)
    for row in range(max(0, len(cells) - _SUMMARY_ROWS), len(cells)):
        labelled = [column for column, cell in enumerate(cells[row]) if _SUMMARY.fullmatch(cell)]
        summary[row] = bool(labelled) and not any(
            map(_SUMMARY.fullmatch, cells[:-_SUMMARY_ROWS, labelled].flat)
        )
    return summary


def _column(body: _Body, column: int, rows: np.ndarray, holds_numbers: bool) -> Any:
    cells, values = body.cells[rows, column], body.values[rows, column]
    if not holds_numbers:
        return np.where(body.missing[rows, column], None, cells)
    if (np.abs(values) >= LARGEST_EXACT_INTEGER).any() and all(
        re.fullmatch(r"[+-]?\d+", cell) for cell in cells
    ):
        return pd.array([int(cell) for cell in cells], dtype=object)
    return values


def _locate(body: _Body, row: int, column: int) -> str:
    return f"Row {body.lines[row]}, column {body.names[column]!r}"


def _describe(body: _Body, row: int, column: int) -> str:
    """Where a cell stands, and why it has no value."""
    cell = body.cells[row, column]
    if body.missing[row, column]:
        fault = "the value is missing" + (f" ({cell!r})" if cell else "")
    elif is_number(cell):
        fault = f"{cell!r} has another decimal sign than the rest"
    else:
        fault = f"{cell!r} is not a finite number"
    return f"{_locate(body, row, column)}: {fault}"
