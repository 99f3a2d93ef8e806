from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import special

from paper_experiments.shape_catalog import STANDARD
from polyideal import find_relations, load

X = STANDARD["circle"].sample(0.01, 0, 300)[0] * 2 + [3, 0]


@pytest.fixture(scope="module")
def relations():
    return find_relations(pd.DataFrame(X, columns=["<b>", "50%"]))


@pytest.mark.parametrize("snap", [False, True])
def test_evaluate_gives_the_values_of_the_generators(relations, snap):
    result = relations.rationalize() if snap else relations
    expected = [float(result.generators[0](*point)) for point in X[:5]]
    assert result.evaluate(X[:5])[:, 0] == pytest.approx(expected)


def test_rationalize_leaves_the_original_alone(relations):
    assert relations.rationalize().to_text().splitlines()[1] == "  `<b>`^2 + `50%`^2 - 6*`<b>` + 5 ≈ 0"
    assert relations.generators[0].domain == sympy.RR
    assert relations.standard_errors[0][0, 0] > 0


def test_names_stay_text(relations):
    assert "<b>" not in relations._repr_html_()
    assert r"50\%" in relations.to_latex()


def test_saving_keeps_everything(tmp_path):
    t = np.linspace(0, 2, 200)
    original = find_relations(
        np.c_[t, special.j0(t), np.random.default_rng(0).random(200)].round(5), max_degree=4
    )
    assert original.doubts
    original.save(tmp_path / "laws.json")
    copy = load(tmp_path / "laws.json")
    assert copy.to_text() == original.to_text()
    assert [doubt.kind for doubt in copy.doubts] == [doubt.kind for doubt in original.doubts]
    assert copy.generators == original.generators
    assert copy.standard_errors == original.standard_errors
    assert copy.rationalize().generators == original.rationalize().generators
    np.testing.assert_array_equal(copy.noise, original.noise)
    np.testing.assert_array_equal(copy.evaluate(X[:, [0, 1, 1]]), original.evaluate(X[:, [0, 1, 1]]))


def test_the_first_format_opens():
    saved = load(Path(__file__).parents[1] / "saved/v1/relations.json")
    x, y = saved.variables
    assert saved.rationalize().generators[0].as_expr() == x**2 + y**2 - 1
    assert saved.evaluate([[0, 2]]) == pytest.approx(3, abs=0.02)
