"""Points that are visited in chunks of rows, so that memory does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from polyideal._data.columns import Columns

T = TypeVar("T")
_CACHE_VALUES = 2**15  # 256 kB of floats, which a core's own cache holds


def chunk_rows(width: int) -> int:
    """Rows per chunk for `width` values a row: cache-sized, but long enough for BLAS to reach its speed."""
    return max(_CACHE_VALUES // max(width, 1), min(1024, max(1, 2**22 // max(width, 1))))


def chunks(block: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    for start in range(0, len(block), rows):
        yield np.require(block[start : start + rows], np.float64, ["A"])


def pairwise(parts: Iterable[T], combine: Callable[[T, T], T]) -> T | None:
    """Combine neighbours in a balanced tree: rounding and memory grow with the logarithm of their number."""
    stack: list[T] = []
    for count, part in enumerate(parts, 1):
        while count % 2 == 0:
            part, count = combine(stack.pop(), part), count // 2
        stack.append(part)
    while len(stack) > 1:
        last = stack.pop()
        stack.append(combine(stack.pop(), last))
    return stack[0] if stack else None


class Summary(NamedTuple):
    """The number of rows, and each column's range and number of cells that are not NaN."""

    rows: int
    low: np.ndarray
    high: np.ndarray
    present: np.ndarray


_Fault = tuple[int, int, float]  # the row, column and value of a cell that is not allowed
_Scan = tuple[Summary, _Fault | None]


def _scan(allows_missing: bool, chunk: np.ndarray) -> _Scan:
    chunk = np.asfortranarray(chunk)  # NumPy reduces short rows very slowly
    low, high, present = chunk.min(axis=0), chunk.max(axis=0), np.full(chunk.shape[1], len(chunk))
    if np.isnan(low).any():
        low, high = np.fmin.reduce(chunk, initial=np.inf), np.fmax.reduce(chunk, initial=-np.inf)
        present -= np.isnan(chunk).sum(axis=0)
    summary = Summary(len(chunk), low, high, present)
    if low.min() > -np.inf and high.max() < np.inf and (allows_missing or present.min() == len(chunk)):
        return summary, None
    row, column = np.argwhere(np.isinf(chunk) if allows_missing else ~np.isfinite(chunk))[0]
    return summary, (int(row), int(column), float(chunk[row, column]))


def _merge(first: _Scan, second: _Scan) -> _Scan:
    (a, fault), (b, later) = first, second
    summary = Summary(
        a.rows + b.rows, np.minimum(a.low, b.low), np.maximum(a.high, b.high), a.present + b.present
    )
    return summary, fault or (later and (a.rows + later[0], *later[1:]))


class Points:
    """Real points with named columns, in memory or on a Dask cluster."""

    columns: Columns
    distributed = False
    allows_missing = False  # whether a cell may be NaN

    def reduce(
        self,
        function: Callable[[np.ndarray], T],
        combine: Callable[[T, T], T],
        rows: int,
        advance: Callable[[float], None] | None = None,
    ) -> T:
        """Apply `function` to float chunks of at most `rows` rows, and `combine` the results in order.

        `advance` is told each share of the points that is done.
        """
        raise NotImplementedError

    def map(self, function: Callable[[np.ndarray], np.ndarray], width: int) -> Any:
        """Stack `function(block)`, which has `width` columns. The result is lazy where the points are."""
        raise NotImplementedError

    def take(self, rows: Any) -> np.ndarray:
        """The points at ascending row numbers, as floats in memory. Those in memory also take a slice."""
        raise NotImplementedError

    def select(self, positions: Sequence[int]) -> "Points":
        """The same rows in these columns alone."""
        raise NotImplementedError

    def without(self, values: Mapping[int, Sequence[float]]) -> "Points":
        """The same points, with NaN in place of the given values of the columns at these positions."""
        raise NotImplementedError

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns.names

    @cached_property
    def summary(self) -> Summary:
        """The counts and the bounding box. Raises if there are no rows, or if a cell is not allowed."""
        return self._summarize()

    def _summarize(self) -> Summary:
        scan = partial(_scan, self.allows_missing)
        summary, fault = self.reduce(scan, _merge, 4 * chunk_rows(len(self.names)))
        if fault:
            row, column, value = fault
            raise ValueError(
                f"Column {self.names[column]!r} holds {'NaN' if np.isnan(value) else 'an infinite value'} "
                f"in row {row} (counted from 0); drop or fill such rows."
            )
        return summary

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        """At most `count` rows, drawn without replacement and kept in their order."""
        return self.take(self.sample_rows(count, seed))

    def sample_rows(self, count: int, seed: int = 0) -> np.ndarray:
        """The row numbers of `sample`."""
        rows = self.summary.rows
        if rows <= count:
            return np.arange(rows)
        return np.sort(np.random.default_rng(seed).choice(rows, count, replace=False))


class ColumnPoints(Points):
    """One array of any real type for each column, with NaN in missing cells. Only chunks are put together."""

    allows_missing = True

    def __init__(self, arrays: Sequence[np.ndarray] | np.ndarray, columns: Columns) -> None:
        self.arrays, self.columns = arrays, columns

    def __len__(self) -> int:
        return len(self.arrays[0])

    def reduce(
        self,
        function: Callable[[np.ndarray], T],
        combine: Callable[[T, T], T],
        rows: int,
        advance: Callable[[float], None] | None = None,
    ) -> T:
        def parts() -> Iterator[T]:
            for start in range(0, len(self), rows):
                chunk = self.take(slice(start, start + rows))
                yield function(chunk)
                if advance:
                    advance(len(chunk) / len(self))

        return require_rows(pairwise(parts(), combine))

    def map(self, function: Callable[[np.ndarray], np.ndarray], width: int) -> np.ndarray:
        values, rows = np.empty((len(self), width)), 4 * chunk_rows(len(self.arrays))
        for start in range(0, len(self), rows):
            values[start : start + rows] = function(self.take(slice(start, start + rows)))
        return values

    def take(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.array([array[rows] for array in self.arrays], dtype=np.float64).T

    def select(self, positions: Sequence[int]) -> Points:
        return ColumnPoints([self.arrays[position] for position in positions], self.columns.select(positions))

    def without(self, values: Mapping[int, Sequence[float]]) -> Points:
        arrays = [
            np.where(np.isin(array, values[position]), np.nan, array) if position in values else array
            for position, array in enumerate(self.arrays)
        ]
        return ColumnPoints(arrays, self.columns)


class ArrayPoints(ColumnPoints):
    """An array of any real type and memory layout, with no missing cell. It is never copied whole."""

    allows_missing = False

    def __init__(self, array: np.ndarray, columns: Columns) -> None:
        super().__init__(array.T, columns)
        self.array = array

    def map(self, function: Callable[[np.ndarray], np.ndarray], width: int) -> np.ndarray:
        return function(self.array)

    def take(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.require(self.array[rows], np.float64, ["A", "E"])


def require_rows(total: T | None) -> T:
    if total is None:
        raise ValueError("There are no points: the table has no rows.")
    return total
