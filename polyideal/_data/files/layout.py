"""Where the header and the data stand in a grid, among titles, units and notes."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from polyideal._data.files.grid import SPACES, Grid, split_lines, widths
from polyideal._data.files.numbers import is_missing, read_numbers

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%]?|°[CF]?|([kcmµunMG]?(m|g|s|Pa|Hz|N|J|W|V|A|l|L)|K|h|min|deg|rad)([²³]|\^?[23])?(/\S+)?"
)


class Layout(NamedTuple):
    header: list[str]  # one entry per column; empty where it has no name
    rows: slice  # of the data
    numeric: np.ndarray  # for each column, whether it holds numbers rather than text
    remarks: list[str]


def find_layout(grid: Grid, numeric: np.ndarray) -> Layout:
    """`numeric` says for each cell whether it is a number."""
    cells, reach, has_number = grid.cells, widths(grid.cells), numeric.sum(axis=1) > 0
    if not has_number.any():
        raise ValueError("It holds no numbers.")
    width = max(Counter(reach[has_number]).items(), key=lambda item: item[::-1])[0]
    usual = has_number & (reach == width)
    columns = _number_columns(cells[usual, :width], numeric[usual, :width])
    if not columns.any():
        raise ValueError("No column holds mostly numbers.")
    counts = numeric[:, :width][:, columns].sum(axis=1)
    first = int(np.argmax(np.where(reach >= width, counts, 0)))  # the first row that is as complete as any

    def names_columns(row: int) -> bool:
        named = [not is_missing(cell) or cell.isalpha() for cell in cells[row, :width][columns]]
        spaced_out = grid.separator == SPACES and reach[row] != width
        enough = sum(named) >= max(min(2, len(named)), (len(named) + 1) // 2) or named == [False, True]
        return not counts[row] and enough and not spaced_out and not all(map(is_missing, cells[row]))

    remarks = []
    at = next((row for row in range(first - 1, -1, -1) if names_columns(row)), None)
    if at is not None:
        start = at + 1
        if at and names_columns(at - 1) and all(map(_UNIT.fullmatch, cells[at])):
            remarks.append(f"Read row {grid.lines[at]} as units.")
            at -= 1
        header, top = list(cells[at, : reach[at]]), at
        while (
            start < first
            and not counts[start]
            and all(map(_UNIT.fullmatch, cells[start]))
            and not all(map(is_missing, cells[start]))
        ):
            remarks.append(f"Read row {grid.lines[start]} as units.")
            start += 1
        header = _aligned(header, width, grid, at, cells[start:, 0])
    else:
        start = top = next(
            row for row in range(first + 1) if _is_data(cells[row], counts[row], reach[row] == width, grid)
        )
        header, start, top = _other_header(grid, start, width, remarks)
    if top:
        remarks.append(f"Skipped the text above the table, in {rows_text(grid.lines[:top])}.")

    end = len(cells)
    while (
        width > 1
        and end > start
        and reach[end - 1] == 1
        and not has_number[end - 1]
        and not is_missing(cells[end - 1, 0])
    ):
        end -= 1
    if end < len(cells):
        remarks.append(f"Skipped the text under the table, in {rows_text(grid.lines[end:])}.")
    rows = slice(start, end)
    return Layout(
        header, rows, _number_columns(cells[rows, : len(header)], numeric[rows, : len(header)]), remarks
    )


def rows_text(lines: Iterable[int]) -> str:
    """
    >>> rows_text([4]), rows_text(range(1, 10))
    ('row 4', 'rows 1, 2, 3, 4, 5, 6 and 3 more')
    """
    numbers = list(map(str, lines))
    more = f" and {len(numbers) - 6} more" if len(numbers) > 6 else ""
    return f"row{'s' if len(numbers) > 1 else ''} {', '.join(numbers[:6])}{more}"


def _number_columns(cells: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """Columns with numbers in at least half of the cells that are not missing."""
    texts = [
        sum(not is_missing(cell) for cell in column[~found])
        for column, found in zip(cells.T, numeric.T, strict=True)
    ]
    return numeric.sum(axis=0) >= np.maximum(texts, 1)


def _is_data(row: np.ndarray, numbers: int, full: bool, grid: Grid) -> bool:
    """Whether a row above the first complete one is a faulty row of data rather than a title."""
    if all(map(is_missing, row)):
        return True
    words = sum(not is_missing(cell) for cell in row) - numbers
    return numbers > 0 and (full or grid.separator != SPACES or words <= numbers)


def _aligned(header: list[str], width: int, grid: Grid, at: int, first_column: np.ndarray) -> list[str]:
    if len(header) >= width:
        return header
    counts_rows = list(first_column) == [str(i + 1) for i in range(len(first_column))]
    row_names = counts_rows or not read_numbers(first_column).numeric.any()
    if len(header) == width - 1 and row_names and (grid.separator, width) != (",", 2):
        return ["", *header]  # R writes no heading above its row names
    raise ValueError(
        f"The header in row {grid.lines[at]} has {len(header)} names but the rows have {width} cells; name "
        "every column, and if commas are decimal signs, separate the columns by semicolons."
    )


def _other_header(grid: Grid, start: int, width: int, remarks: list[str]) -> tuple[list[str], int, int]:
    """Names from a comment or an odd row, or none; then the first row of data, and that of the table."""
    cells, line = grid.cells, grid.lines[start]
    if grid.separator and (comment := grid.comments.get(line - 1, "").strip()):
        for separator in (grid.separator, SPACES, ","):
            names = split_lines([comment], separator)
            if widths(names)[0] == width and not read_numbers(names).numeric.any():
                remarks.append(f"Took the names from the comment in row {line - 1}.")
                return list(names[0, :width]), start, start
    if start:
        above = [cell for cell in cells[start - 1] if cell]
        joined = re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", " ".join(above))  # as in: x (m) y (m)
        if grid.separator == SPACES and len(joined) == width:
            return joined, start, start - 1
        split_decimals = grid.separator == "," and width == 2 and all(map(str.isdigit, cells[start:, 1]))
        if (split_decimals and "." not in "".join(cells[start:, 0])) or (len(above) == width - 1 > 1):
            return _aligned(above, width, grid, start - 1, cells[start:, 0]), start, start - 1
    labels = [cell for cell in cells[start] if cell]
    whole = all(cell.lstrip("-").isdigit() for cell in cells[start + 1 :, :width].flat)
    if (
        len(labels) > 1
        and labels == list(map(str, range(len(labels))))
        and (not whole or not cells[start, 0])
    ):
        remarks.append(f"Read row {line} as the numbers of the columns, not as a point.")
        return [cell and f"x{int(cell) + 1}" for cell in cells[start, :width]], start + 1, start
    remarks.append(f"Found no header: row {line} is the first point, and the columns are x1, x2, ...")
    return [""] * width, start, start
