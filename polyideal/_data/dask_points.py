"""Points in the blocks of a Dask array or frame. Only what each block reduces to travels."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import dask
import dask.array
import numpy as np

from polyideal._data.columns import Columns
from polyideal._data.points import (
    ArrayPoints,
    ColumnPoints,
    Points,
    T,
    chunks,
    pairwise,
    require_rows,
)


def _reduce_block(
    function: Callable[[np.ndarray], T], combine: Callable[[T, T], T], rows: int, block: np.ndarray
) -> T | None:
    return pairwise(map(function, chunks(block, rows)), combine)


def _combine_present(combine: Callable[[T, T], T], *parts: T | None) -> T | None:
    return pairwise((part for part in parts if part is not None), combine)


def _map_checked(
    function: Callable[[np.ndarray], np.ndarray],
    columns: Columns,
    allows_missing: bool,
    width: int,
    block: np.ndarray,
) -> np.ndarray:
    points = ColumnPoints(list(block.T), columns) if allows_missing else ArrayPoints(block, columns)
    try:
        if len(block):
            points._summarize()  # Python 3.11 has one lock for `summary`, which the waiting thread may hold
    except ValueError as error:
        raise ValueError(f"In one block of the points: {error}") from None
    return points.map(function, width)


def map_to_floats(function: Callable[[Any], np.ndarray], table: Any, width: int) -> Any:
    """A lazy array of `width` columns, from `function` of each block of rows of a Dask array or frame."""
    meta = np.empty((0, width))
    if hasattr(table, "iloc"):
        return table.map_partitions(function, meta=meta)
    return table.rechunk({1: -1}).map_blocks(function, chunks=(table.chunks[0], (width,)), meta=meta)


class DaskPoints(Points):
    distributed = True

    def __init__(self, array: Any, columns: Columns, *, allows_missing: bool = False) -> None:
        self._array = array
        self._blocks = list(self._array.to_delayed().ravel())
        self.columns, self.allows_missing = columns, allows_missing

    def reduce(
        self,
        function: Callable[[np.ndarray], T],
        combine: Callable[[T, T], T],
        rows: int,
        advance: Callable[[float], None] | None = None,
    ) -> T:
        leaf = dask.delayed(partial(_reduce_block, function, combine, rows), name="reduce-block", pure=False)
        node = dask.delayed(partial(_combine_present, combine), name="combine", pure=False)
        (total,) = dask.compute(pairwise(map(leaf, self._blocks), node))
        if advance:
            advance(1.0)
        return require_rows(total)

    def map(self, function: Callable[[np.ndarray], np.ndarray], width: int) -> Any:
        checked = partial(_map_checked, function, self.columns, self.allows_missing, width)
        return map_to_floats(checked, self._array, width)

    def select(self, positions: Sequence[int]) -> Points:
        array, columns = self._array[:, list(positions)], self.columns.select(positions)
        return DaskPoints(array, columns, allows_missing=self.allows_missing)

    def without(self, values: Mapping[int, Sequence[float]]) -> Points:
        columns, width = self.columns, len(self.names)
        array = self.map(
            lambda chunk: ColumnPoints(list(chunk.T), columns).without(values).map(np.asarray, width), width
        )
        return DaskPoints(array, columns, allows_missing=True)

    @cached_property
    def _starts(self) -> np.ndarray:
        lengths = self._array.chunks[0]
        if np.isnan(lengths).any():
            lengths = dask.compute(*map(dask.delayed(len), self._blocks))
        return np.cumsum([0, *lengths])

    def take(self, rows: np.ndarray) -> np.ndarray:
        shares = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        picks = zip(self._blocks, shares, self._starts[:-1], strict=True)
        parts = dask.compute(*(block[share - start] for block, share, start in picks if len(share)))
        return np.concatenate([np.empty((0, len(self.names))), *parts], dtype=np.float64)
