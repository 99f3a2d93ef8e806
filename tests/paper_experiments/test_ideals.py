import numpy as np
import pytest

from paper_experiments import demo, guarantees, oracles, scale, speed
from paper_experiments.vca import VCA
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


def test_vca_spans_the_vanishing_polynomials_of_exact_points():
    X, elsewhere = oracles.sample("twisted cubic", 0.0, 0), np.random.default_rng(0).normal(size=(30, 3))
    vca = VCA(X, 1e-8, 2)
    linear, quadrics = vca.evaluate_by_degree(elsewhere)
    x, y, z = elsewhere.T
    true = np.column_stack([y - x * x, z - x * y, y * y - x * z])
    assert (linear.shape[1], quadrics.shape[1]) == (0, 3) and np.abs(
        vca.evaluate_by_degree(X)[1]
    ).max() < 1e-12
    assert np.linalg.matrix_rank(quadrics) == np.linalg.matrix_rank(np.hstack([true, quadrics]), 1e-8) == 3


def test_the_comparison_of_oracles(capsys):
    oracles.main(["--quick"])
    stability, errors = (table.splitlines()[2:] for table in capsys.readouterr().out.split("\n\n"))
    assert stability[0].startswith("| gradient |") and stability[0].endswith("| 20 of 20 |")
    assert len(errors) == 5 and all(float(row.split()[3]) < 15 for row in errors)


def test_speed(capsys):
    speed.main(["--quick"])
    rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| deep |")]
    assert sum(row.endswith("| yes |") for row in rows) == 6


def test_the_gain_of_a_second_core(capsys):
    speed.main(["--quick", "--cores"])
    assert "| deep | " in capsys.readouterr().out


def test_scale(capsys):
    pytest.importorskip("distributed")
    scale.main(["--quick"])
    assert "| yes | yes |" in capsys.readouterr().out


def test_the_demo(capsys, tmp_path):
    demo.main(tmp_path / "demo.png")
    out = capsys.readouterr().out
    assert "total = LDL + HDL + TG/5" in out and "x^4 - x^2 + y^2 ≈ 0" in out and "Verified on 150" in out
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
