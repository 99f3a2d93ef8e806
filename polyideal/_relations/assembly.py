"""Make a result of what the searches found: measure the laws on all rows, and describe the table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polyideal._data.table import Table
from polyideal._evidence.dimension import doubts_of_dimension
from polyideal._evidence.doubts import unless_enough_rows
from polyideal._evidence.precision import precision_of
from polyideal._relations.measure import bulk_of, measured, noise_of
from polyideal._relations.searches import Outcome
from polyideal._relations.short.limits import HIGHEST_DEGREE, MAX_TERMS
from polyideal._relations.trivial import Triage
from polyideal._results.law import Law
from polyideal._results.relations import Relations


@dataclass(frozen=True, eq=False)
class Assembly:
    """What is known of the table, with which an answer becomes a result."""

    table: Table
    rows: np.ndarray
    triage: Triage
    noise: np.ndarray | None
    max_degree: int | None
    error_columns: tuple[str, ...]

    def relations(self, found: Outcome) -> Relations:
        answer, shapes = found.answer, found.shapes
        summary, names = self.table.points.summary, self.table.columns.names
        laws = sorted([*self.triage.laws, *answer.laws], key=_order)
        laws = measured(laws, self.table.points, self.rows)
        noise = noise_of(laws, self.rows)
        if self.noise is not None:
            noise = np.where(np.isnan(self.noise), noise, self.noise)
        doubts = [
            *unless_enough_rows(summary.rows, len(answer.laws) + len(found.rules)),
            *(doubt for law in laws for doubt in law.doubts),
        ]
        if answer.laws:
            ruled = {rule._solved_for for rule in found.rules}
            free = [position for position in self.triage.varied if position not in ruled - answer.columns]
            doubts += doubts_of_dimension(self.rows[:, free], len(free) - answer.pinned)
        covered = shapes and shapes.columns == len(self.triage.varied)
        # Several noisy laws in all the columns are a curve or surface, even if each gives a column.
        is_shape = sum(law._error.is_noisy for law in answer.laws) > 1 and answer.columns >= {
            *self.triage.varied
        }
        is_shape |= any(law._solved_for is None for law in answer.laws)
        notes = shapes.notes if shapes and is_shape else ()
        used = {name for rule in found.rules for name in rule.columns}
        return Relations(
            laws=(*laws, *found.rules),
            dimension=max(
                len(self.table.searched) - len(self.error_columns) - len(self.triage.laws) - answer.pinned, 0
            ),
            runner_up=self.relations(Outcome(found.runner_up)) if doubts and found.runner_up else None,
            _columns=self.table.columns,
            _noise=noise,
            _noise_given=self.noise is not None,
            _degree=shapes.degree if shapes and covered else answer.degree,
            _spectra=shapes.spectra if shapes else (),
            _kept=shapes.kept if shapes else np.empty((0, 2)),
            doubts=tuple(dict.fromkeys(doubts)),
            _notes=(*self.table.remarks, *self._unsought(), *notes),
            _searched=self._searched(found),
            _left_out_columns=tuple(
                name for name in (*self.table.left_out, *self.error_columns) if name not in used
            ),
            _two_valued=tuple(names[position] for position in self.triage.two_valued),
            _rows=summary.rows,
            _box=np.where(summary.present > 0, [summary.low, summary.high], 0.0),
            _bulk=bulk_of(laws, self.rows),
            _last_digits=self._last_digits,
        )

    @cached_property
    def _last_digits(self) -> np.ndarray:
        """A column of multiples of 5 or 10 is still written to its last whole digit."""
        steps = np.array([precision_of(column[:5000]).step for column in self.rows.T])
        return np.where(steps > 0, 10 ** np.floor(np.log10(steps + 1e-300) + 1e-9), 0.0).clip(max=1)

    def _unsought(self) -> list[str]:
        return [
            "Laws across rows were not sought, as the table is not in memory."
        ] * self.table.points.distributed

    def _searched(self, found: Outcome) -> str:
        degree = self.max_degree or HIGHEST_DEGREE
        text = f"Searched: sums, products and ratios of up to {MAX_TERMS} terms and degree {degree}"
        if found.shapes and found.shapes.degree:
            text += f", and every polynomial up to degree {found.shapes.degree}"
            if found.shapes.columns < len(self.triage.varied):
                text += f" in {found.shapes.columns} of the columns"
        return text + "."


def _order(law: Law) -> list[tuple[int, list[int]]]:
    """By ascending degree, and then in the order of the columns."""
    return [(sum(term), [-power for power in term]) for term in law._fitted.terms[::-1]]
