"""One way to read and to replace the columns of pandas, Polars and Arrow tables and of arrays.

No library is imported until the user passes one of its tables.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from polyideal._data.cells import numbers_in
from polyideal._data.points import ColumnPoints, check_block


class Frame(Protocol):
    """A user's table in memory."""

    data: Any

    @property
    def labels(self) -> list[str] | None:
        """The columns' headings, if they have any."""

    def values(self, position: int) -> np.ndarray:
        """One column, as a view where the library allows it. A missing cell is NaN, NaT, None or masked."""

    def replaced(self, columns: Mapping[int, np.ndarray]) -> Any:
        """A copy of the table with new floats in these columns, in which NaN stands for a missing cell.

        A column of floats keeps its precision, and a column of integers stays one if it can hold them.
        """


def library_of(X: Any) -> str:
    """The package that defines the type of `X`, such as "polars"."""
    return type(X).__module__.partition(".")[0]


def frame_of(X: Any) -> Frame | None:
    """The frame for a pandas, Polars or Arrow table, and None for anything else."""
    if hasattr(X, "iloc"):
        return PandasFrame(X)
    if library_of(X) == "polars":
        if hasattr(X, "collect"):
            raise TypeError("A Polars LazyFrame holds no data yet; call .collect() on it.")
        return PolarsFrame(X)
    return ArrowFrame(X) if library_of(X) == "pyarrow" and hasattr(X, "column_names") else None


def _are_integers(values: np.ndarray, dtype: Any) -> bool:
    """Whether the integer or boolean type `dtype` holds each of the floats exactly."""
    with np.errstate(invalid="ignore"):
        return np.dtype(dtype).kind in "biu" and np.array_equal(values.astype(dtype), values)


def _keeps_type(values: np.ndarray, dtype: Any) -> bool:
    """Whether a column of the NumPy type `dtype`, which can also mark missing cells, suits the values."""
    return np.dtype(dtype).kind == "f" or _are_integers(values[~np.isnan(values)], dtype)


class PandasFrame:
    def __init__(self, data: Any) -> None:
        self.data = data
        numbered = list(data.columns) == list(range(data.shape[1]))  # as pandas labels a bare array
        self.labels = None if numbered else [str(label) for label in data.columns]

    def values(self, position: int) -> np.ndarray:
        column = self.data.iloc[:, position]
        kind = column.dtype.kind
        if kind in "mM":
            return column.to_numpy(dtype=f"{kind}8[ns]", na_value=np.array("NaT", f"{kind}8[ns]")[()])
        if kind not in "biufc":
            return column.astype(object).to_numpy(na_value=None)
        if isinstance(column.dtype, np.dtype) or not column.hasnans:
            return column.to_numpy()
        return column.to_numpy(dtype=np.float64, na_value=np.nan)

    def replaced(self, columns: Mapping[int, np.ndarray]) -> Any:
        import pandas as pd

        copy = self.data.copy()
        for position, values in columns.items():
            old, new = copy.dtypes.iloc[position], pd.Series(values)
            if hasattr(old, "numpy_dtype"):  # a type with its own mark for missing cells
                new = new.astype("Float64")
                keep = _keeps_type(values, old.numpy_dtype)
            else:
                keep = isinstance(old, np.dtype) and (old.kind in "fO" or _are_integers(values, old))
            copy.isetitem(position, (new.astype(old) if keep else new).array)
        return copy


class PolarsFrame:
    def __init__(self, data: Any) -> None:
        self.data, self.labels = data, list(data.columns)

    def values(self, position: int) -> np.ndarray:
        return self.data.to_series(position).to_numpy()

    def replaced(self, columns: Mapping[int, np.ndarray]) -> Any:
        import polars

        copy = self.data.clone()
        for position, values in columns.items():
            old = copy.to_series(position)
            new = polars.Series(old.name, values, nan_to_null=True)
            keep = old.dtype != polars.Null and _keeps_type(values, old.clear().to_numpy().dtype)
            copy = copy.with_columns(new.cast(old.dtype) if keep else new)
        return copy


class ArrowFrame:
    def __init__(self, data: Any) -> None:
        self.data, self.labels = data, list(data.column_names)

    def values(self, position: int) -> np.ndarray:
        import pyarrow

        column = self.data.column(position)
        if pyarrow.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        return column.to_numpy(zero_copy_only=False)

    def replaced(self, columns: Mapping[int, np.ndarray]) -> Any:
        import pyarrow

        copy = self.data
        for position, values in columns.items():
            old, new = copy.field(position), pyarrow.array(values, from_pandas=True)
            if pyarrow.types.is_primitive(old.type) and old.type != pyarrow.null():
                new = new.cast(old.type) if _keeps_type(values, old.type.to_pandas_dtype()) else new
            copy = copy.set_column(position, old.with_type(new.type), new)
        return copy


class ArrayFrame:
    """A two-dimensional array, which may be masked or hold objects."""

    labels: list[str] | None = None

    def __init__(self, data: np.ndarray) -> None:
        self.data = data

    def values(self, position: int) -> np.ndarray:
        return self.data[:, position]

    def replaced(self, columns: Mapping[int, np.ndarray]) -> np.ndarray:
        old, masked = self.data.dtype, np.ma.isMaskedArray(self.data)
        suits = _keeps_type if masked else _are_integers
        keep = old.kind in "fO" or all(suits(values, old) for values in columns.values())
        copy = self.data.astype(old if keep else np.float64)
        for position, values in columns.items():
            copy[:, position] = np.ma.fix_invalid(values, fill_value=0) if masked else values
        return copy


def updated(table: Any, function: Any) -> Any:
    """A copy of the user's table, with the numbers that `function` makes of each chunk."""
    data, source, places = table._frame.data, table.source, table.places
    if table.points.distributed:
        from polyideal._data.dask_points import map_tables

        columns = table.columns
        used = [place for place in places if place is not None]
        data = map_tables(lambda block: _updated(function, block, places, columns), data, used)
    else:
        data = _updated(function, data, places, table.columns)
    if len(source.shape) == 1 if hasattr(source, "shape") else np.asarray(source[:1], object).ndim == 1:
        data = data[data.columns[0]] if hasattr(data, "columns") else data[:, 0]
        if hasattr(data, "iloc"):
            data.name = source.name
    return data.tolist() if isinstance(source, list | tuple) else data


def _updated(function: Any, data: Any, places: Any, columns: Any) -> Any:
    frame, changed = frame_of(data) or ArrayFrame(data), {}
    nothing = np.full(len(data), np.nan)
    arrays = [nothing if place is None else numbers_in(frame.values(place), "") for place in places]
    points = ColumnPoints(arrays, columns)
    check_block(points)
    for place, old, values in zip(places, arrays, points.map(function, len(places)).T, strict=True):
        if place is not None and not np.array_equal(old.astype(float), values, equal_nan=True):
            changed[place] = np.ascontiguousarray(values)
    return frame.replaced(changed)
