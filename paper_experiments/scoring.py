"""Score a method on a task's splits, and keep each score so that a long run can be resumed."""

import argparse
import json
import sys
import time
import warnings
from dataclasses import asdict, dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.exceptions import ConvergenceWarning

from paper_experiments import datasets, report
from polyideal import _checks

_UNCONVERGED = (ConvergenceWarning, _checks.ConvergenceWarning)


@dataclass(frozen=True)
class Task:
    """A data set with the splits on which every method is scored."""

    name: str
    X: np.ndarray
    y: np.ndarray
    splits: list[datasets.Split]

    @classmethod
    def split(cls, name: str, train_share: float) -> "Task":
        """Load a data set, with ten random splits."""
        X, y = datasets.load(name)
        return cls(name, X.to_numpy(), y.to_numpy(), datasets.splits(len(y), train_share))

    def shrunk(self, rows: int) -> "Task":
        """Return the first split alone, with at most `rows` rows on each side."""
        train, test = self.splits[0]
        return Task(self.name, self.X, self.y, [(train[:rows], test[:rows])])


@dataclass(frozen=True)
class Score:
    """One method on one task."""

    errors: list[float]  # per split: the test error in %, or the rmse of a regressor
    spread: float  # their standard deviation; for one split, the standard error over test rows
    seconds: float  # CPU time of one fit, tuning included
    unconverged: int  # fits, those of the tuning included, whose solver ran out of iterations

    def __str__(self) -> str:
        mark = "†" if self.unconverged else ""
        seconds = f"{self.seconds:.2g}" if self.seconds < 10 else f"{self.seconds:.0f}"
        return f"{np.mean(self.errors):.2f} ({self.spread:.2f}), {seconds} s{mark}"


def measure(model: BaseEstimator, task: Task) -> Score:
    """Fit a fresh copy of the model on each training part, and test it on the rest."""
    errors, seconds = [], []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        for train, test in task.splits:
            start = time.process_time()
            fitted = clone(model).fit(task.X[train], task.y[train])
            seconds.append(time.process_time() - start)
            predicted, truth = fitted.predict(task.X[test]), task.y[test]
            losses = (predicted - truth) ** 2 if is_regressor(model) else 100 * (predicted != truth)
            errors.append(np.sqrt(losses.mean()) if is_regressor(model) else losses.mean())
    others = [warning for warning in caught if warning.category not in _UNCONVERGED]
    for message in {str(warning.message) for warning in others}:
        warnings.warn(message, stacklevel=2)
    spread = np.std(errors)
    if len(errors) == 1 and not is_regressor(model):
        spread = losses.std() / np.sqrt(len(losses))
    return Score(
        errors=[round(float(error), 4) for error in errors],
        spread=round(float(spread), 4),
        seconds=round(float(np.mean(seconds)), 3),
        unconverged=len(caught) - len(others),
    )


class Scoreboard:
    """The scores of one experiment, which a full run keeps in ``results/NAME.jsonl``."""

    def __init__(self, name: str, *, quick: bool, resume: bool) -> None:
        self._file = None if quick else report.RESULTS / f"{name}.jsonl"
        self._scores: dict[tuple[str, str], Score] = {}
        if self._file and self._file.exists():
            if resume:
                for line in map(json.loads, self._file.read_text(encoding="utf-8").splitlines()):
                    key = line.pop("task"), line.pop("method")
                    self._scores[key] = Score(**line)
            else:
                self._file.unlink()

    def score(self, task: Task, method: str, model: BaseEstimator) -> Score:
        """Return the kept score, or measure and keep it."""
        if (task.name, method) not in self._scores:
            score = self._scores[task.name, method] = measure(model, task)
            print(f"{task.name}, {method}: {score}", file=sys.stderr)
            if self._file:
                with self._file.open("a", encoding="utf-8") as file:
                    line = {"task": task.name, "method": method, **asdict(score)}
                    print(json.dumps(line), file=file)
        return self._scores[task.name, method]

    def kept(self, task: Task, method: str) -> Score | str:
        """Return the kept score of a method that cannot be run here, or an empty cell."""
        return self._scores.get((task.name, method), "")

    def footnote(self) -> str:
        """Explain the mark of a solver that did not converge, if any score bears it."""
        if any(score.unconverged for score in self._scores.values()):
            return "\n\n† In some fits the solver stopped at its iteration limit."
        return ""


def parse_arguments(description: str | None, argv: list[str] | None) -> argparse.Namespace:
    """Read ``--quick`` and ``--resume``."""
    parser = report.argument_parser(description)
    parser.add_argument("--resume", action="store_true", help="measure only what is not yet stored")
    return parser.parse_args(argv)
