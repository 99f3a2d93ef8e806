"""What was skipped or assumed in a file, gathered over its blocks in memory that does not grow."""

from collections.abc import Collection, Iterator

_LISTED_ROWS = 6


class Remarks:
    def __init__(self) -> None:
        self._rows: dict[str, tuple[list[int], int]] = {}  # by sentence: the first lines, and their number

    def add(self, *sentences: str) -> None:
        for sentence in sentences:
            self._rows.setdefault(sentence, ([], 0))

    def add_rows(self, start: str, lines: Collection[int]) -> None:
        """A sentence that ends with the rows to which it applies."""
        if len(lines):
            first, count = self._rows.get(start, ([], 0))
            self._rows[start] = sorted([*first, *lines])[:_LISTED_ROWS], count + len(lines)

    def __iter__(self) -> Iterator[str]:
        for start, (lines, count) in self._rows.items():
            yield f"{start} {rows_text(lines, count)}." if count else start


def rows_text(lines: Collection[int], count: int = 0) -> str:
    """
    >>> rows_text([4]), rows_text(range(1, 10))
    ('row 4', 'rows 1, 2, 3, 4, 5, 6 and 3 more')
    """
    count = count or len(lines)
    more = f" and {count - _LISTED_ROWS:,} more" if count > _LISTED_ROWS else ""
    return f"row{'s' if count > 1 else ''} {', '.join(map(str, list(lines)[:_LISTED_ROWS]))}{more}"
