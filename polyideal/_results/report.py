"""What every report can do: show a heading, a table and remarks, in a terminal and in Jupyter."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from polyideal._algebra.notation import HTML, TEXT, Notation, printable

SHOWN_ROWS = 60  # of a table, as pandas shows
SHOWN_TERMS = 8  # of a polynomial or a set, within a line or a legend
_COLOURS = {"passed": "#1a7f37", "failed": "#d1242f", "undecided": "#b07d00"}


class Math(str):
    """A cell or a line of a report that Jupyter shows as mathematics. Everywhere else it is plain text."""

    html: str

    @classmethod
    def of(cls, write: Callable[[Notation], str]) -> "Math":
        text = cls(write(TEXT))
        text.html = write(HTML)
        return text


class Report(ABC):
    @abstractmethod
    def _heading(self) -> str: ...

    @abstractmethod
    def _table(self) -> Sequence[Sequence[str]]:
        """The header, then the rows."""

    def _remarks(self) -> Sequence[str]:
        return ()

    def __repr__(self) -> str:
        table = self._table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        rows = ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
        return "\n".join(map(printable, [self._heading(), *rows, *self._remarks()]))

    def __str__(self) -> str:
        return for_console(repr(self))

    def _repr_html_(self) -> str:
        header, *rows = self._table()
        lines = [_html_row("th", header), *(_html_row("td", row) for row in rows)]
        table = f"<table><thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>"
        return "\n".join([html_paragraph(self._heading()), table, *map(html_paragraph, self._remarks())])


def more_rows(count: int, hint: str) -> list[str]:
    """A remark on the rows of a table that are not shown. `hint` says what gives them."""
    return [f"... and {count - SHOWN_ROWS:,} more; {hint} all."] * (count > SHOWN_ROWS)


def _html_row(tag: str, cells: Sequence[str]) -> str:
    colours = (f"; font-weight: bold; color: {_COLOURS[cell]}" if cell in _COLOURS else "" for cell in cells)
    starts = (f'<{tag} style="text-align: left{colour}">' for colour in colours)
    return (
        "<tr>" + "".join(f"{a}{_html(cell)}</{tag}>" for a, cell in zip(starts, cells, strict=True)) + "</tr>"
    )


def html_paragraph(text: str) -> str:
    return f'<div style="margin: 0.3em 0">{_html(text)}</div>'


def _html(text: str) -> str:
    return text.html if isinstance(text, Math) else HTML.words(text)


def for_console(text: str) -> str:
    """Text that `print` can write, even where standard output has a narrow encoding such as Windows-1252."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not "≈".encode(encoding, "ignore"):
        text = text.replace("≈", "~=")
    return text.encode(encoding, "backslashreplace").decode(encoding)
