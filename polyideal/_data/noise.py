"""The argument `noise`, which has one meaning in every call that takes it."""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._checks import check_number
from polyideal._data.columns import Columns
from polyideal._data.table import Table, read_table

ADDITIVE, RELATIVE, PER_ROW = "additive", "relative", "per row"
_PERCENT = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*%\s*")


class GivenError(NamedTuple):
    kind: str
    size: Any  # a standard deviation, a share of the value, or an array of standard deviations


@dataclass(frozen=True)
class GivenNoise:
    errors: tuple[GivenError | None, ...]  # for each column; None where they are to be estimated
    error_columns: tuple[str, ...] = ()  # the columns that hold the errors of others, and are no variables

    def take(self, rows: np.ndarray) -> Self:
        """The errors of these rows alone."""
        errors = tuple(
            GivenError(PER_ROW, error.size[rows]) if error and error.kind == PER_ROW else error
            for error in self.errors
        )
        return replace(self, errors=errors)

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """The standard deviation of each cell of `values`, and NaN in the columns that have none given."""
        deviations = np.full(values.shape, np.nan)
        for position, error in enumerate(self.errors):
            if error:
                deviations[:, position] = error.size * (
                    abs(values[:, position]) if error.kind == RELATIVE else 1
                )
        return deviations


def read_errors(
    noise: Any, columns: Columns, table: Table | None = None, *, target: int | None = None
) -> GivenNoise:
    """Read `noise` for `columns`: one entry for all of them, a list of entries, or a mapping from some names.

    An entry is None, a standard deviation, a share such as "2%", an array with a standard deviation for each
    row of `table`, or the name of a column of `table` that holds those. An array or a name that stands alone
    belongs to the column at `target`.

    >>> read_errors({"y": "2%"}, Columns(("x", "y"))).errors
    (None, GivenError(kind='relative', size=0.02))
    """
    entries = _entries(noise, columns, table, target)
    errors = tuple(_error(entry, name, table) for entry, name in zip(entries, columns.names, strict=True))
    named = [_position(entry, table.columns) for entry in entries if table and _is_name(entry)]
    return GivenNoise(errors, tuple(table.columns.names[i] for i in dict.fromkeys(named)) if table else ())


def _is_name(entry: Any) -> bool:
    return isinstance(entry, str) and not _PERCENT.fullmatch(entry)


def _position(name: str, columns: Columns) -> int:
    numbers = tuple(map(str, range(len(columns.names))))  # the labels that pandas makes up
    for known in (columns.names, columns.labels or (), numbers):
        if name in known:
            return known.index(name)
    raise ValueError(f"noise names {name!r}, but the columns of numbers are {', '.join(columns.names)}.")


def _entries(noise: Any, columns: Columns, table: Table | None, target: int | None) -> list[Any]:
    """One entry for each column."""
    count = len(columns.names)
    is_sequence = not isinstance(noise, str) and (isinstance(noise, list | tuple) or np.ndim(noise) > 0)
    per_row = is_sequence and table is not None and count != len(noise) == table.points.summary.rows
    if per_row or _is_name(noise):
        if target is None:
            example = f"{{{columns.names[-1]!r}: {'errors' if per_row else repr(noise)}}}"
            raise ValueError(f"noise does not say whose errors these are; write it as {example}.")
        return [noise if position == target else None for position in range(count)]
    if hasattr(noise, "keys"):
        given = {_position(str(name), columns): entry for name, entry in dict(noise).items()}
        return [given.get(position) for position in range(count)]
    if is_sequence and len(noise) != count:
        raise ValueError(
            f"noise has {count_of(len(noise), 'level')} for {count_of(count, 'column')}; "
            "give one number, a flat list with one per column, or a mapping from names."
        )
    return list(noise) if is_sequence else [noise] * count


def _error(entry: Any, name: str, table: Table | None) -> GivenError | None:
    subject = f"The noise of {name!r}"
    if entry is None:
        return None
    if isinstance(entry, str) and (percent := _PERCENT.fullmatch(entry)):
        return GivenError(RELATIVE, check_number(subject, float(percent[1])) / 100)
    if not isinstance(entry, str) and np.ndim(entry) == 0:
        return GivenError(
            ADDITIVE, check_number(subject, entry[()] if isinstance(entry, np.ndarray) else entry)
        )
    if table is None:
        raise ValueError(f'{subject} must be a number, or a share such as "2%".')
    if isinstance(entry, str):
        points = table.points.select([_position(entry, table.columns)])
        if points.names[0] == name:
            raise ValueError(f"The column {name!r} cannot hold its own errors; name another column.")
    else:
        try:
            points = read_table(entry, codes=False).points
        except (TypeError, ValueError) as error:
            raise ValueError(f"{subject} cannot be read. {error}") from None
    rows = np.arange(table.points.summary.rows)
    if (points.summary.rows, len(points.names)) != (len(rows), 1):
        raise ValueError(f"{subject} must have one number for each of the {len(rows):,} rows.")
    sizes, needed = points.take(rows)[:, 0], np.ones(len(rows), bool)
    if name in table.columns.names:  # a missing value needs no error
        needed = ~np.isnan(table.points.select([table.columns.names.index(name)]).take(rows)[:, 0])
    for row in np.flatnonzero(needed & ~(sizes >= 0))[:1]:
        raise ValueError(
            f"{subject} is {'missing' if np.isnan(sizes[row]) else f'{sizes[row]:g}'} in row {row} (counted "
            "from 0); errors must be finite and at least 0, so mend or drop that row."
        )
    return GivenError(PER_ROW, sizes)
