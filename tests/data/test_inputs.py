from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from polyideal import exact_ideal, find_relations, vanishing_ideal

FRAME = pd.DataFrame({"a": [1.0, 2, 3, 4], "b": [2, 4, 6, 8], "c": [1, 4, 9, 16]})


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        ([[1, 2], [3, np.nan]], "'x2' holds NaN in row 1"),
        (FRAME.replace(9, np.inf), "'c' holds an infinite value in row 2"),
        (FRAME.astype("Float64").replace(4, pd.NA), "'b' holds NaN in row 1"),
        ([[1, 2j]], "complex"),
        ([[1, 2], [3, "4"]], "'x2' holds the text '4' in row 1"),
        ([[1, None]], "None in row 0"),
        (FRAME.assign(name="kim"), "'name' holds the text"),
        (FRAME.assign(day=pd.Timestamp("2020-01-01")), "'day' holds dates"),
        (np.empty((0, 2)), "no rows"),
        ([], "no rows"),
        (np.empty((3, 0)), "no columns"),
        ([[1, 2], [3]], "differ in length"),
        (np.zeros((2, 2, 2)), "one point per row"),
        ("points.csv", "not a str"),
        (FRAME.set_axis(["a", "b", "a"], axis=1), "'a' is repeated"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
        (sparse.eye_array(3), "Sparse"),
    ],
)
def test_bad_points(X, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        vanishing_ideal(X, 0.1)


def test_a_fault_is_located_across_chunks():
    X = np.zeros((200_000, 2))
    X[150_123, 1] = X[190_000, 0] = np.nan
    with pytest.raises(ValueError, match="'x2' holds NaN in row 150123"):
        vanishing_ideal(X, 0.1)


@pytest.mark.parametrize(
    "X",
    [
        FRAME.to_numpy().astype(">i4"),
        FRAME.to_numpy().tolist(),
        FRAME.astype("Int64"),
        FRAME.astype(object),
        [[Fraction(a), Decimal(b), c] for a, b, c in FRAME.to_numpy()],
    ],
)
def test_other_containers_give_the_same(X):
    assert vanishing_ideal(X, 0, names=["a", "b", "c"]).to_text() == vanishing_ideal(FRAME, 0).to_text()


def test_columns_are_matched_by_name():
    ideal, other = vanishing_ideal(FRAME, 0), FRAME + 1
    expected = ideal.evaluate(other.to_numpy())
    assert np.abs(expected).max() > 0.01
    np.testing.assert_array_equal(ideal.evaluate(other[["c", "a", "b"]].assign(note="text")), expected)
    renamed = vanishing_ideal(FRAME, 0, names=["u", "v", "w"])
    np.testing.assert_array_equal(renamed.evaluate(other[["c", "a", "b"]]), expected)
    with pytest.raises(ValueError, match="'b' is missing"):
        ideal.evaluate(other.rename(columns={"b": "d"}))
    with pytest.raises(ValueError, match="Expected 3 columns"):
        ideal.evaluate(np.ones((2, 2)))


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_arrow_and_polars_tables_keep_their_names(library):
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    assert vanishing_ideal(make(FRAME.to_dict("list")), 0).to_text() == vanishing_ideal(FRAME, 0).to_text()
    with pytest.raises(TypeError, match="'day' holds dates"):
        vanishing_ideal(make({"a": [1.0], "day": [pd.Timestamp("2020-01-01").to_pydatetime()]}), 0)


@pytest.mark.parametrize("convert", [list, np.array, pd.DataFrame, lambda rows: np.array(rows, object)])
def test_integers_that_floats_round_get_a_warning(convert, recwarn):
    vanishing_ideal(convert([[1, 2**60], [2, 0]]), 0.1)
    assert not recwarn
    with pytest.warns(UserWarning, match=f"'x2' holds integers past 2\\^53, such as {2**53 + 1}"):
        vanishing_ideal(convert([[1, 2**53 + 1], [2, 0]]), 0.1)


CIRCLE = np.exp(1j * np.arange(100)).view(float).reshape(-1, 2) + np.random.default_rng(0).normal(
    0, 0.003, (100, 2)
)


@pytest.mark.parametrize("noise", [1e-300, 1e300, [1e-300, 1]])
def test_noise_out_of_all_proportion_is_refused(noise):
    with pytest.raises(ValueError, match="out of all proportion to column 'x1'"):
        find_relations(CIRCLE, noise=noise)


def test_columns_of_extreme_sizes_give_the_answer_or_a_message():
    values = vanishing_ideal(CIRCLE * [1e-100, 1e100], 0.02, max_degree=2).evaluate(
        [[0.6e-100, 0.8e100], [0, 0]]
    )
    assert abs(values[0, 0]) < 0.01 * abs(values[1, 0])
    with pytest.raises(ValueError, match="rescale the columns"):
        find_relations(CIRCLE * [1e-100, 1e100])


def test_exact_points_may_have_a_mask_that_hides_nothing():
    assert exact_ideal(np.ma.array([[1, 0.5], [2, 0.25]])) == exact_ideal([[1, "1/2"], [2, "1/4"]])
    with pytest.raises(ValueError, match="masked"):
        exact_ideal(np.ma.masked_equal([[1, 2]], 2))
