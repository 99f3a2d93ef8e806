"""A table as records in time, one for each group. Rows may come in any order, and may share a time."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from polyideal._data.columns import default_names
from polyideal._data.groups import Groups
from polyideal._data.table import Table, read_table
from polyideal._data.times import even_times, to_seconds


class Clock(NamedTuple):
    values: np.ndarray  # for each row; NaN where the time is missing
    column: str | None = None  # that held them
    epoch: float | None = None  # for dates, the values are seconds since this many seconds after 1970


class Record(NamedTuple):
    group: int
    rows: np.ndarray  # of the table, in the order of time
    times: np.ndarray  # distinct and rising
    places: np.ndarray  # of each row's time among them
    controls: np.ndarray  # (times, controls); NaN where a cell is missing


def columns_of(table: Table) -> dict[str, np.ndarray]:
    cells = table.points.take(np.arange(table.points.summary.rows))
    return dict(zip(table.columns.names, np.asarray(cells, dtype=float).T, strict=True))


def read_clock(t: Any, table: Table, codes: np.ndarray, epoch: float | None = None) -> Clock:
    """`t` is a column's name, a time for each row, or the step between the rows of each group in `codes`."""
    column = str(t) if isinstance(t, str) or hasattr(t, "is_Symbol") else None
    if column is not None:
        known = columns_of(table) | {name: table.other(name) for name in table.others}
        if column not in known:
            raise ValueError(f"There is no column {column!r} of times; the table has {', '.join(known)}.")
        t = known[column]
    elif np.ndim(t) == 0:
        order = np.argsort(codes, kind="stable")
        counts = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
        return Clock(even_times(t, len(codes)).values[counts[order.argsort()]])
    if np.shape(t) != codes.shape:
        raise ValueError(f"t must have one time for each of the {len(codes):,} rows, not {np.size(t):,}.")
    return as_clock(t, epoch)._replace(column=column)


def as_clock(t: Any, epoch: float | None = None) -> Clock:
    """Numbers stay as they are. Dates become seconds since `epoch`, or else since the earliest."""
    cells = np.asarray(t)
    if cells.dtype.kind not in "mM":
        try:
            return Clock(np.where(np.isinf(cells := cells.astype(float)), np.nan, cells))
        except (TypeError, ValueError):
            pass
    seconds = to_seconds(cells)
    epoch = float(np.nanmin(seconds)) if epoch is None else epoch
    return Clock(seconds - epoch, None, epoch)


def read_controls(controls: Any, rows: int, names: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """A table or a dict with a row for each time. Unnamed columns get `names`, or else u, or u1, u2, ..."""
    if controls is None:
        return {}
    if isinstance(controls, Mapping):
        return {
            name: column
            for key, cells in controls.items()
            for name, column in read_controls(
                np.full(rows, cells) if np.ndim(cells) == 0 else np.asarray(cells), rows, [str(key)]
            ).items()
        }
    found = columns_of(read_table(controls, codes=False))
    if len(next(iter(found.values()))) != rows:
        raise ValueError(f"controls must have one row for each of the {rows:,} times.")
    if tuple(found) != default_names(len(found)):
        return found
    usual = ["u"] if len(found) == 1 else [f"u{k + 1}" for k in range(len(found))]
    return dict(zip(names if len(names) == len(found) else usual, found.values(), strict=True))


def split_records(times: np.ndarray, groups: Groups, controls: Mapping[str, np.ndarray]) -> list[Record]:
    """A row without a time or a label is left out, and so is a group without rows."""
    rows = np.flatnonzero(~np.isnan(times) & (groups.codes >= 0))
    rows, records = rows[np.lexsort([times[rows], groups.codes[rows]])], []
    for own in np.split(rows, np.flatnonzero(np.diff(groups.codes[rows])) + 1) if len(rows) else ():
        group, (distinct, places) = int(groups.codes[own[0]]), np.unique(times[own], return_inverse=True)
        where = "" if groups.labels == (None,) else f" in group {groups.labels[group]!r}"
        inputs = np.full((len(controls), len(distinct)), np.nan)
        for merged, (name, column) in zip(inputs, controls.items(), strict=True):
            np.fmax.at(merged, places, column[own])
            if np.isnan(merged).all():
                raise ValueError(f"The control {name!r} has no value{where}.")
            for place in places[column[own] < merged[places]][:1]:
                raise ValueError(
                    f"The control {name!r} has two values at t = {distinct[place]:g}{where}; "
                    "tell separate runs apart with by=."
                )
        records.append(Record(group, own, distinct, places, inputs.T))
    return records
