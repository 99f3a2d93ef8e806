import re
from itertools import product
from pathlib import Path

import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from paper_experiments.shape_catalog import STANDARD
from polyideal import find_relations, load
from polyideal._repair import screening


def test_clean_rows_pass(order_laws, orders):
    report = order_laws.check(orders)
    assert report.ok and report and report.to_frame().empty
    assert repr(report).startswith("None of 50 rows breaks a law")


def test_many_clean_rows_raise_no_alarm_and_a_small_miss_does(circle):
    X = STANDARD["circle"].sample(0.01, 1, 300_000)[0]
    X[7] = 1.08, 0
    assert circle.check(X).rows.tolist() == [7]


def test_the_coefficients_own_errors_are_allowed_for_far_from_the_fitted_rows():
    x = np.linspace(1, 2, 60)
    relations = find_relations(np.c_[x, 1.2345 * x + 0.777 + np.random.default_rng(0).normal(0, 1e-3, 60)])
    assert relations.check([[1000, 1234.5 + 0.777], [1000, 1300]]).rows.tolist() == [1]


@pytest.mark.parametrize(
    ("column", "typo", "slip"),
    [
        ("net", lambda value: value + 7, None),
        ("price", lambda value: 10 * value, "a factor of 10"),
        ("freight", lambda value: -value, "a wrong sign"),
        ("freight", lambda value: 0, "a code for missing"),
        ("total", lambda value: 9999, "a code for missing"),
    ],
)
def test_names_the_cell_and_the_slip(order_laws, orders, column, typo, slip):
    right = orders.loc[103, column]
    orders.loc[103, column] = typo(right)
    report = order_laws.check(orders)
    assert report.rows.tolist() == [3]
    for finding in report.to_frame().replace({np.nan: None}).itertuples():
        assert (finding.row, finding.column, finding.value, finding.slip) == (103, column, typo(right), slip)
        assert finding.suggestion == pytest.approx(right)
    assert f"{column} is " in repr(report)


def test_names_two_swapped_cells(order_laws, orders):
    orders.loc[103, ["price", "freight"]] = orders.loc[103, ["freight", "price"]].to_numpy()
    findings = order_laws.check(orders).to_frame().set_index("column")
    assert findings.slip.to_dict() == {"price": "swapped with freight", "freight": "swapped with price"}


def test_names_no_cell_where_two_could_be_wrong(order_laws, orders):
    orders.loc[103, "total"] += 3
    (finding,) = order_laws.check(orders).to_frame().itertuples()
    assert pd.isna(finding.column) and np.isnan(finding.suggestion)
    assert abs(finding.miss) == pytest.approx(3)


def test_a_count_that_would_not_be_whole_is_not_the_wrong_cell(order_laws, orders):
    orders.loc[103, ["count", "price", "net", "freight", "total"]] = 50, 5.17, 250, 30, 280
    assert order_laws.check(orders).to_frame().column.tolist() == ["price"]


def test_a_missing_cell_breaks_nothing_and_a_huge_one_does(order_laws, orders):
    orders.loc[100, "net"], orders.loc[101, "price"] = np.nan, 1e308
    assert order_laws.check(orders).rows.tolist() == [1]


def test_columns_are_matched_by_name(order_laws, orders):
    orders.loc[103, "price"] += 1
    report = order_laws.check(orders[["net", "price", "count"]])
    assert report.rows.tolist() == [3]
    assert "the table lacks 'freight', 'total'" in repr(report)
    with pytest.warns(UserWarning, match="lacks 'freight'"):
        order_laws.fill(orders.drop(columns="freight"))
    with pytest.raises(ValueError, match="lacks: 'net'"):
        order_laws.fill(orders.drop(columns="net"))


def test_dask_gives_the_same_findings(order_laws, orders):
    orders.loc[[103, 140], "net"] += 7
    lazy = order_laws.check(dask.dataframe.from_pandas(orders, npartitions=3))
    pd.testing.assert_frame_equal(lazy.to_frame(), order_laws.check(orders).to_frame())


