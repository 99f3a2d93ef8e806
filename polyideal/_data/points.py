"""Points that are visited in chunks of rows, so that memory does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from polyideal._compile import CHUNK, compiled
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
    rows: int
    low: np.ndarray
    high: np.ndarray
    fault: tuple[int, int, float] | None  # row, column and value of the first cell that is not finite


@partial(compiled, signature=(CHUNK,))
def _column_ranges(chunk: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each column's least and greatest value, and whether all values are finite."""
    low, high, finite = np.empty(chunk.shape[1]), np.empty(chunk.shape[1]), True
    for column in range(chunk.shape[1]):
        least, most = np.inf, -np.inf
        for row in range(chunk.shape[0]):
            value = chunk[row, column]
            finite &= abs(value) < np.inf
            least = value if value < least else least
            most = value if value > most else most
        low[column], high[column] = least, most
    return low, high, finite


def _summarize(chunk: np.ndarray) -> Summary:
    low, high, finite = _column_ranges(chunk)
    if finite:
        return Summary(len(chunk), low, high, None)
    row, column = np.argwhere(~np.isfinite(chunk))[0]
    return Summary(len(chunk), low, high, (int(row), int(column), float(chunk[row, column])))


def _merge(a: Summary, b: Summary) -> Summary:
    fault = a.fault or (b.fault and (a.rows + b.fault[0], *b.fault[1:]))
    return Summary(a.rows + b.rows, np.minimum(a.low, b.low), np.maximum(a.high, b.high), fault)


class Points:
    """Real points with named columns, in memory or on a Dask cluster."""

    columns: Columns
    distributed = False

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

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The points at ascending row numbers, as floats in memory."""
        raise NotImplementedError

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns.names

    @cached_property
    def summary(self) -> Summary:
        """The count and the bounding box. Raises unless there are points and all are finite."""
        summary = self.reduce(_summarize, _merge, 4 * chunk_rows(len(self.names)))
        if summary.fault:
            row, column, value = summary.fault
            raise ValueError(
                f"Column {self.names[column]!r} holds {'NaN' if np.isnan(value) else 'an infinite value'} "
                f"in row {row} (counted from 0); drop or fill such rows."
            )
        return summary

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        """At most `count` rows, drawn without replacement and kept in their order."""
        rows = self.summary.rows
        if rows <= count:
            return self.take(np.arange(rows))
        return self.take(np.sort(np.random.default_rng(seed).choice(rows, count, replace=False)))


class ArrayPoints(Points):
    """An array of any real type and memory layout. It is never copied whole."""

    def __init__(self, array: np.ndarray, columns: Columns) -> None:
        self.array, self.columns = array, columns

    def reduce(
        self,
        function: Callable[[np.ndarray], T],
        combine: Callable[[T, T], T],
        rows: int,
        advance: Callable[[float], None] | None = None,
    ) -> T:
        def parts() -> Iterator[T]:
            for chunk in chunks(self.array, rows):
                yield function(chunk)
                if advance:
                    advance(len(chunk) / len(self.array))

        return require_rows(pairwise(parts(), combine))

    def map(self, function: Callable[[np.ndarray], np.ndarray], width: int) -> np.ndarray:
        return function(self.array)

    def take(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.array[rows], dtype=np.float64)


def require_rows(total: T | None) -> T:
    if total is None:
        raise ValueError("There are no points: the table has no rows.")
    return total
