"""A user's table as blocks of rows in memory, so that one piece of code serves frames, files and Dask."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from polyideal._data.columns import Columns
from polyideal._data.points import pairwise, require_rows
from polyideal._data.table import Table, read_table
from polyideal._data.writing import Change, map_blocks, with_changes
from polyideal._evidence.precision import has_single_precision_tail

T = TypeVar("T")
_INSPECTED_ROWS = 256  # for the signs of single precision


def read_leniently(X: Any, like: Columns) -> Table:
    """Read without a warning on text or on large integers, for callers that write neither back."""
    return read_table(X, like=like, lenient=True, warn_of_rounding=False)


def reduce_frames(
    function: Callable[[Table], T], combine: Callable[[T, T], T], frames: Iterable[Any], like: Columns
) -> T:
    """Apply `function` to each of some tables in memory, and `combine` the results in order."""
    parts = (_of_block(function, like, frame) for frame in frames)
    return require_rows(pairwise(parts, partial(_combine_present, combine)))


def reduce_blocks(
    function: Callable[[Table], T], combine: Callable[[T, T], T], finish: Callable[[T], Any], table: Table
) -> Any:
    """The same for the blocks of a table, with `finish` applied to the total. For Dask it is delayed."""
    if not table.points.distributed:
        return finish(function(table))
    import dask

    X = table.source
    blocks = (
        X.rechunk({1: -1}).to_delayed().ravel() if hasattr(X, "rechunk") and X.ndim == 2 else X.to_delayed()
    )
    leaf = dask.delayed(partial(_of_block, function, table.columns))
    node = dask.delayed(partial(_combine_present, combine))
    total = dask.delayed(require_rows)(pairwise(map(leaf, blocks), node))
    return dask.delayed(finish)(total)


def rewrite_blocks(
    function: Callable[..., np.ndarray], table: Table, floats: Collection[int], *arguments: Any
) -> Any:
    """A copy of the user's table with the numbers `function(block, *arguments)`. It is lazy for Dask.

    Only the cells that differ are written. Integers may become floats in the columns at `floats` alone.
    """
    if not table.points.distributed:
        return _rewritten(function, floats, table, arguments)
    places = [place for position, place in enumerate(table.places) if position in floats]
    block = partial(_rewritten_block, function, floats, table.columns)
    return map_blocks(block, table.source, [place for place in places if place is not None], *arguments)


def cells_of(table: Table) -> np.ndarray:
    return table.points.map(np.asarray, len(table.columns.names))


def storage_errors(table: Table) -> np.ndarray:
    """For each column, the relative error from being stored in fewer than 64 bits, now or earlier."""
    was_single = [has_single_precision_tail(column) for column in table.points.sample(_INSPECTED_ROWS).T]
    errors = np.maximum(table.precision, np.finfo(np.float32).eps * np.array(was_single))
    return np.where(errors > np.finfo(float).eps, errors, 0.0)


def _of_block(function: Callable[[Table], T], like: Columns, block: Any) -> T | None:
    return function(read_leniently(block, like)) if len(block) else None


def _combine_present(combine: Callable[[T, T], T], first: T | None, second: T | None) -> T | None:
    return second if first is None else first if second is None else combine(first, second)


def _rewritten_block(
    function: Callable[..., np.ndarray], floats: Collection[int], like: Columns, block: Any, *arguments: Any
) -> Any:
    return _rewritten(function, floats, read_leniently(block, like), arguments) if len(block) else block


def _rewritten(
    function: Callable[..., np.ndarray], floats: Collection[int], table: Table, arguments: tuple
) -> Any:
    new, changes = function(table, *arguments), {}
    differs = (new != cells_of(table)) & ~np.isnan(new)
    for position, place in enumerate(table.places):
        if place is not None and len(rows := np.flatnonzero(differs[:, position])):
            changes[place] = Change(
                rows, new[rows, position], table.columns.names[position], position in floats
            )
    return with_changes(table.source, changes)
