"""The corpus's scoring, on made-up answers."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sympy
from sympy.abc import a, b, y

from paper_experiments import corpus
from paper_experiments.corpus import errors, formulas, running
from paper_experiments.corpus.__main__ import all_cases
from paper_experiments.corpus.case import Case, Outcome
from paper_experiments.corpus.relation_scoring import Table
from polyideal import find_relations

w, x1 = sympy.symbols("w x1")
CLEAN = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (50, 2)), columns=["a", "b"]).assign(
    y=lambda rows: 2 * rows.a + rows.b, w=lambda rows: np.exp(rows.a / 2)
)


def polynomial_law(expression, doubts=()):
    return SimpleNamespace(
        polynomial=sympy.Poly(expression, a, b, y, w), columns=expression.free_symbols, doubts=doubts
    )


def function_law(right_side):
    return SimpleNamespace(polynomial=None, equation=sympy.Eq(w, right_side), where=None, doubts=())


SUM, GROWTH = polynomial_law(y - 2.01 * a - b), function_law(sympy.exp(0.501 * a))


@pytest.mark.parametrize(
    ("laws", "outcome"),
    [
        ([SUM, GROWTH], Outcome.RIGHT),
        ([polynomial_law(y - 2 * a - b, ["a doubt"]), GROWTH], Outcome.RIGHT_DOUBTED),
        ([SUM, polynomial_law(2 * y - 4.02 * a - 2 * b)], Outcome.INCOMPLETE),
        ([], Outcome.NOTHING),
        ([polynomial_law(y - 2 * a - b - 0.01), GROWTH], Outcome.SURE_AND_WRONG),
        ([polynomial_law(y - 4 * a - b), GROWTH], Outcome.SURE_AND_WRONG),
        ([SUM, function_law(0.1 * a**3.1)], Outcome.SURE_AND_WRONG),
        ([polynomial_law(y - 3 * a, ["a doubt"]), GROWTH], Outcome.WRONG_DOUBTED),
    ],
)
def test_laws(laws, outcome):
    assert Table(CLEAN, CLEAN, count=2).score(laws) == outcome


def test_any_law_on_a_lawless_table_is_wrong():
    assert [Table(CLEAN).score(laws) for laws in ([], [SUM])] == [Outcome.RIGHT, Outcome.SURE_AND_WRONG]


@pytest.mark.parametrize(
    ("found", "noise", "outcome"),
    [
        (2.01 * x1 + 0.0099 * x1**2, 0.001, Outcome.RIGHT),
        (2.04 * x1, 0.001, Outcome.SURE_AND_WRONG),
        (2.04 * x1, 0.2, Outcome.UNREFUTED),
        (2.0 * x1 + 0.001 * x1**3 + 0.01, 0.2, Outcome.SURE_AND_WRONG),
        (sympy.Float(6), 0.2, Outcome.NOTHING),
    ],
)
def test_formulas(found, noise, outcome):
    x = np.linspace(1, 5, 40)
    measured = errors.measure("additive", 2 * x + 0.01 * x**2, noise, np.random.default_rng(0))
    formula, X = SimpleNamespace(expression=found, doubtful=False), x[:, None]
    assert formulas.score(formula, 2.0 * x1 + 0.01 * x1**2, X, measured, X) == outcome


@pytest.mark.parametrize("kind", ["rounding", "additive", "relative", "strays", "drift", "groups"])
def test_standardized_errors_have_unit_variance(kind):
    clean = np.random.default_rng(0).uniform(1, 9, 4000)
    measured = errors.measure(kind, clean, 0.01, np.random.default_rng(1))
    assert np.mean(measured.standardize(measured.values - clean) ** 2) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("run", "outcome"),
    [
        (lambda _: int("text"), Outcome.CRASH),
        (lambda _: find_relations(CLEAN, noise=-1), Outcome.REFUSED),
        (lambda _: sum(1 for _ in iter(int, 1)), Outcome.TIMEOUT),
    ],
)
def test_a_case_that_gives_no_answer_has_an_outcome(run, outcome):
    limit = 0.05 if outcome == Outcome.TIMEOUT else 60
    assert running.run(Case("laws/test", "exact", run, limit=limit)).outcome == outcome


def test_the_cases_that_are_kept_aside_are_the_listed_ones(data):
    cases = all_cases()
    listed = (Path(corpus.__file__).parent / "kept_aside.txt").read_text("utf-8").splitlines()
    assert [case.name for case in cases if case.is_kept_aside] == listed
    assert len({case.name for case in cases}) == len(cases)
