"""A user's table as it is: with text, dates, row numbers and missing cells beside its numbers."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from polyideal._data.cells import (
    EMPTY,
    NUMBERS,
    TEXT,
    holds_a_number,
    kind_of,
    kind_of_type,
    numbers_in,
    warn_of_large_integers,
)
from polyideal._data.columns import Columns, default_names
from polyideal._data.frames import ArrayFrame, Frame, PandasFrame, frame_of
from polyideal._data.inputs import as_array, check_real, is_lazy, with_two_dimensions
from polyideal._data.points import ColumnPoints, Points, check_block, chunk_rows

ROW_NUMBERS = "row numbers"
# R, pandas and Arrow give these headings to row labels, which may have gaps where rows were removed.
_LABEL_HEADING = re.compile(r"row[._]?names|Unnamed: 0|\.\.\.1|__index_level_0__", re.IGNORECASE)
# People give these headings to row numbers, but also to real variables.
_NUMBER_HEADING = re.compile(
    r"(row|obs|observation|record|case|serial|sample)?[ ._]*(|id|no|nr|num|#)\.?|index|idx|order",
    re.IGNORECASE,
)

Update = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Table:
    """The numeric columns of a table as points, in which a missing cell is NaN, and what else it holds."""

    points: Points
    _source: Any  # as the user passed it
    _frame: Frame  # the same with two dimensions
    _places: Sequence[int | None]  # where each column of the points stands in the frame
    _others: Mapping[int, tuple[str, str]]  # the name and the kind of each column that holds no numbers

    @property
    def columns(self) -> Columns:
        return self.points.columns

    @property
    def absent(self) -> list[int]:
        """The positions of the columns that `like` has and the table lacks."""
        return [position for position, place in enumerate(self._places) if place is None]

    @property
    def searched(self) -> list[int]:
        """The positions of the points' columns that are neither empty nor row numbers."""
        return [position for position in range(len(self._places)) if position not in self._unsearched]

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that is not searched, by name and in the table's order."""
        entries = dict(self._others)
        for position, reason in self._unsearched.items():
            if (place := self._places[position]) is not None:
                entries[place] = self.points.names[position], reason
        return dict(entries[place] for place in sorted(entries))

    def row_labels(self, positions: np.ndarray) -> Any:
        """The labels that a pandas or Dask frame gives these rows, or else the positions themselves."""
        if not isinstance(self._frame, PandasFrame):
            return positions
        index = self._frame.data.index
        return (index.compute() if self.points.distributed else index)[positions]

    def other(self, name: str) -> np.ndarray:
        """The values of a column that holds no numbers, such as clock times or labels."""
        place = next(place for place, (own, _) in self._others.items() if own == name)
        if self.points.distributed:
            return PandasFrame(self._frame.data.iloc[:, [place]].compute()).values(0)
        return self._frame.values(place)

    def original(self, position: int) -> np.ndarray:
        """A column of the points in memory, before its integers or fractions became floats."""
        place = self._places[position]
        return np.full(self.points.summary.rows, np.nan) if place is None else self._frame.values(place)

    def updated(self, function: Update) -> Any:
        """A copy of the user's table, of the same type, with the numbers that `function` makes of each chunk.

        Columns in which no cell changes are copied as they are. For Dask the result is lazy, and all the
        points' columns become floats.
        """
        data = self._frame.data
        if self.points.distributed:
            from polyideal._data.dask_points import map_tables

            block = partial(_updated_block, function, self._places, self.columns)
            data = map_tables(block, data, [place for place in self._places if place is not None])
        else:
            data = _updated(function, self._frame, self._places, self.points)
        if _is_one_column(self._source):
            data = data[:, 0] if isinstance(self._frame, ArrayFrame) else data[data.columns[0]]
            if isinstance(self._frame, PandasFrame):
                data.name = self._source.name
        return data.tolist() if isinstance(self._source, list | tuple) else data

    @cached_property
    def _unsearched(self) -> dict[int, str]:
        reasons = dict.fromkeys(np.flatnonzero(self.points.summary.present == 0).tolist(), EMPTY)
        for position, heading in enumerate(self.columns.labels or self.columns.names):
            others = len(self._places) - len(reasons) - 1
            if position in reasons or not others:
                continue
            # Beside a single other column, a count can only be meant as a variable.
            counts = _NUMBER_HEADING.fullmatch(heading) and position in self._consecutive and others > 1
            if counts or (_LABEL_HEADING.fullmatch(heading) and self._is_whole(position)):
                reasons[position] = ROW_NUMBERS
        return reasons

    @cached_property
    def _consecutive(self) -> list[int]:
        rows, low, high, present = self.points.summary
        spans = np.flatnonzero((present == rows) & (high == low + (rows - 1)) & (rows > 2)).tolist()
        return [
            position
            for position in spans
            if self._is_whole(position) and self._has_moments_of_a_count(position)
        ]

    def _is_whole(self, position: int) -> bool:
        return not self._total(position, lambda values: values % 1 > 0)

    def _has_moments_of_a_count(self, position: int) -> bool:
        """Compare sums of the first three powers, which needs no memory of the values that were seen."""
        rows, low = self.points.summary.rows, self.points.summary.low[position]
        first = rows * (rows - 1) / 2
        expected = [first, first * (2 * rows - 1) / 3, first**2]
        sums = self._total(position, lambda values: (values - low) ** [1, 2, 3])
        return np.allclose(sums, expected, rtol=1e-12, atol=0)

    def _total(self, position: int, function: Update) -> np.ndarray:
        column = self.points.select([position])
        return column.reduce(lambda chunk: function(chunk).sum(axis=0), np.add, chunk_rows(1))


