"""From the user's table and target to numbers, with the limits checked first."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._data.columns import Columns
from polyideal._data.groups import Groups, read_groups
from polyideal._data.noise import RELATIVE, GivenNoise, read_errors
from polyideal._data.table import Table, read_table

MAX_COLUMNS = 100
MIN_ROWS = 5
MAX_ROWS = 50_000  # that are read; a longer table is sampled


class Inputs(NamedTuple):
    """The rows that have a target, sorted by it so that their order in the table decides no search."""

    X: np.ndarray  # with NaN in missing cells, and in the columns that are left out
    y: np.ndarray
    given: np.ndarray  # the user's deviations of the columns and then of the target; NaN where not given
    positions: np.ndarray  # of the rows in the table
    labels: dict[str, np.ndarray]  # the codes of each column that sorts the rows into groups
    groups: Groups  # those of `by`
    columns: Columns
    target: str
    target_place: int | None  # among the numeric columns of the table, if the target is one of them
    error_column: str | None
    left_out: dict[str, str]  # the reason for each column that is not searched
    notes: list[str]

    def take(self, rows: np.ndarray) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in ("X", "y", "given", "positions")}
        labels = {name: codes[rows] for name, codes in self.labels.items()}
        return self._replace(
            **arrays, labels=labels, groups=self.groups._replace(codes=self.groups.codes[rows])
        )

    def with_labels(self, columns: list[int]) -> Self:
        """With these columns as labels of groups, and not as quantities."""
        names = {self.columns.names[column]: self.X[:, column] for column in columns}
        labels = {name: np.unique(values, return_inverse=True)[1] for name, values in names.items()}
        return self.without(columns, "labels; pass one as by=")._replace(labels=self.labels | labels)

    def without(self, columns: list[int], reason: str) -> Self:
        X = np.where(np.isin(range(self.X.shape[1]), columns), np.nan, self.X) if columns else self.X
        return self._replace(X=X, left_out=self.left_out | {self.columns.names[c]: reason for c in columns})

    def complete(self, columns: list[int]) -> Self:
        """The rows that have a cell in each of these columns."""
        return self.take(~np.isnan(self.X[:, columns]).any(axis=1))


def read_inputs(X: Any, y: Any, names: Iterable[object] | None, noise: Any, by: Any) -> Inputs:
    table = read_table(X, names)
    place = _place_of(y, table) if isinstance(y, str) else None
    others = [position for position in range(len(table.columns.names)) if position != place]
    columns, total = table.columns.select(others), table.points.summary.rows
    targets = table if place is not None else read_table(y)
    target = targets.points if place is None else table.points.select([place])
    if len(target.names) != 1 or target.summary.rows != total:
        raise ValueError(
            f"y must have one number for each of the {total:,} rows, but it has "
            f"{count_of(target.summary.rows, 'row')} of {count_of(len(target.names), 'column')}."
        )
    name = target.names[0] if place is not None or target.names[0] != "x1" else "y"
    while name in columns.names:
        name += "_"
    given = _read_noise(noise, table, columns, name)
    groups = read_groups(by, table)
    if place is not None and groups.column == y:
        raise ValueError(f"{y!r} is the target, so it cannot hold the labels of the groups too.")
    left_out = {other: why for other, why in table.left_out.items() if other not in (name, groups.column)}
    skipped, headings = {*given.error_columns, groups.column}, table.columns.labels or table.columns.names
    searched = [
        c for c in table.searched if c != place and not {table.columns.names[c], headings[c]} & skipped
    ]
    if not searched:
        raise ValueError("The table has no column of numbers from which to compute the target.")
    if len(searched) > MAX_COLUMNS:
        raise ValueError(
            f"find_formula takes at most {MAX_COLUMNS} columns beside the target, not {len(searched):,}; "
            "choose those that may matter."
        )

    rows, notes = table.points.sample_rows(MAX_ROWS), list(dict.fromkeys([*table.remarks, *targets.remarks]))
    if total > MAX_ROWS:
        notes.append(f"A random sample of {MAX_ROWS:,} of the {total:,} rows was used.")
    values = np.where(np.isin(others, searched), table.points.select(others).take(rows), np.nan)
    cells = np.column_stack([values, target.take(rows)])
    labels = {category.name: category.codes[rows] for category in table.categories}
    groups = groups._replace(codes=groups.codes[rows])
    if by is not None:
        labels[groups.column or "group"] = groups.codes
    if unlabelled := int(np.sum(groups.codes < 0)):
        notes.append(f"Left out for want of a label: {count_of(unlabelled, 'row')}.")
    present = np.flatnonzero(~np.isnan(cells[:, -1]) & (groups.codes >= 0))
    require_rows(len(present), "a value of the target")
    # A table that is sorted by its target alone has no order in time, in which errors could drift.
    steps = np.diff(cells[present], axis=0)
    *others_rise, rises = (np.all(steps >= 0, axis=0) != np.all(steps <= 0, axis=0)).tolist()
    positions = np.random.default_rng(0).permutation(rows) if rises and not any(others_rise) else rows
    error_column = given.error_columns[-1] if given.error_columns else None
    deviations = given.take(rows).deviations(cells)
    if 0 < len(exact := present[~np.nan_to_num(deviations[present]).any(axis=1)]) < len(present):
        if not (given.errors[-1] and given.errors[-1].kind == RELATIVE):
            raise ValueError(
                f"noise is 0 in row {rows[exact[0]]} (counted from 0); give a level above 0, or drop it."
            )
        # A share of a measured 0 would be no error at all.
        deviations[exact, -1] = np.min(deviations[np.setdiff1d(present, exact), -1]) / 2
    inputs = Inputs(
        values,
        cells[:, -1],
        deviations,
        positions,
        labels,
        groups,
        columns,
        name,
        place,
        error_column,
        left_out,
        notes,
    )
    return inputs.take(present[np.lexsort(cells[present].T)])


def _read_noise(noise: Any, table: Table, columns: Columns, target: str) -> GivenNoise:
    """For the columns and then the target. One entry that stands alone is the target's."""
    is_single = noise is not None and not hasattr(noise, "keys") and np.ndim(noise) == 0
    names = Columns((*columns.names, target), columns.labels and (*columns.labels, target))
    given = read_errors({target: noise} if is_single else noise, names, table, target=len(columns.names))
    if given.errors[-1] is None and any(error and np.any(error.size) for error in given.errors):
        raise ValueError(f"noise gives errors of the columns, so it must give those of {target!r} too.")
    return given


def require_rows(count: int, what: str) -> None:
    if count < MIN_ROWS:
        raise ValueError(f"A formula needs at least {MIN_ROWS} rows with {what}, but there are only {count}.")


def _place_of(name: str, table: Table) -> int:
    for known in (table.columns.names, table.columns.labels or ()):
        if name in known:
            return known.index(name)
    if name in table.left_out:
        raise TypeError(f"The target {name!r} is not a column of numbers ({table.left_out[name]}).")
    raise ValueError(f"There is no column {name!r}; the table has {', '.join(table.columns.names)}.")
