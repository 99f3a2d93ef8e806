"""From the bytes of a text table to its grid."""

import csv
import io
import re
from bisect import bisect
from typing import NamedTuple

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from polyideal._data.files.comments import COMMENT_LINE, cut_trailing_comments, is_heading
from polyideal._data.files.grid import SPACES, Grid, TooLarge, check_size, usual_width, widths
from polyideal._data.numerals import read_numbers

_SEPARATORS = ("\t", ";", "|", ",", SPACES)  # the earlier wins a tie
_SAMPLE_CHARACTERS = 50_000  # the separator is chosen on about so much of the text
_SAMPLE_LINES = 20  # and on at least so many lines
_PLAIN_WEIGHT = 20  # of a line without words, so that settings do not decide the separator
_MARKED_LINES = 1000  # a header is looked for among so many of the first comments


def read_text(data: bytes, encoding: str | None) -> Grid:
    text, remarks = _decode(data, encoding)
    rows, marked = {}, {}
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text.lstrip("\ufeff").rstrip("\x1a")), 1):
        if COMMENT_LINE.match(line):
            marked[number] = line
        elif line.strip():
            rows[number] = line
    if not rows:
        raise ValueError("It has no rows" + (" but comments." if marked else "."))
    separator = _find_separator(list(rows.values()))
    if heading := _marked_heading(rows, marked, separator):
        rows = dict(sorted({**rows, heading: marked.pop(heading)}.items()))
    comments = {number: COMMENT_LINE.sub("", line, count=1) for number, line in marked.items()}

    cells, lines = split_lines(list(rows.values()), separator), np.array(list(rows))
    if len(cells) < len(rows):
        breaks = np.frompyfunc(lambda cell: cell.count("\n"), 1, 1)(cells).sum(axis=1).astype(int)
        lines = lines[np.arange(len(cells)) + np.cumsum(breaks) - breaks]
        remarks.append(f"Read {len(rows) - len(cells)} line breaks as part of quoted cells.")
    cut = cut_trailing_comments(cells, (rows[line] for line in lines))
    comments = dict(sorted({**comments, **dict.fromkeys(lines[cut].tolist(), "")}.items()))
    filled = widths(cells) > 0
    return Grid(cells[filled], read_numbers(cells[filled]), lines[filled], comments, separator, remarks)


def split_lines(lines: list[str], separator: str) -> np.ndarray:
    counts = [len(line.split()) if separator == SPACES else line.count(separator) + 1 for line in lines]
    check_size(len(lines), max(counts), sum(counts))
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


def _decode(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    remarks = []
    if encoding or not data:
        try:
            text = data.decode(encoding or "utf-8")
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"It cannot be read with --encoding {encoding} ({error}).") from None
    else:
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
        text, assumed = decoded.unicode_markup or "", str(decoded.original_encoding)
        if not assumed.startswith("utf"):
            name = assumed.replace("cp1252", "Windows-1252 (cp1252)")
            remarks.append(f"Assumed the encoding {name}; if the names look wrong, give --encoding.")
    if "\0" in text:
        raise ValueError("It is neither a text table nor an .xlsx workbook; save it as CSV in UTF-8.")
    return text, remarks


class _Split(NamedTuple):
    """How well a separator splits the lines."""

    digits: int = -1  # that stand in numbers, in rows of the usual width
    common: bool = False  # whether enough lines hold the separator for it to win a tie
    headed: bool = False  # whether a row of the usual width has no number, as a header has


def _find_separator(lines: list[str]) -> str:
    """The separator under which most digits stand in numbers, in rows of the usual width."""
    step = max(1, min(sum(map(len, lines)) // _SAMPLE_CHARACTERS, len(lines) // _SAMPLE_LINES))
    sample = [line for line in lines[::step] if line.count('"') % 2 == 0] or [""]
    splits = {separator: _try_separator(sample, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda separator: splits[separator][:2])
    # Spaces also cut numbers out of cells such as "site 3" or "5 May 2024". The header then no longer fits.
    if best == SPACES and not splits[SPACES].headed:
        fitting = [separator for separator, split in splits.items() if split.headed and split.digits > 0]
        return max(fitting, key=splits.__getitem__, default=SPACES)
    return best


def _try_separator(sample: list[str], separator: str) -> _Split:
    uses = len(sample) if separator == SPACES else sum(separator in line for line in sample)
    if not uses:
        return _Split()
    try:
        cells = split_lines(sample, separator)
    except TooLarge:
        raise
    except ValueError:
        return _Split()
    weights = np.array([1 if re.search(r"[^\W\d]{2}", " ".join(row)) else _PLAIN_WEIGHT for row in cells])
    cut_trailing_comments(cells, map("".join, cells))
    numeric, row_widths = read_numbers(cells).numeric, widths(cells)
    usual = usual_width(row_widths, weights * numeric.sum(axis=1))
    regular = row_widths == usual if separator == SPACES else row_widths <= usual
    digits = [sum(map(str.isdigit, "".join(row))) for row in np.where(numeric, cells, "")]
    headed = usual > 1 and bool(((row_widths == usual) & ~numeric.any(axis=1)).any())
    return _Split(int((weights * regular) @ digits), uses > len(sample) // 4, headed)


def _marked_heading(rows: dict[int, str], marked: dict[int, str], separator: str) -> int | None:
    """The line of a header that starts with a comment's mark, if there is one."""
    numbers, delimiter = list(rows), " " if separator == SPACES else separator

    def cells(line: str) -> list[str]:
        start = line[: csv.field_size_limit()].rstrip(delimiter)
        return next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))

    percent_rows = sum(line.lstrip('" ').startswith("%") for line in marked.values())
    for number, line in list(marked.items())[:_MARKED_LINES]:
        place = bisect(numbers, number)
        above, below = (cells(rows[numbers[i]]) if 0 <= i < len(numbers) else [] for i in (place - 1, place))
        bare = separator == SPACES and not line.startswith('"')  # spaces would cut such a name in two
        if not bare and is_heading(cells(line), above, below, percent_rows):
            return number
    return None
