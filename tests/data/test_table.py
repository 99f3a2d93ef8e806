import datetime
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from polyideal._data.columns import Columns
from polyideal._data.groups import read_groups
from polyideal._data.table import read_table
from polyideal._data.times import to_seconds

NAN = np.nan
CELLS = {
    "rownames": [1, 2, 5, 6],
    "name": ["kim", None, "lee", "max"],
    "mass": [1.5, None, 2.5, 4.0],
    "day": [datetime.datetime(2020, 1, day) for day in (1, 2, 3, 4)],
    "count": [3, 7, None, 1],
    "flag": [True, False, None, True],
    "n": [2, 0, 1, 3],
}
NUMBERS = np.array([[1, 1.5, 3, 1, 2], [2, NAN, 7, 0, 0], [5, 2.5, NAN, NAN, 1], [6, 4, 1, 1, 3]])
NAMES = ("rownames", "mass", "count", "flag", "n")


def make(library, cells=CELLS):
    frame = pd.DataFrame(cells, index=list("abcd"))
    if library in ("pandas", "objects", "nullable"):
        return {"pandas": frame, "objects": frame.astype(object), "nullable": frame.convert_dtypes()}[library]
    if library == "dask":
        return pytest.importorskip("dask.dataframe").from_pandas(frame.convert_dtypes(), npartitions=2)
    if library == "polars":
        return pytest.importorskip("polars").DataFrame(cells)
    arrow = pytest.importorskip("pyarrow")
    if library == "arrow types":
        return frame.convert_dtypes(dtype_backend="pyarrow")
    return arrow.table(cells) if library == "arrow" else arrow.record_batch(cells)


LIBRARIES = ["pandas", "objects", "nullable", "arrow types", "dask", "polars", "arrow", "batch"]


