"""What holds for every kind of frame, whatever the types of its columns."""

from decimal import Decimal

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyideal import find_relations

LIBRARIES = {
    "pandas": lambda table: table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": polars.from_arrow,
    "arrow": lambda table: table,
    "dask": lambda table: dask.dataframe.from_pandas(LIBRARIES["pandas on arrow"](table), npartitions=2),
}
TYPES = {
    pa.float64(): lambda cents: cents / 100,
    pa.float32(): lambda cents: cents / 100,
    pa.decimal128(12, 2): lambda cents: Decimal(cents).scaleb(-2),
    pa.int64(): lambda cents: cents // 100,
    pa.string(): lambda cents: f"{cents / 100:.2f}",
}
NAMES = ["net", "tax", "gross"]
NOTES = st.sampled_from(["#1 Auto Parts", "#REF!", "Total", "", "12", "a\n#b", None]) | st.text(max_size=4)
every_library = pytest.mark.parametrize("library", LIBRARIES)


@st.composite
def tables(draw, gaps=False, wrong=None):
    """An Arrow table with gross = net + tax, and the cents that each of those columns should hold."""
    types = [draw(st.sampled_from(list(TYPES))) for _ in NAMES]
    unit, rows = 100 if pa.int64() in types else 1, 6
    net, tax = (
        np.array(draw(st.lists(st.integers(least // unit, most // unit), min_size=rows, max_size=rows)))
        * unit
        for least, most in [(5000, 190_000), (500, 19_000)]
    )
    cents = {"net": net, "tax": tax, "gross": net + tax + 100 * (np.arange(rows) == wrong)}
    empty = [draw(st.sampled_from([*NAMES, None])) if gaps else None for _ in range(rows)]
    columns = {"note": pa.array([draw(NOTES) for _ in range(rows)], pa.string())}
    for name, kind in zip(NAMES, types, strict=True):
        cells = [TYPES[kind](int(amount)) for amount in cents[name]]
        columns[name] = pa.array(cells, kind, mask=np.array([gap == name for gap in empty]))
    columns["key"] = pa.array([None, *(2**60 + row for row in range(1, rows))])
    return pa.table(columns), cents


def contents(frame):
    """The type of each column, and its cells with None in the missing ones."""
    if isinstance(frame, pa.Table):
        return frame.schema, frame.to_pydict()
    if isinstance(frame, polars.DataFrame):
        return frame.schema, frame.to_dict(as_series=False)
    frame = frame.compute() if hasattr(frame, "compute") else frame
    return list(frame.dtypes), {name: [None if pd.isna(x) else x for x in frame[name]] for name in frame}


@every_library
@settings(max_examples=12)
@given(tables(gaps=True))
def test_fill_changes_no_present_cell_and_passes_check(invoice_law, library, drawn):
    table, cents = drawn
    frame = LIBRARIES[library](table)
    (types, before), filled = contents(frame), invoice_law.fill(frame)
    new_types, after = contents(filled)
    assert type(filled) is type(frame) and new_types == types and contents(frame) == (types, before)
    for name, cells in before.items():
        kept = [
            new if old is not None or name not in NAMES else None
            for old, new in zip(cells, after[name], strict=True)
        ]
        assert list(map(repr, kept)) == list(map(repr, cells))
    for name in NAMES:
        assert [round(100 * float(cell)) for cell in after[name]] == cents[name].tolist()
    assert invoice_law.check(filled).ok


@every_library
@settings(max_examples=12)
@given(st.integers(0, 5).flatmap(lambda row: st.tuples(st.just(row), tables(wrong=row))))
def test_check_finds_a_wrong_row_and_project_mends_one_cell(invoice_law, library, drawn):
    row, (table, cents) = drawn
    frame = LIBRARIES[library](table)
    assert invoice_law.check(frame).rows.tolist() == [row]
    before, after = contents(frame)[1], contents(invoice_law.project(frame))[1]
    assert round(100 * float(after["gross"].pop(row))) == cents["gross"][row] - 100
    del before["gross"][row]
    assert after == before


@every_library
def test_a_word_is_not_missing_and_nothing_follows_from_it(order_laws, library):
    cells = {"count": [50, 50], "price": [5.0, 5.0], "net": ["refund", None], "freight": [30.0, 30.0]}
    frame = LIBRARIES[library](pa.table({**cells, "total": pa.nulls(2, pa.float64())}))
    filled = contents(order_laws.fill(frame))[1]
    assert (filled["net"], filled["total"]) == (["refund", "250"], [None, 280])
    report = order_laws.check(frame)
    assert not report.ok and "Could not read 1 cell of 'net' as a number, first in row 0" in repr(report)


@every_library
def test_a_column_of_integers_keeps_its_type_and_takes_no_fraction(invoice_law, library):
    table = pa.table({"net": [1702.25, 100, 50], "tax": [17, 17, 17], "gross": [None, None, 2**60 + 1]})
    frame = LIBRARIES[library](table)
    with pytest.warns(UserWarning, match="cannot hold a value such as 1719.25"):
        types, filled = contents(invoice_law.fill(frame))
    assert types == contents(frame)[0] and filled["gross"] == [None, 117, 2**60 + 1]


@pytest.mark.parametrize("library", ["pandas", "pandas on arrow", "polars", "arrow"])
def test_an_empty_column_without_a_type_is_filled(invoice_law, library):
    frame = LIBRARIES[library](pa.table({"net": [100.5], "tax": [17], "gross": [None]}))
    assert contents(invoice_law.fill(frame))[1]["gross"] == [117.5]


def test_objects_keep_their_types(invoice_law):
    rows = [[Decimal("100.10"), 17, None], [100.5, None, Decimal("117.50")], [100, 17, "refund"]]
    expected = [[Decimal("100.10"), 17, Decimal("117.1")], [100.5, 17, Decimal("117.50")], rows[2]]
    frame = pd.DataFrame(rows, columns=NAMES, index=[7, 7, 3], dtype=object)
    assert repr(invoice_law.fill(rows)) == repr(invoice_law.fill(frame).to_numpy().tolist()) == repr(expected)


def test_an_integer_key_on_dask_keeps_every_digit(invoices):
    invoices["key"] = 2**60 + np.random.default_rng(0).permutation(1000)[:40]
    with pytest.warns(UserWarning, match="integers past"):
        relations = find_relations(invoices[["key", *NAMES]])
    lazy = dask.dataframe.from_pandas(invoices.assign(gross=invoices.gross.where(invoices.index != 3)), 3)
    pd.testing.assert_frame_equal(relations.fill(lazy).compute(), invoices, check_exact=True)


def test_arrays_keep_their_kind(invoice_law):
    masked = np.ma.masked_equal([[100, 17, 0], [0, 0, 117]], 0)
    assert invoice_law.fill(masked).tolist() == [[100, 17, 117], [None, None, 117]]
    single = np.array([[100.1, 17.2, np.nan]] * 2, np.float32)
    for filled in (
        invoice_law.fill(single),
        invoice_law.fill(dask.array.from_array(single, (1, 2))).compute(),
    ):
        assert filled.dtype == np.float32 and filled[0].tolist() == np.float32([100.1, 17.2, 117.3]).tolist()


def test_record_batches_and_metadata_survive(invoice_law):
    schema = pa.schema([pa.field(name, pa.float64(), metadata={"unit": "EUR"}) for name in NAMES], {"a": "b"})
    filled = invoice_law.fill(pa.record_batch([[100.0], [17.0], [None]], schema))
    assert filled.schema.equals(schema, check_metadata=True) and filled["gross"].to_pylist() == [117]


def test_dask_computes_nothing_until_it_is_asked(invoice_law, invoices):
    def fail(block):
        raise AssertionError("computed")

    lazy = dask.dataframe.from_pandas(invoices, 2).map_partitions(fail, meta=invoices)
    for result in (invoice_law.fill(lazy), invoice_law.project(lazy)):
        with pytest.raises(AssertionError, match="computed"):
            result.compute()


@pytest.mark.parametrize(
    "X",
    [[5, None], np.array([5, np.nan], "f4"), pd.Series([5, None], name="x1"), polars.Series("x1", [5, None])],
)
def test_one_column_stays_one_column(X):
    filled = find_relations([[5]] * 30).fill(X)
    assert type(filled) is type(X) and list(filled) == [5, 5]
    assert all(getattr(filled, field, None) == getattr(X, field, None) for field in ("name", "dtype"))


def test_unusual_columns_of_pandas_survive(invoice_law):
    frame = pd.DataFrame({"net": [100.5, 90, 80], "tax": [17, "n/a", ""], "tags": ["a", [1], None]})
    frame["gross"] = pd.arrays.SparseArray([np.nan, 107, 97])
    expected = frame.assign(gross=pd.arrays.SparseArray([117.5, 107, 97]))
    pd.testing.assert_frame_equal(invoice_law.fill(frame), expected)


def test_an_xarray_keeps_its_coordinates(order_laws, orders):
    xarray = pytest.importorskip("xarray")
    numbers = orders.drop(columns="item").astype(float)
    gaps = xarray.DataArray(numbers.assign(total=numbers.total.mask(numbers.index == 103)))
    xarray.testing.assert_allclose(order_laws.fill(gaps), xarray.DataArray(numbers))
    with pytest.raises(TypeError, match="to_dataframe"):
        order_laws.fill(gaps.to_dataset("dim_1"))
