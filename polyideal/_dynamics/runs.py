"""Read the user's trajectories as they are, each with its times, controls, derivatives and missing cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.notation import TEXT
from polyideal._data.columns import Columns
from polyideal._data.inputs import is_lazy
from polyideal._data.noise import read_errors
from polyideal._data.table import Table, read_table
from polyideal._data.times import Times, even_times, read_times
from polyideal._data.trajectories import by_trajectory, is_single


@dataclass(frozen=True, eq=False)
class Run:
    """One trajectory. A missing cell is NaN."""

    states: np.ndarray
    controls: np.ndarray  # with no columns if there are none
    derivatives: np.ndarray | None
    t: np.ndarray | None
    noise: np.ndarray  # the deviation that the user gave for each cell of the states, or NaN

    @property
    def complete(self) -> np.ndarray:
        """A mask of the rows without a missing cell."""
        tables = [self.states, self.controls, *([] if self.derivatives is None else [self.derivatives])]
        return ~np.isnan(np.hstack(tables)).any(axis=1)


class Runs(NamedTuple):
    runs: list[Run]
    state_columns: Columns
    control_columns: Columns | None
    in_seconds: bool  # whether the times were dates, clock times or durations
    remarks: list[str]  # on the columns that were left out, and on codes for missing


def read_runs(
    X: Any, t: Any, derivatives: Any, controls: Any, names: Any, *, several: bool, noise: Any = None
) -> Runs:
    """`several` says whether `X` is a list of trajectories. The first of them decides the columns."""
    arguments = by_trajectory(X, t, several, derivatives=derivatives, controls=controls)
    reader, runs = None, []
    for number, (states, times, rates, inputs) in enumerate(arguments):
        try:
            reader = reader or _Reader(states, inputs, names, noise)
            runs.append(reader.read(states, times, rates, inputs))
        except (TypeError, ValueError) as error:
            raise _placed(f"Trajectory {number} (counted from 0)", error) if several else error from None
    if reader is None:
        raise ValueError("There are no trajectories.")
    remarks = [
        f"Left out the column {TEXT.name(name)} ({reason})." for name, reason in reader.left_out.items()
    ]
    remarks += dict.fromkeys(reader.remarks)
    return Runs(runs, reader.state_columns, reader.control_columns, bool(reader.in_seconds), remarks)


class _Reader:
    """Reads runs with the columns of a first one."""

    def __init__(self, X: Any, controls: Any, names: Any, noise: Any) -> None:
        control_names = None
        if controls is not None and isinstance(names, Sequence) and not isinstance(names, str):
            unnamed = _table(X)
            width = len(unnamed.searched) + len(unnamed.left_out)
            names, control_names = names[:width], names[width:] or None
        table = _table(X, names)
        if not table.searched:
            raise ValueError("There are no states: every cell is missing.")
        self._numeric, self._searched, self.left_out = table.columns, table.searched, table.left_out
        self._candidates, self._noise = table.points.select(table.searched).columns, noise
        errors = read_errors(noise, self._candidates, table, target=self._lone_state).error_columns
        self._states = [place for place, name in enumerate(self._candidates.names) if name not in errors]
        self.state_columns = table.points.select([table.searched[place] for place in self._states]).columns
        self.control_columns = None if controls is None else _control_columns(controls, control_names)
        self.in_seconds: bool | None = None
        self.remarks: list[str] = []

    @property
    def _lone_state(self) -> int | None:
        return 0 if len(self._searched) == 1 else None

    def read(self, X: Any, t: Any, derivatives: Any, controls: Any) -> Run:
        table = _table(X, like=self._numeric)
        self.remarks += table.remarks
        cells = _values(table, self._searched)
        given = read_errors(self._noise, self._candidates, table, target=self._lone_state)
        states, noise = cells[:, self._states], given.deviations(cells)[:, self._states]
        inputs, rates = np.empty((len(states), 0)), None
        if self.control_columns:
            inputs = _beside("controls", controls, len(states), self.control_columns, self.remarks)
        if derivatives is not None:
            labels = set(map(str, getattr(derivatives, "column_names", getattr(derivatives, "columns", ()))))
            own = self.state_columns
            by_name = labels >= set(own.names) or labels >= set(own.labels or own.names)
            rates = _beside(
                "derivatives",
                derivatives,
                len(states),
                own if by_name else Columns.of(len(own.names), None),
                self.remarks,
            )
        return Run(states, inputs, rates, None if t is None else self._times(t, len(states)).values, noise)

    def _times(self, t: Any, rows: int) -> Times:
        if isinstance(t, str):
            raise TypeError(
                f"t must be the times or the time step, not the text {t!r}; pass the column itself."
            )
        times = even_times(t, rows) if is_single(t) else read_times(t)
        if len(times.values) != rows:
            raise ValueError(f"t has {len(times.values)} times for the {rows} rows of X.")
        if self.in_seconds not in (None, times.origin is not None):
            raise ValueError("t mixes plain numbers with dates or clock times; give all times in one way.")
        self.in_seconds = times.origin is not None
        return times


def _placed(place: str, error: Exception) -> Exception:
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{place}: {error}")


def _table(X: Any, names: Any = None, like: Columns | None = None) -> Table:
    if is_lazy(X):
        raise TypeError("This needs the points in memory; call .compute() on the Dask collection.")
    return read_table(X, names, like=like, codes=True)


def _values(table: Table, positions: Sequence[int]) -> np.ndarray:
    for position in set(positions) & set(table.absent):
        raise ValueError(f"The column {table.columns.names[position]!r} is missing.")
    return table.points.select(positions).map(np.asarray, len(positions))


def _control_columns(controls: Any, names: Any) -> Columns:
    try:
        table = _table(controls, names)
        for name, reason in table.left_out.items():
            raise TypeError(
                f"The column {name!r} ({reason}) cannot be a control; leave it out or convert it."
            )
    except (TypeError, ValueError) as error:
        raise _placed("In controls", error) from None
    count = len(table.columns.names)
    if names or table.columns != Columns.of(count, None):
        return table.columns
    return Columns.of(count, ["u"] if count == 1 else [f"u{k + 1}" for k in range(count)])


def _beside(name: str, X: Any, rows: int, like: Columns, remarks: list[str]) -> np.ndarray:
    """The values of a table that has one row for each row of the states."""
    try:
        table = _table(X, like=like)
        values = _values(table, range(len(like.names)))
        remarks += table.remarks
    except (TypeError, ValueError) as error:
        raise _placed(f"In {name}", error) from None
    if len(values) != rows:
        raise ValueError(f"{name} has {len(values)} rows for the {rows} rows of X.")
    return values
