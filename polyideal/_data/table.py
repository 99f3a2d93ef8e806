"""A user's table as it is: with text, dates, row numbers and missing cells beside its numbers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from polyideal._data.cells import (
    AMBIGUOUS,
    DATES,
    EMPTY,
    NUMBERS,
    OTHER,
    TEXT,
    numbers_in,
    unreadable_rows,
    warn_of_large_integers,
    warn_of_text,
)
from polyideal._data.columns import Columns, default_names
from polyideal._data.frames import Frame, as_frame, is_lazy
from polyideal._data.missing_codes import without_codes
from polyideal._data.points import ColumnPoints, Points

MAX_LEVELS = 50  # of a column of text that sorts the rows into groups
ROW_NUMBERS = "row numbers"
_SAMPLED_ROWS = 10_000  # so many show whether a column counts the rows
# R, pandas and Arrow give these headings to row labels, which may have gaps where rows were removed.
_LABEL_HEADING = re.compile(r"row[._]?names|Unnamed: 0|\.\.\.1|__index_level_0__", re.IGNORECASE)
# People give these headings to row numbers, but also to real variables.
_NUMBER_HEADING = re.compile(
    r"(row|obs|observation|record|case|serial|sample)?[ ._]*(|id|no|nr|num|#)\.?|index|idx|order",
    re.IGNORECASE,
)


class Category(NamedTuple):
    """A column that sorts the rows into groups."""

    name: str
    codes: np.ndarray  # for each row, the position of its level, or -1 if the cell is missing
    levels: tuple[str, ...]

    @classmethod
    def of(cls, name: str, cells: Any) -> "Category":
        """The levels are sorted, so that the order of the rows does not change them."""
        import pandas as pd

        codes, distinct = pd.factorize(np.asarray(cells))
        if distinct.dtype.kind == "M":
            distinct = np.datetime_as_string(distinct, "auto")
        texts = [f"{level:.15g}" if isinstance(level, float) else str(level).strip() for level in distinct]
        levels, merged = np.unique(np.array(texts, dtype=object), return_inverse=True)
        return cls(name, np.append(merged, -1)[codes], tuple(levels))


@dataclass(frozen=True, eq=False)
class Table:
    """The numeric columns of a table as points, in which a missing cell is NaN, and what else it holds."""

    points: Points
    source: Any  # as the user passed it
    _frame: Frame  # the same with two dimensions
    places: Sequence[int | None]  # where each column of the points stands in the frame
    _others: Mapping[int, tuple[str, str]]  # the name and the kind of each column that holds no numbers
    remarks: Sequence[str] = ()  # on the codes for missing that were found

    @property
    def columns(self) -> Columns:
        return self.points.columns

    @property
    def absent(self) -> list[int]:
        """The positions of the columns that `like` has and the table lacks."""
        return [position for position, place in enumerate(self.places) if place is None]

    @property
    def searched(self) -> list[int]:
        """The positions of the points' columns that are neither empty nor row numbers."""
        return [position for position in range(len(self.places)) if position not in self._unsearched]

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that is not searched, by name and in the table's order."""
        entries = dict(self._others)
        for position, reason in self._unsearched.items():
            if (place := self.places[position]) is not None:
                entries[place] = self.points.names[position], reason
        return dict(entries[place] for place in sorted(entries))

    @property
    def others(self) -> list[str]:
        """The names of the columns that are not among the points."""
        return [self._others[place][0] for place in sorted(self._others)]

    def row_labels(self, positions: np.ndarray) -> Any:
        """The labels that a pandas or Dask frame gives these rows, or else the positions themselves."""
        if not hasattr(self._frame.data, "iloc"):
            return positions
        index = self._frame.data.index
        return (index.compute() if self.points.distributed else index)[positions]

    def other(self, name: str) -> np.ndarray:
        """The cells of a column that holds no numbers, such as clock times or labels."""
        return self._frame.values(next(place for place, (own, _) in self._others.items() if own == name))

    @cached_property
    def categories(self) -> list[Category]:
        """The columns of text or dates with 2 to `MAX_LEVELS` values, each in two rows on average."""
        found = [
            Category.of(name, self._frame.values(place))
            for place, (name, kind) in sorted(self._others.items())
            if kind in (TEXT, DATES) and len(set(map(str, self._frame.glance(place)))) <= MAX_LEVELS + 1
        ]
        return [each for each in found if 2 <= len(each.levels) <= min(MAX_LEVELS, len(each.codes) / 2)]

    def unreadable(self, position: int) -> np.ndarray:
        """A mask of the rows in which a column of the points is neither a number nor missing."""
        values = self.original(position)
        mask = np.zeros(len(values), bool)
        if values.dtype.kind == "O":
            mask[unreadable_rows(values, numbers_in(values, self.columns.names[position]))] = True
        return mask

    @cached_property
    def precision(self) -> np.ndarray:
        """For each column of the points, the relative spacing of the floats in which it was stored."""
        types: list[Any] = [
            np.dtype(float) if place is None else self._frame.float_type(place) for place in self.places
        ]
        return np.array([np.finfo(dtype).eps for dtype in types], dtype=float)

    def original(self, position: int) -> np.ndarray:
        """A column of the points in memory, before its integers or fractions became floats."""
        place = self.places[position]
        return np.full(self.points.summary.rows, np.nan) if place is None else self._frame.values(place)

    @cached_property
    def _unsearched(self) -> dict[int, str]:
        rows, low, high, present = self.points.summary
        reasons = dict.fromkeys(np.flatnonzero(present == 0).tolist(), EMPTY)
        for position, heading in enumerate(self.columns.labels or self.columns.names):
            others = len(self.places) - len(reasons) - 1
            if position in reasons or not others:
                continue
            # Beside a single other column, a count can only be meant as a variable.
            labels, counts = _LABEL_HEADING.fullmatch(heading), _NUMBER_HEADING.fullmatch(heading)
            if labels or (counts and others > 1):
                cells = self.points.select([position]).sample(_SAMPLED_ROWS)
                spans = high[position] - low[position] + 1 == present[position] == rows > 2
                consecutive = spans and np.unique(cells).size == cells.size
                if not (cells % 1 > 0).any() and (labels or consecutive):
                    reasons[position] = ROW_NUMBERS
        return reasons


