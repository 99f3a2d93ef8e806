"""From the bytes of an .xlsx workbook to the grid of its first visible sheet with numbers."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from openpyxl import load_workbook
from openpyxl.styles.numbers import STRIP_RE, is_date_format, is_datetime

from polyideal._algebra.printing import count_of
from polyideal._data.files.comments import find_comments
from polyideal._data.files.grid import MAX_BYTES, Grid, check_size, rectangle
from polyideal._data.numerals import is_number, read_numbers

_LAST_DAY = 2_900_000  # dates end with the year 9999
_is_time_format = cache(is_date_format)
Rows = dict[int, list[Any]]  # by line: the values of a row that is not empty, up to its last one


def read_workbook(data: bytes) -> Grid:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl remarks on styles that it does not know
            rows, remarks = _read_sheet(data)
    except Exception as error:  # openpyxl lets the errors of its zip and XML readers through
        raise ValueError(f"It is no readable .xlsx workbook ({str(error).rstrip('.')}).") from None
    if not rows:
        raise ValueError(" ".join(["No sheet of the workbook holds numbers.", *remarks]))

    texts = rectangle(
        [["" if value is None else str(value).strip() for value in row] for row in rows.values()]
    )
    records = {line: row for line, row in zip(rows, texts.tolist(), strict=True) if any(row)}
    comments = find_comments(records, {line: row[0] for line, row in records.items()}, None)
    lines = np.array([line for line in records if line not in comments], dtype=int)
    cells = texts[np.isin(list(rows), lines)]
    stored = np.zeros(cells.shape, bool)
    for place, line in enumerate(lines):
        stored[place, : len(rows[line])] = [isinstance(value, float) for value in rows[line]]
    readings = read_numbers(cells)
    readings.comma[stored] = readings.point[stored]  # a cell that is stored as a number has no decimal sign
    return Grid(cells, readings, lines, np.full(len(lines), cells.shape[1]), comments, None, remarks)


def _read_sheet(data: bytes) -> tuple[Rows, list[str]]:
    """The rows of the chosen sheet, or none if no sheet has numbers, and remarks on the choice."""
    with zipfile.ZipFile(io.BytesIO(data)) as book, zipfile.ZipFile(unstyled := io.BytesIO(), "w") as copy:
        if sum(part.file_size for part in book.infolist()) > MAX_BYTES:
            raise ValueError(f"unpacked, it passes the limit of {MAX_BYTES:,} bytes")
        # Where openpyxl sees that a number is a time, it rounds it to milliseconds.
        for name in set(book.namelist()) - {"xl/styles.xml"}:
            copy.writestr(name, book.read(name))
    values = load_workbook(unstyled, read_only=True, data_only=True)
    written = load_workbook(io.BytesIO(data), read_only=True)
    remarks: list[str] = []
    sheets = sorted(values.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
    for place, sheet in enumerate(sheets):
        hidden = sheet.sheet_state != "visible"
        if hidden and remarks:  # the visible sheets would have numbers if their formulas were computed
            break
        rows, uncomputed = _rows(sheet, written[sheet.title])
        if uncomputed:
            remarks.append(
                f"The sheet {sheet.title!r} has {count_of(len(uncomputed), 'formula')} with no stored value, "
                f"first in {uncomputed[0]}; open the workbook in a spreadsheet program and save it."
            )
        if any(is_number(str(value)) for row in rows.values() for value in row):
            others = ", ".join(repr(other.title) for other in sheets[place + 1 :] if _has_numbers(other))
            if others or hidden:
                name = f"{'hidden ' if hidden else ''}sheet {sheet.title!r}"
                remarks.append(f"Read the {name}, and not {others}." if others else f"Read the {name}.")
            return rows, remarks
    return {}, remarks


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs store a wrong size
    return sheet.iter_rows()


def _has_numbers(sheet: Any) -> bool:
    return any(is_number(str(cell.value)) for row in _cells(sheet) for cell in row)


def _rows(values: Any, written: Any) -> tuple[Rows, list[str]]:
    """A sheet's rows, and its formulas with no value. `written` has the formulas and the formats."""
    rows, uncomputed, filled, widest = {}, [], 0, 0
    for line, (stored, cells) in enumerate(zip(_cells(values), _cells(written), strict=True), 1):
        row = [own.value for own in stored]
        for place, (own, cell) in enumerate(zip(stored, cells, strict=True)):
            if own.data_type != "n":  # such as a formula whose stored value is the empty text
                continue
            if own.value is None:
                uncomputed += [cell.coordinate] if cell.data_type == "f" else []
            elif _is_time_format(cell.number_format) and 0 <= own.value < _LAST_DAY:
                row[place] = _time(own.value, cell.number_format, written.parent.epoch)
        if columns := [column for column, value in enumerate(row, 1) if value is not None]:
            rows[line], filled, widest = row[: columns[-1]], filled + len(columns), max(widest, columns[-1])
            check_size(len(rows), widest, filled)
    return rows, uncomputed


def _time(days: float, number_format: str, epoch: datetime.datetime) -> str:
    """A date, or else a clock time whose hours may go past 24. A float of days is good to 10 microseconds."""
    span = datetime.timedelta(seconds=round(days * 86_400, 5))
    if is_datetime(STRIP_RE.sub("", number_format).lower()) != "time":
        return str(epoch + span)
    hours, rest = divmod(span, datetime.timedelta(hours=1))
    return f"{hours:02}{str(rest)[1:]}"
