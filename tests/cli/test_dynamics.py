import numpy as np
import pandas as pd
import pytest

T = np.linspace(0, 8, 80)


@pytest.fixture
def table(tmp_path):
    def one(run, w):
        x = np.exp(-T) + (np.sin(w * T) - w * np.cos(w * T)) / (1 + w**2)
        return pd.DataFrame({"label": "a", "run": run, "Time": T, "x": x, "u": np.sin(w * T), "y": np.cos(T)})

    pd.concat([one(7, 1), one(3, 2)]).to_csv(tmp_path / "runs.csv", index=False)
    return tmp_path / "runs.csv"


def test_controls_trajectories_and_saving(run, table, tmp_path):
    options = ("--trajectory", "run", "--controls", "u", "--columns", "x,Time", "--save", tmp_path / "m.json")
    status, out, _ = run("dynamics", table, "--time", "time", *options)
    assert status == 0 and "x' = -x + u\n" in out
    assert run("show", tmp_path / "m.json")[1] == out


def test_functions_and_maps(run, tmp_path):
    pd.DataFrame({"t": T, "h": (2 - T / 5) ** 2}).to_csv(tmp_path / "tank.csv", index=False)
    assert (
        "h' = -0.4*sqrt(h)\n"
        in run("dynamics", tmp_path / "tank.csv", "--time", "t", "--functions", "sqrt,exp")[1]
    )
    pd.DataFrame({"x": 2 + (-0.9) ** np.arange(30)}).to_csv(tmp_path / "map.csv", index=False)
    assert "x[n+1] = -0.9*x[n] + 3.8\n" in run("dynamics", tmp_path / "map.csv", "--discrete")[1]
    assert "--time" in run("dynamics", tmp_path / "map.csv")[2]


def test_second_order_with_columns_by_number(run, table):
    status, out, _ = run("dynamics", table, "--time", 3, "--trajectory", 2, "--columns", 6, "--ode-order", 2)
    assert status == 0 and "y'' = -y\n" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--time", "Time"], "does not rise in line 82"),
        (["--time", "hour"], "no column 'hour'"),
        (["--time", "Time", "--controls", "time"], "different columns"),
        (["--time", "Time", "--columns", "Time"], "no column left"),
    ],
)
def test_faults_are_one_sentence(run, table, options, message):
    status, out, err = run("dynamics", table, *options)
    assert (status, out) == (2, "") and message in err


def test_a_table_as_people_keep_it(run, data):
    status, out, _ = run("dynamics", data / "as-found/hudson-bay-lynx-hare.csv", "--time", "year")
    assert status == 0 and all("*Lynx*Hare" in line for line in out.splitlines()[1:3])
