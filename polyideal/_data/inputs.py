"""From whatever the user passes as `X` to complete, checked points."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from polyideal._data.cells import LARGEST_EXACT_INTEGER, NUMBERS, is_real, numbers_in, warn_of_large_integers
from polyideal._data.columns import Columns
from polyideal._data.frames import Frame, frame_of, is_lazy
from polyideal._data.points import ArrayPoints, Points

_KINDS = {"c": "complex numbers", "M": "dates", "m": "time spans", "U": "text", "S": "text", "T": "text"}
_NOISE_RANGE = 1e120


def read_points(X: Any, names: Iterable[object] | None = None, *, like: Columns | None = None) -> Points:
    """Check an array, nested list, data frame or Dask collection. A single sequence is one column.

    `like` gives the columns of a fitted result, which `X` must then have.
    """
    table, labels = as_table(X)
    lazy = is_lazy(table)
    places, columns = match_columns(table.shape[1], labels, names, like)
    if places != list(range(table.shape[1])):
        table = table.iloc[:, places] if hasattr(table, "iloc") else table[:, places]
    if hasattr(table, "iloc"):
        table = _frame_values(table, columns, lazy)
    check_real(table)
    if lazy:
        from polyideal._data.dask_points import DaskPoints, map_to_floats

        return DaskPoints(map_to_floats(as_array, table, len(places)), columns)
    given, table = table, _object_values(table, columns) if table.dtype.kind == "O" else table
    if given.dtype.kind in "iuO":
        for name, column in zip(columns.names, given.T, strict=True):
            warn_of_large_integers(column, name)
    points = ArrayPoints(table, columns)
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


def as_table(X: Any, dtype: type | None = None) -> tuple[Any, list[str] | None]:
    """A two-dimensional array or pandas frame, with its column labels if it has any but 0, 1, 2, ..."""
    X = with_two_dimensions(X)
    frame = frame_of(X)
    if frame is None:
        return with_two_dimensions(X if is_lazy(X) else as_array(X, dtype)), None
    if not hasattr(X, "iloc"):
        import pandas as pd

        X = pd.DataFrame({place: frame.values(place) for place in range(X.shape[1])}, copy=False)
    return X, frame.labels


def with_two_dimensions(X: Any) -> Any:
    """Turn a series or a flat array into a table of one column. Lists and frames are returned as they are."""
    if hasattr(X, "data_vars"):  # an xarray Dataset, whose variables are the columns
        return X.to_dataframe().reset_index().drop(columns=[name for name in X.dims if name not in X.coords])
    if hasattr(X, "dims") and hasattr(X, "to_pandas"):
        X = X.to_pandas() if X.ndim in (1, 2) else X.to_numpy()
    if hasattr(type(X), "to_frame") and getattr(X, "ndim", 1) == 1:
        return X.to_frame()
    if not isinstance(X, np.ndarray) and (hasattr(X, "iloc") or not is_lazy(X)):
        return X
    shape: tuple[int, ...] = X.shape
    if len(shape) not in (1, 2):
        raise ValueError(f"The points must be a table with one point per row, not of shape {shape}.")
    if len(shape) == 2 and np.isnan(shape[1]):
        raise ValueError("The Dask array's number of columns is unknown; call .compute_chunk_sizes() on it.")
    return X[:, None] if len(shape) == 1 else X


def check_real(array: Any) -> None:
    """Refuse an array whose type cannot hold real numbers."""
    if array.dtype.kind not in ("biuf" if is_lazy(array) else "biufO"):
        raise TypeError(f"The points must be real numbers, not {_KINDS.get(array.dtype.kind, array.dtype)}.")


def match_columns(
    count: int, labels: list[str] | None, names: Iterable[object] | None, like: Columns | None
) -> tuple[list[int], Columns]:
    if not count:
        raise ValueError("There are no points: the table has no columns.")
    if like is not None:
        return like.locate(count, labels), like
    return list(range(count)), Columns.of(count, names, labels)


def as_array(X: Any, dtype: type | None = None) -> np.ndarray:
    if sparse.issparse(X):
        raise TypeError("Sparse matrices are not supported; convert the points with .toarray().")
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise ValueError("The points have masked values; drop or fill those rows.")
    try:
        array = np.asarray(X, dtype=dtype)
    except ValueError:
        raise ValueError(
            "The rows differ in length; every point needs the same number of coordinates."
        ) from None
    if array.ndim == 0:
        raise TypeError(
            f"The points must be an array, a nested list or a data frame, not a {type(X).__name__}."
        )
    # NumPy turns every number of a list into text if one cell is text, which would hide that cell. It also
    # rounds large integers if they stand beside a float.
    rounded = (
        isinstance(X, list | tuple)
        and array.dtype.kind == "f"
        and (abs(array) >= LARGEST_EXACT_INTEGER).any()
    )
    return np.asarray(X, dtype=object) if array.dtype.kind == "U" or rounded else array


def _frame_values(frame: Any, columns: Columns, lazy: bool) -> Any:
    kinds = [dtype.kind for dtype in frame.dtypes]
    for place, (name, dtype) in enumerate(zip(columns.names, frame.dtypes, strict=True)):
        if dtype.kind not in "biufO" or (lazy and dtype.kind == "O" and Frame(frame).kind(place) != NUMBERS):
            what = _KINDS.get(dtype.kind, "text")
            raise TypeError(f"Column {name!r} holds {what}, not real numbers; leave it out or convert it.")
    if lazy:
        return frame.map_partitions(_floats, meta=np.empty((0, len(kinds))))
    if "O" in kinds:
        return frame.to_numpy(dtype=object, na_value=np.nan)
    for place, name in enumerate(columns.names):
        if kinds[place] in "iu":
            warn_of_large_integers(frame.iloc[:, place].dropna().to_numpy(), name)
    plain = len(set(frame.dtypes)) == 1 and isinstance(frame.dtypes.iloc[0], np.dtype)
    return frame.to_numpy() if plain and kinds[0] == "f" else _floats(frame)


def _floats(frame: Any) -> np.ndarray:
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _object_values(table: np.ndarray, columns: Columns) -> np.ndarray:
    for (row, column), value in np.ndenumerate(table):
        if not is_real(value):
            what = f"the text {value!r}" if isinstance(value, str) else repr(value)
            raise TypeError(
                f"Column {columns.names[column]!r} holds {what} in row {row} (counted from 0), "
                "not a real number; leave it out or convert it."
            )
    return np.column_stack(
        [numbers_in(column, name) for name, column in zip(columns.names, table.T, strict=True)]
    )
