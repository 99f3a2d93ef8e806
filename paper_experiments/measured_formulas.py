"""Where `find_formula` puts the usual law of public measurements, with and without the usual forms.

Each search has the default arguments, and no set is random. The search, the prior and the table of usual
forms were developed on these sets. Without the table, its forms are no starts and have no share of the prior.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd

from paper_experiments import report
from paper_experiments.corpus.case import Outcome, data_folder
from paper_experiments.corpus.errors import Measured
from paper_experiments.corpus.formulas import score
from paper_experiments.corpus.usual_laws import USUAL_LAWS
from polyideal import find_formula
from polyideal._evidence import usual_forms
from polyideal._results.formula import Formula
from polyideal._search.generation import Problem, problem, starts
from polyideal._search.generation.normal_form import normal_form

SINGLE = list(USUAL_LAWS)[:10]
STUDIES = {  # the target, the column of labels, and the usual form
    "theoph": ("conc", "Subject", "first-order absorption"),
    "indometh": ("conc", "Subject", "two exponentials"),
    "dnase": ("density", "Run", "Hill"),
    "orange": ("circumference", "Tree", "logistic"),
    "absorption": ("absorption", "solution", "softplus"),
}
Task = tuple[Callable[[], Formula], Callable[[Formula], bool]]  # the search, and the test for the usual law


@contextmanager
def without_usual_forms() -> Iterator[None]:
    with (
        mock.patch.object(usual_forms, "_shapes", dict),
        mock.patch.object(starts, "USUAL_FORMS", ()),
        mock.patch.object(problem, "_prior", problem.Prior),  # which would remember prices
    ):
        yield


def single(name: str) -> Task:
    X, y, truth, scale = USUAL_LAWS[name].fitted(data_folder())
    rng = np.random.default_rng(0)
    fresh = rng.choice(X, 400) * rng.uniform(0.98, 1.02, (400, X.shape[1]))

    def is_usual(formula: Formula) -> bool:
        outcome = score(formula, truth, X, Measured(y, lambda misses: misses / scale), fresh)
        return outcome in (Outcome.RIGHT, Outcome.RIGHT_DOUBTED)

    return partial(find_formula, X, y, progress=False), is_usual


def study(name: str) -> Task:
    (target, by, form), table = STUDIES[name], pd.read_csv(data_folder() / f"measured/{name}.csv")

    def is_usual(formula: Formula) -> bool:
        cells = table[[symbol.name for symbol in formula.variables]].to_numpy(float)
        found = usual_forms.usual_form(normal_form(formula._tree, Problem(cells, cells[:, 0])))
        return form in (formula.usual_form, found and found.name)

    return partial(find_formula, table, target, by=by, progress=False), is_usual


def place(task: Task, has_table: bool) -> str:
    search, is_usual = task
    with nullcontext() if has_table else without_usual_forms():
        formula = search()
    places = [place for place, each in enumerate((formula, *formula.alternatives)) if is_usual(each)]
    where = "missed" if not places else f"alternative {places[0]}" if places[0] else "first"
    return where + ", doubted" * formula.doubtful


def main(argv: Sequence[str] | None = None) -> None:
    quick = report.argument_parser(__doc__).parse_args(argv).quick
    tasks = {name: single(name) for name in SINGLE[: 1 if quick else None]}
    tasks |= {} if quick else {f"{name}, by {by}": study(name) for name, (_, by, _) in STUDIES.items()}
    rows = [[name, place(task, True), place(task, False)] for name, task in tasks.items()]
    table = report.markdown_table(["Set", "The usual law", "Without the table"], rows)
    note = 'Alternatives count from 1. "Doubted" is said of the formula that was stated, right or not.'
    report.publish("measured_formulas", f"{__doc__}\n{table}\n\n{note}", quick=quick)


if __name__ == "__main__":
    main()
