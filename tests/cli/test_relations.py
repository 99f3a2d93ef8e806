import numpy as np
import pytest

from paper_experiments.shape_catalog import STANDARD
from polyideal import load


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "circle.csv"
    np.savetxt(path, STANDARD["circle"].sample(0.01, 0, 300)[0], delimiter=",", header="x,y", comments="")
    return path


def test_prints_and_saves(run, table, tmp_path):
    status, out, _ = run("relations", table, "--rationalize", "--save", tmp_path / "laws.json")
    assert status == 0
    assert "  x^2 + y^2 - 1 ≈ 0\n" in out
    assert load(tmp_path / "laws.json").to_text() + "\n" == out


@pytest.mark.parametrize("option", [("--noise", "0.001"), ("--noise", "0.001,0.002"), ("--max-degree", "1")])
def test_no_relation_is_an_answer(run, table, option):
    status, out, _ = run("relations", table, *option)
    assert status == 0
    assert out.startswith("No relation")


def test_a_wrong_count_of_noise_levels(run, table):
    status, _, err = run("relations", table, "--noise", "1,2,3")
    assert status == 2
    assert "one per column" in err
