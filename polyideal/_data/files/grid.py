"""The cells of a text file or workbook, each row with its line."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from polyideal._data.numerals import Readings

SPACES = r"\s+"  # the separator of a table whose cells stand between runs of spaces
Records = Mapping[int, Sequence[str]]  # the stripped cells of each row, by its line in the file
MAX_BYTES = 10**9  # of a file that is held in memory, and of a workbook once it is unpacked
MAX_CELLS = 50_000_000
MAX_COLUMNS = 100_000


class TooLarge(ValueError):
    """A file passes a limit on its size."""


class Grid(NamedTuple):
    cells: np.ndarray  # stripped text, with no empty rows
    readings: Readings  # the cells as numbers
    lines: np.ndarray  # each row's line in the file, from 1
    lengths: np.ndarray  # each row's number of cells, with the empty ones that the file writes
    comments: dict[int, str]  # by line, without their mark
    separator: str | None  # None for a workbook
    remarks: list[str]


def rectangle(rows: Sequence[Sequence[str]]) -> np.ndarray:
    """The rows as an array, in which the shorter ones end in empty cells."""
    widest = max(map(len, rows), default=1)
    check_size(len(rows), widest, sum(map(len, rows)))
    cells = np.full((len(rows), widest), "", dtype=object)
    for place, row in enumerate(rows):
        cells[place, : len(row)] = row
    return cells


def widths(cells: np.ndarray) -> np.ndarray:
    """For each row, the number of cells up to its last one that is not empty."""
    filled = cells != ""
    return (cells.shape[1] - filled[:, ::-1].argmax(axis=1)) * filled.any(axis=1)


def usual_width(row_widths: np.ndarray, numbers: np.ndarray) -> int:
    """The width of the rows that hold most of the numbers; `numbers` has their count in each row."""
    totals = np.bincount(row_widths, numbers)
    return len(totals) - 1 - int(totals[::-1].argmax())


def check_size(rows: int, columns: int, filled: int) -> None:
    """Refuse a grid that would take too much memory; `filled` counts the cells that the file has."""
    if rows * columns > 100 * filled + 10**6:
        raise ValueError(f"One row has {columns} cells, far more than the others; remove it.")
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise TooLarge(
            f"It passes the limit of {MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns; use a sample of it, or "
            "pass a data frame in Python."
        )
