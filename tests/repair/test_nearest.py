import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

from paper_experiments.shape_catalog import STANDARD
from polyideal import ConvergenceWarning, find_relations

POINTS = np.array([[3.0, 4.0], [0.0, -0.5], [0.6, 0.8], [np.nan, 1.0]])


def test_distances_are_orthogonal_and_signed(circle):
    np.testing.assert_allclose(circle.distances(POINTS)[:, 0], [4, -0.5, 0, np.nan], atol=1e-9)


def test_distances_are_lazy_on_dask(circle):
    lazy = circle.distances(dask.array.from_array(POINTS, chunks=(2, 2)))
    assert isinstance(lazy, dask.array.Array)
    np.testing.assert_array_equal(lazy.compute(), circle.distances(POINTS))


def test_a_missing_cell_costs_only_its_own_laws(order_laws, orders):
    orders.loc[100, ["price", "shelf"]] = np.nan
    missing = np.isnan(order_laws.distances(orders)[0]).tolist()
    assert missing == ["price" in law.columns for law in order_laws.laws]


def test_a_circle_projects_along_its_radius(circle):
    np.testing.assert_allclose(
        circle.project(POINTS), [[0.6, 0.8], [0, -1], [0.6, 0.8], POINTS[3]], atol=1e-8
    )


def test_a_noisier_column_moves_more():
    noise, rng = np.array([0.002, 0.02]), np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 1000)
    X = np.c_[np.cos(angles), np.sin(angles)] + noise * rng.normal(size=(1000, 2))
    moved = find_relations(X, noise=noise, max_degree=2).rationalize().project(X[:5])
    for start, point, angle in zip(X, moved, angles, strict=False):
        best = minimize_scalar(
            lambda t, start=start: np.sum((([np.cos(t), np.sin(t)] - start) / noise) ** 2),
            (angle - 0.01, angle + 0.01),
            tol=1e-12,
        )
        assert point == pytest.approx([np.cos(best.x), np.sin(best.x)], abs=1e-6)


def test_more_laws_than_directions_still_project_onto_the_curve():
    X, clean, _ = STANDARD["twisted cubic"].sample(0.01, 0)
    moved = find_relations(X, max_degree=2).project(X[:300])
    assert moved[:, 1:] == pytest.approx(moved[:, :1] ** [2, 3], abs=0.004)
    assert np.std(moved - clean[:300]) < 0.65 * np.std(X - clean)


def test_says_where_it_did_not_converge(circle):
    with pytest.warns(ConvergenceWarning, match=r"1 row, left unchanged: 1 \(counted from 0\)"):
        moved = circle.project(np.array([[2.0, 0.0], [1e200, 1e200]]))
    np.testing.assert_allclose(moved, [[1, 0], [1e200, 1e200]], atol=1e-8)


def test_rows_obey_all_laws_afterwards_and_other_columns_stay(order_laws, orders):
    orders["net"] += 0.3
    moved = order_laws.project(orders)
    assert order_laws.check(moved).ok
    assert moved[["item", "shelf"]].equals(orders[["item", "shelf"]])


@pytest.mark.parametrize("lazy", [False, True])
def test_the_computed_column_is_mended_and_counts_and_constants_stay(lazy):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"qty": rng.integers(1, 30, 300), "price": rng.uniform(1, 50, 300).round(2)})
    table = table.assign(line=(table.qty * table.price).round(2), year=2024)
    relations, right = find_relations(table), table.assign(year=2025)
    wrong = right.assign(line=right.line * np.where(right.index == 3, 10, 1))
    mended = (
        relations.project(dask.dataframe.from_pandas(wrong, 2)).compute()
        if lazy
        else relations.project(wrong)
    )
    pd.testing.assert_frame_equal(mended, right, check_exact=True)


def test_a_chain_of_computed_columns_is_mended_in_order(order_laws, orders):
    wrong = orders.copy()
    wrong.loc[[103, 104], "net"] *= 10
    wrong.loc[[104, 105], "total"] = 1e300
    pd.testing.assert_frame_equal(order_laws.project(wrong), orders, check_exact=True)


def test_a_noisy_law_moves_no_count():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"bags": rng.integers(1, 60, 300), "each": rng.uniform(1, 5, 300)})
    table["mass"] = table.bags * table.each * rng.normal(1, 0.03, 300)
    relations = find_relations(table)
    moved = relations.project(table)
    assert moved.bags.equals(table.bags) and "bags" in relations.laws[0].columns
    np.testing.assert_allclose(relations.distances(moved), 0, atol=1e-8)


def test_integers_become_floats_where_a_shape_needs_fractions(circle):
    X = np.array([[3, 4], [0, 2]])
    for moved in (
        circle.project(X),
        circle.project(pd.DataFrame(X)),
        circle.project(dask.array.from_array(X)),
    ):
        np.testing.assert_allclose(moved, [[0.6, 0.8], [0, 1]], atol=1e-8)


def test_a_right_cell_is_not_computed_again_from_a_code_for_missing(invoice_law):
    with pytest.warns(ConvergenceWarning, match="1 row, left unchanged: 0"):
        assert invoice_law.project([[-999, 17, 117], [100, 17, 170]]) == [[-999, 17, 117], [100, 17, 117]]


def test_rows_that_may_follow_another_law_are_not_moved():
    rng = np.random.default_rng(0)
    bills = pd.DataFrame(rng.uniform(20, 200, (300, 2)).round(2), columns=["gas", "power"])
    fees = rng.uniform(1, 9, 300) * (np.arange(300) % 7 == 0)
    bills["total"] = (bills.gas + bills.power + fees).round(2)
    with pytest.warns(UserWarning, match="Skipped total = gas \\+ power: the rows that miss it may be right"):
        pd.testing.assert_frame_equal(find_relations(bills).project(bills), bills)


def test_a_column_of_integers_that_can_hold_none_of_its_new_values_stays():
    parts = pd.DataFrame(np.random.default_rng(0).integers(1, 99, (100, 2)), columns=["a", "b"])
    relations = find_relations(parts.assign(total=parts.a + parts.b))
    new = pd.DataFrame({"a": [10.5], "b": [20.0], "total": [70]})
    with pytest.warns(UserWarning, match="Left 1 cell of 'total' unchanged"):
        pd.testing.assert_frame_equal(relations.project(new), new)