def numbers(table):
    return table.points.sample(100)


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_same_table(library):
    table = read_table(make(library))
    assert table.columns == Columns(NAMES)
    assert_array_equal(numbers(table), NUMBERS)
    assert list(table.left_out.items()) == [("rownames", "row numbers"), ("name", "text"), ("day", "dates")]
    assert table.searched == [1, 2, 3, 4]
    assert_array_equal(table.points.summary.present, [4, 3, 3, 3, 4])
    assert_array_equal(table.points.summary.low, np.nanmin(NUMBERS, axis=0))
    assert_array_equal(table.points.select([4, 1]).take(np.array([1, 3])), [[0, NAN], [3, 4]])
    assert table.other("name").tolist() == CELLS["name"]
    assert list(table.row_labels(np.array([2]))) == [2 if library in ("polars", "arrow", "batch") else "c"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_later_table_is_matched_by_name(library):
    later = make(library, {"n": CELLS["n"], "note": CELLS["name"], "mass": CELLS["mass"], "z": [0] * 4})
    table = read_table(later, like=Columns(("mass", "count", "n")))
    assert table.absent == [1]
    assert_array_equal(numbers(table), np.c_[NUMBERS[:, 1], [NAN] * 4, NUMBERS[:, 4]])


def test_a_later_table_that_does_not_match():
    like = Columns(("mass", "name"))
    with pytest.raises(TypeError, match="'name' holds text"):
        read_table(make("pandas"), like=like)
    with pytest.raises(ValueError, match="'mass' is missing"):
        read_table(pd.DataFrame({"a": [1], "b": [2]}), like=like)
    with pytest.raises(ValueError, match="'mass' is repeated"):
        read_table(pd.DataFrame([[1, 2, 3]], columns=["mass", "mass", "b"]), like=like)
    with pytest.raises(ValueError, match="Expected 2 columns"):
        read_table([[1, 2, 3]], like=like)
    assert_array_equal(
        numbers(read_table(pd.DataFrame({"name": [None], "mass": [1]}), like=like)), [[1, NAN]]
    )


def test_renamed_columns_are_matched_by_either_name():
    frame = pd.DataFrame({"a": [1.0], "note": ["x"], "b": [2.0]})
    for names in (["u", "w", "v"], ["u", "v"]):
        like = read_table(frame, names).columns
        assert like == Columns(("u", "v"), ("a", "b"))
    for later in (frame[["b"]], pd.DataFrame({"v": [2]})):
        assert_array_equal(numbers(read_table(later, like=like)), [[NAN, 2]])


def test_rows_of_objects():
    rows = [[1, "a", Decimal("0.5"), None], [None, "b", True, None]]
    table = read_table(rows)
    assert (table.columns.names, table.left_out) == (("x1", "x3"), {"x2": "text", "x4": "empty"})


@pytest.mark.parametrize("lazy", [False, True])
def test_masked_cells_are_missing(lazy):
    X = np.ma.masked_equal([[1, 2], [-9, 4], [5, -9]], -9)
    table = read_table(pytest.importorskip("dask.array").from_array(X, chunks=(2, 1)) if lazy else X)
    assert_array_equal(numbers(table), [[1, 2], [NAN, 4], [5, NAN]])


@pytest.mark.parametrize(
    ("heading", "values", "reason"),
    [
        ("ID", [3, 1, 2, 4], "row numbers"),
        ("Unnamed: 0", [0, 4, 7, 9], "row numbers"),
        ("", [0, 1, 2, 3], "row numbers"),
        ("Sample No.", [1, 2, 3, 4], "row numbers"),
        ("n", [1, 2, 3, 4], None),
        ("s", [1, 2, 3, 4], None),
        ("index", [1, 1.5, 3.5, 4], None),
        ("index", [1, 1, 4, 4], None),
        ("Unnamed: 0", [0.5, 4, 7, 9], None),
        ("gap", [NAN] * 4, "empty"),
    ],
)
def test_row_numbers_need_a_heading_that_says_so(heading, values, reason):
    table = read_table(pd.DataFrame({heading: values, "a": [1, 5, 2, 2], "b": 0.5}))
    assert len(table.columns.names) == 3
    assert list(table.left_out.values()) == ([reason] if reason else [])


def test_a_count_beside_one_column_is_a_variable():
    table = read_table(pd.DataFrame({"order": [1, 2, 3], "angle": [0.1, 0.2, 0.3]}))
    assert table.searched == [0, 1]


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        ([[1, NAN], [2, np.inf]], "'x2' holds an infinite value in row 1"),
        (pd.DataFrame({"a": ["x"], "b": [None]}), "No column holds numbers: 'a' holds text, 'b' is empty"),
        (np.empty((0, 2)), "no rows"),
        (np.empty((2, 0)), "no columns"),
        ([[1j]], "complex"),
        ([[10**400, None]], "too large"),
        ("table.csv", "not a str"),
    ],
)
def test_bad_tables(X, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        read_table(X)


def test_a_few_typos_are_missing_cells():
    digits = list(map(str, range(20)))
    frame = pd.DataFrame({"typo": [*digits[:19], "n.d."], "code": digits, "size": ["1", "2", "3", "4+"] * 5})
    with pytest.warns(UserWarning, match="'typo' holds text in 1 cell, such as 'n.d.' in row 19"):
        table = read_table(frame)
    assert table.left_out == {"code": "text", "size": "text"}
    assert_array_equal(numbers(table)[:, 0], [*range(19), NAN])
    with pytest.warns(UserWarning, match="'typo' holds text"):
        assert_array_equal(numbers(read_table(frame[18:], like=table.columns)), [[18], [NAN]])


def test_large_integers_stay_available(recwarn):
    X = [[2**53 + 1, 0.5], [1, 2]]
    assert read_table(X, warn_of_rounding=False).original(0).tolist() == [2**53 + 1, 1] and not recwarn
    with pytest.warns(UserWarning, match="past 2"):
        read_table(X)


def test_a_frame_is_not_copied():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((200_000, 20))).add_prefix("c").assign(row=np.arange(200_000), flag=True)
    read_table(frame[:5])
    tracemalloc.start()
    try:
        assert read_table(frame).left_out == {"row": "row numbers"}
        assert tracemalloc.get_traced_memory()[1] < frame.memory_usage().sum() / 5
    finally:
        tracemalloc.stop()


def test_dask_computes_nothing_until_it_is_asked():
    def fail(block):
        raise AssertionError("computed")

    lazy = make("dask")
    lazy = lazy.map_partitions(fail, meta=lazy)
    table = read_table(lazy, like=Columns(("mass", "n")))
    result = table.points.map(np.nan_to_num, 2)
    with pytest.raises(AssertionError, match="computed"):
        result.compute()


@pytest.mark.parametrize("library", LIBRARIES)
def test_categories_and_dates(library):
    cells = {**CELLS, "site": ["b", None, "a", "b"], "at": ["1970-01-02", None, "1970-01-01", "1970-01-03"]}
    table = read_table(make(library, cells))
    ((name, codes, levels),) = table.categories
    assert (name, codes.tolist(), levels) == ("site", [1, -1, 0, 1], ("a", "b"))
    assert read_groups("count", table).labels == (1, 3, 7)
    assert to_seconds(table.other("day"))[0] == datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC).timestamp()
    assert_array_equal(to_seconds(table.other("at")), [86400, NAN, 0, 172800])


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_unreadable_cells_and_the_precision_of_storage(library):
    cells = {"a": ["1.5", "refund", None, "NA"], "b": np.ones(4, "f4"), "c": ["#REF!"] * 4}
    table = read_table(make(library, cells), like=Columns(("a", "b", "c", "d")), lenient=True)
    assert [np.flatnonzero(table.unreadable(i)).tolist() for i in range(4)] == [[1], [], [0, 1, 2, 3], []]
    assert table.precision.tolist() == [2**-52, 2**-23, 2**-52, 2**-52]
