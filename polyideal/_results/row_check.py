"""The report of `Relations.check`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from polyideal._algebra.notation import TEXT, printable
from polyideal._algebra.printing import count_of
from polyideal._data.points import chunks
from polyideal._fitting.distance import signed_distances
from polyideal._repair.diagnosis import diagnose
from polyideal._repair.equations import ColumnRanges, NoisyEquation
from polyideal._repair.screening import Screening
from polyideal._results.files import write_text
from polyideal._results.report import Report

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_SHOWN_FINDINGS = 5
_SHOWN_LAWS = 10
_DIAGNOSED_ROWS = 10_000  # at a time
_FORMULA_SIGNS = ("=", "+", "-", "@")  # with which a spreadsheet takes a cell for a formula


class Finding(NamedTuple):
    """One row that breaks one law."""

    row: Any
    law: str
    miss: float
    column: str | None
    value: float
    suggestion: float
    slip: str | None


@dataclass(frozen=True, eq=False, repr=False)
class RowCheck(Report):
    """The rows that break a law by more than its rounding or noise. It is true, like `ok`, if none does."""

    _screening: Screening
    _labels: Sequence[Any]  # of the rows whose cells the screening kept
    _equations: Sequence[NoisyEquation]
    _laws: Sequence[str]  # the equations as text
    _ranges: ColumnRanges
    _names: Sequence[str]
    _notes: Sequence[str]

    @property
    def rows(self) -> np.ndarray:
        """The positions, counted from 0, of the rows that break a law."""
        return self._screening.positions.copy()

    @property
    def ok(self) -> bool:
        return not len(self._screening.positions)

    def __bool__(self) -> bool:
        return self.ok

    def to_frame(self) -> pd.DataFrame:
        """One line for each row and law that it breaks, for the first 100,000 such rows.

        The columns are the `row`'s label, the `law`, and the `miss`: the law's left side less its right, or
        the distance if it is not solved for a column. Where one cell is singled out, they go on with its
        `column`, its `value`, the `suggestion` that would mend it, and the kind of `slip` if it is common.
        """
        import pandas as pd

        return pd.DataFrame(list(self._findings(np.arange(len(self._labels)))), columns=Finding._fields)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_frame()` as CSV. Text that a spreadsheet would run as a formula gets a leading quote."""
        write_text(path, self.to_frame().map(_as_inert_text).to_csv(index=False, lineterminator="\n"))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw where in the table the rows break each law."""
        from polyideal._plots.laws import plot_breaks

        positions, broken = self._screening.positions[: len(self._labels)], self._screening.broken
        return plot_breaks(self._laws, [positions[rows] for rows in broken.T], self._screening.rows, ax)

    def _findings(self, places: np.ndarray) -> Iterator[Finding]:
        """The findings on the kept rows at these places."""
        for part in chunks(places, _DIAGNOSED_ROWS):
            part = part.astype(int)
            X, broken = self._screening.cells[part], self._screening.broken[part]
            diagnoses, misses = diagnose(self._equations, self._ranges, X, broken), self._misses(X)
            for row, law in np.argwhere(broken).tolist():
                column, suggestion, slip, partner = (field[row] for field in diagnoses[law])
                yield Finding(
                    self._labels[part[row]],
                    self._laws[law],
                    misses[row, law],
                    self._names[column] if column >= 0 else None,
                    X[row, column] if column >= 0 else np.nan,
                    suggestion,
                    f"{slip} with {self._names[partner]}" if partner >= 0 else slip or None,
                )

    def _misses(self, X: np.ndarray) -> np.ndarray:
        misses = np.empty((len(X), len(self._equations)))
        with np.errstate(all="ignore"):  # a law such as AVG = H/AB misses infinitely where AB is 0
            for column, equation in zip(misses.T, self._equations, strict=True):
                values, gradients = equation.at(X[:, equation.columns])
                solved = equation.solved_for is not None
                column[:] = (
                    values / gradients[:, equation.solved_for]
                    if solved
                    else signed_distances(values, gradients)
                )
        return misses

    def _heading(self) -> str:
        rows, count = count_of(self._screening.rows, "row"), len(self._screening.positions)
        if not self._laws:
            return f"There is no law to check {rows} against"
        laws = "the law" if len(self._laws) == 1 else "a law"
        if self.ok:
            alone = self._screening.rows == 1
            return f"The row does not break {laws}" if alone else f"None of {rows} breaks {laws}"
        return f"{count:,} of {rows} {'breaks' if count == 1 else 'break'} {laws}"

    def _table(self) -> list[list[str]]:
        screening = self._screening
        order = np.argsort(-screening.failed, kind="stable")[:_SHOWN_LAWS]
        rows = [
            [self._laws[law], f"{screening.tested[law]:,}", f"{screening.failed[law]:,}"] for law in order
        ]
        return [["law", "rows checked", "broken"], *rows]

    def _remarks(self) -> list[str]:
        lines = (
            [f"... and {count_of(rest, 'more law')}."] if (rest := len(self._laws) - _SHOWN_LAWS) > 0 else []
        )
        if not self.ok:
            findings = list(self._findings(self._worst()))[:_SHOWN_FINDINGS]
            lines += [_sentence(finding) for finding in findings]
            if rest := int(self._screening.failed.sum()) - len(findings):
                whole = len(self._labels) == len(self._screening.positions)
                scope = "all" if whole else f"those of the first {len(self._labels):,} breaking rows"
                lines.append(f"... and {count_of(rest, 'more finding')}; to_frame() gives {scope}.")
        return [*lines, *self._notes]

    def _worst(self) -> np.ndarray:
        """The places of the few kept rows that miss by the most tolerances."""
        X, ratios = self._screening.cells, np.zeros(len(self._labels))
        with np.errstate(all="ignore"):
            for equation, broken in zip(self._equations, self._screening.broken.T, strict=True):
                cells = X[:, equation.columns]
                values, gradients = equation.at(cells)
                ratios = np.fmax(ratios, broken * np.abs(values) / equation.tolerance(cells, gradients, 0.05))
        return np.argsort(-ratios, kind="stable")[:_SHOWN_FINDINGS]


def _sentence(finding: Finding) -> str:
    start = f"Row {printable(str(finding.row))} misses {finding.law} by {abs(finding.miss):.3g}"
    if finding.column is None:
        return start + "."
    slip = f" ({printable(finding.slip)})" if finding.slip else ""
    cell = f"{TEXT.name(finding.column)} is {finding.value:.10g}"
    return f"{start}: {cell}, and {finding.suggestion:.10g} would fit{slip}."


def _as_inert_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return "'" + text if text.lstrip().startswith(_FORMULA_SIGNS) else text
