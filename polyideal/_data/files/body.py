"""The rows of data in a grid, with the value of each cell. The first block of a file decides its columns."""

from dataclasses import dataclass

import numpy as np

from polyideal._data.cells import TYPO_SHARE
from polyideal._data.files.grid import SPACES, Grid, widths
from polyideal._data.files.headings import column_names
from polyideal._data.files.layout import find_layout, number_columns
from polyideal._data.files.remarks import Remarks
from polyideal._data.numerals import Readings, choose_readings, is_number, missing_cells

_BOOLEANS = {"true": 1.0, "false": 0.0}
# A column has no value yet, or numbers, true and false, numbers among many words (1, 2, 3+), or text.
EMPTY, NUMBERS, BOOLEANS, MIXED, TEXT = range(5)


@dataclass(frozen=True)
class Body:
    """A block's rows of data, without the columns that are both empty and nameless."""

    header: list[str]  # of all columns
    present: np.ndarray  # the places of the other columns
    names: list[str]
    kinds: np.ndarray
    decimal: str | None  # the sign, if the block leaves no doubt of it
    cells: np.ndarray  # as text
    lines: np.ndarray  # each row's line in the file
    missing: np.ndarray  # for each cell
    lost: np.ndarray  # for each cell, whether its row ends before it
    values: np.ndarray  # NaN where a cell is no number
    doubtful: np.ndarray  # for each cell, whether its value depends on an unknown decimal sign
    ragged: np.ndarray  # for each row, its number of cells if that does not fit the header, or else 0

    @property
    def numeric(self) -> np.ndarray:
        """For each column, whether it holds mostly numbers."""
        return np.isin(self.kinds, (NUMBERS, MIXED))

    def locate(self, row: int, column: int) -> str:
        return f"Row {self.lines[row]}, column {self.names[column]!r}"

    def describe(self, row: int, column: int) -> str:
        """Where a cell stands, and why it has no value."""
        cell = self.cells[row, column]
        if self.missing[row, column]:
            fault = "the value is missing" + (f" ({cell!r})" if cell else "")
        elif is_number(cell):
            fault = f"{cell!r} has another decimal sign or unit than the rest"
        else:
            fault = f"{cell!r} is not a finite number"
        return f"{self.locate(row, column)}: {fault}"


def read_body(grid: Grid, decimal: str | None, earlier: Body | None, is_last: bool, remarks: Remarks) -> Body:
    """`earlier` is the block before this one."""
    grid = _widened(grid, len(earlier.header)) if earlier else grid
    missing = missing_cells(grid.cells, grid.readings.numeric)
    header, rows, notes = find_layout(grid, missing, earlier.header if earlier else None, is_last)
    cells, lines = grid.cells[rows], grid.lines[rows]
    if not len(cells):
        raise ValueError("It has no rows of numbers.")
    is_spaced = grid.separator == SPACES
    reach = widths(cells) if is_spaced or cells.shape[1] > len(header) else np.zeros(len(cells), int)
    filled = [place for place, name in enumerate(header) if name or any(cells[:, place])]
    present = earlier.present if earlier else np.array(filled)
    for place in set(filled).difference(present):
        line = lines[np.argmax(cells[:, place] != "")]
        raise ValueError(f"Row {line} has the first value of column {place + 1}, which has no name; name it.")
    names, renamings = column_names([header[place] for place in present])
    cells, missing = cells[:, present], missing[rows][:, present]
    readings = Readings(*(reading[rows][:, present] for reading in grid.readings))

    kinds = earlier.kinds.copy() if earlier else np.full(len(present), EMPTY)
    for column in np.flatnonzero(kinds == EMPTY):
        kept = ~missing[:, column]
        kinds[column] = _kind(
            cells[kept, column], Readings(*(each[kept, column] for each in readings)).numeric
        )
    numeric = np.isin(kinds, (NUMBERS, MIXED))
    own = Readings(*(reading[:, numeric] for reading in readings))
    default = earlier.decimal if earlier else None if grid.separator == ";" else "."
    values, doubtful = np.full(cells.shape, np.nan), np.zeros(cells.shape, bool)
    values[:, numeric], doubtful[:, numeric] = choose_readings(cells[:, numeric], own, decimal, default)
    for column in np.flatnonzero(kinds == BOOLEANS):
        values[:, column] = [_BOOLEANS.get(cell.lower(), np.nan) for cell in cells[:, column]]

    ragged = reach > len(header)
    if is_spaced:  # an empty cell leaves no trace, so in a short row no cell has a sure column
        ragged = (reach < len(header)) | (ragged & numeric[-1])  # a last column of text may hold spaces
    remarks.add(*notes)
    remarks.add_rows("Skipped the comments in", grid.comments)
    remarks.add(*renamings)
    lost = present >= grid.lengths[rows, None]
    sign = decimal or _decimal_sign(own, default)
    return Body(
        header, present, names, kinds, sign, cells, lines, missing, lost, values, doubtful, reach * ragged
    )


def _widened(grid: Grid, width: int) -> Grid:
    """The grid with at least `width` columns."""
    if grid.cells.shape[1] >= width:
        return grid
    more = (0, 0), (0, width - grid.cells.shape[1])
    readings = Readings(*(np.pad(reading, more, constant_values=np.nan) for reading in grid.readings))
    return grid._replace(cells=np.pad(grid.cells, more, constant_values=""), readings=readings)


def _kind(cells: np.ndarray, numeric: np.ndarray) -> int:
    """Of a column with these cells, of which none is missing."""
    if not len(cells):
        return EMPTY
    if number_columns(numeric, ~numeric):
        return MIXED if (~numeric).sum() > max(1, TYPO_SHARE * len(cells)) else NUMBERS
    return (
        BOOLEANS if sum(cell.lower() not in _BOOLEANS for cell in cells) <= TYPO_SHARE * len(cells) else TEXT
    )


def _decimal_sign(readings: Readings, default: str | None) -> str | None:
    signs = [
        sign for sign, other in zip(",.", readings, strict=True) if (readings.numeric & np.isnan(other)).any()
    ]
    return default if not signs else signs[0] if len(signs) == 1 else None
