"""Columns that are computed from a table: functions, parts of dates, conditions, and values of other rows.

A rule is a polynomial law in the table's own columns and in some of these.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any, Self

import numpy as np

from polyideal._algebra.expressions import Product, Sum, evaluate, from_json, renumbered, to_json, variables
from polyideal._data.table import Category, Table
from polyideal._data.times import to_seconds

MINUTES_PER_DAY = 1440
SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
DATE_PARTS = ("year", "quarter", "month", "day", "day_of_week", "day_of_year", "hour", "minute")
SMOOTH = ("log", "log10", "log2", "exp", "sqrt", "formula")
ACROSS_ROWS = ("previous", "total", "mean")

FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "ceil": lambda x: np.ceil(without_rounding_error(x)),
    "floor": lambda x: np.floor(without_rounding_error(x)),
    "min": lambda *parts: reduce(np.minimum, parts),
    "max": lambda *parts: reduce(np.maximum, parts),
    "clip": np.clip,
    "blank": np.nan_to_num,
    "formula": np.asarray,
}
# For each kind, the least numbers of arguments, names and edges.
_NEEDS = {
    **dict.fromkeys((*FUNCTIONS, *ACROSS_ROWS), (1, 0, 0)),
    **dict.fromkeys((*SECONDS, *DATE_PARTS, "is"), (0, 1, 0)),
    "clip": (3, 0, 0),
    "clock": (2, 0, 1),
    "within": (1, 0, 4),
}


class Source:
    """Some rows of a table, from which columns are computed. `X` holds their numbers.

    `whole` has the numbers of all the table's rows. It is None if other rows are out of reach, as on Dask.
    """

    def __init__(self, table: Table, X: np.ndarray, rows: Any, whole: Sequence[np.ndarray] | None) -> None:
        self.table, self.X, self.rows, self.whole = table, X, rows, whole
        self.category, self.seconds = cache(self._category), cache(self._seconds)
        self.groups, self.previous_rows = cache(self._groups), cache(self._previous_rows)

    def has(self, name: str) -> bool:
        names = self.table.columns.names
        return name in self.table.others or (name in names and names.index(name) not in self.table.absent)

    def second_differences(self, position: int, keys: tuple[str, ...]) -> np.ndarray:
        """Of a numeric column, along the rows of the whole table that agree in the keys."""
        import pandas as pd

        assert self.whole is not None
        column, groups = pd.Series(self.whole[position], dtype=float), self.groups(keys)
        return column.groupby(groups).diff().groupby(groups).diff().to_numpy()[self.rows]

    def _category(self, name: str) -> Category:
        table, names = self.table, self.table.columns.names
        return Category.of(
            name,
            table.points.select([names.index(name)]).map(np.asarray, 1)[:, 0]
            if name in names
            else table.other(name),
        )

    def _seconds(self, name: str) -> np.ndarray:
        return to_seconds(self.table.other(name)[self.rows])

    def _groups(self, keys: tuple[str, ...]) -> np.ndarray:
        """A code for each row of the whole table. The rows in which a key is missing make a group."""
        import pandas as pd

        codes = np.zeros(self.table.points.summary.rows, dtype=np.int64)
        for category in map(self.category, keys):
            codes = pd.factorize(codes * (len(category.levels) + 1) + category.codes + 1)[0]
        return codes

    def _previous_rows(self, keys: tuple[str, ...]) -> np.ndarray:
        """For each of the rows, the place in the whole table of the one before it in its group, or -1."""
        codes = self.groups(keys)
        order, previous = np.argsort(codes, kind="stable"), np.full(len(codes), -1)
        previous[order[1:]] = np.where(codes[order[1:]] == codes[order[:-1]], order[:-1], -1)
        return previous[self.rows]


@dataclass(frozen=True)
class Computed:
    """How to compute one column. A cell is NaN where that is not possible.

    | `kind` | Value |
    | --- | --- |
    | one of `FUNCTIONS` | that function of the `arguments`; "blank" is 0 for a missing cell |
    | one of `DATE_PARTS` | that part of the date in `names` |
    | one of `SECONDS` | the time in that unit from the second date of `names`, or 1970, to the first |
    | "clock" | the minutes from the second argument to the first, both as hhmm, and at least `edges[0]` |
    | one of `ACROSS_ROWS` | the argument's previous value, sum or mean, among rows that agree in `names` |
    | "is" | 1 where the column in `names` has one of `levels`, and 0 where it has one of `other_levels` |
    | "within" | 1 between the two inner `edges`, and 0 beyond the outer two; or the reverse if `negated` |
    """

    kind: str
    arguments: tuple[Sum, ...] = ()  # in the numeric columns
    names: tuple[str, ...] = ()  # of columns that are read as labels or dates
    levels: tuple[str, ...] = ()
    other_levels: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()
    negated: bool = False
    is_gate: bool = False  # whether a condition gives NaN in place of 0, so that a law skips those rows

    @classmethod
    def of(cls, kind: str, *positions: int, **details: Any) -> Self:
        """With bare columns as the arguments."""
        return cls(kind, tuple(map(bare, positions)), **details)

    @property
    def positions(self) -> set[int]:
        return {position for argument in self.arguments for position in variables(argument)}

    def columns(self, names: Sequence[str]) -> list[str]:
        """The names of all the columns that it needs, given those of the numeric ones."""
        return [*(names[position] for position in sorted(self.positions)), *self.names]

    @property
    def opposite(self) -> Self:
        """Of a condition."""
        if self.kind == "is":
            return replace(self, levels=self.other_levels, other_levels=self.levels)
        return replace(self, negated=not self.negated)

    def values(self, source: Source) -> np.ndarray:
        needs = self.columns(source.table.columns.names)
        if not all(map(source.has, needs)) or (self.kind in ACROSS_ROWS and source.whole is None):
            return np.full(len(source.X), np.nan)
        with np.errstate(all="ignore"):
            values = np.asarray(self._values(source), dtype=float)
        return np.where(values == 1 if self.is_gate else np.isfinite(values), values, np.nan)

    def _values(self, source: Source) -> np.ndarray:
        kind = self.kind
        if kind in ACROSS_ROWS:
            return self._across_rows(source)
        if kind in SECONDS:
            return reduce(np.subtract, map(source.seconds, self.names)) / SECONDS[kind]
        if kind in DATE_PARTS:
            import pandas as pd

            return getattr(pd.to_datetime(source.seconds(self.names[0]), unit="s"), kind)
        if kind == "is":
            category = source.category(self.names[0])
            known = dict.fromkeys(self.other_levels, 0) | dict.fromkeys(self.levels, 1)
            by_code = np.array([*(known.get(level, np.nan) for level in category.levels), np.nan])
            return by_code[category.codes[source.rows]]
        parts = [evaluate(argument, source.X) + np.zeros(len(source.X)) for argument in self.arguments]
        if kind == "clock":
            least = self.edges[0]
            return (clock_minutes(parts[0]) - clock_minutes(parts[1]) - least) % MINUTES_PER_DAY + least
        if kind == "within":
            (below, low, high, above), x = self.edges, without_rounding_error(parts[0])
            sides = [(low <= x) & (x <= high), (x <= below) | (x >= above)]
            return np.select(sides, [not self.negated, self.negated], np.nan)
        return FUNCTIONS[kind](*parts)

    def _across_rows(self, source: Source) -> np.ndarray:
        assert source.whole is not None
        position = min(self.positions)
        cells = np.asarray(source.whole[position], dtype=float)[:, None]
        column = evaluate(renumbered(self.arguments[0], {position: 0}), cells)
        if self.kind == "previous":
            previous = source.previous_rows(self.names)
            return np.where(previous >= 0, column[previous], np.nan)
        groups = source.groups(self.names)
        counts = np.bincount(groups) if self.kind == "mean" else 1
        return (np.bincount(groups, column) / counts)[groups[source.rows]]

    def to_document(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "arguments": list(map(to_json, self.arguments)),
            "names": self.names,
            "levels": self.levels,
            "other_levels": self.other_levels,
            "edges": [edge if np.isfinite(edge) else None for edge in self.edges],
            "negated": self.negated,
        }

    @classmethod
    def from_document(cls, document: dict[str, Any], columns: int) -> Self:
        edges = (
            (-np.inf if place < 2 else np.inf) if edge is None else float(edge)
            for place, edge in enumerate(document["edges"])
        )
        names, levels, others = (
            tuple(map(str, document[key])) for key in ("names", "levels", "other_levels")
        )
        column = cls(
            document["kind"],
            tuple(from_json(argument, columns) for argument in document["arguments"]),
            names,
            levels,
            others,
            edges=tuple(edges),
            negated=bool(document["negated"]),
        )
        counts = len(column.arguments), len(column.names), len(column.edges)
        if column.kind not in _NEEDS or np.any(np.less(counts, _NEEDS[column.kind])):
            raise ValueError(f"a computed column of the kind {column.kind!r} is unknown or incomplete")
        return column


def bare(position: int) -> Sum:
    return Sum((Product(1, ((position, 1),)),))


def without_rounding_error(values: np.ndarray) -> np.ndarray:
    """To 12 significant digits, so that a value which arithmetic has just missed falls on the right side."""
    with np.errstate(all="ignore"):
        scales = 10.0 ** (11 - np.floor(np.log10(np.abs(values)))).clip(0, 22)
        return np.rint(values * scales) / scales


def clock_minutes(hhmm: np.ndarray) -> np.ndarray:
    """The minutes since midnight. A number such as 1275 is no time, and gives NaN."""
    return np.where(hhmm % 100 < 60, hhmm // 100 * 60 + hhmm % 100, np.nan)
