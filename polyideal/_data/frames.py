"""One way to read the columns of arrays and of data frames. Narwhals loads when the first frame is passed."""

from typing import Any

import numpy as np

from polyideal._data.cells import DATES, LARGEST_EXACT_INTEGER, NUMBERS, TEXT, kind_of, mostly_words

_GLANCED_ROWS = 1000  # so many cells, evenly spaced, show that a column holds words or has many values


def is_lazy(X: Any) -> bool:
    """Whether `X` is a Dask collection. An xarray has the method in memory too."""
    return hasattr(X, "__dask_graph__") and X.__dask_graph__() is not None


def as_frame(X: Any) -> "Frame":
    """The frame for a pandas, Polars, Arrow or Dask table, an array or a nested list."""
    X = _with_two_dimensions(X)
    if hasattr(X, "iloc"):
        numbered = list(X.columns) == list(range(X.shape[1]))  # as pandas labels a bare array
        return Frame(X, None if numbered else [str(label) for label in X.columns])
    if hasattr(type(X), "collect"):
        raise TypeError("A LazyFrame holds no data yet; call .collect() on it.")
    if (names := getattr(X, "column_names", getattr(X, "columns", None))) is not None:
        return Frame(X, list(names))
    array = X if is_lazy(X) or np.ma.isMaskedArray(X) else _with_two_dimensions(_as_array(X))
    if array.dtype.kind not in ("biuf" if is_lazy(array) else "biufO"):
        raise TypeError(f"The points must be real numbers, not {array.dtype}.")
    return Frame(array)


def _with_two_dimensions(X: Any) -> Any:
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


def _as_array(X: Any) -> np.ndarray:
    if hasattr(X, "toarray"):
        raise TypeError("Sparse matrices are not supported; convert the points with .toarray().")
    try:
        array = np.asarray(X)
    except ValueError:
        raise ValueError("The rows differ in length; every point needs as many coordinates.") from None
    if array.ndim == 0:
        raise TypeError(f"The points must be an array, a list or a data frame, not a {type(X).__name__}.")
    # NumPy turns every number of a list into text if one cell is text, which would hide that cell. It also
    # rounds large integers if they stand beside a float.
    floats = isinstance(X, list | tuple) and array.dtype.kind == "f"
    rounded = floats and (abs(array) >= LARGEST_EXACT_INTEGER).any()
    return np.asarray(X, dtype=object) if array.dtype.kind in "UT" or rounded else array


class Frame:
    """A user's table: a data frame, or a two-dimensional array, which may be masked or hold objects."""

    def __init__(self, data: Any, labels: list[str] | None = None) -> None:
        self.data, self.labels, self.width = data, labels, data.shape[1]
        if not self.width:
            raise ValueError("There are no points: the table has no columns.")

    def kind(self, place: int) -> str:
        """What a column holds. Only text and objects are looked at, and on Dask only in one partition."""
        if not hasattr(self.data, "columns"):
            return NUMBERS if is_lazy(self.data) else kind_of(self.values(place))
        if is_lazy(self.data):
            import pandas as pd

            empty = pd.Series(dtype=self.data.dtypes.iloc[place])
            return _kind_of_type(_series(empty).dtype) or kind_of(self.glance(place))
        if kind := _kind_of_type(self._column(place).dtype):
            return kind
        return TEXT if mostly_words(self.glance(place)) else kind_of(self.values(place))

    def float_type(self, place: int) -> np.dtype:
        """The type of a column of floats that are narrower than Python's, or else float64."""
        if hasattr(self.data, "iloc"):
            name = str(self.data.dtypes.iloc[place])
        else:
            name = str(self._column(place).dtype if hasattr(self.data, "columns") else self.data.dtype)
        narrow = {"float16": np.float16, "halffloat": np.float16, "float32": np.float32, "float": np.float32}
        return np.dtype(narrow.get(name.lower().removesuffix("[pyarrow]"), np.float64))

    def glance(self, place: int) -> np.ndarray:
        """Some of a column's cells, at a cost that does not grow with the rows."""
        if is_lazy(self.data):
            parts = (part.compute().dropna() for part in self.data.iloc[:, [place]].partitions)
            start = next(filter(len, parts), None)
            return np.empty(0, object) if start is None else Frame(start).glance(0)
        rows = np.arange(0, len(self.data), len(self.data) // _GLANCED_ROWS + 1)
        return (
            _to_numpy(self._column(place)[rows]) if hasattr(self.data, "columns") else self.data[rows, place]
        )

    def values(self, place: int) -> np.ndarray:
        """One column, as a view where the library allows it. A missing cell is NaN, NaT, None or masked."""
        if not hasattr(self.data, "columns"):
            return self.data[:, place]
        if is_lazy(self.data):
            return Frame(self.data.iloc[:, [place]].compute()).values(0)
        return _to_numpy(self._column(place))

    def _column(self, place: int) -> Any:
        """Columns are taken one at a time, since Narwhals refuses a frame in which a name repeats."""
        if hasattr(self.data, "iloc"):
            return _series(self.data.iloc[:, place])
        if hasattr(self.data, "column_names"):
            import pyarrow

            column = pyarrow.chunked_array(self.data.column(place))
            dtype = column.type.value_type if pyarrow.types.is_dictionary(column.type) else column.type
            # Arrow cannot take rows from its views of strings.
            return _series(column.cast(pyarrow.large_string() if str(dtype) == "string_view" else dtype))
        return _series(self.data[self.data.columns[place]])


def _series(column: Any) -> Any:
    import narwhals

    return narwhals.from_native(column, series_only=True)


def _kind_of_type(dtype: Any) -> str | None:
    import narwhals

    if dtype.is_numeric() or dtype == narwhals.Boolean:
        return NUMBERS
    return DATES if dtype.is_temporal() else None


def _to_numpy(series: Any) -> np.ndarray:
    import narwhals

    native, dtype = series.to_native(), series.dtype
    if dtype in (narwhals.Datetime, narwhals.Duration):
        return series.to_numpy()
    if not hasattr(native, "iloc"):
        plain = _kind_of_type(dtype) == NUMBERS and dtype not in (narwhals.Int128, narwhals.UInt128)
        return series.to_numpy() if plain else np.fromiter(series.to_list(), object, len(series))
    if native.dtype.kind not in "biufc":
        return native.astype(object).to_numpy(na_value=None)
    if isinstance(native.dtype, np.dtype) or not native.hasnans:
        return native.to_numpy()
    return native.to_numpy(np.float32 if dtype == narwhals.Float32 else np.float64, na_value=np.nan)
