import re

import pytest
import sympy

from paper_experiments import fput, maps_and_rings, odebench, regression, runs
from paper_experiments.report import argument_parser
from paper_experiments.systems import recovered


def test_recovery_needs_the_very_terms_and_close_coefficients():
    truth = [{(1,): 1.0}]
    assert recovered([{(1,): 1.09}], truth)
    assert not any(recovered([found], truth) for found in ({(1,): 0.89}, {}, {(1,): 1, (0,): 1e-9}))


def test_the_chain_has_the_talks_equation():
    truth = [0.7, -2.1, 2.1, -1.4, 2.1, -2.1, 0.7, 1, -2, 1]
    assert fput.true_equations(3)[1] == pytest.approx(dict(zip(fput.TERMS.values(), truth, strict=True)))


def test_quick_fput_has_the_bias_of_noisy_states_removed(capsys):
    fput.main(["--quick"])
    out = capsys.readouterr().out
    plain, given, estimated = (
        float(re.search(rf"\| {name} \| 1 \| (\S+)", out)[1]) for name in fput.SETTINGS
    )
    assert 0.25 < plain < 0.35 and given < 0.06 and estimated < 0.12
    assert "| Run 1 | 32 | 0 |" in out


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ("0.22 - 0.9*sin(1.01*x_0)", True),
        ("0.4 - sin(x_0)", False),
        ("0.2 - sin(x_0) + 1e-9*x_0", False),
        ("0.2 - 1.0*x_0", False),
    ],
)
def test_the_rule_of_odebench(found, expected):
    system = odebench.Benchmark("", ["0.2 - sin(x_0)"], [[-2], [2]])
    assert system.recovers(0, sympy.parse_expr(found)) == expected


@pytest.mark.parametrize(("weak", "expected"), [(1e-5, False), (0.05, True)])
def test_a_shorter_answer_is_refuted_only_if_the_samples_show_the_missing_term(weak, expected):
    system = odebench.Benchmark("", [f"-0.5*x_0 - {weak}*x_0**2"], [[3]])
    assert odebench.is_refuted(system, system.sample(0.01), [sympy.parse_expr("-0.5*x_0")]) == expected


def test_quick_odebench(capsys, data):
    pytest.importorskip("pysindy")
    odebench.main(["--quick"])
    out = capsys.readouterr().out
    assert "| polyideal, auto | 1% | 1 |" in out and "| polyideal, defaults | 1% | 0 | 0 | 0 | 0 |" in out


def test_an_experiment_resumes_and_keeps_the_runs_of_other_methods(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "RESULTS", tmp_path)
    parser, cases = runs.add_run_arguments(argument_parser(""), "ab"), [("a", "s", 0), ("b", "s", 0)]

    def values(cases, value, *flags):
        found = runs.gather("x", cases, lambda *_: {"value": value}, parser.parse_args(flags))
        return {run["method"]: run["value"] for run in found}

    assert values(cases[:1], 1) == {"a": 1}
    assert values(cases, 2, "--resume") == {"a": 1, "b": 2}
    assert values(cases, 3, "--methods", "a") == {"a": 3, "b": 2}


def test_quick_maps_and_rings(capsys):
    maps_and_rings.main(["--quick"])
    out = capsys.readouterr().out
    assert "| Hénon | 1 |" in out and "| Duffing oscillators | 4 |" in out


def test_quick_regression(capsys, data):
    regression.main(["--quick"])
    cells = capsys.readouterr().out.splitlines()[-1].split(" | ")
    assert all(2 < float(cell.split()[0]) < 5 for cell in cells[1:4])  # the mean alone has an rmse near 8
