"""From a text table, or a block of its lines, to a grid."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import chain, dropwhile
from typing import NamedTuple

import numpy as np
from bs4 import UnicodeDammit

from polyideal._data.files.comments import COMMENT_LINE, cut_trailing_comments, find_comments
from polyideal._data.files.grid import SPACES, Grid, TooLarge, rectangle, usual_width, widths
from polyideal._data.numerals import read_numbers

BUFFER_BYTES = 2**22  # the encoding is chosen on so much of a file
_SEPARATORS = ("\t", ";", "|", ",", SPACES)  # the earlier wins a tie
_SAMPLE_CHARACTERS = 50_000  # the separator is chosen on about so much of the text
_SAMPLE_LINES = 20  # and on at least so many lines
_TOP_LINES = 5  # which include the first, where the header is likely to be
_PLAIN_WEIGHT = 20  # of a line without words, so that settings do not decide the separator
_PADDING = re.compile(r'(?<![\0\n])\0++(?![^,;\t|"\n])')  # after a cell, as fixed-width exports leave it
_SPACED_MARK = re.compile(r"\s*(#+|%+|//)\s")


class Incomplete(ValueError):
    """The text has no rows, or ends inside a quoted cell."""


def decoded(file: io.BufferedReader, encoding: str | None) -> io.TextIOWrapper:
    if encoding:
        try:
            return io.TextIOWrapper(file, encoding)
        except LookupError as error:
            raise UnicodeError(error) from None
    start = file.peek()
    if len(start) == BUFFER_BYTES:  # end on a whole character
        end = start.rfind(b"\n")
        start = start[: end + end % 2]
    guess = UnicodeDammit(start or b" ", user_encodings=["utf-8", "cp1252"])
    return io.TextIOWrapper(file, guess.original_encoding, errors="replace")


def read_text(text: str, first_line: int = 1, separator: str | None = None) -> Grid:
    if "\0" in text and "\0" in (text := _PADDING.sub("", text)):
        raise ValueError("It is neither a text table nor an .xlsx workbook; save it as CSV in UTF-8.")
    lines = text.lstrip("\ufeff").rstrip("\x1a").split("\n")
    separator = separator or _find_separator(lines)
    records = split_records(lines, separator, first_line)
    comments = find_comments(records, dict(enumerate(lines, first_line)), separator)
    rows = {line: row for line, row in records.items() if line not in comments}
    if not rows:
        raise Incomplete("It has no rows" + (" but comments." if comments else "."))
    cells, numbers = rectangle(list(rows.values())), np.array(list(rows))
    comments |= dict.fromkeys(numbers[cut_trailing_comments(cells)].tolist(), "")
    lengths = np.array([len(row) for row in rows.values()])
    return Grid(cells, read_numbers(cells), numbers, lengths, comments, separator, [])


def split_records(lines: Sequence[str], separator: str, first_line: int = 1) -> dict[int, list[str]]:
    """The rows that are not empty, by the line on which each starts. A quoted cell may span lines."""
    records, place = {}, 0
    while place < len(lines):
        if '"' in lines[place]:
            cells, count = _quoted_record(lines, place, separator)
        else:
            cells, count = lines[place].split(None if separator == SPACES else separator), 1
        if any(cells := [cell.strip() for cell in cells]):
            records[first_line + place] = cells
        place += count
    return records


def _quoted_record(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int]:
    """The cells of the record that begins at `start`, and its number of lines."""
    marked = bool(COMMENT_LINE.match(lines[start]))
    end = start + 1 if _SPACED_MARK.match(lines[start]) else len(lines)
    rest = (lines[place] for place in range(start, end))
    if separator == SPACES:
        rest = (line.replace("\t", " ").strip() for line in rest)
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(
        (f"{line}\n" for line in chain(rest, [""])),
        delimiter=" " if separator == SPACES else separator,
        skipinitialspace=separator != "\t",
        strict=marked,
    )
    try:
        cells = next(reader)
    except csv.Error:  # a comment need not close its quotation marks
        return lines[start].split(None if separator == SPACES else separator), 1
    if reader.line_num > end - start:
        raise Incomplete('A quotation mark (") opens a cell and is never closed.')
    return cells, reader.line_num


class _Split(NamedTuple):
    """How well a separator splits the lines."""

    digits: int = -1  # that stand in numbers, in rows of the usual width
    common: bool = False  # whether enough lines hold the separator for it to win a tie
    headed: bool = False  # whether a row of the usual width has no number, as a header has
    cells: int = 0  # that are not empty
    words: int = 0  # those of them that are no numbers


def _find_separator(lines: list[str]) -> str:
    """The separator under which most digits stand in numbers, in rows of the usual width."""
    lines = [line for line in lines if line.strip()]
    table = list(dropwhile(COMMENT_LINE.match, lines)) or lines
    lines = [line for line in table if not _SPACED_MARK.match(line)]
    step = max(1, min(sum(map(len, lines)) // _SAMPLE_CHARACTERS, len(lines) // _SAMPLE_LINES))
    sample = [line for line in lines[:_TOP_LINES] + lines[_TOP_LINES::step] if line.count('"') % 2 == 0] or [
        ""
    ]
    splits = {separator: _try_separator(sample, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda separator: splits[separator][:2])
    if best != SPACES:
        return best
    # Spaces also cut numbers out of cells such as "site 3" or "5 May 2024". The header then no longer fits,
    # or else as many words are left as under the true separator.
    spaces = splits.pop(SPACES)
    fitting = [
        separator
        for separator, split in splits.items()
        if split.headed
        and split.digits > 0
        and (not spaces.headed or (split.words <= spaces.words and split.cells < spaces.cells))
    ]
    return max(fitting, key=splits.__getitem__, default=SPACES)


def _try_separator(sample: list[str], separator: str) -> _Split:
    uses = len(sample) if separator == SPACES else sum(separator in line for line in sample)
    if not uses:
        return _Split()
    try:
        cells = rectangle(list(split_records(sample, separator).values()) or [[""]])
    except TooLarge:
        raise
    except ValueError:
        return _Split()
    weights = np.array([1 if re.search(r"[^\W\d]{2}", " ".join(row)) else _PLAIN_WEIGHT for row in cells])
    cut_trailing_comments(cells)
    numeric, row_widths = read_numbers(cells).numeric, widths(cells)
    usual = usual_width(row_widths, weights * numeric.sum(axis=1))
    regular = row_widths == usual if separator == SPACES else row_widths <= usual
    digits = [sum(map(str.isdigit, "".join(row))) for row in np.where(numeric, cells, "")]
    filled = int((cells != "").sum())
    as_wide = row_widths == usual if separator == SPACES else row_widths >= usual
    headed = usual > 1 and bool((as_wide & ~numeric.any(axis=1)).any())
    return _Split(
        int((weights * regular) @ digits), uses > len(sample) // 4, headed, filled, filled - numeric.sum()
    )
