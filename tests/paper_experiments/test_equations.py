import pytest

from paper_experiments import fput, recovery, regression
from paper_experiments.systems import recovered


def test_recovery_needs_the_very_terms_and_close_coefficients():
    truth = [{(1,): 1.0}]
    assert recovered([{(1,): 1.09}], truth)
    assert not any(recovered([found], truth) for found in ({(1,): 0.89}, {}, {(1,): 1, (0,): 1e-9}))


def test_the_chain_has_the_talks_equation():
    truth = [0.7, -2.1, 2.1, -1.4, 2.1, -2.1, 0.7, 1, -2, 1]
    assert fput.true_equations(3)[1] == pytest.approx(dict(zip(fput.TERMS.values(), truth, strict=True)))


def test_quick_fput(capsys):
    fput.main(["--quick"])
    out = capsys.readouterr().out
    assert "| Noise estimated | 1 |" in out and "| Run 1 | 32 | 0 |" in out


def test_quick_recovery(capsys):
    pytest.importorskip("pysindy")
    recovery.main(["--quick"])
    out = capsys.readouterr().out
    assert all(f"| {method} | 1 |" in out for method in recovery.METHODS)


def test_quick_regression(capsys, data):
    regression.main(["--quick"])
    cells = capsys.readouterr().out.splitlines()[-1].split(" | ")
    assert all(2 < float(cell.split()[0]) < 5 for cell in cells[1:4])  # the mean alone has an rmse near 8
