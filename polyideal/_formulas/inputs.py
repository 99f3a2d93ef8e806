"""From the user's table and target to numbers, with the limits checked first."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._data.columns import Columns
from polyideal._data.table import Table, read_table
from polyideal._formulas.columns import MIN_ROWS

MAX_COLUMNS = 100
MAX_ROWS = 50_000  # that are read; a longer table is sampled


class Inputs(NamedTuple):
    X: np.ndarray  # the rows that have a target, with NaN in missing cells and in columns that are left out
    y: np.ndarray
    columns: Columns
    target: str
    target_place: int | None  # among the numeric columns of the table, if the target is one of them
    notes: list[str]


def read_inputs(X: Any, y: Any, names: Iterable[object] | None) -> Inputs:
    table = read_table(X, names)
    place = _place_of(y, table) if isinstance(y, str) else None
    others = [position for position in range(len(table.columns.names)) if position != place]
    searched = [position for position in table.searched if position != place]
    if not searched:
        raise ValueError("The table has no column of numbers from which to compute the target.")
    if len(searched) > MAX_COLUMNS:
        raise ValueError(
            f"find_formula takes at most {MAX_COLUMNS} columns beside the target, not {len(searched):,}; "
            "choose those that may matter."
        )
    total, notes = table.points.summary.rows, list(table.remarks)
    if place is None:
        apart = read_table(y)
        notes += apart.remarks
    target = apart.points if place is None else table.points.select([place])
    if len(target.names) != 1 or target.summary.rows != total:
        raise ValueError(
            f"y must have one number for each of the {total:,} rows, but it has "
            f"{count_of(target.summary.rows, 'row')} of {count_of(len(target.names), 'column')}."
        )
    values, targets = table.points.select(others).sample(MAX_ROWS), target.sample(MAX_ROWS)[:, 0]
    if total > MAX_ROWS:
        notes.append(f"A random sample of {MAX_ROWS:,} of the {total:,} rows was used.")
    values = np.where(np.isin(others, searched), values, np.nan)[~np.isnan(targets)]
    require_rows(len(values), "a value of the target")
    if left_out := {name: why for name, why in table.left_out.items() if place is None or name != y}:
        notes.append("Left out: " + ", ".join(f"{name} ({why})" for name, why in left_out.items()) + ".")
    all_names, labels = table.columns.names, table.columns.labels
    columns = Columns(tuple(all_names[i] for i in others), labels and tuple(labels[i] for i in others))
    name = target.names[0] if place is not None or target.names[0] != "x1" else "y"
    while name in columns.names:
        name += "_"
    return Inputs(values, targets[~np.isnan(targets)], columns, name, place, notes)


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
