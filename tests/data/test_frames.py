"""Columns of every type, through the search for laws."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from polyideal import find_relations, vanishing_ideal

CENTS = np.random.default_rng(0).integers(-200_000, 500_000, (40, 2))
FRAME = pd.DataFrame(np.c_[CENTS, CENTS.sum(axis=1)], columns=["net", "tax", "gross"])
DECIMALS = FRAME.map(lambda cents: Decimal(cents).scaleb(-2))
DAYS = [None, *(datetime.date(2024, 1, 1) + datetime.timedelta(n) for n in range(39))]


def money(cents):
    return f"${cents / 100:,.2f}" if cents >= 0 else f"(${-cents / 100:,.2f})"


TABLES = {
    "arrow dates with a gap": lambda pa, **_: FRAME.assign(day=pd.array(DAYS, pd.ArrowDtype(pa.date32()))),
    "zones and periods": lambda **_: FRAME.assign(
        at=pd.to_datetime(DAYS, utc=True), month=pd.PeriodIndex(DAYS, freq="M")
    ),
    "views of strings": lambda pa, **_: pa.table(FRAME).append_column(
        "s", pa.array(["a"] * 40, pa.string_view())
    ),
    "Int128": lambda pl, **_: pl.from_pandas(FRAME).cast(pl.Int128),
    "lists and structs": lambda pl, **_: pl.from_pandas(FRAME).with_columns(
        a=pl.concat_list("net", "tax"), b=pl.struct("net")
    ),
    "Decimal on Polars": lambda pl, **_: pl.from_pandas(DECIMALS),
    "Decimal on Arrow": lambda pa, **_: pa.table(DECIMALS),
    "Decimal on Dask": lambda dd, **_: dd.from_pandas(DECIMALS, 2),
    "Arrow's Decimal on Dask": lambda dd, pa, **_: dd.from_pandas(
        DECIMALS.astype(pd.ArrowDtype(pa.decimal128(9, 2))), 2
    ),
    "a DataArray": lambda xr, **_: xr.DataArray(FRAME),
    "a Dataset": lambda xr, **_: xr.Dataset(FRAME),
    "money": lambda **_: FRAME.map(money),
    "percent": lambda pl, **_: pl.from_pandas(FRAME.map(lambda value: f"{value / 100}%")),
}


@pytest.fixture
def libraries():
    names = {"pa": "pyarrow", "pl": "polars", "dd": "dask.dataframe", "xr": "xarray"}
    return {short: pytest.importorskip(name) for short, name in names.items()}


@pytest.mark.parametrize("kind", TABLES)
def test_the_law_is_found_as_for_pandas(kind, libraries):
    relations = find_relations(TABLES[kind](**libraries))
    assert len(relations.laws) == 1 and "gross = net + tax\n" in relations.to_text()


@pytest.mark.parametrize("kind", ["Int128", "Decimal on Arrow", "Decimal on Dask", "a DataArray"])
def test_so_is_the_ideal(kind, libraries):
    assert len(vanishing_ideal(TABLES[kind](**libraries), 1e-9, max_degree=1).generators) == 1


def test_text_whose_decimal_sign_is_unclear_is_left_out():
    table = FRAME.assign(other=[f"{n},{n + 100}" for n in range(1, 41)])
    assert "left out: other" in find_relations(table).to_text()