def read_table(
    X: Any,
    names: Iterable[object] | None = None,
    *,
    like: Columns | None = None,
    codes: bool | None = None,
    lenient: bool = False,
    warn_of_rounding: bool = True,
) -> Table:
    """Read an array, a nested list, or a pandas, Polars, Arrow or Dask table.

    `names` has one name for each column, or one for each numeric column. `like` gives the columns of a
    fitted result. The points then have exactly those columns, and one that `X` lacks is all NaN.
    `codes` says whether codes such as -999 are read as missing. By default they are, unless `like` is given.
    `lenient` accepts text in the columns of `like`, without a warning, for a caller that reports it.
    A caller that reads large integers exactly can turn off the warning that floats round them.
    """
    frame = as_frame(X)
    lazy, width = is_lazy(frame.data), frame.width
    labels = frame.labels and [
        label if label.strip() else f"Unnamed: {i}" for i, label in enumerate(frame.labels)
    ]
    found = like and _match_names(like, labels)
    needed = found if found and lazy else range(width)  # a look at text would compute a part of a Dask frame
    kinds = [frame.kind(place) if place in needed else OTHER for place in range(width)]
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
        places, columns = found or _match_positions(like, width, labels, numeric), like
        for place in (
            place for place in places if place is not None and kinds[place] not in (NUMBERS, EMPTY)
        ):
            if kinds[place] not in (TEXT, AMBIGUOUS) or not (
                lenient or np.isfinite(numbers_in(frame.values(place), headings[place])).any()
            ):
                raise TypeError(f"The column {_describe(headings, kinds, [place])}, not real numbers.")
    others = {place: (headings[place], kinds[place]) for place in set(range(width)) - {*numeric, *places}}
    if lazy:
        from polyideal._data.dask_points import DaskPoints, map_to_floats

        array = map_to_floats(partial(_block_values, places, columns, lenient), frame.data, len(places))
        points: Points = DaskPoints(array, columns, allows_missing=True)
    else:
        points = _points(frame, places, columns, lenient)
        _ = points.summary
        for own, name in zip(places, columns.names, strict=True):
            if warn_of_rounding and own is not None:
                warn_of_large_integers(frame.values(own), name)
    points, remarks = without_codes(points) if (like is None if codes is None else codes) else (points, [])
    return Table(points, X, frame, places, others, remarks)


def _describe(headings: Sequence[str], kinds: Sequence[str], places: Iterable[int]) -> str:
    states = {place: "is empty" if kinds[place] == EMPTY else f"holds {kinds[place]}" for place in places}
    return ", ".join(f"{headings[place]!r} {state}" for place, state in list(states.items())[:6])


def _match_names(like: Columns, labels: list[str] | None) -> list[int | None]:
    """Where each column of `like` stands, if the table has one of the names."""
    if not labels:
        return []
    if tuple(labels) == like.labels:
        return list(range(len(labels)))
    labels = _respelled(labels, {*like.names, *(like.labels or ())})
    wanted = max(like.labels or like.names, like.names, key=lambda names: len(set(names) & set(labels)))
    if not (found := [name for name in wanted if name in labels]):
        return []
    places = dict(zip(found, Columns(tuple(found)).locate(len(labels), labels), strict=True))
    return [places.get(name) for name in wanted]


def _match_positions(like: Columns, width: int, labels: list[str] | None, numeric: list[int]) -> list[int]:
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


def _points(frame: Frame, places: Sequence[int | None], columns: Columns, lenient: bool) -> ColumnPoints:
    arrays = []
    for place, name in zip(places, columns.names, strict=True):
        values = np.broadcast_to(np.nan, len(frame.data)) if place is None else frame.values(place)
        arrays.append(numbers_in(values, name))
        if not lenient:
            warn_of_text(values, arrays[-1], name)
    return ColumnPoints(arrays, columns)


def _block_values(places: Sequence[int | None], columns: Columns, lenient: bool, block: Any) -> np.ndarray:
    return _points(as_frame(block), places, columns, lenient).map(np.asarray, len(places))
