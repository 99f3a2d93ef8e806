"""How often the 95% intervals from `law.standard_errors` cover the true coefficients, in simulation.

Each table has 300 rows. An interval is the coefficient plus or minus 1.96 standard errors. Only the answers
that have the true terms are counted, and only coefficients that were not fixed at a round number.
"""

from collections.abc import Callable, Sequence

import numpy as np

from paper_experiments.law_scoring import Polynomial
from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import find_relations

ROWS = 300
SEEDS = range(5000, 5100)

Case = tuple[np.ndarray, Polynomial]  # the rows, and their law with the leading coefficient 1


def weighted_sum(rng: np.random.Generator) -> Case:
    (a, b, c), (x, y) = rng.uniform(0.5, 2, 3), rng.uniform(1, 9, (2, ROWS))
    X = np.c_[x, y, a * x + b * y + c + rng.normal(0, 0.03, ROWS)]
    return X, {(1, 0, 0): 1, (0, 1, 0): b / a, (0, 0, 1): -1 / a, (0, 0, 0): c / a}


def sum_with_strays(rng: np.random.Generator) -> Case:
    X, law = weighted_sum(rng)
    X[: ROWS // 5, 2] = rng.permutation(X[:, 2])[: ROWS // 5]
    return X, law


def rounded_sum(rng: np.random.Generator) -> Case:
    (a, b), (x, y) = rng.uniform(0.5, 2, 2), rng.uniform(1, 9, (2, ROWS)).round(3)
    return np.c_[x, y, (a * x + b * y).round(2)], {(1, 0, 0): 1, (0, 1, 0): b / a, (0, 0, 1): -1 / a}


def product(rng: np.random.Generator) -> Case:
    a, (x, y) = rng.uniform(0.5, 2), rng.lognormal(size=(2, ROWS))
    return np.c_[x, y, a * x**2 * y * rng.normal(1, 0.01, ROWS)], {(2, 1, 0): 1, (0, 0, 1): -1 / a}


def ellipse(rng: np.random.Generator) -> Case:
    (a, b), u = rng.uniform(1, 2, 2), rng.uniform(0, 2 * np.pi, ROWS)
    X = np.c_[a * np.cos(u), b * np.sin(u)] + rng.normal(0, 0.02, (ROWS, 2))
    return X, {(2, 0): 1, (0, 2): (a / b) ** 2, (0, 0): -(a**2)}


CASES = {
    "Sum, additive noise": weighted_sum,
    "The same with 20% stray rows": sum_with_strays,
    "Sum, rounded": rounded_sum,
    "Product, relative noise": product,
    "Ellipse, noise in both columns": ellipse,
}


def coverage(case: Callable[[np.random.Generator], Case], seeds: range) -> tuple[int, list[bool]]:
    """The answers with the true terms, and for each of their intervals whether it covers the truth."""
    answers, covered = 0, []
    for seed in seeds:
        X, true = case(np.random.default_rng(seed))
        laws = find_relations(X, max_degree=3).laws
        if len(laws) == 1 and laws[0].standard_errors.keys() == true.keys():
            answers += 1
            found, errors = dict(laws[0].polynomial.terms()), laws[0].standard_errors
            covered += [abs(float(found[t]) - true[t]) <= 1.96 * errors[t] for t in true if errors[t] > 0]
    return answers, covered


def main(arguments: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(arguments).quick
    seeds, lines = SEEDS[:2] if quick else SEEDS, []
    for name, case in CASES.items():
        answers, covered = coverage(case, seeds)
        lines.append([name, f"{answers} of {len(seeds)}", len(covered), f"{np.mean(covered):.1%}"])
    publish(
        "law_intervals", markdown_table(["Law", "True terms", "Intervals", "Covered"], lines), quick=quick
    )


if __name__ == "__main__":
    main()