def test_only_the_first_breaking_rows_are_kept_in_detail(circle, monkeypatch):
    monkeypatch.setattr(screening, "MAX_DETAILED", 30)
    report = circle.check(dask.array.full((100, 2), 3.0, chunks=(20, 2)))
    assert (len(report.rows), len(report.to_frame())) == (100, 30)
    assert "the first 30 breaking rows" in repr(report)


def test_users_text_stays_text(tmp_path):
    a, b = np.random.default_rng(0).integers(1, 500, (2, 100))
    table = pd.DataFrame({"=cmd": a, "<b>": b, "@sum": a + b}, index=[f"-{k}\x1b[2J" for k in range(100)])
    relations = find_relations(table)
    table.iloc[5, 0] *= -1
    report = relations.check(table)
    assert "<b>" not in report._repr_html_() and "\x1b" not in repr(report)
    report.save(tmp_path / "findings.csv")
    (finding,) = pd.read_csv(tmp_path / "findings.csv").itertuples()
    assert (finding.row, finding.column, finding.value) == ("'-5 [2J", "'=cmd", -a[5])


def test_laws_saved_in_the_first_format_can_check():
    saved = load(Path(__file__).parents[1] / "saved/v1/relations.json")
    assert saved.check([[0.6, 0.8], [0.6, 1.2]]).rows.tolist() == [1]


def test_diamonds(data):
    table = pd.read_csv(data / "tables/diamonds.csv", index_col="rownames")
    findings = find_relations(table).check(table).to_frame().set_index("row")
    far = table.index[(table.depth - 200 * table.z / (table.x + table.y)).abs() > 1]
    assert set(far) | {24068, 49190} <= set(findings.index)
    assert len(findings) < 0.01 * len(table)
    assert findings.loc[48411, ["column", "suggestion"]].tolist() == ["z", pytest.approx(3.17, abs=0.011)]
    assert findings.loc[[24068, 49190], "column"].isna().all()


def test_mistyped_cells_do_not_narrow_the_rounding_of_the_others(data):
    table = pd.read_csv(data / "tables/diamonds.csv", usecols=["depth", "x", "y", "z"])
    relations = find_relations(table.assign(depth=table.depth.mask(table.index % 50 == 0, table.depth / 10)))
    bounds = (0.1 + (2 + table.depth / 50) / (table.x + table.y)).fillna(0)  # a last digit in each column
    misses = (table.depth - 200 * table.z / (table.x + table.y)).abs()
    assert (misses > 0.95 * bounds)[relations.check(table).rows].all()


def test_heavy_tails_widen_the_limit_but_excuse_no_gross_error():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 9, (2, 3000))
    X = np.c_[a, b, a + b + 1e-3 * rng.standard_t(2, 3000)]
    relations = find_relations(X)
    X[7, 2] += 1
    assert 7 in (rows := relations.check(X).rows) and len(rows) <= 3


def test_columns_are_matched_in_any_letter_case(order_laws, orders):
    column = order_laws.laws[0].columns[0]
    wrong = orders.copy()
    wrong.loc[wrong.index[4], column] *= 10
    report = order_laws.check(wrong.rename(columns=str.upper))
    assert report.rows.tolist() == [4] and "Skipped" not in repr(report)
    with pytest.raises(ValueError, match="is repeated"):
        order_laws.check(wrong.rename(columns=str.upper).assign(**{column.title(): 1.0}))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda table: table.rename(columns={"gross": "brutto"}), "the table lacks 'gross'"),
        (lambda table: table.assign(gross=np.nan), "No row has all the cells"),
        (lambda table: table.assign(gross="#REF!"), "Could not read 40 cells of 'gross'"),
        (
            lambda table: table.assign(gross=table.gross.astype(str).where(table.index < 20, "#REF!")),
            "Could not read 20 cells of 'gross' as a number, first in row 20",
        ),
    ],
)
@pytest.mark.parametrize("lazy", [False, True])
def test_what_was_not_checked_does_not_pass(invoice_law, invoices, spoil, reason, lazy):
    table = spoil(invoices)
    report = invoice_law.check(dask.dataframe.from_pandas(table, 3) if lazy else table)
    assert not report.ok and not report and not len(report.rows)
    assert "could not be fully checked" in repr(report) and reason in repr(report)


