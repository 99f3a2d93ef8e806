"""What every result can do: show itself in a terminal and in Jupyter, and be saved."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from polyideal._algebra.notation import HTML, LATEX, TEXT, Notation, printable
from polyideal._algebra.printing import count_of
from polyideal._algebra.symbolic import symbols
from polyideal._data.columns import Columns
from polyideal._results.files import write_document
from polyideal._results.report import for_console, html_paragraph

if TYPE_CHECKING:
    import sympy

_SHOWN_EQUATIONS = 20
_SHOWN_TERMS = 24


class Result(ABC):
    """A heading, a list of equations and some remarks. Subclasses are frozen dataclasses."""

    _kind: ClassVar[str]  # its name in saved files
    _noun: ClassVar[str] = "equation"
    _columns: Columns

    @abstractmethod
    def _heading(self) -> str:
        """One line of plain text."""

    @abstractmethod
    def _count(self) -> int:
        """How many equations there are."""

    @abstractmethod
    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        """One equation, with at most `most` terms spelled out."""

    def _remarks(self) -> Sequence[str]:
        """Lines of plain text under the equations."""
        return ()

    @abstractmethod
    def _to_document(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        """Raises KeyError, IndexError, TypeError or ValueError if the document is damaged."""

    @property
    def variables(self) -> tuple[sympy.Symbol, ...]:
        """The symbols, in the order of the columns."""
        return symbols(self._columns.names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON that `polyideal.load` restores to the last bit. The write is atomic."""
        write_document(path, self._kind, self._to_document())

    def to_text(self) -> str:
        """The whole result as plain text. `print` shortens long lists; this does not."""
        return self._text(shorten=False)

    def to_latex(self) -> str:
        """All the equations as an `aligned` environment, for use in math mode."""
        return _aligned(self._equations(LATEX, shorten=False))

    def __repr__(self) -> str:
        return self._text(shorten=True)

    def __str__(self) -> str:
        return for_console(repr(self))

    def _repr_html_(self) -> str:
        equations = map(_html_equation, self._equations(HTML, shorten=True))
        remarks = map(html_paragraph, [*self._left_out(), *self._remarks()])
        return "\n".join([html_paragraph(self._heading()), *equations, *remarks])

    def _repr_latex_(self) -> str | None:
        equations = self._equations(LATEX, shorten=True)
        if rest := self._count() - len(equations):
            equations.append(rf"\text{{and {count_of(rest, 'more ' + self._noun)}}}")
        return f"$\\displaystyle {_aligned(equations)}$" if equations else None

    def _equations(self, notation: Notation, *, shorten: bool) -> list[str]:
        count = min(self._count(), _SHOWN_EQUATIONS) if shorten else self._count()
        return [self._equation(i, notation, most=_SHOWN_TERMS if shorten else None) for i in range(count)]

    def _left_out(self) -> list[str]:
        rest = self._count() - _SHOWN_EQUATIONS
        return [f"... and {count_of(rest, 'more ' + self._noun)}; to_text() gives all."] if rest > 0 else []

    def _text(self, *, shorten: bool) -> str:
        lines = self._equations(TEXT, shorten=shorten) + (self._left_out() if shorten else [])
        lines = [line for entry in lines for line in f"  {entry}".split("\n")]
        return "\n".join(map(printable, [self._heading(), *lines, *self._remarks()]))


def _aligned(equations: Sequence[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(f"& {line}" for line in equations) + "\n\\end{aligned}"


def _html_equation(equation: str) -> str:
    style = "margin: 0.3em 0 0.3em 3em; text-indent: -1.5em; font: 1.25em 'STIX Two Text', Cambria, serif"
    return f'<div style="{style}">{equation}</div>'
