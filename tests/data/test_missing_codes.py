import numpy as np
import pandas as pd
import pytest

from polyideal import find_formula, find_relations, vanishing_ideal
from polyideal._data.table import read_table


def test_a_code_is_no_law():
    X = np.random.default_rng(0).normal(50, 10, (300, 3))
    X[:45, 1] = -999
    relations = find_relations(X)
    assert not relations.laws and "Read -999 in 'x2' as missing (45 cells)" in relations.to_text()


def test_a_code_does_not_bend_a_formula():
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (300, 2)), columns=["a", "b"])
    table["y"] = table.a * table.b**2
    table.loc[:8, "b"] = -999
    text = find_formula(table, "y").to_text()
    assert "y = a*b^2\n" in text and "-999 in 'b'" in text


def test_an_ideal_takes_its_points_as_they_are():
    assert vanishing_ideal([1, 2, 3, -999, -999], 0).to_text() != vanishing_ideal([1, 2, 3], 0).to_text()


@pytest.mark.parametrize(
    ("others", "extra", "missing"),
    [
        (np.arange(600), [999, 999], 2),
        (np.arange(1, 6), [-9, -9, 99, 99, 998, 998], 6),
        (np.arange(100) * 1e4, [-999, -999], 2),
        (np.arange(20, dtype="f4"), np.array([-999.9] * 3, "f4"), 3),
        (np.arange(20), [-999, -999, -9999, 65535, 65535], 4),
        (np.arange(20), [-999], 0),
        (np.arange(20), [500, 500], 0),
        (np.arange(95), [99, 99], 0),
        ([9.99, 19.99, 49.99], [999.99, 999.99], 0),
        ([0, 0], [999, 999], 0),
    ],
)
@pytest.mark.parametrize("lazy", [False, True])
def test_a_code_is_customary_repeated_and_far_out(others, extra, missing, lazy):
    X = np.r_[others, extra]
    table = read_table(pytest.importorskip("dask.array").from_array(X, chunks=300) if lazy else X)
    assert np.isnan(table.points.sample(1000)).sum() == missing and bool(table.remarks) == bool(missing)
    assert not np.isnan(read_table(X, like=table.columns).points.sample(1000)).any()
