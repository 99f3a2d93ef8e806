"""The report of `Relations.check`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from polyideal._algebra.notation import TEXT, printable
from polyideal._algebra.printing import count_of
from polyideal._data.points import chunks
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
    limit: float


@dataclass(frozen=True, eq=False, repr=False)
class RowCheck(Report):
    """The rows that break a law by more than its rounding or noise. It is true if it is `ok`."""

    _screening: Screening
    _equations: Sequence[NoisyEquation]
    _laws: Sequence[str]  # the equations as text
    _ranges: ColumnRanges
    _names: Sequence[str]

    @property
    def rows(self) -> np.ndarray:
        """The positions, counted from 0, of the rows that break a law."""
        return self._screening.positions.copy()

    @property
    def ok(self) -> bool:
        """Whether every law was checked, on cells that could all be read, and the table obeys them."""
        return not (len(self._screening.positions) or self._unchecked or self._shifts)

    def __bool__(self) -> bool:
        return self.ok

    def to_frame(self) -> pd.DataFrame:
        """One line for each row and law that it breaks, for the first 100,000 such rows.

        The columns are the `row`'s label, the `law`, and the `miss`: the law's left side less its right, or
        the distance if it is not solved for a column. Where one cell is singled out, they go on with its
        `column`, its `value`, the `suggestion` that would mend it, and the kind of `slip` if it is common.
        The last column is the `limit` that the miss exceeds.
        """
        import pandas as pd

        return pd.DataFrame(
            list(self._findings(np.arange(len(self._screening.cells)))), columns=Finding._fields
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_frame()` as CSV. Text that a spreadsheet would run as a formula gets a leading quote."""
        write_text(path, self.to_frame().map(_as_inert_text).to_csv(index=False, lineterminator="\n"))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw where in the table the rows break each law."""
        from polyideal._plots.laws import plot_breaks

        positions, broken = self._screening.positions[: len(self._screening.cells)], self._screening.broken
        return plot_breaks(self._laws, [positions[rows] for rows in broken.T], self._screening.rows, ax)

    @cached_property
    def _unchecked(self) -> list[str]:
        """A sentence on each thing that could not be checked."""
        screening, lines = self._screening, []
        if all(equation.is_constant for equation in self._equations):
            lines.append("There is no law that relates columns, so no row could be checked against one.")
        for equation, text, tested in zip(self._equations, self._laws, screening.tested, strict=True):
            if absent := [repr(self._names[own]) for own in equation.columns if own in screening.absent]:
                lines.append(f"Skipped {text}: the table lacks {', '.join(absent)}.")
            elif not tested:
                lines.append(f"No row has all the cells of {text}, so it was not checked.")
        for column, rows in screening.uncovered.items():
            lines.append(f"No case of {TEXT.name(self._names[column])} applies to {count_of(rows, 'row')}.")
        for column, (cells, label, position) in sorted(screening.unreadable.items()):
            lines.append(
                f"Could not read {count_of(cells, 'cell')} of {self._names[column]!r} as a number, "
                f"first in row {position if label is None else label}."
            )
        return lines

    @cached_property
    def _shifts(self) -> list[str]:
        """A sentence on each law that the table as a whole misses, even if few rows pass the limit."""
        lines = []
        for equation, text in zip(self._equations, self._laws, strict=True):
            cells = self._screening.sample[:, equation.columns]
            slack = np.abs(cells) * self._screening.storage[equation.columns]
            if shift := equation.shift(cells, slack, len(self._laws)):
                lines.append(f"The whole table is shifted: most rows miss {text}, by about {shift:+.3g}.")
        return lines

    def _findings(self, places: np.ndarray) -> Iterator[Finding]:
        """The findings on the kept rows at these places."""
        screening = self._screening
        for part in chunks(places, _DIAGNOSED_ROWS):
            part = part.astype(int)
            X, broken = screening.cells[part], screening.broken[part]
            diagnoses = diagnose(self._equations, self._ranges, X, broken, screening.storage)
            measures = [self._measure(equation, X) for equation in self._equations]
            for row, law in np.argwhere(broken).tolist():
                column, suggestion, slip, partner = (field[row] for field in diagnoses[law])
                label, (misses, limits) = screening.labels[part[row]], measures[law]
                yield Finding(
                    screening.positions[part[row]] if label is None else label,
                    self._laws[law],
                    misses[row],
                    self._names[column] if column >= 0 else None,
                    X[row, column] if column >= 0 else np.nan,
                    suggestion,
                    f"{slip} with {self._names[partner]}" if partner >= 0 else slip or None,
                    limits[row],
                )

    def _measure(self, equation: NoisyEquation, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, its miss of the law, and the limit on that."""
        cells = X[:, equation.columns]
        slack = np.abs(cells) * self._screening.storage[equation.columns]
        with np.errstate(all="ignore"):
            values, gradients = equation.at(cells)
            limits = equation.limit(cells, gradients, self._screening.chance, slack)
            return equation.in_units_of_miss(values, gradients), np.abs(
                equation.in_units_of_miss(limits, gradients)
            )

    def _heading(self) -> str:
        rows, count = count_of(self._screening.rows, "row"), len(self._screening.positions)
        if not self._laws:
            return f"There is no law to check {rows} against"
        laws = "the law" if len(self._laws) == 1 else "a law"
        if count:
            return f"{count:,} of {rows} {'breaks' if count == 1 else 'break'} {laws}"
        if self._shifts:
            return f"The table of {rows} is shifted from {laws}"
        if self._unchecked:
            return f"The table of {rows} could not be fully checked"
        return (
            f"The row does not break {laws}" if self._screening.rows == 1 else f"None of {rows} breaks {laws}"
        )

    def _table(self) -> list[list[str]]:
        screening, rows = self._screening, [["law", "rows checked", "broken", "typical limit"]]
        for law in np.argsort(-screening.failed, kind="stable")[:_SHOWN_LAWS]:
            limits = self._measure(self._equations[law], screening.sample)[1]
            limits = limits[np.isfinite(limits)]
            limit = f"{np.median(limits):.3g}" if len(limits) else ""
            rows.append([self._laws[law], f"{screening.tested[law]:,}", f"{screening.failed[law]:,}", limit])
        return rows

    def _remarks(self) -> list[str]:
        screening, lines = self._screening, list(self._shifts)
        if (rest := len(self._laws) - _SHOWN_LAWS) > 0:
            lines.insert(0, f"... and {count_of(rest, 'more law')}.")
        findings = list(self._findings(self._worst()))[:_SHOWN_FINDINGS]
        lines += [_sentence(finding) for finding in findings]
        if rest := int(screening.failed.sum()) - len(findings):
            kept = len(screening.cells)
            scope = (
                "all" if kept == len(screening.positions) else f"those of the first {kept:,} breaking rows"
            )
            lines.append(f"... and {count_of(rest, 'more finding')}; to_frame() gives {scope}.")
        pairs = zip(self._equations, self._laws, strict=True)
        doubts = [f"The law {text} is doubtful itself." for equation, text in pairs if equation.doubtful]
        return [*lines, *self._unchecked, *doubts]

    def _worst(self) -> np.ndarray:
        """The places of the few kept rows that miss by the most limits."""
        ratios = np.zeros(len(self._screening.cells))
        for equation, broken in zip(self._equations, self._screening.broken.T, strict=True):
            misses, limits = self._measure(equation, self._screening.cells[broken])
            with np.errstate(all="ignore"):
                ratios[broken] = np.maximum(ratios[broken], np.nan_to_num(abs(misses) / limits, nan=np.inf))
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
