"""What the classifier's Newton solver gains over the solvers of scikit-learn and SciPy.

`VanishingClassifier()` is fitted on one 60/40 split of each data set, with each solver in turn. A cell is the
CPU time of that fit over the time with the default solver, and the test error in %.
"""

from collections.abc import Iterable, Iterator
from unittest.mock import patch

import numpy as np
from sklearn.svm import LinearSVC

from paper_experiments import report
from paper_experiments.scoring import Task, measure
from polyideal import VanishingClassifier
from polyideal._estimators import linear_svm, svm_inputs

DATA = ("seeds", "cancer", "banknote", "htru2", "spambase")


def liblinear_path(
    features: np.ndarray, signs: np.ndarray, penalties: Iterable[float], *, rough: bool
) -> Iterator[np.ndarray]:
    """As `svm_path`, by `LinearSVC`'s primal solver at ten times its default tolerance."""
    features = features.astype(np.float64)
    for C in penalties:
        svm = LinearSVC(C=C, fit_intercept=False, dual=False, tol=1e-3)
        yield np.column_stack([svm.fit(features, sign).coef_[0] for sign in signs.T])


def compare(task: Task) -> list[str]:
    """One row of the table."""
    model = VanishingClassifier()
    measure(model, task)  # compiles the kernels that this data set needs
    scores = [measure(model, task)]
    with patch.object(svm_inputs, "svm_path", liblinear_path):
        scores.append(measure(model, task))
    with patch.object(linear_svm, "_NEWTON_SIZE", 0):
        scores.append(measure(model, task))
    return [task.name, *(f"{each.seconds / scores[0].seconds:.1f}, {each.errors[0]:.2f}%" for each in scores)]


def main(argv: list[str] | None = None) -> None:
    quick = report.argument_parser(__doc__).parse_args(argv).quick
    tasks = [Task.split(name, 0.6) for name in (["cancer"] if quick else DATA)]
    rows = [compare(task.shrunk(100 if quick else len(task.y))) for task in tasks]
    header = ["Data", "Default", "`LinearSVC`", "SciPy's L-BFGS alone"]
    report.publish("svm_solvers", report.markdown_table(header, rows), quick=quick)


if __name__ == "__main__":
    main()
