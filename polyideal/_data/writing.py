"""Write numbers into some cells of a copy of a user's table. Every other cell keeps its value and type."""

import warnings
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from narwhals import dependencies

from polyideal._algebra.printing import count_of


class Change(NamedTuple):
    """New numbers for some cells of one column."""

    rows: np.ndarray
    values: np.ndarray
    name: str  # of the column, for messages
    may_become_floats: bool  # if it holds integers, and one of the values is a fraction


def with_changes(X: Any, changes: Mapping[int, Change]) -> Any:
    """A copy of a table in memory, with the changes to the columns at these places.

    A cell whose column cannot hold the new number stays as it was, with a warning.
    """
    if dependencies.is_pandas_series(X):
        return _changed_pandas(X, changes[0]) if changes else X.copy()
    if dependencies.is_pandas_dataframe(X):
        X = X.copy()
        for place, change in changes.items():
            X.isetitem(place, _changed_pandas(X.iloc[:, place], change))
        return X
    if dependencies.is_polars_series(X):
        return _changed_series(X, changes[0]) if changes else X.clone()
    if dependencies.is_polars_dataframe(X):
        return X.with_columns(
            _changed_series(X.to_series(place), change) for place, change in changes.items()
        )
    if (pyarrow := dependencies.get_pyarrow()) and isinstance(X, pyarrow.Table | pyarrow.RecordBatch):
        for place, change in changes.items():
            column = _changed_series(pyarrow.chunked_array(X.column(place)), change).combine_chunks()
            X = X.set_column(place, X.schema.field(place).with_type(column.type), column)
        return X
    if hasattr(X, "data_vars"):
        raise TypeError("The variables of an xarray Dataset cannot be written to; pass its .to_dataframe().")
    if hasattr(X, "dims"):  # an xarray keeps its coordinates
        return X.copy(data=_changed_array(np.array(X), changes))
    if isinstance(X, list | tuple):
        return _changed_array(np.array(X, dtype=object), changes).tolist()
    return _changed_array(np.array(X, subok=True), changes)


def map_blocks(function: Callable[..., Any], X: Any, floats: Collection[int], *arguments: Any) -> Any:
    """A lazy table of the same shape, from `function(block, *arguments)` of each block of a Dask collection.

    Dask needs the types before it has seen a cell, so integers in the columns at `floats` become floats.
    """
    if hasattr(X, "map_partitions"):
        if X.ndim == 1:
            X = X.astype(_float_type(X.dtype)) if floats else X
        elif floats:
            X = X.astype({X.columns[place]: _float_type(X.dtypes.iloc[place]) for place in floats})
        return X.map_partitions(function, *arguments, meta=X, enforce_metadata=False)
    X = X.astype(_float_type(X.dtype)) if floats else X
    return (X.rechunk({1: -1}) if X.ndim == 2 else X).map_blocks(function, *arguments, meta=X)


def _float_type(dtype: Any) -> Any:
    """For a NumPy or pandas type of integers, the type of floats that marks missing cells in the same way."""
    if dtype.kind not in "iu":
        return dtype
    if isinstance(dtype, np.dtype):
        return np.dtype(np.float64)
    return "float64[pyarrow]" if hasattr(dtype, "pyarrow_dtype") else "Float64"


def _changed_pandas(column: Any, change: Change) -> Any:
    """pandas is written to directly, since narwhals would infer a new type for a column of objects."""
    if hasattr(column, "sparse"):
        return _changed_pandas(column.sparse.to_dense(), change._replace(may_become_floats=False)).astype(
            column.dtype
        )
    series = nw.from_native(column, series_only=True)
    if _needs_floats(series, change):
        column = column.astype(_float_type(column.dtype))
        series = nw.from_native(column, series_only=True)
    if series.dtype == nw.Unknown and column.isna().all():
        return _changed_pandas(column.astype("float64[pyarrow]"), change)
    column = column.copy()
    rows, cells = _cells(series, change)
    if cells:
        column.array[rows] = cells
    return column


def _changed_series(column: Any, change: Change) -> Any:
    series = nw.from_native(column, series_only=True)
    has_no_type = series.dtype == nw.Unknown and series.null_count() == len(series)
    if has_no_type or _needs_floats(series, change):
        series = series.cast(nw.Float64)
    rows, cells = _cells(series, change)
    return (series.scatter(rows.tolist(), cells) if cells else series).to_native()


def _changed_array(array: np.ndarray, changes: Mapping[int, Change]) -> np.ndarray:
    import pandas as pd

    def series(values: np.ndarray) -> nw.Series:
        return nw.from_native(pd.Series(np.ma.getdata(values), dtype=array.dtype), series_only=True)

    if array.dtype.kind == "U":  # its fixed width would cut a longer number short
        array = array.astype(object)
    if any(_needs_floats(series(array.ravel()), change) for change in changes.values()):
        array = array.astype(np.float64)
    columns = array[:, None] if array.ndim == 1 else array
    for place, change in changes.items():
        rows, cells = _cells(series(columns[:, place]), change)
        columns[rows, place] = cells
    return array


def _needs_floats(column: nw.Series, change: Change) -> bool:
    """Whether a column of integers has to take a fraction, and loses no digit as floats."""
    if not (change.may_become_floats and column.dtype.is_integer() and np.any(change.values % 1)):
        return False
    return all(abs(int(end)) <= 2**53 for end in (column.min(), column.max()))


def _cells(column: nw.Series, change: Change) -> tuple[np.ndarray, list[Any]]:
    """The rows whose new numbers the column can hold, and those numbers as cells of its type."""
    convert = _converter(column)
    cells = [convert(value) for value in change.values.tolist()]
    held = np.array([cell is not None for cell in cells], dtype=bool)
    if not held.all():
        warnings.warn(
            f"Left {count_of(np.sum(~held), 'cell')} of {change.name!r} unchanged: its type {column.dtype} "
            f"cannot hold a value such as {change.values[~held][0]:.15g}. Convert the column to floats.",
            stacklevel=2,
        )
    return change.rows[held], [cell for cell in cells if cell is not None]


def _converter(column: nw.Series) -> Callable[[float], Any]:
    """A function from a number to a cell of the column, or to None if the column cannot hold it."""
    dtype = column.dtype
    if dtype.is_float():
        return float
    if dtype.is_integer():
        signed = dtype.is_signed_integer()
        end = 2 ** (int(str(dtype).rpartition("Int")[2]) - signed)
        return lambda value: int(value) if value.is_integer() and -end * signed <= value < end else None
    if isinstance(dtype, nw.Decimal):
        return lambda value: _decimal(value, dtype.precision, dtype.scale)
    if dtype == nw.Boolean:
        return {0.0: False, 1.0: True}.get
    if getattr(column.to_native(), "dtype", None) is np.dtype(object):
        return _like_neighbours(set(map(type, column.to_native().dropna())))
    return _text if dtype == nw.String else lambda value: None


def _like_neighbours(types: set[type]) -> Callable[[float], Any]:
    """Objects can be of any type, but a float among decimals could not be added to them."""
    if Decimal in types:
        return lambda value: Decimal(_text(value))
    if int in types and float not in types:
        return lambda value: int(value) if value.is_integer() else value
    return _text if types == {str} else float


def _decimal(value: float, precision: int, scale: int) -> Decimal | None:
    number = Decimal(f"{Decimal(repr(value)):.{scale}f}")
    return number if float(number) == value and number.adjusted() < precision - scale else None


def _text(value: float) -> str:
    return np.format_float_positional(value, trim="-")
