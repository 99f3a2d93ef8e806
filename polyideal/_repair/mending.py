"""Make rows obey the laws: compute a derived column again, and move measured ones by their noise."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._checks import ConvergenceWarning
from polyideal._data.table import Table
from polyideal._evidence.conventions import LEVEL
from polyideal._repair.blocks import cells_of, storage_errors
from polyideal._repair.equations import ColumnRanges, NoisyEquation, columns_of
from polyideal._repair.nearest import nearest_rows
from polyideal._repair.solving import root_errors

_LISTED_ROWS = 5


@dataclass(frozen=True, eq=False)
class Mending:
    """Which law moves which column. A law that only states a constant moves none."""

    equations: Sequence[NoisyEquation]
    ranges: ColumnRanges
    codimension: int  # how many directions the laws fix together
    lazy: bool  # whether the table comes in several blocks

    @cached_property
    def _formulas(self) -> dict[int, NoisyEquation]:
        """The laws without noise by the column that each computes. A column comes after its inputs."""
        pending = {
            int(each.columns[each.solved_for]): each
            for each in self.equations
            if each.solved_for is not None and not each.error.is_noisy and not each.is_constant
        }
        ordered = {}
        while pending:
            column = min(pending, key=lambda own: len(pending.keys() & pending[own].columns.tolist()))
            ordered[column] = pending.pop(column)
        return ordered

    @cached_property
    def _measured(self) -> list[NoisyEquation]:
        """The laws that are noisy, or that single out no column."""
        return [
            each for each in self.equations if each not in self._formulas.values() and not each.is_constant
        ]

    @cached_property
    def _movable(self) -> list[int]:
        """The columns of those laws, but for constants and counts.

        Whole numbers are counts if a law holds exactly on them, or computes another column from them.
        """
        solved = [each for each in self.equations if each.solved_for is not None]
        exact = [each for each in self.equations if each.error.kind == "exact"]
        inputs = set(columns_of(solved + exact)) - {each.columns[each.solved_for] for each in solved}
        counts = {column for column in inputs if self.ranges.last_digits[column] == 1}
        constants = columns_of([each for each in self.equations if each.is_constant])
        return [column for column in columns_of(self._measured) if column not in {*counts, *constants}]

    @property
    def fractional(self) -> set[int]:
        """The columns that may be given fractions."""
        return {*self._movable, *(own for own in self._formulas if self.ranges.last_digits[own] != 1)}

    def __call__(self, table: Table) -> np.ndarray:
        """The mended cells of a table in memory. A row that cannot be mended stays, with a warning."""
        X, storage = cells_of(table), storage_errors(table)
        mended, done = self._recomputed(X, storage), np.ones(len(X), dtype=bool)
        if self._measured:
            rank = max(self.codimension - len(self.equations) + len(self._measured), 1)
            moved, done = nearest_rows(self._measured, rank, self._movable, mended)
            mended = self._recomputed(moved, storage)
        for equation in [*self._formulas.values(), *self._measured]:  # the laws may contradict each other
            done &= ~_breaks(equation, mended, storage)
        if len(failed := np.flatnonzero(~done)):
            listed = ", ".join(map(str, failed[:_LISTED_ROWS])) + ", ..." * (len(failed) > _LISTED_ROWS)
            message = (
                f"The projection did not converge on {count_of(len(failed), 'row')}, left unchanged: "
                f"{listed} (counted from 0{' in one block' if self.lazy else ''})."
                " check() on the result lists those that break a law."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return np.where(done[:, None], mended, X)

    def _recomputed(self, X: np.ndarray, storage: np.ndarray) -> np.ndarray:
        """A copy in which each derived cell that breaks its law is computed from the others."""
        X = X.copy()
        for column, equation in self._formulas.items():
            rows, place = (
                np.flatnonzero(_breaks(equation, X, storage)),
                equation.columns.tolist().index(column),
            )
            trial = X[rows]
            trial[:, column] = 0  # so that a huge cell does not overflow
            trial[:, column] = equation.roots(trial[:, equation.columns], place)[0]
            errors = root_errors(equation, trial, np.abs(trial) * storage, place)
            values = self.ranges.rounded(column, trial[:, column], errors)
            # If an ordinary cell would become an outlandish one, the fault is in the inputs.
            ordinary = self.ranges.is_writable(column, X[rows, column])
            take = np.isfinite(values) & (self.ranges.is_writable(column, values) | ~ordinary)
            X[rows[take], column] = values[take]
        return X


def _breaks(equation: NoisyEquation, X: np.ndarray, storage: np.ndarray) -> np.ndarray:
    cells = X[:, equation.columns]
    return equation.breaks(cells, LEVEL, np.abs(cells) * storage[equation.columns])
