import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from polyideal._data.noise import read_errors
from polyideal._data.table import read_table

NAN = np.nan
TABLE = read_table(pd.DataFrame({"x": [1, 2, 3, 4], "y": [-10, 20, NAN, 40], "sigma": [1, 2, NAN, 4]}))


@pytest.mark.parametrize(
    ("noise", "last_row"),
    [
        (None, [NAN, NAN, NAN]),
        (0.1, [0.1, 0.1, 0.1]),
        ("10%", [0.4, 4, 0.4]),
        ([0, "5 %", None], [0, 2, NAN]),
        (np.array([1, 2, 3]), [1, 2, 3]),
        ({"x": 0}, [0, NAN, NAN]),
        (pd.Series({"y": 0.5}), [NAN, 0.5, NAN]),
        ({"y": "sigma"}, [NAN, 4, NAN]),
        ("sigma", [NAN, 4, NAN]),
        ({"x": pd.Series([1, 2, 3, 7])}, [7, NAN, NAN]),
        ([1, 2, 3, 7], [NAN, 7, NAN]),
    ],
)
def test_each_form_gives_the_errors_of_each_cell(noise, last_row):
    given, rows = read_errors(noise, TABLE.columns, TABLE, target=1), np.array([3])
    assert_allclose(given.take(rows).deviations(TABLE.points.take(rows)), [last_row])
    assert given.error_columns == (("sigma",) if "sigma" in str(noise) else ())


@pytest.mark.parametrize(
    ("noise", "cause"),
    [
        ({"y": -1}, "'y' must be finite and at least 0, not -1"),
        ({"y": "-2%"}, "at least 0"),
        (NAN, "must be finite"),
        ({"z": 1}, "names 'z'"),
        ({"y": "error"}, "names 'error'"),
        ({"y": "y"}, "its own errors"),
        ({"x": "sigma"}, "'x' is missing in row 2"),
        ({"x": "y"}, "'x' is -10 in row 0"),
        ({"x": [1, 1, np.inf, 1]}, "noise of 'x'.*infinite value in row 2"),
        ({"x": [1, 2]}, "each of the 4 rows"),
        ([1, 2], "2 levels for 3 columns"),
        ("sigma", "whose errors"),
    ],
)
def test_bad_noise(noise, cause):
    with pytest.raises(ValueError, match=cause):
        read_errors(noise, TABLE.columns, TABLE)
