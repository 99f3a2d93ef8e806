from dataclasses import replace

import dask.dataframe
import numpy as np
import pandas as pd
import polars
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyideal import find_relations

NUMBERS = ["count", "price", "net", "freight", "total"]


def emptied(table, *cells):
    table = table.astype({"count": float})
    for row, column in cells:
        table.loc[row, column] = np.nan
    return table


@pytest.mark.parametrize("columns", [["count"], ["price"], ["net"], ["price", "net"], ["net", "total"]])
def test_cells_come_back_through_chains_of_laws(order_laws, orders, columns):
    holes = emptied(orders, (slice(None, 120), columns))
    before = holes.copy()
    pd.testing.assert_frame_equal(order_laws.fill(holes), emptied(orders))
    pd.testing.assert_frame_equal(holes, before)


def test_cells_that_the_laws_leave_open_stay_missing(order_laws, orders):
    holes = emptied(orders, (100, ["count", "price"]), (101, "shelf"), (102, "price"), (103, "net"))
    holes.loc[102, ["count", "net"]] = 0  # any price fits
    holes.loc[103, "total"] += 40  # the two laws disagree on net
    pd.testing.assert_frame_equal(order_laws.fill(holes), holes)


def test_two_plausible_branches_leave_the_cell_missing(circle):
    assert np.isnan(circle.fill([[0.6, np.nan], [1.0, np.nan], [3.0, np.nan]])).sum() == 3


def test_the_range_of_the_column_chooses_a_branch():
    angles = np.linspace(0.1, 1.4, 100)
    arc = find_relations(np.c_[np.cos(angles), np.sin(angles)], max_degree=2)
    assert arc.fill(np.array([[0.6, np.nan]])) == pytest.approx(np.array([[0.6, 0.8]]))


def test_two_laws_determine_two_cells_together():
    a, b = np.random.default_rng(0).integers(100, 900, (2, 200)).astype(float)
    X = np.c_[a, b, a + b, a - b]
    relations = find_relations(X)
    for pair in [[0, 1], [0, 2], [1, 3], [2, 3]]:
        holes = X[:10].copy()
        holes[:, pair] = np.nan
        np.testing.assert_array_equal(relations.fill(holes), X[:10])


def test_the_type_of_the_table_is_kept(order_laws, orders):
    holes = emptied(orders, (100, "net"))
    filled = order_laws.fill(polars.from_pandas(holes))
    assert isinstance(filled, polars.DataFrame) and filled["net"].to_list() == orders.net.tolist()
    lazy = order_laws.fill(dask.dataframe.from_pandas(holes, npartitions=2))
    assert lazy.compute().net.tolist() == orders.net.tolist()


@settings(max_examples=15)
@given(st.lists(st.lists(st.booleans(), min_size=5, max_size=5), min_size=3, max_size=3))
def test_a_filled_cell_is_never_wrong(order_laws, mask):
    rows = pd.DataFrame(
        [[50, 5, 250, 30, 280], [21, 2.5, 52.5, 20, 72.5], [80, 8, 640, 55, 695]], columns=NUMBERS
    )
    filled = order_laws.fill(rows.mask(np.array(mask)))
    np.testing.assert_allclose(filled.fillna(rows), rows)


def test_a_filled_cell_keeps_the_digits_of_its_inputs():
    rng = np.random.default_rng(0)
    net, tax = rng.integers(10, 2000, 500) + 0.25 * (np.arange(500) < 10), rng.integers(1, 100, 500)
    relations = find_relations(pd.DataFrame({"net": net, "tax": tax, "gross": net + tax}))
    filled = relations.fill([[1702.25, 17, None], [None, 17, 1719.125]])
    assert filled == [[1702.25, 17, 1719.25], [1702.125, 17, 1719.125]]


def test_nothing_far_outside_its_column_is_filled(fastfood):
    table, relations = fastfood
    protein = relations.fill(table.assign(protein=np.nan)).protein
    assert protein.notna().mean() > 0.95 and protein.dropna().between(0, 200).all()


def test_a_code_for_missing_gives_no_value(invoice_law):
    rows = [[-999, 17, None], [99999, 17, None]]
    assert invoice_law.fill(rows) == rows


def test_a_doubtful_law_fills_nothing(invoice_law):
    doubted = replace(invoice_law, laws=(replace(invoice_law.laws[0], doubts=("it is thin",)),))
    assert doubted.fill([[100, 17, None]]) == [[100, 17, None]]


def sales(seed, abroad=0.08, labels=("DE", "CH")):
    rng = np.random.default_rng(seed)
    net, other = rng.uniform(10, 2000, 300).round(2), np.arange(300) >= 300 * (1 - abroad)
    table = pd.DataFrame({"shop": rng.choice(list("abcdefg"), 300), "country": np.array(labels)[1 * other]})
    return table.assign(net=net, gross=(net * np.where(other, 1.07, 1.19)).round(2)), other


@pytest.fixture(scope="module")
def rates():
    """The law gross = 1.19 net, by the share of its rows that had another rate."""
    return {share: find_relations(sales(0, share)[0][["net", "gross"]]) for share in (0, 0.08)}


@pytest.mark.parametrize("labels", [("DE", "CH"), (False, True), (49, 41)])
@pytest.mark.parametrize("abroad", [0, 0.08])
@pytest.mark.parametrize("lazy", [False, True])
def test_a_kind_of_row_on_which_the_law_fails_stays_empty(rates, labels, abroad, lazy):
    table, other = sales(1, labels=labels)
    table = pd.concat([table[1::2], table[::2]])  # so that no block shows both the gaps and the failures
    holes = table.assign(gross=table.gross.where(table.index % 2 == 0))
    filled = rates[abroad].fill(dask.dataframe.from_pandas(holes, 2, sort=False) if lazy else holes)
    gross = (filled.compute() if lazy else filled).gross.sort_index()
    assert gross[other][1::2].isna().all() and gross.dropna().equals(table.gross[gross.dropna().index])
    assert gross[~other].notna().all()


def test_a_law_with_exceptions_needs_rows_that_vouch_for_it(rates):
    table, other = sales(1)
    assert rates[0.08].fill(table.assign(gross=table.gross.mask(other))).gross[other].isna().all()
    assert rates[0.08].fill(table.assign(gross=np.nan)).gross.isna().all()
    assert rates[0].fill(table[~other].assign(gross=np.nan)).equals(table[~other])


def test_a_law_that_the_table_has_left_behind_fills_nothing(rates):
    table = sales(1, abroad=1)[0][["net", "gross"]]
    assert rates[0].fill(table.mask(table > 2000)).equals(table.mask(table > 2000))


def test_rows_that_obey_the_law_widen_the_range(invoice_law, invoices):
    large = 100 * invoices
    filled = invoice_law.fill(large.assign(gross=large.gross.mask(large.index == 3)))
    assert filled.gross[3] == pytest.approx(large.gross[3])
