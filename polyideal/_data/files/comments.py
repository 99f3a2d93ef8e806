"""Comments in a table, and the headings that only look like one."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from polyideal._data.files.grid import widths
from polyideal._data.numerals import is_number

_SPREADSHEET_ERROR = r"N/A|[A-Z/0]+[!?]|#+(?:[,;\t]|$)"  # after the # of #N/A, #DIV/0! and ####
COMMENT_LINE = re.compile(rf'"?\s*(#(?!{_SPREADSHEET_ERROR})|%[\s%]|//)')
_TRAILING_COMMENT = re.compile(rf"(?<!\.)#(?!{_SPREADSHEET_ERROR})|//")  # but not as in 1.#INF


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


def cut_trailing_comments(cells: np.ndarray, texts: Iterable[str]) -> np.ndarray:
    """Remove from `cells` each comment that follows a row's last number, and return the rows that had one.

    `texts` has each row as one string. Within the width of the other rows, a # or // belongs to a cell.
    """
    marked = np.array(["#" in text or "//" in text for text in texts], dtype=bool)
    plain, cut = np.flatnonzero(~marked), []
    numeric = [row for row in plain[-100:] if any(map(is_number, cells[row]))]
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
