"""Comments in a table, and the rows and headings that only look like one."""

import re
from bisect import bisect
from collections.abc import Mapping, Sequence
from statistics import mode

import numpy as np

from polyideal._data.files.grid import SPACES, Records, rectangle, widths
from polyideal._data.numerals import is_missing, is_number, read_numbers

_SPREADSHEET_ERROR = r"N/A|[A-Z/0]+[!?]|#+(?:[,;\t]|$)"  # after the # of #N/A, #DIV/0! and ####
COMMENT_LINE = re.compile(rf'"?\s*(#(?!{_SPREADSHEET_ERROR})|%[\s%]|//)')
_TRAILING_COMMENT = re.compile(rf"(?<!\.)#(?!{_SPREADSHEET_ERROR})|//")  # but not as in 1.#INF
_EXAMPLES = 100  # so many rows show the table's shape


def find_comments(records: Records, texts: Mapping[int, str], separator: str | None) -> dict[int, str]:
    """The comments by line, without their marks. `texts` has the start of each record as it is written."""
    marked = [line for line in records if COMMENT_LINE.match(texts[line])]
    comments = set(marked) - _marked_points(records, marked, separator)
    rows = [line for line in records if line not in comments]
    percent_rows = sum(texts[line].lstrip('" ').startswith("%") for line in marked)
    for line in sorted(comments):
        place = bisect(rows, line)
        above, below = (_trimmed(records[rows[i]]) if 0 <= i < len(rows) else [] for i in (place - 1, place))
        bare = separator == SPACES and not texts[line].startswith('"')  # spaces would cut such a name in two
        if not bare and is_heading(_trimmed(records[line]), above, below, percent_rows):
            comments.remove(line)
            break
    return {line: COMMENT_LINE.sub("", texts[line], count=1) for line in sorted(comments)}


def _marked_points(records: Records, marked: list[int], separator: str | None) -> set[int]:
    """The marked records that have the table's shape, with the mark in a column of text: "#1 Auto Parts"."""
    if not marked:
        return set()
    plain = sorted(set(records).difference(marked))
    examples = _with_numbers(records, plain) or _with_numbers(records, marked)
    if not examples:
        return set()
    length = mode(map(len, examples))
    numeric = read_numbers(rectangle([row for row in examples if len(row) == length])).numeric
    number_columns = np.flatnonzero(numeric.any(axis=0)).tolist()
    header = plain[0] if plain and not _with_numbers(records, plain[:1]) else 0

    def is_point(row: Sequence[str]) -> bool:
        first = next(column for column, cell in enumerate(row) if cell)
        if (
            len(row) != length
            or numeric[:, first].mean() > 0.5
            or (separator == SPACES and not row[0].strip("#%/"))
        ):
            return False
        cells = [row[column] for column in number_columns if column != first and not is_missing(row[column])]
        return 2 * sum(map(is_number, cells)) >= len(cells) > 0

    return {line for line in marked if line > header and is_point(records[line])}


def _with_numbers(records: Records, lines: list[int]) -> list[Sequence[str]]:
    return [records[line] for line in lines[-_EXAMPLES:] if any(map(is_number, records[line]))]


def _trimmed(row: Sequence[str]) -> Sequence[str]:
    return row[: 1 + max((column for column, cell in enumerate(row) if cell), default=0)]


def is_heading(row: Sequence[str], above: Sequence[str], below: Sequence[str], percent_rows: int) -> bool:
    """Whether a row that starts as a comment does is a header, whose first name starts with # or %.

    `percent_rows` counts the file's rows that start with %. If there are several, % marks its comments.

    >>> [is_heading([name, "y"], [], ["1", "2"], 1) for name in ("% fat", "# of cars", "# x", "% x")]
    [True, True, False, False]
    """
    width, first = len(row), row[0].strip()
    if width != len(below) or any(map(is_number, row)) or (len(above) == width and is_number(above[-1])):
        return False
    if (
        (first == "#" and all(row))
        or first.lower().startswith(("# of ", "% of "))
        or any(cell.startswith((first[:2], "# ", "% ")) for cell in row[1:])
    ):
        return True
    return percent_rows == 1 and re.match(r"% ([^\W\d]{3}|[A-Z][A-Z\d])", first) is not None


def cut_trailing_comments(cells: np.ndarray) -> np.ndarray:
    """Remove from `cells` each comment that follows a row's last number, and return the rows that had one.

    Within the width of the other rows, a # or // belongs to a cell.
    """
    marked = np.array(["#" in text or "//" in text for text in map("".join, cells)], dtype=bool)
    plain, cut = np.flatnonzero(~marked), []
    numeric = [row for row in plain[-_EXAMPLES:] if any(map(is_number, cells[row]))]
    width = int(np.median(widths(cells[numeric or plain[-1:]]))) if len(plain) else 0
    for row in np.flatnonzero(marked):
        for column in range(max(width - 1, 0), cells.shape[1]):
            if mark := _TRAILING_COMMENT.search(cells[row, column]):
                before = cells[row, column][: mark.start()].strip()
                if is_number(before) or (
                    not before and column >= width and any(map(is_number, cells[row, :column]))
                ):
                    cells[row, column], cells[row, column + 1 :] = before, ""
                    cut.append(row)
                    break
    return np.array(cut, dtype=int)
