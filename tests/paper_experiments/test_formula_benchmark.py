import pytest
import sympy

from paper_experiments import formula_operon, formulas
from paper_experiments.formula_scoring import Case, is_recovered

CASE = Case("saturation", "2*s/(3 + s)", {"s": (1, 9)})


@pytest.mark.parametrize(
    ("text", "recovered"),
    [
        ("0.7*x1/(1 + 0.3*x1)", True),
        ("4.0*x1/(3 + x1)", False),  # the constant must move too far
        ("2.0*x1/(3.0 + x1) + 0.001", False),
        ("2.0*x1**1.001/(3.0 + x1)", False),
    ],
)
def test_the_rule_of_recovery(text, recovered):
    assert is_recovered(sympy.parse_expr(text), CASE) == recovered


def test_operon_is_forgiven_a_negligible_term_but_not_a_wrong_form():
    assert formula_operon.any_recovers([sympy.parse_expr("2.0*x1/(3.0 + x1) + 0.001")], CASE)
    assert not formula_operon.any_recovers([sympy.parse_expr("0.6*sqrt(x1) + 0.01")], CASE)


def test_the_quick_form(capsys):
    formulas.main(["--quick"])
    assert "| 1 of 1 | 1 | 0 | 0 |" in capsys.readouterr().out
