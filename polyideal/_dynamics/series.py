"""The user's trajectories laid end to end, with their times, controls, derivatives and missing cells."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from polyideal._algebra.notation import TEXT
from polyideal._data.columns import Columns
from polyideal._data.inputs import is_lazy
from polyideal._data.noise import read_errors
from polyideal._data.table import Table, read_table
from polyideal._data.times import even_times, read_times
from polyideal._data.trajectories import by_trajectory, is_single
from polyideal._dynamics.signals import pieces_of

_ARRAYS = ("piece", "t", "states", "noise", "controls", "derivatives")


@dataclass(frozen=True, eq=False)
class Series:
    """Each array has a row for each sample. A missing cell is NaN, and a missing table has no columns."""

    piece: np.ndarray  # the number of the trajectory, or of its stretch between two long gaps
    t: np.ndarray  # without times, the number of the row in its trajectory
    states: np.ndarray
    noise: np.ndarray  # the deviation that the user gave for each cell of the states, or NaN
    controls: np.ndarray
    derivatives: np.ndarray
    state_columns: Columns
    control_columns: Columns | None
    has_times: bool
    in_seconds: bool  # whether the times were dates, clock times or durations
    remarks: tuple[str, ...]  # what was done to the data; these are no doubts
    least_noise: np.ndarray | float = 0.0  # per state: white noise as harmful as its steps and filled cells

    @cached_property
    def pieces(self) -> list[slice]:
        return pieces_of(self.piece)

    @property
    def complete(self) -> np.ndarray:
        """A mask of the rows without a missing cell."""
        return ~np.isnan(np.hstack([self.states, self.controls, self.derivatives])).any(axis=1)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _ARRAYS})

    def with_remark(self, remark: str, applies: object) -> Self:
        return replace(self, remarks=(*self.remarks, remark)) if applies else self


def read_series(
    X: Any,
    t: Any,
    names: Any,
    several: bool,
    derivatives: Any = None,
    controls: Any = None,
    noise: Any = None,
) -> Series:
    """`several` says whether `X` is a list of trajectories. The first of them decides the columns."""
    names = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else names
    reader, runs = None, []
    for number, run in enumerate(by_trajectory(X, t, several, derivatives=derivatives, controls=controls)):
        with _placed(f"Trajectory {number} (counted from 0): " * several):
            reader = reader or _Reader(run[0], run[-1], names, noise)
            runs.append(reader.read(number, *run))
    if reader is None:
        raise ValueError("There are no trajectories.")
    return Series(
        **dict(zip(_ARRAYS, map(np.concatenate, zip(*runs, strict=True)), strict=True)),
        state_columns=reader.states,
        control_columns=reader.controls,
        has_times=t is not None,
        in_seconds=True in reader.in_seconds,
        remarks=tuple(dict.fromkeys(reader.remarks)),
    )


class _Reader:
    """Reads runs with the columns of a first one."""

    def __init__(self, X: Any, controls: Any, names: Any, noise: Any) -> None:
        control_names = None
        if controls is not None and isinstance(names, list):
            unnamed = _table(X)
            width = len(unnamed.searched) + len(unnamed.left_out)
            names, control_names = names[:width], names[width:] or None
        self._first = table = _table(X, names)
        if not table.searched:
            raise ValueError("There are no states: every cell is missing.")
        self._numeric, self._noise = table.points.select(table.searched).columns, noise
        self._target = 0 if len(table.searched) == 1 else None
        errors = read_errors(noise, self._numeric, table, target=self._target).error_columns
        self._states = [place for place, name in enumerate(self._numeric.names) if name not in errors]
        self.states = table.points.select([table.searched[place] for place in self._states]).columns
        self.controls = None if controls is None else _control_columns(controls, control_names)
        self.in_seconds: set[bool] = set()
        self.remarks = [f"Left out the column {TEXT.name(n)} ({why})." for n, why in table.left_out.items()]

    def read(self, number: int, X: Any, t: Any, derivatives: Any, controls: Any) -> tuple[np.ndarray, ...]:
        """The arrays of a `Series`, for one trajectory."""
        table = _table(X, like=self._first.columns)
        cells = self._cells(table, self._first.searched)
        noise = read_errors(self._noise, self._numeric, table, target=self._target).deviations(cells)
        labels = set(map(str, getattr(derivatives, "column_names", getattr(derivatives, "columns", ()))))
        own, rows = self.states, len(cells)
        by_name = labels >= set(own.names) or labels >= set(own.labels or own.names)
        inputs = self._beside("controls", controls, rows, self.controls)
        rates = self._beside(
            "derivatives", derivatives, rows, own if by_name else Columns.of(len(own.names), None)
        )
        states, noise = cells[:, self._states], noise[:, self._states]
        return np.full(rows, number), self._times(t, rows), states, noise, inputs, rates

    def _times(self, t: Any, rows: int) -> np.ndarray:
        if t is None:
            return np.arange(float(rows))
        if isinstance(t, str):
            raise TypeError(f"t must be the times or their step, not the text {t!r}; pass the column itself.")
        times = even_times(t, rows) if is_single(t) else read_times(t)
        if len(times.values) != rows:
            raise ValueError(f"t has {len(times.values)} times for the {rows} rows of X.")
        self.in_seconds.add(times.origin is not None)
        if len(self.in_seconds) > 1:
            raise ValueError("t mixes plain numbers with dates or clock times; give all times in one way.")
        return times.values

    def _beside(self, name: str, X: Any, rows: int, like: Columns | None) -> np.ndarray:
        """The values of a table that has one row for each row of the states."""
        if X is None or like is None:
            return np.empty((rows, 0))
        with _placed(f"In {name}: "):
            values = self._cells(_table(X, like=like), range(len(like.names)))
        if len(values) != rows:
            raise ValueError(f"{name} has {len(values)} rows for the {rows} rows of X.")
        return values

    def _cells(self, table: Table, positions: Sequence[int]) -> np.ndarray:
        self.remarks += table.remarks
        for position in set(positions) & set(table.absent):
            raise ValueError(f"The column {table.columns.names[position]!r} is missing.")
        return table.points.select(positions).map(np.asarray, len(positions))


@contextmanager
def _placed(place: str) -> Iterator[None]:
    """Put the `place` before the message of an error in the input."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{place}{error}") if place else error from None


def _table(X: Any, names: Any = None, like: Columns | None = None) -> Table:
    if is_lazy(X):
        raise TypeError("This needs the points in memory; call .compute() on the Dask collection.")
    return read_table(X, names, like=like, codes=True)


@_placed("In controls: ")
def _control_columns(controls: Any, names: Any) -> Columns:
    table = _table(controls, names)
    for name, reason in table.left_out.items():
        raise TypeError(f"The column {name!r} ({reason}) cannot be a control; leave it out or convert it.")
    count = len(table.columns.names)
    if names or table.columns != Columns.of(count, None):
        return table.columns
    return Columns.of(count, ["u"] if count == 1 else [f"u{k + 1}" for k in range(count)])
