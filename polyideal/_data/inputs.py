"""From whatever the user passes as `X` to complete, checked points."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from polyideal._data.cells import NUMBERS, is_real, kind_of, numbers_in, warn_of_large_integers
from polyideal._data.columns import Columns
from polyideal._data.frames import Frame, as_frame, is_lazy
from polyideal._data.points import ArrayPoints, Points

_WAY_OUT = "leave it out or convert it."
_NOISE_RANGE = 1e120


def read_points(X: Any, names: Iterable[object] | None = None, *, like: Columns | None = None) -> Points:
    """Check an array, nested list, data frame or Dask collection. A single sequence is one column.

    `like` gives the columns of a fitted result, which `X` must then have.
    """
    frame = as_frame(X)
    places, columns = match_columns(frame, names, like)
    if is_lazy(frame.data):
        from polyideal._data.dask_points import DaskPoints, map_to_floats

        for place, name in zip(places, columns.names, strict=True):
            if (kind := frame.kind(place)) != NUMBERS:
                raise TypeError(f"Column {name!r} holds {kind}, not real numbers; {_WAY_OUT}")

        def floats(block: Any) -> np.ndarray:
            if hasattr(block, "iloc"):  # Dask turns decimals into text
                return block.iloc[:, places].to_numpy(np.float64, na_value=np.nan)
            return _real_cells(places, columns, block)

        return DaskPoints(map_to_floats(floats, frame.data, len(places)), columns)
    points = ArrayPoints(_real_cells(places, columns, frame.data), columns)
    _ = points.summary
    return points


def read_array(
    X: Any, names: Iterable[object] | None = None, *, like: Columns | None = None
) -> tuple[np.ndarray, Columns]:
    """As `read_points`, for work that needs all the points as one float array."""
    points = read_points(X, names, like=like)
    if not isinstance(points, ArrayPoints):
        raise TypeError(
            "This needs the points in memory; call .compute() on the Dask collection, or on a sample."
        )
    return np.asarray(points.array, dtype=np.float64), points.columns


def check_noise_range(levels: np.ndarray | None, points: Points) -> None:
    """Refuse a level so far from the size of its column that the square of their ratio is no float."""
    if levels is None:
        return
    sizes = np.maximum(-points.summary.low, points.summary.high)
    for name, level, size in zip(points.names, levels.tolist(), sizes.tolist(), strict=True):
        if level > 0 and size > 0 and not 1 / _NOISE_RANGE <= level / size <= _NOISE_RANGE:
            raise ValueError(
                f"noise = {level:g} is out of all proportion to column {name!r}, whose values reach "
                f"{size:.3g}; give it in the column's units, or use 0 for exact values."
            )


def match_columns(
    frame: Frame, names: Iterable[object] | None, like: Columns | None
) -> tuple[list[int], Columns]:
    if like is not None:
        return like.locate(frame.width, frame.labels), like
    return list(range(frame.width)), Columns.of(frame.width, names, frame.labels)


def refuse_masked(data: Any) -> None:
    if np.ma.isMaskedArray(data) and np.ma.is_masked(data):
        raise ValueError("The points have masked values; drop or fill those rows.")


def _real_cells(places: list[int], columns: Columns, data: Any) -> np.ndarray:
    """The columns at `places` of a table in memory. A whole table of NumPy's numbers is not copied."""
    refuse_masked(data)
    types = set(data.dtypes) if hasattr(data, "iloc") else {getattr(data, "dtype", None)}
    whole = places == list(range(data.shape[1]))
    if whole and len(types) == 1 and isinstance(dtype := types.pop(), np.dtype) and dtype.kind in "biuf":
        array = np.asarray(data)
        for name, column in zip(columns.names, array.T, strict=True) if dtype.kind != "f" else ():
            warn_of_large_integers(column, name)
        return array
    return np.array(list(map(_real_column, map(Frame(data).values, places), columns.names)), np.float64).T


def _real_column(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind not in "biufO":
        kind = "complex numbers" if values.dtype.kind == "c" else kind_of(values)
        raise TypeError(f"Column {name!r} holds {kind}, not real numbers; {_WAY_OUT}")
    for row, value in enumerate(values if values.dtype.kind == "O" else ()):
        if not is_real(value):
            what = f"the text {value!r}" if isinstance(value, str) else repr(value)
            where = f"in row {row} (counted from 0)"
            raise TypeError(f"Column {name!r} holds {what} {where}, not a real number; {_WAY_OUT}")
    floats = numbers_in(values, name)
    warn_of_large_integers(values, name)
    return floats
