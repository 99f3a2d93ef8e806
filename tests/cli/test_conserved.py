import numpy as np
import pandas as pd
import pytest

T = np.linspace(0, 10, 100)


@pytest.fixture
def table(tmp_path):
    runs = [
        pd.DataFrame({"run": label, "t": T, "x": r * np.cos(T), "v": 3 * r * np.sin(T)})
        for label, r in zip("abc", (1, 2, 3), strict=True)
    ]
    pd.concat(runs).to_csv(tmp_path / "runs.csv", index=False)
    return tmp_path / "runs.csv"


def test_labelled_trajectories_and_saving(run, table, tmp_path):
    options = "--trajectory", "run", "--time", "t", "--functions", "cos, log", "--max-degree", 2
    status, out, _ = run("conserved", table, *options, "--save", tmp_path / "q.json")
    assert status == 0 and "  Q1 = x^2 + 0.1111*v^2\n" in out
    assert run("show", tmp_path / "q.json")[1] == out


def test_latex_keeps_its_notes_on_stderr(run, table, tmp_path):
    pd.read_csv(table)[:100].to_csv(table, index=False)
    status, out, err = run("conserved", table, "--columns", "x,v", "--max-degree", 2, "--format", "latex")
    assert status == 0 and out.startswith(r"\begin{aligned}") and "With one trajectory" in err


def test_runs_that_were_not_told_apart(run, table):
    status, _, err = run("conserved", table, "--time", "t")
    assert status == 2 and "does not rise in line 102" in err and "--trajectory" in err
