import numpy as np

from paper_experiments import law_costs, law_intervals, planted_laws, planted_rules, real_rules, real_tables
from paper_experiments.law_scoring import follows


def test_a_law_follows_from_two_others_and_not_from_one():
    first, second = {(1, 0, 0): 1.0, (0, 1, 0): -2.0}, {(0, 2, 0): 1.0, (0, 0, 1): -1.0}
    joint, b = {(2, 0, 0): 1.0, (0, 0, 1): -4.0}, np.arange(1.0, 6)
    X = np.c_[2 * b, b, b**2]
    assert follows(joint, [first, second], X) and not follows(joint, [first], X)


def test_real_tables(data, capsys):
    real_tables.main(["--quick"])
    assert "1 of 1 known laws are found" in capsys.readouterr().out


def test_planted_laws(capsys):
    planted_laws.main(["--quick"])
    assert "| 100.0% | 100.0% | 0 | 0 |" in capsys.readouterr().out


def test_costs(capsys):
    law_costs.main(["--quick"])
    out = capsys.readouterr().out
    assert "| 300 | 10 | 3 |" in out and "columns are refused" in out


def test_intervals(capsys):
    law_intervals.main(["--quick"])
    assert capsys.readouterr().out.count("| 2 of 2 |") == len(law_intervals.CASES)


def test_planted_rules(capsys):
    planted_rules.main(["--quick"])
    assert "| logarithm | 1 | 1 | 0 | 0 |" in capsys.readouterr().out


def test_real_rules(data, capsys):
    real_rules.main(["--quick"])
    assert "1 of 1 columns are restored" in capsys.readouterr().out
