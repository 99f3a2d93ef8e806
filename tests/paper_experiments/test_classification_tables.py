import re

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

from paper_experiments import datasets, paper_2023, report, svm_solvers, talk
from paper_experiments.scoring import Scoreboard, Task, measure

CELL = re.compile(r"([\d.]+) \([\d.]+\), [\d.e-]+ s")
TASK = Task("toy", np.zeros((7, 1)), np.array([0, 0, 0, 0, 0, 0, 2]), [(np.arange(3), np.arange(3, 7))])


@pytest.fixture(autouse=True)
def results(monkeypatch, tmp_path):
    monkeypatch.setattr(report, "RESULTS", tmp_path)
    return tmp_path


def errors_by_row(text):
    rows = [line for line in text.splitlines() if CELL.search(line)]
    return {row.split("|")[1].strip(): [float(error) for error in CELL.findall(row)] for row in rows}


def test_quick_2023_table(data, results, capsys):
    paper_2023.main(["--quick"])
    errors = errors_by_row(capsys.readouterr().out)
    assert list(errors) == list(paper_2023.PUBLISHED) and all(len(row) == 2 for row in errors.values())
    assert max(errors["banknote"]) < 10 and not list(results.iterdir())


@pytest.mark.skipif(not datasets.DEBIAN_FASHION.is_dir(), reason="dataset-fashion-mnist is not installed")
def test_quick_talk_table(data, results, capsys):
    pytest.importorskip("torch")
    talk.main(["--quick"])
    errors = errors_by_row(capsys.readouterr().out)
    assert {method: len(row) for method, row in errors.items()} == dict(
        zip(talk.METHODS, [3, 3, 1, 3, 4, 4, 2], strict=True)
    )
    assert errors["CGAVI+SVM"][0] < 10 and errors["CGIED"][0] < 5 and not list(results.iterdir())


def test_quick_solver_table(results, capsys):
    svm_solvers.main(["--quick"])
    errors = [float(error) for error in re.findall(r"([\d.]+)%", capsys.readouterr().out)]
    assert len(errors) == 3 and max(errors) < 10 and not list(results.iterdir())


def test_errors_are_percent_or_rmse():
    wrong = measure(DummyClassifier(), TASK)
    assert wrong.errors == [25] and wrong.spread == pytest.approx(100 * np.sqrt(0.25 * 0.75 / 4), abs=1e-3)
    assert measure(DummyRegressor(), TASK).errors == [1]


def test_only_a_resumed_run_reuses_scores():
    def errors(model, resume):
        return Scoreboard("toy", quick=False, resume=resume).score(TASK, "method", model).errors

    assert errors(DummyClassifier(), resume=False) == [25]
    assert errors(DummyRegressor(), resume=True) == [25]
    assert errors(DummyRegressor(), resume=False) == [1]
