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
    ((value, error),) = formula.standard_errors.items()
    assert (value, error) == pytest.approx((size, np.sqrt(squares / 299 / (column @ column))))


def test_rationalize_finds_pi_and_leaves_other_numbers(formula):
    q, r, _ = formula.variables
    assert formula.rationalize().expression == q / (4 * sympy.pi * r**2)
    assert "E ≈ q/(4*pi*r^2)" in formula.rationalize().to_text()
    other = find_formula(TABLE.assign(E=1.37 * TABLE.E), "E").rationalize()
    assert list(other.standard_errors) == pytest.approx([1.37 / (4 * np.pi)], rel=1e-3)


def test_predict_matches_columns_by_name_or_position(formula):
    for X in (TABLE[["r", "q"]], TABLE.to_numpy(), TABLE.to_numpy()[:, :3]):
        np.testing.assert_allclose(formula.predict(X), TABLE.E, atol=1e-4)
    with pytest.raises(ValueError, match="'r' is missing"):
        formula.predict(TABLE[["q"]])


def test_alternatives_trade_length_for_error(formula):
    frame = formula.alternatives.to_frame()
    assert len(frame) and (frame.rmse > formula.rmse).all() and (frame.length < 4).all()
    assert all(other.doubtful for other in formula.alternatives)
    assert len(formula.alternatives.plot().get_legend().get_texts()) == len(frame) + 1


def test_the_plot_shows_every_row(formula):
    ax = formula.plot(TABLE)
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], TABLE.E)


def test_a_stored_file_opens():
    saved = load(Path(__file__).parents[1] / "saved/v2/formula.json")
    assert saved.predict(np.array([[2.0]])) == pytest.approx([3 * 2 / (2 + 2)], rel=0.01)
    assert len(saved.standard_errors) == 2 and len(saved.alternatives) and not saved.doubtful


def test_it_is_saved_whole(formula, tmp_path):
    for saved in (formula, formula.rationalize()):
        saved.save(tmp_path / "formula.json")
        read = load(tmp_path / "formula.json")
        assert (read.to_text(), repr(read.alternatives)) == (saved.to_text(), repr(saved.alternatives))
        assert (read.expression, read.standard_errors) == (saved.expression, saved.standard_errors)


@pytest.mark.parametrize("damage", [{"expression": "q/r"}, {"error_factor": []}, {"target_place": 9}])
def test_a_damaged_file_is_refused(formula, tmp_path, damage):
    formula.save(path := tmp_path / "formula.json")
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | damage), "utf-8")
    with pytest.raises(ValueError, match="damaged"):
        load(path)