def read_table(
    X: Any,
    names: Iterable[object] | None = None,
    *,
    like: Columns | None = None,
    warn_of_rounding: bool = True,
) -> Table:
    """Read an array, a nested list, or a pandas, Polars, Arrow or Dask table.

    `names` has one name for each column, or one for each numeric column. `like` gives the columns of a
    fitted result. The points then have exactly those columns, and one that `X` lacks is all NaN.
    A caller that reads large integers exactly can turn off the warning that floats round them.
    """
    frame, lazy = _as_frame(X), is_lazy(X)
    width = frame.data.shape[1]
    if not width:
        raise ValueError("There are no points: the table has no columns.")
    labels = frame.labels and [
        label if label.strip() else f"Unnamed: {i}" for i, label in enumerate(frame.labels)
    ]
    kinds = _lazy_kinds(frame) if lazy else [kind_of(frame.values(place)) for place in range(width)]
    numeric = [place for place, kind in enumerate(kinds) if kind == NUMBERS]
    headings = labels or list(default_names(width))
    places: Sequence[int | None] = numeric
    if like is None:
        names = names if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
        if isinstance(names, list) and len(names) == width:
            headings, names = list(map(str, names)), None
        if not numeric:
            raise ValueError(f"No column holds numbers: {_describe(headings, kinds, range(width))}.")
        chosen = [headings[place] for place in numeric] if names is None else names
        columns = Columns.of(len(numeric), chosen, labels and [labels[place] for place in numeric])
    else:
        places, columns = _match(like, width, labels, numeric), like
        for place in (
            place for place in places if place is not None and kinds[place] not in (NUMBERS, EMPTY)
        ):
            if lazy or kinds[place] != TEXT or not holds_a_number(frame.values(place)):
                raise TypeError(f"The column {_describe(headings, kinds, [place])}, not real numbers.")
    others = {place: (headings[place], kinds[place]) for place in set(range(width)) - {*numeric, *places}}
    if lazy:
        from polyideal._data.dask_points import DaskPoints, map_to_floats

        array = map_to_floats(partial(_block_values, places, columns), frame.data, len(places))
        points: Points = DaskPoints(array, columns, allows_missing=True)
    else:
        points = _points(frame, places, columns)
        _ = points.summary
        for own, name in zip(places, columns.names, strict=True):
            if warn_of_rounding and own is not None:
                warn_of_large_integers(frame.values(own), name)
    return Table(points, X, frame, places, others)


