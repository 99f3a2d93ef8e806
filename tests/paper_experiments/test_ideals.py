import numpy as np
import pytest

from paper_experiments import demo, guarantees, scale, speed
from paper_experiments.workloads import PSI, KnownAnswer, workload
from polyideal import vanishing_ideal


def test_the_baseline_does_the_work():
    X = workload("deep", quick=True)
    ideal = vanishing_ideal(X, PSI, oracle="lstsq", scale=None)
    coefficients = KnownAnswer(ideal.order_ideal, ideal.leading_terms)(X)
    expected = [-float(ideal.generators[-1].coeff_monomial(term)) for term in ideal.order_ideal]
    np.testing.assert_allclose(coefficients[:, -1], expected, atol=1e-8)


@pytest.mark.parametrize(("name", "most"), [("small", 650), ("tall", 56), ("deep", 1000)])
def test_the_default_oracle_is_sparse_and_right(name, most):
    X = workload(name)
    ideal = vanishing_ideal(X, PSI, scale=None)
    assert sum(len(generator.terms()) - 1 for generator in ideal.generators) <= most
    assert ideal.order_ideal == speed.fit_by_qr(X, "lstsq").order_ideal
    assert ideal.verify(X).ok


def test_guarantees(capsys):
    guarantees.main(["--quick"])
    assert "| Maximality: runs verified | 2 of 2 | 2 of 2 |" in capsys.readouterr().out


def test_speed(capsys):
    speed.main(["--quick"])
    rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| deep |")]
    assert sum(row.endswith("| yes |") for row in rows) == 5


def test_scale(capsys):
    pytest.importorskip("distributed")
    scale.main(["--quick"])
    assert "| yes | yes |" in capsys.readouterr().out


def test_the_demo(capsys, tmp_path):
    demo.main(tmp_path / "demo.png")
    out = capsys.readouterr().out
    assert (
        "total - LDL - HDL - 0.2*TG ≈ 0" in out and "x^4 - x^2 + y^2 ≈ 0" in out and "Verified on 150" in out
    )
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
