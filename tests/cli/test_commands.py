import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from polyideal import load
from polyideal._oracles.convex import Cvxpy
from polyideal._oracles.protocol import Solution


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("name;a;b;c\n" + "".join(f"p;{a};{2 * a};{a * a}\n" for a in range(1, 9)))
    return path


def test_the_buildings(run, data):
    status, out, err = run("fit", data / "uci/energy_heating.csv", "--psi", 1e-6, "--max-degree", 1)
    assert (status, err) == (0, "")
    assert "  surface_area - wall_area - 2*roof_area ≈ 0" in out.splitlines()


def test_fit_save_and_show(run, table, tmp_path):
    status, out, err = run("fit", table, "--psi", 0, "--columns", "B,a", "--save", tmp_path / "saved.json")
    assert status == 0 and "  b - 2*a ≈ 0" in out
    assert run("show", tmp_path / "saved.json") == (0, out, "")
    assert r"& b - 2\,a \approx 0" in run("show", tmp_path / "saved.json", "--format", "latex")[1]


def test_json_goes_to_stdout_and_remarks_to_stderr(run, table, tmp_path):
    _, out, err = run("fit", table, "--psi", 0, "--oracle", "svd", "--format", "json")
    assert json.loads(out)["equations"][0] == "a - 0.5*b ≈ 0"
    assert "text column 'name'" in err
    (tmp_path / "piped.json").write_text(out)
    assert len(load(tmp_path / "piped.json").order_ideal) == 8


def test_verify(run, table, tmp_path):
    saved, other = tmp_path / "saved.json", tmp_path / "other.csv"
    run("fit", table, "--psi", 0.01, "--columns", "c,a", "--save", saved)
    assert run("verify", saved, table)[0] == run("verify", saved, table, "--exact")[0] == 0
    other.write_text(table.read_text().replace(";64", ";70"))
    status, out, _ = run("verify", saved, other)
    assert status == 1 and "vanishing failed" in out


def test_cross_check(run, table, monkeypatch):
    status, out, _ = run("cross-check", table, "--psi", 0.01)
    assert status == 0 and "no fault" in out
    monkeypatch.setattr(
        Cvxpy, "_solve", lambda self, problem, psi: Solution(np.zeros(len(problem)), 0.0, 0.0)
    )
    status, out, _ = run("cross-check", table, "--psi", 0.01)
    assert status == 1 and "Fault of cvxpy" in out


def test_bad_input_gets_one_sentence(run, table, tmp_path):
    before = table.read_text()
    for arguments, cause in [
        (("fit", tmp_path / "none.csv", "--psi", 0), "No such file"),
        (("fit", tmp_path, "--psi", 0), "directory"),
        (("fit", table, "--psi", -1, "--columns", "a"), "psi must be"),
        (("fit", table, "--psi", 0, "--columns", "name"), "does not hold numbers"),
        (("fit", table, "--psi", 0, "--save", table), "would overwrite the table"),
        (("show", table), "not JSON"),
    ]:
        status, out, err = run(*arguments)
        assert (status, out, len(err.splitlines())) == (2, "", 1) and cause in err
    assert table.read_text() == before


def test_a_failed_save_still_prints_the_result(run, table, tmp_path):
    status, out, err = run("fit", table, "--psi", 0, "--save", tmp_path / "no" / "saved.json")
    assert status == 2 and "≈ 0" in out and "saved.json" in err


def test_as_a_module(table):
    done = subprocess.run(
        [sys.executable, "-m", "polyideal", "fit", table, "--psi", "0"], capture_output=True
    )
    assert done.returncode == 0 and "a - 0.5*b ≈ 0" in done.stdout.decode()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_a_long_fit():
    script = (
        "import signal, numpy, polyideal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "polyideal.vanishing_ideal(numpy.random.default_rng(0).random((20000, 25)), 0.01, progress=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        try:
            shown = b""
            while b"Degree 3" not in shown and process.poll() is None:
                shown += process.stderr.read1()
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
