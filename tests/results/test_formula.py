import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

from polyideal import find_formula, load

GENERATOR = np.random.default_rng(0)
TABLE = pd.DataFrame(GENERATOR.uniform(1, 5, (300, 3)), columns=["q", "r", "<z>"])
TABLE["E"] = TABLE.q / (4 * np.pi * TABLE.r**2) + 1e-5 * GENERATOR.normal(size=300)


@pytest.fixture(scope="module")
def formula():
    return find_formula(TABLE, "E")


def test_the_standard_error_is_that_of_least_squares(formula):
    column = (TABLE.q / TABLE.r**2).to_numpy()
    (size,), (squares,), *_ = np.linalg.lstsq(column[:, None], TABLE.E)
    (value,), error = formula.constants.value, formula.standard_errors["c1"]
    assert (value, error) == pytest.approx((size, np.sqrt(squares / 299 / (column @ column))))


def test_rationalize_finds_pi_and_leaves_other_numbers(formula):
    q, r, _ = formula.variables
    assert formula.rationalize().expression == q / (4 * sympy.pi * r**2)
    assert "E ≈ q/(4*pi*r^2)" in formula.rationalize().to_text()
    other = find_formula(TABLE.assign(E=1.37 * TABLE.E), "E").rationalize()
    assert list(other.constants.value) == pytest.approx([1.37 / (4 * np.pi)], rel=1e-3)


def test_predict_matches_columns_by_name_or_position(formula):
    for X in (TABLE[["r", "q"]], TABLE.to_numpy(), TABLE.to_numpy()[:, :3]):
        np.testing.assert_allclose(formula.predict(X), TABLE.E, atol=1e-4)
    with pytest.raises(ValueError, match="'r' is missing"):
        formula.predict(TABLE[["q"]])


def test_alternatives_trade_length_for_error(formula):
    frame = formula.alternatives.to_frame()
    assert len(frame) and (frame.rmse[frame.length < 4] > formula.rmse).all() and frame.length.min() < 4
    assert all(other.doubtful for other in formula.alternatives)
    assert len(formula.alternatives.plot().get_legend().get_texts()) == len(frame) + 1


def test_the_plot_shows_every_row(formula):
    ax = formula.plot(TABLE)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), TABLE.E)


def test_a_file_of_version_2_opens_whole():
    saved = load(path := Path(__file__).parents[1] / "saved/v2/formula.json")
    assert saved.predict(np.array([[2.0]])) == pytest.approx([3 * 2 / (2 + 2)], rel=0.01)
    factor = np.array(json.loads(path.read_text("utf-8"))["error_factor"])
    np.testing.assert_allclose(saved.covariance, factor @ factor.T)
    assert not saved.doubtful and [len(other.doubts) for other in saved.alternatives] == [2, 2]


def test_a_file_of_version_3_opens_with_its_groups():
    saved = load(Path(__file__).parents[1] / "saved/v3/formula.json")
    rows = pd.DataFrame({"S": [2.0, 2.0], "enzyme": ["wild", "mutant"]})
    assert saved.predict(rows) == pytest.approx([50, 27.5], rel=0.02)


def test_it_is_saved_whole(formula, tmp_path):
    for saved in (formula, formula.rationalize()):
        saved.save(tmp_path / "formula.json")
        read = load(tmp_path / "formula.json")
        assert (read.to_text(), repr(read.alternatives)) == (saved.to_text(), repr(saved.alternatives))
        assert (read.expression, read.standard_errors) == (saved.expression, saved.standard_errors)


@pytest.mark.parametrize("damage", [{"expression": "q/r"}, {"constants": []}, {"target_place": 9}])
def test_a_damaged_file_is_refused(formula, tmp_path, damage):
    formula.save(path := tmp_path / "formula.json")
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | damage), "utf-8")
    with pytest.raises(ValueError, match="damaged"):
        load(path)
