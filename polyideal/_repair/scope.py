"""The rows of a table to which a law may be applied, judged by the rows that have all its cells."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from polyideal._data.cells import NUMBERS, OTHER
from polyideal._data.table import MAX_LEVELS, Category, Table
from polyideal._evidence.conventions import LEVEL
from polyideal._evidence.new_rows import unsuited_groups
from polyideal._repair.blocks import cells_of, storage_errors
from polyideal._repair.equations import ColumnRanges, NoisyEquation

if TYPE_CHECKING:
    import pandas as pd

_MANY_LABELS = 1000


class Tally(NamedTuple):
    """How the laws fare on a table. Rows that agree in their labels and outcomes make one entry."""

    labels: pd.DataFrame  # each entry's value in the columns of text and of few numbers, by their places
    rows: np.ndarray  # how many each entry stands for
    tested: np.ndarray  # (entries, laws): whether the rows have the law's cells
    broken: np.ndarray
    extremes: np.ndarray  # each column's least and greatest value in the rows that obey one of its laws


class Scope(NamedTuple):
    ranges: ColumnRanges  # as fitted, and widened to the rows of this table that obey the laws
    unsuited: list[dict[int, set[str]] | None]  # for each law, the labels that it fails on; None means all

    def suits(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """The (rows, laws) mask of the laws that may be applied to these rows of a block."""
        suits = np.ones((len(rows), len(self.unsuited)), dtype=bool)
        for mask, unsuited in zip(suits.T, self.unsuited, strict=True):
            mask[:] = unsuited is not None
            for place, labels in (unsuited or {}).items():
                mask[[label in labels for label in _labels(table, place)[rows]]] = False
        return suits


def tally_block(equations: Sequence[NoisyEquation], table: Table) -> Tally:
    import pandas as pd

    X, storage = cells_of(table), storage_errors(table)
    tested, broken = np.zeros((2, len(X), len(equations)), dtype=bool)
    obeying = np.zeros(X.shape, dtype=bool)
    for law, equation in enumerate(equations):
        cells = X[:, equation.columns]
        tested[:, law] = ~np.isnan(cells).any(axis=1)
        broken[:, law] = equation.breaks(cells, LEVEL, np.abs(cells) * storage[equation.columns])
        obeying[:, equation.columns] |= (tested[:, law] & ~broken[:, law])[:, None]
    extremes = [X.min(axis=0, where=obeying, initial=np.inf), X.max(axis=0, where=obeying, initial=-np.inf)]

    places = [place for place in range(table._frame.data.shape[1]) if _may_label(table, place)]
    labels = pd.DataFrame(
        {place: _labels(table, place) for place in places}, index=range(len(X)), dtype=object
    )
    # A long column of names or times would make an entry of every row.
    places = [place for place in places if labels[place].nunique() <= max(_MANY_LABELS, len(X) / 2)]
    keys = [*(labels[place] for place in places), *tested.T, *broken.T]
    entries = labels.groupby(keys, sort=False).ngroup() if equations else np.zeros(len(X))
    _, first, rows = np.unique(entries, return_index=True, return_counts=True)
    return Tally(labels[places].iloc[first], rows, tested[first], broken[first], np.array(extremes))


def joined_tallies(first: Tally, second: Tally) -> Tally:
    import pandas as pd

    rows, tested, broken = (np.concatenate(pair) for pair in zip(first[1:4], second[1:4], strict=True))
    labels = pd.concat([first.labels, second.labels], join="inner")
    return Tally(labels, rows, tested, broken, _spanning(first.extremes, second.extremes))


def scope_of(
    equations: Sequence[NoisyEquation], ranges: ColumnRanges, places: Sequence[int | None], tally: Tally
) -> Scope:
    """`places` says where the fitted columns stand in the table."""
    # A column whose values hardly repeat, such as a name, sorts the rows into no kinds.
    kinds = {place: column.factorize() for place, column in tally.labels.items()}
    kinds = {place: kind for place, kind in kinds.items() if 2 * len(kind[1]) <= tally.rows.sum() + 1}
    unsuited: list[dict[int, set[str]] | None] = []
    for equation, tested, broken in zip(equations, tally.tested.T, tally.broken.T, strict=True):
        own = {places[column] for column in equation.columns}
        groupings = {place: codes for place, (codes, _) in kinds.items() if place not in own}
        masks = unsuited_groups(groupings, tally.rows * tested, tally.rows * broken, equation.exceptions)
        if masks is None or equation.doubtful:
            unsuited.append(None)
        else:
            unsuited.append(
                {place: set(kinds[place][1][mask]) for place, mask in masks.items() if mask.any()}
            )
    return Scope(ranges._replace(extremes=_spanning(ranges.extremes, tally.extremes)), unsuited)


def _may_label(table: Table, place: int) -> bool:
    """Whether a column may sort the rows into kinds. Numbers do if they have few values, as flags have."""
    import pandas as pd

    if (kind := table._frame.kind(place)) != NUMBERS:
        return kind != OTHER and all(isinstance(cell, Hashable) for cell in table._frame.values(place))
    return len(pd.unique(table._frame.values(place))) <= MAX_LEVELS


def _labels(table: Table, place: int) -> np.ndarray:
    """A column's cells as text, which is empty for a missing one."""
    category = Category.of("", table._frame.values(place))
    return np.array([*category.levels, ""], dtype=object)[category.codes]


def _spanning(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])
