"""The rows on which short laws are sought: distinct, in an order of their own, with their missing cells."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.judge import Context
from polyideal._fitting.robust import medians
from polyideal._relations.rows import Rows
from polyideal._relations.short.limits import TESTED_ROWS


class Sample:
    """Rows of a table, in which NaN is a missing cell."""

    def __init__(self, table: Rows) -> None:
        rows, self.names, self._table = table.X, table.names, table
        ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in rows.T])
        codes = _cell_codes(ranks.astype(np.uint64))
        # Sorting by a code of the whole row makes the sample independent of the order of rows and columns.
        self.positions = np.unique(codes.sum(axis=1), return_index=True)[1]
        self.X, self._codes = rows[self.positions], codes[self.positions]
        self.given = None if table.given is None else table.given[self.positions]
        self.count, self.width = self.X.shape
        self.present = ~np.isnan(self.X)
        sizes = np.nan_to_num(medians(np.where(self.X == 0, np.nan, np.abs(self.X))), nan=1)
        self.units = 2.0 ** np.ceil(np.log2(sizes)).clip(-1000, 1000)
        self.scaled = self.X / self.units  # near 1, so that no power overflows
        self.levels = ranks.max(axis=0) + self.present.all(axis=0)
        self.precision = ErrorModel.of_digits(self.X)

    def with_rows(self, rows: np.ndarray) -> Self:
        """The same columns, units and precision on other rows. The result serves only to evaluate terms."""
        other = copy(self)
        other.X, other.given = rows, None
        return other

    def without(self, rows: np.ndarray) -> Self:
        """The sample with the rows of this mask emptied. The others keep their places."""
        other = copy(self)
        other.X, other.scaled = (np.where(rows[:, None], np.nan, cells) for cells in (self.X, self.scaled))
        other.present = self.present & ~rows[:, None]
        return other

    def context(self, rows: np.ndarray, columns: Sequence[int]) -> Context:
        """What else is known of these rows, for a law in these columns."""
        table, places = self._table, self.positions[rows]
        others = {name: self.X[rows, place] for place, name in enumerate(table.names) if place not in columns}
        return Context(None, others, {name: codes[places] for name, codes in table.labels.items()}, places)

    def complete_rows(self, columns: Sequence[int]) -> np.ndarray:
        return np.flatnonzero(self.present[:, columns].all(axis=1))

    def fitting_rows(self, columns: Sequence[int], most: int | None = None) -> np.ndarray:
        """Rows that have these cells. Of k rows that repeat them, only about the square root of k are kept.

        So rows of zeros cannot outvote the others, and a common setting still counts for more than a slip.
        """
        rows = self.complete_rows(columns)
        codes = self.setting_codes(rows, columns)
        order = np.argsort(codes, kind="stable")
        ordered = codes[order]
        first, last = np.searchsorted(ordered, ordered), np.searchsorted(ordered, ordered, side="right")
        kept = (np.arange(len(rows)) - first) ** 2 < last - first
        return rows[np.sort(order[kept])][: most or TESTED_ROWS]

    def setting_codes(self, rows: np.ndarray, columns: Sequence[int]) -> np.ndarray:
        """One number per row, which is the same for rows that agree in these columns."""
        return self._codes[rows[:, None], columns].sum(axis=1)


def _cell_codes(ranks: np.ndarray) -> np.ndarray:
    """A random number for each cell, which depends on its rank, and on which column it is in.

    A column is known by how its ranks pair with those of the others. Its position only breaks ties.
    """
    mixed = _mixed(ranks)
    keys = _mixed(mixed ^ mixed.sum(axis=1, keepdims=True)).sum(axis=0)
    keys += np.tril(keys[:, None] == keys).sum(axis=1).astype(np.uint64)
    return _mixed(ranks + _mixed(keys))


def _mixed(values: np.ndarray) -> np.ndarray:
    """The SplitMix64 hash of each unsigned number."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
