"""From a text file or workbook to a grid of cells that know their line."""

import io
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from polyideal._data.files.numbers import read_numbers

SPACES = r"\s+"
_SEPARATORS = ("\t", ";", "|", ",", SPACES)  # the earlier wins a tie
_COMMENT = re.compile(
    r'"?\s*(#(?!N/A|[A-Z/0]+[!?]|#+(?:[,;\t]|$))|%[\s%]|//)'
)  # but not #N/A, #DIV/0! or ####
_SAMPLE_LINES = 1000


class Grid(NamedTuple):
    cells: np.ndarray  # stripped text, with no empty rows
    lines: np.ndarray  # each row's line in the file, from 1
    comments: dict[int, str]  # by line, without their mark
    separator: str | None  # None for a workbook
    remarks: list[str]


def read_grid(path: Path) -> Grid:
    data = path.read_bytes()
    grid = _workbook(data) if data.startswith(b"PK\x03\x04") else _text(data)
    filled = (grid.cells != "").any(axis=1)
    return grid._replace(cells=grid.cells[filled], lines=grid.lines[filled])


def widths(cells: np.ndarray) -> np.ndarray:
    """How far each row reaches."""
    return ((cells != "") * np.arange(1, cells.shape[1] + 1)).max(axis=1, initial=0)


def split_lines(lines: list[str], separator: str) -> np.ndarray:
    counts = [len(line.split()) if separator == SPACES else line.count(separator) + 1 for line in lines]
    if max(counts) * len(lines) > 100 * sum(counts) + 10**6:
        raise ValueError(f"One row has {max(counts)} cells, far more than the others; remove it.")
    try:
        frame = pd.read_csv(
            io.StringIO("\n".join([*lines, ""])),
            sep=separator,
            header=None,
            names=range(max(counts) + 1),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator not in ("\t", SPACES),
        )
    except pd.errors.ParserError:
        raise ValueError('A quotation mark (") opens a cell and is never closed.') from None
    return np.frompyfunc(str.strip, 1, 1)(frame.to_numpy())


def _text(data: bytes) -> Grid:
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise ValueError("It is neither a text table nor an .xlsx workbook; save it as CSV in UTF-8.")
    lines, numbers, comments = [], [], {}
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text.lstrip("\ufeff").rstrip("\x1a")), 1):
        if mark := _COMMENT.match(line):
            comments[number] = line[mark.end() :]
        elif line.strip():
            lines.append(line)
            numbers.append(number)
    if not lines:
        raise ValueError("It has no rows" + (" but comments." if comments else "."))
    separator = _find_separator(lines)
    cells, rows, remarks = split_lines(lines, separator), np.array(numbers), []
    if len(cells) < len(lines):
        breaks = np.frompyfunc(lambda cell: cell.count("\n"), 1, 1)(cells).sum(axis=1).astype(int)
        rows = rows[np.arange(len(cells)) + np.cumsum(breaks) - breaks]
        remarks.append(f"Read {len(lines) - len(cells)} line breaks as part of quoted cells.")
    return Grid(cells, rows, comments, separator, remarks)


def _find_separator(lines: list[str]) -> str:
    """The separator under which most digits stand in numbers, in rows of the usual width."""
    sample = [line for line in lines[:: 1 + len(lines) // _SAMPLE_LINES] if line.count('"') % 2 == 0] or [""]

    def score(separator: str) -> int:
        if separator != SPACES and sum(separator in line for line in sample) <= len(sample) // 4:
            return -1
        try:
            cells = split_lines(sample, separator)
        except ValueError:
            return -1
        numeric, reach = read_numbers(cells).numeric, widths(cells)
        if not numeric.any():
            return 0
        usual = Counter(reach[numeric.any(axis=1)]).most_common(1)[0][0]
        regular = reach == usual if separator == SPACES else reach <= usual
        return sum(map(str.isdigit, "".join(cells[numeric & regular[:, None]])))

    return max(_SEPARATORS, key=score)


def _workbook(data: bytes) -> Grid:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl remarks on styles that it does not know
            sheets = pd.read_excel(
                io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except Exception as error:  # openpyxl lets the errors of its zip and XML readers through
        raise ValueError(f"It is no readable .xlsx workbook ({error}).") from None
    grids = {
        name: np.frompyfunc(lambda cell: str(cell).strip(), 1, 1)(sheet.to_numpy())
        for name, sheet in sheets.items()
    }
    filled = [name for name, cells in grids.items() if read_numbers(cells).numeric.any()]
    if not filled:
        raise ValueError("No sheet of the workbook holds numbers.")
    cells = grids[filled[0]]
    marks = {row + 1: _COMMENT.match(cell) for row, cell in enumerate(cells[:, 0])}
    comments = {line: mark.string[mark.end() :] for line, mark in marks.items() if mark}
    lines = np.array([line for line in marks if line not in comments], dtype=int)
    others = ", ".join(map(repr, filled[1:]))
    remarks = [f"Read the sheet {filled[0]!r}, and not {others}."] if others else []
    return Grid(cells[lines - 1], lines, comments, None, remarks)
