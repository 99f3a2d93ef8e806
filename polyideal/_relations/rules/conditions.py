"""Find the category or the threshold that tells two sets of rows apart."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Sum, evaluate, variables
from polyideal._data.table import Category
from polyideal._terms.computed import Computed, Source, bare, without_rounding_error

_FEW_VALUES = 6  # a numeric column with no more is read as a code, not as an amount
_LISTED_LEVELS = 4  # a condition that names more on both of its sides is a lookup


class Split(NamedTuple):
    misplaced: float  # the rows on the wrong side, as a share of the smaller set
    choices: float  # the logarithm of the number of conditions of its form that have its first column
    condition: Computed


class Conditions:
    """The conditions on the rows of a source. `positions` are those of the numeric columns that vary."""

    def __init__(self, source: Source, positions: list[int]) -> None:
        self._source = source
        self.levels = {position: self._ranked(source.X[:, position]) for position in positions}

    @cached_property
    def categories(self) -> list[Category]:
        """The labels, and then the numeric columns of few values, on the source's rows."""
        source, names = self._source, self._source.table.columns.names
        few = [position for position, (values, _) in self.levels.items() if len(values) <= _FEW_VALUES]
        labels = [each._replace(codes=each.codes[source.rows]) for each in source.table.categories]
        return labels + [Category.of(names[position], source.X[:, position]) for position in few]

    def best(
        self, marked: np.ndarray, unmarked: np.ndarray, barred: Collection[str], others: Iterable[Sum] = ()
    ) -> Split | None:
        """The condition that is most nearly true on the `marked` rows and false on the `unmarked` ones.

        It is on a column that is not `barred`, or on one of the `others`, which are expressions.
        """
        names = self._source.table.columns.names
        splits = [
            split
            for category in self.categories
            if category.name not in barred
            for split in _by_levels(category, marked, unmarked)
        ]
        for position, (values, codes) in self.levels.items():
            if names[position] not in barred and len(values) > 2:
                splits += _by_thresholds(bare(position), values, codes, marked, unmarked)
        for argument in others:
            if split := self.interval(argument, marked, unmarked):
                further_columns = (len(variables(argument)) - 1) * np.log(len(names))
                splits.append(split._replace(choices=split.choices + further_columns))
        return min(splits, key=lambda split: split[:2], default=None)

    def interval(self, argument: Sum, marked: np.ndarray, unmarked: np.ndarray) -> Split | None:
        """The best condition on one expression."""
        values = self._ranked(evaluate(argument, self._source.X))
        splits = _by_thresholds(argument, *values, marked, unmarked)
        return min(splits, key=lambda split: split[:2], default=None)

    @staticmethod
    def _ranked(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values, and each row's place among them, or -1."""
        column = without_rounding_error(column)
        values = np.unique(column[~np.isnan(column)])
        return values, np.where(np.isnan(column), -1, np.searchsorted(values, column))


def among(category: Category, codes: Collection[int]) -> Computed:
    """The condition that a row has one of these levels."""
    inside = tuple(level for code, level in enumerate(category.levels) if code in codes)
    outside = tuple(level for level in category.levels if level not in inside)
    return Computed("is", names=(category.name,), levels=inside, other_levels=outside)


def _counts(codes: np.ndarray, size: int, *masks: np.ndarray) -> list[np.ndarray] | None:
    """The rows of each mask at each level. None if the column is missing on most rows of a mask."""
    counts = [np.bincount(codes[mask] + 1, minlength=size + 1) for mask in masks]
    return [each[1:] for each in counts] if all(2 * each[0] < each.sum() for each in counts) else None


def _by_levels(category: Category, marked: np.ndarray, unmarked: np.ndarray) -> Iterator[Split]:
    if counts := _counts(category.codes, len(category.levels), marked, unmarked):
        ones, zeros = counts
        inside = np.flatnonzero(ones > zeros).tolist()
        if 0 < (listed := min(len(inside), len(ones) - len(inside))) <= _LISTED_LEVELS:
            misplaced = np.minimum(ones, zeros).sum() / min(ones.sum(), zeros.sum())
            yield Split(misplaced, listed * np.log(len(ones)), among(category, inside))


def _by_thresholds(
    argument: Sum, values: np.ndarray, codes: np.ndarray, marked: np.ndarray, unmarked: np.ndarray
) -> Iterator[Split]:
    """The best interval for the marked rows, and that for the others, each as a subarray of largest sum."""
    if not (counts := _counts(codes, len(values), marked, unmarked)):
        return
    seen = counts[0] + counts[1] > 0
    ones, zeros, padded = counts[0][seen], counts[1][seen], np.r_[-np.inf, values[seen], np.inf]
    for negated, inside, outside in ((False, ones, zeros), (True, zeros, ones)):
        sums = np.r_[0, np.cumsum(inside - outside)]
        end = int(np.argmax(sums - np.minimum.accumulate(sums)))
        start = int(np.argmin(sums[: end + 1]))
        if start < end and (cuts := (start > 0) + (end < len(ones))):
            low, high = padded[start + (start > 0)], padded[end + (end == len(ones))]
            edges = tuple(map(float, (padded[start], low, high, padded[end + 1])))
            misplaced = (inside.sum() - sums[end] + sums[start]) / min(ones.sum(), zeros.sum())
            condition = Computed("within", (argument,), edges=edges, negated=negated)
            yield Split(misplaced, cuts * np.log(len(ones)), condition)
