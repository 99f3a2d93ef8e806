"""The six data sets of Wirth, Kera and Pokutta (2023), under their protocol and with our defaults.

Their protocol: ten 60/40 splits; columns scaled to [0, 1] on the training part; degree at most 10; the last
column is the largest variable; a linear SVM with an L1 penalty; a 3-fold search over psi and C.

We depart from it twice. Dense generators come from least squares, which is the optimum in their ball of
radius 999 as long as it lies inside; the run checks that it does. And to save hours of liblinear's time, the
search sees only part of the training rows of the four large sets; the last fit sees them all.

A cell is the test error in %, its standard deviation, and the CPU time of one fit with its tuning.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

from paper_experiments import report
from paper_experiments.baselines import SubsampledFolds
from paper_experiments.scoring import Scoreboard, Task, parse_arguments
from polyideal import VanishingClassifier, VanishingFeatures

PUBLISHED = {  # dense CGAVI, sparse CGAVI, polynomial SVM
    "banknote": ("0.00", "0.00", "0.00"),
    "credit": ("18.08 (0.31)", "17.98 (0.22)", "18.34"),
    "htru2": ("2.09 (0.13)", "2.05 (0.15)", "2.08"),
    "seeds": ("5.71 (2.25)", "4.29 (1.70)", "4.76"),
    "skin": ("0.23 (0.01)", "0.22 (0.01)", "2.25"),
    "spambase": ("6.69 (0.55)", "6.71 (0.41)", "7.13"),
}
MEAN_SQUARES = (0.1, 0.05, 0.01, 0.005, 0.001, 0.0005, 0.0001)  # their psi is the square of ours
RADIUS = 999
SEARCH_ROWS = {"credit": 2000, "htru2": 5000, "skin": 10_000, "spambase": 2000}


class DenseFeatures(VanishingFeatures):
    """Features that refuse a generator outside the paper's ball."""

    def fit(self, X: Any, y: Any = None) -> Self:
        for ideal in super().fit(X, y).ideals_.values():
            if (abs(ideal._polynomials.coefficients).sum(axis=1) - 1 > RADIUS).any():
                raise ArithmeticError(f"At psi = {self.psi:g}, least squares leaves the ball.")
        return self


def dense_cgavi(task: Task, quick: bool) -> BaseEstimator:
    steps = [
        ("features", DenseFeatures(oracle="lstsq", max_degree=10)),
        ("svm", LinearSVC(penalty="l1", dual=False, random_state=0)),
    ]
    grid = {"features__psi": np.sqrt(MEAN_SQUARES), "svm__C": [0.1, 1, 10]}
    if quick:
        grid = {"features__psi": [0.1, 0.03], "svm__C": [10]}
    folds = SubsampledFolds(SEARCH_ROWS.get(task.name, len(task.y)))
    return GridSearchCV(Pipeline(steps), grid, cv=folds, error_score="raise")


def paper_task(name: str) -> Task:
    task = Task.split(name, 0.6)
    return replace(task, X=task.X[:, 1:]) if name == "credit" else task  # the paper drops LIMIT_BAL


def main(argv: list[str] | None = None) -> None:
    arguments = parse_arguments(__doc__, argv)
    tasks = [paper_task(name) for name in PUBLISHED]
    board = Scoreboard("paper_2023", quick=arguments.quick, resume=arguments.resume)
    rows = []
    for task in tasks:
        task = task.shrunk(120) if arguments.quick else task
        last_first = replace(task, X=task.X[:, ::-1])
        dense = board.score(last_first, "dense CGAVI", dense_cgavi(task, arguments.quick))
        default = board.score(task, "default", VanishingClassifier())
        rows.append([task.name, default, dense, *PUBLISHED[task.name]])
    header = ["Data", "`VanishingClassifier()`", "Dense CGAVI, their protocol"]
    header += ["Published: dense CGAVI", "sparse CGAVI", "polynomial SVM"]
    table = report.markdown_table(header, rows)
    report.publish("paper_2023", table + board.footnote(), quick=arguments.quick)


if __name__ == "__main__":
    main()