def _is_one_column(X: Any) -> bool:
    return len(X.shape) == 1 if hasattr(X, "shape") else np.ndim(np.asarray(X[:1], dtype=object)) == 1


def _as_frame(X: Any) -> Frame:
    X = with_two_dimensions(X)
    if frame := frame_of(X):
        return frame
    array = with_two_dimensions(X if is_lazy(X) or np.ma.isMaskedArray(X) else as_array(X))
    check_real(array)
    return ArrayFrame(array)


def _lazy_kinds(frame: Frame) -> list[str]:
    """What each column of a Dask collection holds, judged by its type alone. Objects count as text."""
    if isinstance(frame, ArrayFrame):
        return [NUMBERS] * frame.data.shape[1]
    return [kind_of_type(dtype) for dtype in frame.data.dtypes]


def _describe(headings: Sequence[str], kinds: Sequence[str], places: Iterable[int]) -> str:
    states = {place: "is empty" if kinds[place] == EMPTY else f"holds {kinds[place]}" for place in places}
    return ", ".join(f"{headings[place]!r} {state}" for place, state in list(states.items())[:6])


def _match(like: Columns, width: int, labels: list[str] | None, numeric: list[int]) -> Sequence[int | None]:
    """Where each column of `like` stands: by name if the table has one of the names, or else by position."""
    if labels and tuple(labels) != like.labels:
        labels = _respelled(labels, {*like.names, *(like.labels or ())})
        wanted = max(like.labels or like.names, like.names, key=lambda names: len(set(names) & set(labels)))
        if found := [name for name in wanted if name in labels]:
            places = dict(zip(found, Columns(tuple(found)).locate(width, labels), strict=True))
            return [places.get(name) for name in wanted]
    if len(numeric) == len(like.names) < width:
        return [numeric[i] for i in like.locate(len(numeric), labels and [labels[i] for i in numeric])]
    return like.locate(width, labels)


def _respelled(labels: list[str], names: set[str]) -> list[str]:
    """Give a label the spelling of the one absent name from which it differs only in letter case."""
    absent = names.difference(labels)

    def spelling(label: str) -> str:
        alike = [name for name in absent if name.casefold() == label.strip().casefold()]
        return alike[0] if len(alike) == 1 and label not in names else label

    return list(map(spelling, labels))


def _points(frame: Frame, places: Sequence[int | None], columns: Columns) -> ColumnPoints:
    nothing = np.broadcast_to(np.nan, len(frame.data))
    arrays = [
        nothing if place is None else numbers_in(frame.values(place), name)
        for place, name in zip(places, columns.names, strict=True)
    ]
    return ColumnPoints(arrays, columns)


def _updated(function: Update, frame: Frame, places: Sequence[int | None], points: Points) -> Any:
    changed = {}
    for position, values in enumerate(points.map(function, len(places)).T):
        old = points.select([position]).map(np.asarray, 1)[:, 0]
        if (place := places[position]) is not None and not np.array_equal(old, values, equal_nan=True):
            changed[place] = np.ascontiguousarray(values)
    return frame.replaced(changed)


def _block_values(places: Sequence[int | None], columns: Columns, block: Any) -> np.ndarray:
    return _points(_as_frame(block), places, columns).map(np.asarray, len(places))


def _updated_block(function: Update, places: Sequence[int | None], columns: Columns, block: Any) -> Any:
    frame = _as_frame(block)
    points = _points(frame, places, columns)
    check_block(points)
    return _updated(function, frame, places, points)
