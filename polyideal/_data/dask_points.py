"""Points in the blocks of a Dask array or frame. Only what each block reduces to travels."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import dask
import dask.array
import numpy as np

from polyideal._data.columns import Columns
from polyideal._data.points import ArrayPoints, Points, T, chunks, pairwise, require_rows


def _reduce_block(
    function: Callable[[np.ndarray], T], combine: Callable[[T, T], T], rows: int, block: np.ndarray
) -> T | None:
    return pairwise(map(function, chunks(block, rows)), combine)


def _combine_present(combine: Callable[[T, T], T], *parts: T | None) -> T | None:
    return pairwise((part for part in parts if part is not None), combine)


def _map_checked(function: Callable[[np.ndarray], np.ndarray], columns: Columns, block: np.ndarray) -> Any:
    if len(block):
        try:
            _ = ArrayPoints(block, columns).summary
        except ValueError as error:
            raise ValueError(f"In one block of the points: {error}") from None
    return function(block)


class DaskPoints(Points):
    distributed = True

    def __init__(self, array: Any, columns: Columns) -> None:
        self._array = array.rechunk({1: -1}) if array.numblocks[1] > 1 else array
        self._blocks = list(self._array.to_delayed().ravel())
        self.columns = columns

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
        return self._array.map_blocks(
            partial(_map_checked, function, self.columns),
            chunks=(self._array.chunks[0], (width,)),
            meta=np.empty((0, width)),
        )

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
        return np.concatenate(parts, dtype=np.float64)
