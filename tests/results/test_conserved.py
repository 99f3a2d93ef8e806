import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import polyideal

T = np.linspace(0, 10, 100)
ORBITS = [pd.DataFrame({"<x>": r * np.cos(2 * T), "v$": -2 * r * np.sin(2 * T)}) for r in (1, 2, 3)]


@pytest.fixture(scope="module")
def conserved():
    return polyideal.conserved_quantities(ORBITS, max_degree=2)


def test_it_prints_in_every_notation(conserved):
    heading, _, values = str(conserved).splitlines()
    assert heading == "1 conserved quantity in 3 trajectories (300 samples)"
    assert values == "Q1 ranges from 1 to 9, and does not drift."
    assert "&lt;x&gt;" in conserved._repr_html_() and r"\$" in conserved.to_latex()


def test_evaluate_matches_columns_by_name(conserved):
    values = conserved.evaluate(pd.DataFrame({"v$": [4, np.nan], "<x>": [1, 1]}))
    np.testing.assert_allclose(values, [[5], [np.nan]], rtol=1e-6)
    with pytest.raises(ValueError, match="'<x>' is missing"):
        conserved.evaluate(pd.DataFrame({"v$": [4]}))


def test_plots_show_each_trajectory(conserved):
    (along,), (single,), (values,) = conserved.plot(ORBITS), conserved.plot(ORBITS[1]), conserved.plot()
    assert [line.get_ydata().mean() for line in along.lines + single.lines] == pytest.approx([1, 4, 9, 4])
    assert list(values.lines[0].get_ydata()) == pytest.approx([1, 4, 9])
    along.figure.canvas.draw()
    plt.close("all")


def test_it_is_saved_whole_even_if_empty(conserved, tmp_path):
    none = polyideal.conserved_quantities([X * np.exp(-T / 5)[:, None] for X in ORBITS], max_degree=2)
    for result in (conserved, none):
        result.save(tmp_path / "q.json")
        again = polyideal.load(tmp_path / "q.json")
        assert (str(again), again.expressions, again.standard_errors) == (
            str(result),
            result.expressions,
            result.standard_errors,
        )
        np.testing.assert_array_equal([again.values, again.drift], [result.values, result.drift])
    with pytest.raises(ValueError, match="no conserved quantity to plot"):
        none.plot()


@pytest.mark.parametrize(
    "damage",
    [{"values": [[1, 2]]}, {"error_factors": []}, {"doubts": "text"}, {"digits": 0}, {"expressions": [3]}],
)
def test_a_damaged_file_is_refused(conserved, tmp_path, damage):
    conserved.save(path := tmp_path / "q.json")
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | damage), "utf-8")
    with pytest.raises(ValueError, match="is damaged"):
        polyideal.load(path)


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_a_saved_file_opens(version):
    saved = polyideal.load(Path(__file__).parents[1] / "saved" / version / "conserved_quantities.json")
    assert saved.evaluate([[0, 0], [np.pi / 2, 1]])[:, 0] == pytest.approx([-19.62, 1], abs=0.05)
    ((name, _, value, error),) = saved.constants.to_numpy()
    assert name == "Q1: cos(x)" and 0 < error < 0.05 and f"{value:.4g} ± " in str(saved)
    assert saved.covariance == pytest.approx(np.array([[error**2]])) and not saved.doubtful
