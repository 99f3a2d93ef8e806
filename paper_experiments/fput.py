"""The talk's Fermi-Pasta-Ulam-Tsingou table: the second of three oscillators, from noisy positions.

10,000 states are uniform in [-1, 1]^3, with exact accelerations and Gaussian noise of 0.05 on the states.
A second experiment has ten oscillators, 2,000 exact states, and noise of 0.1 on the accelerations.
"""

import time
from collections.abc import Sequence

import numpy as np
import sympy

from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.systems import Equation, terms_of
from polyideal import identify_dynamics

PROTOCOL = (
    "The talk's chain of three oscillators, from 10,000 positions with noise of 0.05; and ten oscillators "
    "with noise of 0.1 on the accelerations. The method was developed on these chains and seeds."
)
TERMS = {
    "x1³": (3, 0, 0),
    "x1²x2": (2, 1, 0),
    "x1x2²": (1, 2, 0),
    "x2³": (0, 3, 0),
    "x2²x3": (0, 2, 1),
    "x2x3²": (0, 1, 2),
    "x3³": (0, 0, 3),
    "x1": (1, 0, 0),
    "x2": (0, 1, 0),
    "x3": (0, 0, 1),
}
# E. Wirth, "Learning Relations From Data With Conditional Gradients", Zuse Institute Berlin, 2020.
TALK = [
    (0.541, -2.013, 1.997, -1.074, 2.003, -1.996, 0.567, 1.105, -2.207, 1.082),
    (0.566, -1.957, 1.921, -1.115, 1.936, -1.918, 0.551, 1.107, -2.215, 1.110),
    (0.557, -1.992, 2.006, -1.112, 1.992, -1.993, 0.549, 1.080, -2.192, 1.096),
]
SETTINGS = {"Plain": {"noise": 0, "max_degree": 3}, "Noise given": {"noise": 0.05}, "Noise estimated": {}}


def accelerations(X: np.ndarray) -> np.ndarray:
    """Of a chain with fixed ends, for rows of numbers or of symbols."""
    stretch = np.diff(X, axis=1, prepend=0, append=0)
    return np.diff(stretch + 0.7 * stretch**3, axis=1)


def true_equations(oscillators: int) -> list[Equation]:
    variables = sympy.symbols(f"x:{oscillators}")
    return [terms_of(sympy.Poly(rate, *variables)) for rate in accelerations(np.array([variables]))[0]]


def second_equation(seed: int, **settings: float | str) -> Equation:
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (10_000, 3))
    noisy = X + 0.05 * rng.standard_normal(X.shape)
    return terms_of(
        identify_dynamics(noisy, derivatives=accelerations(X), ode_order=2, **settings).equations[1]
    )


def largest_error(found: Equation, truth: Equation) -> float:
    return max(abs(found.get(term, 0) - truth.get(term, 0)) for term in {*found, *truth})


def short_chain(seeds: int) -> list[str]:
    truth = true_equations(3)[1]
    fits = {name: [second_equation(seed, **each) for seed in range(seeds)] for name, each in SETTINGS.items()}
    shown = {"Talk": [dict(zip(TERMS.values(), run, strict=True)) for run in TALK], **fits}
    runs = [["True", *(f"{truth[term]:g}" for term in TERMS.values()), ""]]
    for name, equations in shown.items():
        for number, found in enumerate(equations[:3], 1):
            values = [*(found.get(term, 0) for term in TERMS.values()), largest_error(found, truth)]
            runs.append([f"{name}, run {number}", *(f"{value:.3f}" for value in values)])
    summary = [
        [
            name,
            sum(set(e) == set(truth) for e in found),
            f"{np.median([largest_error(e, truth) for e in found]):.3f}",
        ]
        for name, found in fits.items()
    ]
    return [
        markdown_table(["", *TERMS, "Largest error"], runs),
        markdown_table([f"Of {seeds} seeds", "Exactly the ten terms", "Median largest error"], summary),
    ]


def long_chain(oscillators: int, seeds: int) -> str:
    truth, rows = true_equations(oscillators), []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-1, 1, (2000, oscillators))
        noisy, started = accelerations(X) + 0.1 * rng.standard_normal(X.shape), time.process_time()
        model = identify_dynamics(X, derivatives=noisy, ode_order=2)
        seconds = time.process_time() - started
        pairs = list(zip(map(terms_of, model.equations), truth, strict=True))
        right = sum(len(found.keys() & true.keys()) for found, true in pairs)
        wrong = sum(len(found) for found, _ in pairs) - right
        error = max(largest_error(*pair) for pair in pairs)
        rows.append([f"Run {seed + 1}", right, wrong, f"{error:.3f}", f"{seconds:.1f}"])
    header = [f"{oscillators} oscillators", f"True terms, of {sum(map(len, truth))}", "Other terms"]
    return markdown_table([*header, "Largest error", "CPU seconds"], rows)


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    tables = [*short_chain(1), long_chain(4, 1)] if quick else [*short_chain(10), long_chain(10, 3)]
    publish("fput", "\n\n".join([PROTOCOL, *tables]), quick=quick)


if __name__ == "__main__":
    main()
