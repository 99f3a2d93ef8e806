"""How often `conserved_quantities` finds exactly the quantities that a system has.

    python -m paper_experiments.conserved

A run is right if it lists as many quantities as the system has, they are independent, and each one is exact:
moving its coefficients by at most a quarter makes its derivative along the true flow zero everywhere.
"""

import time
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sympy

from paper_experiments.orbits import DEVELOPED, UNSEEN, System
from paper_experiments.report import argument_parser, is_doubted, markdown_table, publish
from polyideal import conserved_quantities

NOISES = (0, 0.05)  # the corpus has 1%
SEEDS = (101,)
LENGTHS = (400,) * 6  # the number of samples in each trajectory


class Run(NamedTuple):
    right: bool
    wrong: bool  # it lists a quantity that is not exact
    doubted: bool
    seconds: float


def gradients(system: System, expression: sympy.Expr, points: np.ndarray) -> np.ndarray:
    real = [sympy.Dummy(real=True) for _ in system.symbols]  # so that abs has a derivative
    expression = expression.xreplace(dict(zip(system.symbols, real, strict=True)))
    slopes = sympy.lambdify([real], [expression.diff(symbol) for symbol in real])
    return np.array([slopes(point) for point in points], dtype=float)


def is_exact(system: System, expression: sympy.Expr, points: np.ndarray) -> bool:
    rates = np.array(list(map(sympy.lambdify([system.symbols], system.parse(system.rates)), points)))
    parts = np.array([gradients(system, term, points) * rates for term in sympy.Add.make_args(expression)])
    changes = parts.sum(axis=2).T
    # A term that is conserved by itself changes only by rounding errors, and need not move.
    changes[:, np.linalg.norm(changes, axis=0) <= 1e-12 * np.linalg.norm(parts, axis=(1, 2))] = 0
    moves = np.linalg.lstsq(changes[:, 1:], -changes.sum(axis=1), rcond=1e-10)[0]
    left = changes.sum(axis=1) + changes[:, 1:] @ moves
    return bool(np.linalg.norm(left) <= 1e-8 * np.linalg.norm(parts) and np.all(np.abs(moves) <= 0.25))


def measure(system: System, noise: float, seed: int, lengths: Sequence[int] = LENGTHS) -> Run:
    rng = np.random.default_rng(seed)
    orbits = system.orbits(rng, len(lengths), max(lengths), noise)
    frames = [
        pd.DataFrame(X[:rows], columns=system.states.split()) for X, rows in zip(orbits, lengths, strict=True)
    ]
    start = time.process_time()
    found = conserved_quantities(frames, functions=system.functions)
    return score(system, found, rng, time.process_time() - start)


def score(system: System, found: Any, rng: np.random.Generator, seconds: float = 0.0) -> Run:
    points = rng.uniform(system.low, system.high, (60, len(system.low)))
    plain = {variable: sympy.Symbol(variable.name) for variable in found.variables}
    expressions = [each.xreplace(plain) for each in found.expressions]
    wrong = not all(is_exact(system, each, points) for each in expressions)
    rank = (
        np.linalg.matrix_rank(np.vstack([gradients(system, each, points[:1]) for each in expressions]))
        if expressions
        else 0
    )
    right = not wrong and rank == len(expressions) == len(system.parse(system.quantities))
    return Run(right, wrong, is_doubted(found), seconds)


def report(systems: dict[str, System], noises: Sequence[float], seeds: Sequence[int]) -> str:
    runs = {
        (name, noise): [measure(systems[name], noise, seed) for seed in seeds]
        for name, noise in product(systems, noises)
    }

    def row(label: str, names: Sequence[str]) -> list[object]:
        each = [run for name, noise in product(names, noises) for run in runs[name, noise]]
        return [
            label,
            *(sum(run.right for name in names for run in runs[name, noise]) for noise in noises),
            sum(run.right and run.doubted for run in each),
            sum(run.wrong and run.doubted for run in each),
            sum(run.wrong and not run.doubted for run in each),
            f"{np.median([run.seconds for run in each]):.1f}",
        ]

    header = [
        f"Right, of {len(seeds)}",
        *(f"{noise:.0%}" for noise in noises),
        "Right, doubted",
        "Wrong, doubted",
        "Sure and wrong",
        "CPU seconds",
    ]
    rows = [
        row(f"{name} ({len(system.parse(system.quantities))})", [name]) for name, system in systems.items()
    ]
    return markdown_table(header, [*rows, row(f"All, of {len(systems) * len(seeds)}", list(systems))])


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    if quick:
        text = report({name: DEVELOPED[name] for name in ("Duffing", "Damped oscillator")}, [0.01], SEEDS)
    else:
        text = (
            "Six trajectories of 400 samples. Noise is a share of each state's deviation, and the number of "
            "quantities is in brackets. The method was developed on most of these systems at 1% noise.\n\n"
            + report(UNSEEN, NOISES, SEEDS)
        )
    publish("conserved", text, quick=quick)


if __name__ == "__main__":
    main()
