"""How often the 95% intervals of `fit_relation` cover the true parameters, with and without stray rows."""

import time
from collections.abc import Sequence

import numpy as np

from paper_experiments.known_form_catalog import FORMS, Form
from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import fit_relation

ROWS = 200
FIRST_SEED = 1000  # the method was developed on lower seeds


def measure(form: Form, runs: int, stray: float) -> list[str]:
    """The coverage over all parameters, the runs that are far off, those with a note, and the time."""
    scores, noted, start = [], 0, time.process_time()
    for seed in range(FIRST_SEED, FIRST_SEED + runs):
        fit = fit_relation(form.sample(ROWS, seed, stray), form.equation, robust=stray > 0, **form.options)
        errors = fit.standard_errors
        scores.append(
            [abs(fit.parameters[name] - true) / errors[name] for name, true in form.parameters.items()]
        )
        noted += fit.doubtful
    far = np.sum(np.max(scores, axis=1) > 6)
    seconds = (time.process_time() - start) / runs
    return [
        f"{np.mean(np.less(scores, 1.96)):.1%} of {np.size(scores)}",
        f"{far}",
        f"{noted}",
        f"{seconds:.2f}",
    ]


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    rows = [
        [name, f"{stray:.0%}", runs, *measure(FORMS[name], runs, stray)]
        for stray, runs in ([(0.0, 3)] if quick else [(0.0, 100), (0.3, 25)])
        for name in (["circle"] if quick else FORMS)
    ]
    header = [
        "Form",
        "Stray rows",
        "Runs",
        "Covered",
        "Runs over 6 errors off",
        "Runs with a note",
        "CPU seconds",
    ]
    publish("known_forms", markdown_table(header, rows), quick=quick)


if __name__ == "__main__":
    main()
