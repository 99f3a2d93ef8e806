"""Where the table stands in a grid, among titles, settings, units and notes.

A row's shape is its width and the kind of each cell: a number, a word, or missing. Rows of words alone divide
the grid into blocks, and the block with the most numbers shows the table's shape. The table reaches from the
first row of that shape to the last. A row of another shape in between stays in it, to be reported as bad.
"""

import re
from typing import NamedTuple

import numpy as np

from polyideal._data.files.grid import SPACES, Grid, usual_width, widths
from polyideal._data.files.header import aligned, header_without_row, is_units
from polyideal._data.files.remarks import rows_text

_MOST_SETTINGS = 5  # more rows of the table's shape, right under a header of their own, are points
_SETTING_WEIGHT = 0.1  # of the first number after a label, so that a long list of settings is not the table


class Layout(NamedTuple):
    header: list[str]  # one entry per column; empty where it has no name
    rows: slice  # of the data
    remarks: list[str]


class _Shapes:
    """The shape of the table, and how each row of the grid compares with it."""

    def __init__(self, grid: Grid, missing: np.ndarray) -> None:
        self.grid, numeric = grid, grid.readings.numeric
        self.words, self.widths = ~(numeric | missing), widths(grid.cells)
        counts = numeric.sum(axis=1)
        if not counts.any():
            raise ValueError("It holds no numbers.")
        self.labelled = self.words[np.arange(len(counts)), (grid.cells != "").argmax(axis=1)]

        blocks = np.cumsum((counts == 0) & self.words.any(axis=1))
        weights = counts - (1 - _SETTING_WEIGHT) * (self.labelled & (counts > 0))
        block = (blocks == np.bincount(blocks, weights).argmax()) & (counts > 0)
        self.width = usual_width(self.widths[block], weights[block])
        usual = block & (self.widths == self.width)
        self.columns = number_columns(numeric[usual], self.words[usual])
        if not self.columns.any():
            raise ValueError("No column holds mostly numbers.")

        # Only the table's columns of numbers count from here on.
        self.numbers = numeric[:, self.columns].sum(axis=1)
        self.misfits = self.words[:, self.columns].sum(axis=1)
        self.blank = np.asarray(missing.all(axis=1))
        clean = (self.numbers > 0) & (self.misfits == 0)
        examples = block & clean if (block & clean).any() else usual
        # The first cell tells most: a number, a missing value, a label, or a date or time.
        starts_with_digit = np.char.isdigit(grid.cells[:, 0].astype("U1"))
        kinds = np.select([numeric[:, 0], missing[:, 0], starts_with_digit], [0, 1, 2], 3)
        same_width = (
            self.widths == self.width
            if grid.separator == SPACES
            else np.isin(self.widths, self.widths[examples])
        )
        self.matches = (clean & same_width & np.isin(kinds, kinds[examples])) | (examples & usual)
        self.fits = (
            ((counts > 0) & (self.misfits == 0)) | self.matches | self.blank
        )  # the row may be data with missing cells
        self.block_start = int(np.argmax(self.matches & block))
        gaps = np.diff(grid.lines)
        self.after_gap = np.r_[False, gaps > gaps.min(initial=len(grid.lines))]  # empty lines or comments

    def names(self, row: int) -> list[str]:
        return list(self.grid.cells[row, self.columns])

    def can_be_header(self, row: int) -> bool:
        """Whether a row has words above at least half of the columns of numbers, and hardly a number."""
        if any(re.fullmatch(r"#[A-Z/0]+[!?]", name) for name in self.names(row)):  # a spreadsheet's error
            return False
        named = list(self.words[row, self.columns])
        if row == 0 or any(named):  # a name such as Na or none would otherwise count as a missing value
            named = [word or name.isalpha() for word, name in zip(named, self.names(row), strict=True)]
        enough = sum(named) >= max(min(2, len(named)), (len(named) + 1) // 2) or named == [False, True]
        misaligned = self.grid.separator == SPACES and self.widths[row] != self.width
        return enough and not (
            self.numbers[row] or misaligned or self.blank[row] or self.has_points_label(row)
        )

    def has_points_label(self, row: int) -> bool:
        """Whether a row starts as the points do but for its digits, as with a date or "site 3"."""
        own, usual = (re.sub(r"\d+", "0", self.grid.cells[each, 0]) for each in (row, self.block_start))
        return row > 0 and own == usual and "0" in own and not own.isidentifier() and not self.columns[0]

    def is_cut_short(self, row: int) -> bool:
        """Whether a row follows the points at once, and holds the start of a label such as theirs."""
        label, earlier = self.grid.cells[row, 0], self.grid.cells[self.block_start : row, 0]
        alike = self.has_points_label(row) or any(
            cell.startswith(label) for cell in earlier[self.matches[self.block_start : row]]
        )
        return bool(label and alike and self.matches[row - 1] and not self.after_gap[row])

    def is_words(self, row: int) -> bool:
        """Whether a row has words, and no number that could be a point's."""
        return not self.numbers[row] and not self.fits[row]

    def is_subheading(self, row: int) -> bool:
        """Whether a row under the header holds units or the like. A label with missing cells is a point."""
        if set(self.grid.cells[row]) - {""} == {"-"}:
            return True
        if self.has_points_label(row):
            return False
        return self.is_words(row) and bool(self.misfits[row] or not self.words[self.block_start].any())


def find_layout(grid: Grid, missing: np.ndarray, header: list[str] | None, is_last: bool) -> Layout:
    """`missing` says for each cell whether it is empty or marks a missing value.

    The grid may be one block of a file. All blocks but the first come with the `header`.
    """
    if header and not (is_last and grid.readings.numeric.any()):
        return Layout(header, slice(0, len(grid.cells)), [])
    shapes = _Shapes(grid, missing)
    remarks: list[str] = []
    top = 0 if header else _header_row(shapes)
    if header:
        start = 0
    elif top is None:
        start = _first_row_without_header(shapes)
        header, start, top = header_without_row(grid, start, shapes.width, remarks)
    else:
        start = top + 1
        if top and shapes.can_be_header(top - 1) and shapes.widths[top - 1] == shapes.widths[top]:
            remarks.append(
                f"Rows {grid.lines[top - 1]} and {grid.lines[top]} could both be the header. Took the lower "
                f"one, with {shapes.names(top)[-1]!r}; if it holds units, put them in brackets or delete it."
            )
        while shapes.is_subheading(start):
            remarks.append(f"Read row {grid.lines[start]} as units.")
            start += 1
        header = aligned(list(grid.cells[top, : shapes.widths[top]]), shapes.width, grid, top, start)
    if top:
        remarks.append(f"Skipped the text above the table, in {rows_text(grid.lines[:top])}.")
    end = _end(shapes, len(header)) if is_last else len(grid.cells)
    if end < len(grid.cells):
        remarks.append(f"Skipped the text under the table, in {rows_text(grid.lines[end:])}.")
    return Layout(header, slice(start, end), remarks)


def number_columns(numeric: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Columns with numbers in at least half of the cells that are not missing."""
    return numeric.sum(axis=0) >= np.maximum(words.sum(axis=0), 1)


def _header_row(shapes: _Shapes) -> int | None:
    """The row of names: the last one above the table that is not a row of units."""
    first = int(np.argmax(shapes.matches))
    candidates = [
        row
        for row in np.flatnonzero(shapes.numbers[: shapes.block_start] == 0).tolist()
        if shapes.can_be_header(row)
    ]
    if not candidates:
        return None
    above, last = [row for row in candidates if row < first], _row_of_names(shapes, candidates[-1])
    # Rows of the table's shape may stand above the last candidate. They are settings if something sets the
    # candidate apart, or if they have labels. A candidate that may be a bad row of the table is left in it.
    if last > first and not any(shapes.names(row) == shapes.names(last) for row in above):
        set_apart = shapes.after_gap[last] or (shapes.is_words(last - 1) and not shapes.misfits[last - 1])
        like_settings = len(set(shapes.names(last))) > 1 and last - first <= _MOST_SETTINGS
        if set_apart or (shapes.labelled[first] and (not above or like_settings)):
            return last
    return _row_of_names(shapes, above[-1]) if above else None


def _row_of_names(shapes: _Shapes, row: int) -> int:
    """Move up from a row of units, or from one that tells fewer columns apart than the row above it."""
    while row and shapes.can_be_header(row - 1):
        letters = all(len(name) == 1 for name in shapes.names(row))
        if shapes.widths[row - 1] < shapes.widths[row] or (
            letters and shapes.widths[row - 1] > shapes.widths[row] == shapes.width
        ):
            break
        skip = int(shapes.columns[0] and not shapes.grid.cells[row, 0])  # row numbers need no heading
        own, upper = (set(shapes.names(each)[skip:]) - {""} for each in (row, row - 1))
        # Text has no unit, so a row of units leaves a gap under the name of such a column.
        texts = shapes.grid.cells[row - 1 : row + 1, shapes.words[shapes.block_start]] != ""
        has_gaps = texts.size and texts[0].all() and not texts[1].any() and len(own) == len(upper)
        if has_gaps or is_units(list(shapes.grid.cells[row]), shapes.names(row)):
            return row - 1
        if shapes.after_gap[row] or len(own) >= len(upper):
            break
        row -= 1
    return row


def _first_row_without_header(shapes: _Shapes) -> int:
    """Skip titles and settings. A row that may be a point with a bad cell is not skipped."""
    first = int(np.argmax(shapes.matches))
    if shapes.after_gap[first] and (shapes.labelled & ~shapes.fits)[:first].all():
        return first
    # Labelled rows are settings if a line of words closes them, and the points have no labels.
    closed = first and shapes.is_words(first - 1) and not shapes.misfits[first - 1]
    if closed and shapes.labelled[:first].all() and not shapes.labelled[first]:
        return first
    for row in range(first):
        setting = shapes.labelled[row] and shapes.widths[row] != shapes.width
        if shapes.fits[row] or not (setting or shapes.is_words(row)):
            return row
    return first


def _end(shapes: _Shapes, width: int) -> int:
    """The row at which the notes under the table start. A row that may be a bad point starts none."""
    rows = len(shapes.fits)
    for row in range(np.flatnonzero(shapes.fits)[-1] + 1, rows):
        shorter = shapes.widths[row] < min(width, shapes.width) or (shapes.widths[row] == 1 < width)
        if row == rows - 1 and shapes.is_cut_short(row):
            break
        if shapes.labelled[row] and (shorter or (shapes.after_gap[row] and width > 1)):
            return row
    return rows