@pytest.mark.parametrize("constants", [{}, {"year": 2024}])
def test_without_a_law_nothing_passes(constants):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"]).assign(
        **constants
    )
    report = find_relations(table).check(table)
    assert not report.ok and "There is no law" in repr(report)


@pytest.mark.parametrize("widened", [False, True])
def test_single_precision_is_allowed_for(invoice_law, invoices, widened):
    single = invoices.astype(np.float32).astype(np.float64 if widened else np.float32)
    assert invoice_law.check(single).ok
    single.loc[3, "gross"] += np.float32(0.01)
    assert invoice_law.check(single).rows.tolist() == [3]


@pytest.mark.parametrize("relative", [False, True])
def test_a_huge_cell_breaks_a_noisy_law(relative):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 9, (2, 300))
    X = np.c_[a, b, a * b + 0.02 * rng.standard_t(4, 300) * (a * b if relative else 1)]
    relations = find_relations(X)
    before = relations.check(X).rows.tolist()
    for row, (column, huge) in enumerate(product(range(3), [1e9, 1e160, 1e300, -1e300])):
        X[row, column] = huge
    report = relations.check(X)
    assert report.rows.tolist() == [*range(12), *before] and "of 300 rows break" in repr(report)


def test_the_report_gives_the_limit_that_it_used(circle):
    report = circle.check([[1.0, 0.0], [1.1, 0.0]])
    (limit,) = report.to_frame().limit
    assert limit == pytest.approx(0.01 * norm.isf(0.001 / 2 / 2), rel=0.15)
    assert float(repr(report).splitlines()[2].split()[-1]) == pytest.approx(limit, rel=0.02)


def test_an_ordinary_99_is_no_code_for_missing():
    a, b = np.random.default_rng(0).integers(20, 200, (2, 300))
    relations = find_relations(np.c_[a, b, a + b])
    findings = relations.check([[99, 100, 213], [999, 100, 213]]).to_frame()
    assert findings.row.tolist() == [0, 1] and findings.slip.fillna("").tolist() == ["", "a code for missing"]
    assert findings.column.fillna("").tolist() == ["", "x1"]


def test_a_shuffled_dask_frame_names_the_wrong_row(invoice_law, invoices):
    invoices.loc[17, "gross"] += 1
    shuffled = dask.dataframe.from_pandas(invoices, 5).shuffle("tax", shuffle_method="disk")
    assert [invoice_law.check(shuffled).to_frame().row.tolist() for _ in range(3)] == [[17]] * 3


def test_the_limit_does_not_depend_on_the_blocks(circle):
    X = np.c_[np.ones(2000), np.zeros(2000)]
    X[::100, 0] += np.linspace(0.03, 0.07, 20)
    whole, lazy = circle.check(X), circle.check(dask.array.from_array(X, (100, 2)))
    assert 0 < len(whole.rows) < 20
    pd.testing.assert_frame_equal(lazy.to_frame(), whole.to_frame())


def test_a_shift_of_the_whole_table_is_reported(fastfood):
    table, relations = fastfood
    assert "shifted" not in repr(relations.check(table))
    assert all("shifted" not in repr(relations.check(part)) for _, part in table.groupby("restaurant"))
    clean = table.drop(relations.check(table).rows)
    report = relations.check(clean.assign(calories=clean.calories + 100))
    assert not report.ok and float(
        re.search(r"shifted: .* by about (\S+)\.", repr(report))[1]
    ) == pytest.approx(100, abs=3)


def test_a_shift_that_breaks_no_row_does_not_pass(circle):
    X = STANDARD["circle"].sample(0.01, 1, 300)[0]
    report = circle.check(1.01 * X)
    assert circle.check(X).ok and not report.ok and not len(report.rows) and "is shifted" in repr(report)
