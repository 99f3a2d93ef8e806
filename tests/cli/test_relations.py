import subprocess
import sys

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


def test_short_laws_need_no_compiler(tmp_path):
    parts = np.random.default_rng(0).integers(1, 900, (60, 2))
    np.savetxt(tmp_path / "sums.csv", np.c_[parts, parts.sum(axis=1)], "%d", ",", header="a,b,c", comments="")
    script = "import sys; sys.modules['numba'] = None; from polyideal._cli.main import main; exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", script, "relations", tmp_path / "sums.csv"], capture_output=True
    )
    assert done.returncode == 0 and b"c = a + b" in done.stdout
